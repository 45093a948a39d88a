"""Uploaded census files, and the new region that is made of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

from popengine.inputs.files import TABLE_SUFFIXES, VECTOR_SUFFIXES, YEAR_IN_NAME, year_in
from popengine.region import CensusLevel, Region, write_region
from popengine.workspace.region_archive import open_archive
from popengine.workspace.region_files import move_in
from popengine.workspace.store import Workspace
from popengine.workspace.visitors import Visitor

FileKey = Literal["table", "boundaries"]
SUFFIXES: dict[FileKey, tuple[str, ...]] = {"table": TABLE_SUFFIXES, "boundaries": (*VECTOR_SUFFIXES, *TABLE_SUFFIXES)}


@dataclass(frozen=True)
class CensusUpload:
    """A table and a boundary file that wait in a browser's folder."""

    visitor: Visitor
    slug: str | None
    """The region that they are for; None for a new one."""

    def take(self, key: FileKey, files: Sequence[BinaryIO]) -> None:
        self.visitor.save_uploads(self.slug, f"census/{key}", files)

    def discard(self, key: FileKey | None = None) -> None:
        self.visitor.remove_uploads(self.slug, f"census/{key}" if key else "census")

    def has_received(self, key: FileKey) -> bool:
        return bool(self._received(key))

    def files(self) -> dict[FileKey, Path]:
        """A key is missing unless exactly one of the files received for it can be used."""
        usable = {key: [path for path in self._received(key) if path.suffix in SUFFIXES[key]] for key in SUFFIXES}
        return {key: paths[0] for key, paths in usable.items() if len(paths) == 1}

    def is_usable(self) -> bool:
        """Whether something has been received, and all of it can be used."""
        return bool(self.files()) and all(key in self.files() for key in SUFFIXES if self.has_received(key))

    def name_and_year(self) -> tuple[str, int | None]:
        """What the name of the file of counts suggests."""
        stem = next(iter(self.files().values()), Path()).stem
        words = " ".join(re.sub(rf"_|{YEAR_IN_NAME.pattern}年?", " ", stem).split()) or stem
        return words[:1].upper() + words[1:], year_in(stem)

    def moved_into(self, region_folder: Path) -> dict[str, Path]:
        """Hand the files over to a region, and give their new paths."""
        moved: dict[str, Path] = {key: move_in(path, region_folder) for key, path in self.files().items()}
        self.discard()
        return moved

    def as_region(self, workspace: Workspace, name: str, year: int | None) -> str:
        """Add a region to the workspace, and give its slug."""
        file = workspace.region_file(workspace.new_region(name))
        level = CensusLevel.model_validate(self.moved_into(file.parent))
        write_region(Region(name=name, year=year, census=(level,)), file)
        return file.parent.name

    def open_archive(self, workspace: Workspace, files: Sequence[BinaryIO]) -> str:
        """Add the region in an uploaded archive instead, and give its slug."""
        self.visitor.save_uploads(self.slug, "census/archive", files)
        [archive] = self.visitor.uploads(self.slug, "census/archive")
        opened = archive.with_name("opened")
        slug = workspace.new_region(open_archive(archive, opened).name)
        target = workspace.region_file(slug).parent
        target.rmdir()
        opened.rename(target)
        return slug

    def _received(self, key: FileKey) -> list[Path]:
        return self.visitor.uploads(self.slug, f"census/{key}")
