"""The uploaded files in a region's folder."""

import shutil
from pathlib import Path

from popengine.region import read_region


def copy_in(upload: Path, region_folder: Path) -> Path:
    """Copy an upload, with its other parts, into a region's folder."""
    return (
        shutil.copytree(upload.parent, region_folder / "files" / upload.parent.name, dirs_exist_ok=True) / upload.name
    )


def delete_if_unused(region_folder: Path, path: Path) -> None:
    """Only what PopEngine itself put in the region's folder is ever deleted."""
    region = read_region(region_folder)
    used = [file.path for file in (*region.layers.values(), *region.references.values())]
    used += [file for level in region.census for file in (level.boundaries, level.table) if file]
    upload = next((folder for folder in (path, path.parent) if folder.parent == region_folder / "files"), None)
    if upload and not any(file.is_relative_to(upload) for file in used):
        shutil.rmtree(upload, ignore_errors=True)
    elif path.is_relative_to(region_folder / "open-data") and path not in used:
        path.unlink(missing_ok=True)
