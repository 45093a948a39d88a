import multiprocessing
import sys

import pytest

from popengine.parallel import TASKS_PER_THREAD, Workers, in_background


def test_results_come_in_order_and_few_are_computed_ahead():
    started, workers = [], Workers()
    for number in workers.map(lambda item: started.append(item) or item, range(500)):
        assert number in started and len(started) <= number + 1 + workers.threads * TASKS_PER_THREAD
    assert list(workers.map(abs, range(-500, 0))) == list(range(500, 0, -1))


def test_a_failure_stops_the_work_and_reaches_the_caller():
    started = []
    with pytest.raises(ZeroDivisionError):
        list(Workers().map(lambda item: started.append(item) or 1 / (item - 3), range(5000)))
    assert len(started) < 5000
    with pytest.raises(ZeroDivisionError), in_background(divmod, 1, 0):
        pass


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks by default.")
def test_a_forked_process_has_threads_of_its_own():
    def work():
        sys.exit(sum(Workers().map(abs, range(-4, 0))))

    assert sum(Workers().map(abs, range(50))) == 1225
    (child := multiprocessing.get_context("fork").Process(target=work, daemon=True)).start()
    child.join(20)
    assert child.exitcode == 10
