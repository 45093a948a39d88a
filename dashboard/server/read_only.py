"""Refusing a viewer's writes to the workspace, whichever page or function makes them.

Python reports each file operation to an audit hook before it happens, so no page has to remember to ask. What GDAL and
DuckDB write themselves gets its final name by a rename, which is reported too.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from popengine.storage import PARTIAL_PREFIX
from popengine.workspace.jobs import read_only_error

PATH_ARGUMENTS = {
    "open": 1,
    "os.mkdir": 1,
    "os.remove": 1,
    "os.rmdir": 1,
    "os.truncate": 1,
    "shutil.rmtree": 1,
    "os.link": 2,
    "os.rename": 2,
    "os.symlink": 2,
    "shutil.move": 2,
}
"""The events that can change a file, and how many of their first arguments are paths."""
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
SHARED_FOLDERS = ("regions", "runs", "jobs")


def protect(workspace: Path, is_viewer: Callable[[], bool]) -> None:
    """For the rest of this process's life."""

    def audit(event: str, arguments: tuple) -> None:
        if event not in PATH_ARGUMENTS or (event == "open" and not arguments[2] & WRITING):
            return
        for name in arguments[: PATH_ARGUMENTS[event]]:
            if not isinstance(name, int):  # An open file's number.
                path = Path(os.path.normpath(os.fsdecode(name)))
                if _is_shared(path, workspace) and not (event == "os.mkdir" and path.is_dir()) and is_viewer():
                    raise read_only_error()

    workspace = Path(os.path.normpath(workspace))
    sys.addaudithook(audit)


def _is_shared(path: Path, workspace: Path) -> bool:
    """Regions, runs, jobs and the settings beside them. A browser's own uploads and the cache are not."""
    if not path.is_relative_to(workspace) or path.suffix == ".lock":
        return False
    parts = path.relative_to(workspace).parts
    if not parts or any(part.startswith(PARTIAL_PREFIX) for part in parts):
        return False
    return parts[0] in SHARED_FOLDERS or (len(parts) == 1 and bool(path.suffix))
