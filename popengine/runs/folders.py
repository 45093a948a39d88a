"""Where a run's folder lies while it is written and afterwards."""

from pathlib import Path

STAGING = ".partial"


def staging_folder(out: Path) -> Path:
    """Where a run is written until it is whole. The grid appears there before the hold-out starts.

    That is inside `out` if it exists, since a link, a mount point or a shell's working folder cannot be replaced.
    """
    return out / STAGING if out.is_dir() else out.with_name(f".{out.name}{STAGING}")


def final_folder(folder: Path) -> Path:
    """The folder that a staging folder will become. Any other is its own."""
    if folder.name == STAGING:
        return folder.parent
    if folder.name.startswith(".") and folder.name.endswith(STAGING):
        return folder.with_name(folder.name.removeprefix(".").removesuffix(STAGING))
    return folder


def workspace_of(folder: Path) -> Path | None:
    """The workspace that a run lies in, as `runs/<slug>/<run id>`."""
    runs = folder.parent.parent
    return runs.parent if runs.name == "runs" and (runs.parent / "regions").is_dir() else None


def name_file(folder: Path) -> Path:
    """Where a workspace keeps a run's name: beside its folder, which never changes."""
    return folder.with_name(f"{folder.name}.txt")
