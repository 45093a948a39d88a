import importlib
import os
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from popengine.messages import language
from popengine.region import read_region
from popengine.workspace import jobs
from popengine.workspace.store import Workspace, run_name

TASKS = """
import errno, os, time
from popengine.errors import PopEngineError
from popengine.messages import current_language
from popengine.storage import replacing

def note(path, text, progress):
    with path.open("a") as file:
        file.write(f"{text}:{current_language()} ")

def hold(path, progress):
    with replacing(path) as partial:
        partial.write_text("half")
        progress("Holding", 1, 2)
        time.sleep(100)

def fail(kind, progress):
    raise {"mistake": PopEngineError("Mend row 3."), "full": OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))}[kind]

def pass_word(word, path, progress):
    path.write_text(word[::-1])

def stop_at(step, region, out, progress):
    from popengine import pipeline

    def watch(name, done, total):
        progress(name, done, total)
        if name == step:
            os._exit(9)

    pipeline.run(region, out, validate=False, progress=watch)
"""


@pytest.fixture
def tasks(tmp_path_factory, monkeypatch):
    """A module that the jobs' processes can import too."""
    folder = tmp_path_factory.mktemp("tasks")
    (folder / "job_tasks.py").write_text(TASKS)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    return importlib.import_module("job_tasks")


@pytest.fixture
def workspace(tmp_path):
    yield (workspace := Workspace(tmp_path / "my work 区"))
    for job in reversed(workspace.queue.jobs()):
        workspace.queue.cancel(job.id)


def wait(workspace, until=lambda found: not any(job.active for job in found)):
    deadline = time.monotonic() + 300
    while not until(found := workspace.queue.jobs()):
        assert time.monotonic() < deadline, found
        time.sleep(0.1)
    return found


def files(workspace):
    """Everything but the queue's own files."""
    return [
        path.name
        for path in workspace.folder.rglob("*")
        if path.is_file() and "jobs" not in path.parts[-3:] and path.suffix != ".lock"
    ]


def test_jobs_wait_in_order_and_a_cancelled_one_leaves_nothing(workspace, tasks, tmp_path):
    queue, notes = workspace.queue, tmp_path / "notes"
    first = queue.submit("a", "First", partial(tasks.hold, workspace.folder / "file"))
    token = language.set("zh")
    later = [queue.submit("b", text, partial(tasks.note, notes, text)) for text in "123"]
    language.reset(token)
    found = wait(workspace, lambda found: found[0].steps)
    assert [job.state for job in found] == ["running", "waiting", "waiting", "waiting"]
    assert (found[0].steps, found[0].done, found[0].total) == (("Holding",), 1, 2)
    assert sys.platform == "win32" or psutil.Process(first.pid).nice() > 0
    queue.cancel(later[1].id)
    queue.cancel(first.id)
    assert [job.state for job in wait(workspace)] == ["cancelled", "done", "cancelled", "done"]
    queue.cancel(later[0].id)  # A click that came too late.
    queue.dismiss(first.id)
    assert [(job.title, job.state) for job in queue.jobs()] == [("1", "done"), ("2", "cancelled"), ("3", "done")]
    assert (notes.read_text(), files(workspace)) == ("1:zh 3:zh ", [])


def test_a_job_outlives_its_server_and_a_kill_is_explained(workspace, tasks):
    script = f"""if True:
        import functools, pathlib, job_tasks
        from popengine.workspace import Queue
        folder = pathlib.Path({str(workspace.folder)!a})
        Queue(folder / "jobs").submit("a", "Held", functools.partial(job_tasks.hold, folder / "file"))"""
    subprocess.run([sys.executable, "-c", script], check=True)
    (job,) = wait(workspace, lambda found: found[0].steps)
    assert job.active and files(workspace)
    psutil.Process(job.pid).kill()
    assert (wait(workspace)[0].error, files(workspace)) == (jobs.KILLED, [])


def test_failures_say_why(workspace, tasks):
    for kind in ("mistake", "full", "a bug"):
        workspace.queue.submit("a", kind, partial(tasks.fail, kind))
    found = wait(workspace)
    assert [job.error for job in found] == ["Mend row 3.", jobs.DISK_FULL, jobs.CRASHED]
    assert "KeyError" in workspace.queue.log(found[2].id)


def test_another_program_with_the_jobs_old_process_id_is_left_alone(workspace, tasks):
    workspace.queue.submit("a", "Held", partial(tasks.hold, workspace.folder / "file"))
    (job,) = wait(workspace, lambda found: found[0].steps)
    psutil.Process(job.pid).kill()
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other:
        workspace.queue._save(job.model_copy(update={"pid": other.pid}))
        workspace.queue.cancel(job.id)
        other.communicate(b"\n")
    assert other.returncode == 0


def test_deleting_a_region_stops_its_job(workspace, tasks):
    slug = workspace.new_region("Gone")
    workspace.queue.submit(slug, "Held", partial(tasks.hold, workspace.region_file(slug)))
    process = psutil.Process(wait(workspace, lambda found: found[0].steps)[0].pid)
    workspace.delete_region(slug)
    assert not process.is_running()
    assert (workspace.queue.jobs(), files(workspace)) == ([], [])


def test_a_killed_run_leaves_nothing_and_the_next_one_finishes(workspace, tasks, small_region):
    region = read_region(small_region).with_settings(method="area", layers=())
    out = workspace.folder / "runs" / workspace.new_region("small") / "killed"
    workspace.queue.submit(
        "small", "Killed", partial(tasks.stop_at, "Comparing with reference grids", region, out), out
    )
    assert (wait(workspace)[0].error, files(workspace)) == (jobs.KILLED, [])
    workspace.start_run("small", region, "a/b 试验", validate=False)
    assert workspace.held_files("small") == set(region.files())
    assert workspace.queue.jobs()[1].options.left_out == tuple(region.layers)
    assert wait(workspace)[1].state == "done"
    assert [run_name(run) for run in workspace.runs("small").values()] == ["a/b 试验"]


def test_a_task_never_touches_the_disk_and_old_jobs_are_forgotten(workspace, tasks, tmp_path, monkeypatch):
    workspace.queue.submit("a", "Fetch", partial(tasks.pass_word, "user:s3cret@proxy", tmp_path / "heard"))
    (job,) = wait(workspace)
    assert (tmp_path / "heard").read_text() == "user:s3cret@proxy"[::-1]
    assert not [path for path in workspace.folder.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()]
    workspace.tidy()
    assert workspace.queue.jobs() == [job]
    monkeypatch.setitem(jobs.KEPT_S, "done", 0)
    workspace.tidy()
    assert not (workspace.queue.folder / job.id).exists()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no niceness.")
def test_a_job_keeps_a_priority_that_is_already_lower():
    script = "import os; os.nice(19); from popengine.workspace import jobs; jobs._lower_priority(); print(os.nice(0))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True, start_new_session=True).strip() == "19"
