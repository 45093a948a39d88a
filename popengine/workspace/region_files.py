"""The files that PopEngine puts in a region's folder, and their removal once nothing needs them."""

import re
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from popengine.errors import PopEngineError
from popengine.region import read_region
from popengine.storage import remove
from popengine.workspace.visitors import KEPT_SECONDS

if TYPE_CHECKING:
    from popengine.workspace.store import Workspace

PREVIOUS_CENSUS = ".previous-census.toml"
_UPLOAD_NAME = re.compile(r"[0-9a-f]{8}(-clip)?|\d+")


def move_in(upload: Path, region_folder: Path) -> Path:
    """Move an uploaded file with its other parts, or a folder of tiles, into a region's folder. Gives its new path."""
    source = upload if upload.is_dir() else upload.parent
    (files := region_folder / "files").mkdir(exist_ok=True)
    return Path(shutil.move(source, files / source.name)) / upload.relative_to(source)


def remove_files(workspace: "Workspace", slug: str, paths: Iterable[Path]) -> None:
    """Delete the uploads or downloads that hold `paths`, unless the region, its undo or a run still needs them."""
    paths = list(paths)
    for entry, used in _entries(workspace, slug).items():
        if not used and any(path.is_relative_to(entry) for path in paths):
            _remove(entry)


def remove_unused_files(workspace: "Workspace", slug: str) -> None:
    """Delete what has been unused for a week: the previous census, and files that nothing names."""
    folder = workspace.region_file(slug).parent
    with suppress(PopEngineError):  # Without its region file, there is no telling what a region needs.
        if _is_old(previous := folder / PREVIOUS_CENSUS):
            replaced = read_region(previous).files()
            previous.unlink()
            remove_files(workspace, slug, replaced)
        for entry, used in _entries(workspace, slug).items():
            # The week counts from now, since a file may be out of the region for only a moment.
            if used:
                _unused_mark(entry).unlink(missing_ok=True)
            elif not _unused_mark(entry).exists():
                _unused_mark(entry).touch()
            elif _is_old(_unused_mark(entry)):
                _remove(entry)


def _entries(workspace: "Workspace", slug: str) -> dict[Path, bool]:
    """Each upload and download in a region's folder, and whether it is in use. Other files are the user's own."""
    folder = workspace.region_file(slug).parent.absolute()
    needed = {*read_region(folder).files(), *workspace.held_files(slug)}
    if (folder / PREVIOUS_CENSUS).exists():
        needed.update(read_region(folder / PREVIOUS_CENSUS).files())
    uploads = [entry for entry in folder.glob("files/*/") if _UPLOAD_NAME.fullmatch(entry.name)]
    entries = [*uploads, *folder.glob("open-data/[!.]*")]
    return {entry: any(path.is_relative_to(entry) for path in needed) for entry in entries}


def _unused_mark(entry: Path) -> Path:
    return entry.with_name(f".unused-{entry.name}")


def _is_old(path: Path) -> bool:
    try:
        return time.time() - path.stat().st_mtime > KEPT_SECONDS
    except FileNotFoundError:
        return False


def _remove(entry: Path) -> None:
    remove(entry)
    _unused_mark(entry).unlink(missing_ok=True)
