import pytest

from popengine.workspace.duration import START_S
from popengine.workspace.duration import expected_seconds
from popengine.region import read_region
from popengine.runs.run import Run


def test_more_work_takes_longer(small_region):
    region = read_region(small_region)

    def seconds(region, validate=True):
        return expected_seconds(region, 600, 15_000, validate, [])

    popse = region.with_settings(method="popse")
    assert seconds(region, validate=False) < seconds(region) < seconds(region.changed(cell_size_m=50))
    assert seconds(popse) < seconds(popse.with_settings(search={"kind": "grid"}))


def test_a_repeat_takes_as_long_as_it_did_before(small_run):
    slow = Run(small_run.folder, small_run.record.model_copy(update={"seconds": {"Training": 500}}))

    assert expected_seconds(slow.record.region, 43, 36, True, [slow]) == pytest.approx(500 + START_S)
