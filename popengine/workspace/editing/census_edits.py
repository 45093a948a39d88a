"""Making a region from uploaded census files, replacing them, and recording decisions on their rows."""

import re
import shutil
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from popengine.inputs.files.archives import save_uploads
from popengine.inputs.files.file_names import YEAR_IN_NAME, year_in
from popengine.inputs.files.tables import TABLE_SUFFIXES
from popengine.inputs.files.vectors import VECTOR_SUFFIXES
from popengine.region import CensusLevel, Region, write_region
from popengine.workspace.region_archive import open_archive
from popengine.workspace.region_files import copy_in
from popengine.workspace.store import Workspace

SUFFIXES = {"table": TABLE_SUFFIXES, "boundaries": (*VECTOR_SUFFIXES, *TABLE_SUFFIXES)}
_BOUNDARY_KEYS = {"layer", "crs", "swap_axes", "datum", "shift", "matches"}


@dataclass(frozen=True)
class CensusUpload:
    """A table and a boundary file that wait in `folder` to join a region. A `role` is a key of `SUFFIXES`."""

    folder: Path

    def take(self, role: str, files: Iterable[BinaryIO]) -> None:
        self.discard(role)
        save_uploads(files, self.folder / role)

    def discard(self, role: str = "") -> None:
        shutil.rmtree(self.folder / role, ignore_errors=True)

    def received(self, role: str) -> list[Path]:
        return sorted(self.folder.glob(f"{role}/files/[!.]*/*"))

    def file(self, role: str) -> Path | None:
        """None unless exactly one of the files received can be used."""
        usable = [path for path in self.received(role) if path.suffix in SUFFIXES[role]]
        return usable[0] if len(usable) == 1 else None

    def name_and_year(self) -> tuple[str, int | None]:
        """What the files' names suggest."""
        stem = (self.file("table") or self.file("boundaries") or Path()).stem
        words = " ".join(re.sub(rf"_|{YEAR_IN_NAME.pattern}年?", " ", stem).split()) or stem
        return words[:1].upper() + words[1:], year_in(stem)

    def as_region(self, workspace: Workspace, name: str, year: int | None) -> str:
        """Add a region to the workspace, and give its slug."""
        file = workspace.region_file(workspace.new_region(name))
        write_region(Region(name=name, year=year, census=(self.as_level(file.parent),)), file)
        return file.parent.name

    def as_level(self, region_folder: Path, replacing: CensusLevel | None = None) -> CensusLevel:
        """A level of these files. Where only one file is replaced, the choices made for the other are kept."""
        files = {role: copy_in(path, region_folder) for role in SUFFIXES if (path := self.file(role))}
        old = dict(replacing or {})
        of_boundaries = {key for key in old if key.startswith("boundar") or key in _BOUNDARY_KEYS}
        kept = set() if "boundaries" in files else of_boundaries
        if old.get("table") and "table" not in files:
            kept |= old.keys() - of_boundaries
        return CensusLevel.model_validate({key: old[key] for key in kept} | files)

    def open_archive(self, workspace: Workspace, files: Iterable[BinaryIO]) -> str:
        """Add the region in an uploaded archive instead, and give its slug."""
        opened = self.folder / uuid.uuid4().hex
        slug = workspace.new_region(open_archive(save_uploads(files, self.folder)[0], opened).name)
        target = workspace.region_file(slug).parent
        target.rmdir()
        opened.rename(target)
        return slug


def decided(
    level: CensusLevel,
    keys: Iterable[str],
    matches: dict[str, list[str]] | None = None,
    leave_out: Iterable[str] = (),
    subtotals: dict[str, bool] | None = None,
) -> dict[str, object]:
    """A level's decisions, with those on the rows `keys` replaced. A match or omission keeps a `subtotals` entry."""
    keys = set(keys)
    stays = bool(matches or leave_out)
    earlier_subtotals = {key: value for key, value in level.subtotals.items() if stays or key not in keys}
    return {
        "matches": {key: value for key, value in level.matches.items() if key not in keys} | (matches or {}),
        "leave_out": [*(key for key in level.leave_out if key not in keys), *leave_out],
        "subtotals": earlier_subtotals | (subtotals or {}),
    }
