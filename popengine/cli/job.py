"""`popengine job`, the hidden command that the dashboard's queue starts for each job."""

import sys
from pathlib import Path


def job(folder: Path) -> None:
    from popengine.workspace import Workspace

    workspace = Workspace(folder.parents[1])
    workspace.queue.work(folder.name, sys.stdin.buffer.read())
    workspace.tidy()
