"""`popengine job`, the hidden command that the dashboard's queue starts for each job."""

from pathlib import Path


def job(folder: Path) -> None:
    from popengine.workspace.jobs import Queue

    Queue(folder.parent).work(folder.name)
