import shutil
import time

import popengine
from popengine.adjustment import corrections_of
from popengine.workspace import Workspace, adjusted_runs, correct_run


def test_a_large_run_is_corrected_by_a_job_that_reports_its_steps(plain_run, boxes, tmp_path, monkeypatch):
    monkeypatch.setattr(adjusted_runs, "MOST_CELLS_AT_ONCE", 0)
    workspace = Workspace(tmp_path)
    popengine.write_region(plain_run.record.region, workspace.region_file("plain"))
    run = popengine.open_run(shutil.copytree(plain_run.folder, tmp_path / "runs" / "plain" / "first"))
    site = boxes((0, 0, 200, 200))
    folder = correct_run(workspace, "plain", run, new=corrections_of(run, site.to_frame("geometry"), "empty", ""))
    assert not workspace.regions()["plain"].corrections
    while (job := workspace.queue.jobs()[0]).active:
        time.sleep(0.1)
    assert (job.state, job.out) == ("done", folder) and "Writing the grid" in job.steps
    assert popengine.count_people(popengine.open_run(folder), site).people[0] == 0
    assert len(workspace.regions()["plain"].corrections) == 1
