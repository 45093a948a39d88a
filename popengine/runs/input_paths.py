"""How a run names its input files without revealing the user's folders.

A path is stored relative to the run, with a hash for each folder's name: `../../#3fa1c09be277/roads.gpkg`. Where those
folders exist, listing them gives the names back.
"""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from popengine.region.section import relative_path

MASKED = re.compile("#[0-9a-f]{4,}")


def masked_folder(folder: Path) -> str:
    return Path(*(part if part in (folder.anchor, "..") else _mask(part) for part in folder.parts)).as_posix()


def masked_input(path: Path, run_folder: Path) -> str:
    relative = relative_path(path, run_folder)
    return Path(masked_folder(relative.parent), relative.name).as_posix()


def located_input(stored: Path, run_folder: Path, written_in: Path) -> Path:
    """Where an input is, whether it has moved with the run or stayed behind. If it is gone, the path does not exist."""
    routes = [Path(os.path.normpath(start / stored)) for start in (run_folder, written_in)]
    return next((path for route in routes for path in _matches(route)), routes[0])


def _mask(name: str) -> str:
    return f"#{hashlib.sha256(os.fsencode(name)).hexdigest()[:12]}"


def _matches(route: Path) -> list[Path]:
    """The existing paths that a masked one can stand for."""
    paths = [Path()]
    for part in route.parts:
        paths = [folder / name for folder in paths for name in _names_for(part, folder)]
    return [path for path in paths if os.access(path, os.F_OK)]


def _names_for(part: str, folder: Path) -> list[str]:
    if MASKED.fullmatch(part):
        with suppress(OSError):
            return [path.name for path in folder.iterdir() if _mask(path.name).startswith(part)] or [part]
    return [part]
