"""The dashboard's folder of regions, runs and jobs."""

from popengine.workspace.jobs import CRASHED, Job, Queue
from popengine.workspace.region_archive import open_archive, write_archive
from popengine.workspace.store import FIRST_RUN, Workspace, rename_run, run_name

__all__ = [
    "CRASHED",
    "FIRST_RUN",
    "Job",
    "Queue",
    "Workspace",
    "open_archive",
    "rename_run",
    "run_name",
    "write_archive",
]
