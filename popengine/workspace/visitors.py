"""What the workspace keeps for one browser: its choices, and the files that it has uploaded."""

import json
import shutil
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from threading import Lock
from typing import BinaryIO

from pydantic import JsonValue

from popengine.storage import replacing

KEPT_SECONDS = 7 * 24 * 3600
CHOICES = "choices.json"

_saving = Lock()


@dataclass(frozen=True)
class Visitor:
    """A browser's folder in `uploads/`. Where a method takes a region's slug, None stands for all regions."""

    folder: Path

    def choices(self, slug: str | None) -> dict[str, JsonValue]:
        try:
            return json.loads((self.folder_of(slug) / CHOICES).read_bytes())
        except (FileNotFoundError, ValueError):
            return {}

    def save_choices(self, slug: str | None, changes: Mapping[str, JsonValue], removed: Sequence[str] = ()) -> None:
        """Other choices stay as they are on disk, since another of the browser's tabs may have made them."""
        with _saving, replacing(self.folder_of(slug) / CHOICES) as partial:
            kept = {name: value for name, value in self.choices(slug).items() if name not in removed}
            partial.write_text(json.dumps(kept | dict(changes)), encoding="utf-8")

    def uploads(self, slug: str | None, name: str) -> list[Path]:
        """The files last saved under a name, with a shapefile's parts."""
        return sorted((self.folder_of(slug) / name).glob("files/[!.]*/*"))

    def save_uploads(self, slug: str | None, name: str, streams: Sequence[BinaryIO]) -> None:
        """Replace the files under a name. Further parts of the same shapefile are added to it instead."""
        from popengine.inputs.files.archives import VECTOR_PARTS, save_uploads

        earlier = self.uploads(slug, name)
        given = [PureWindowsPath(stream.name.lower()) for stream in streams]
        parts = {path.stem for path in given if path.suffix in (".shp", ".tab", ".mif", *VECTOR_PARTS)}
        same_shapefile = [path for path in earlier if path.stem.lower() in parts]
        is_addition = not {path.suffix for path in given} & {path.suffix for path in same_shapefile}
        with ExitStack() as stack:
            carried = [stack.enter_context(path.open("rb")) for path in same_shapefile if is_addition]
            save_uploads([*carried, *streams], self.folder_of(slug) / name)
        for folder in {path.parent for path in earlier}:
            shutil.rmtree(folder, ignore_errors=True)

    def remove_uploads(self, slug: str | None, name: str) -> None:
        shutil.rmtree(self.folder_of(slug) / name, ignore_errors=True)

    def sweep(self) -> None:
        """Remove what any browser has left untouched for a week."""
        for folder in self.folder.parent.glob("*/*"):
            with suppress(OSError):  # another browser may be removing it too
                if time.time() - folder.stat().st_mtime > KEPT_SECONDS:
                    shutil.rmtree(folder)

    def folder_of(self, slug: str | None) -> Path:
        return self.folder / ("all-regions" if slug is None else f"region-{slug}")
