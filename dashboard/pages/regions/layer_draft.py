"""A layer or reference grid that is being added or corrected. It waits on disk, so that a reload loses nothing."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from dashboard import session
from dashboard.pages.regions.editing import Form
from dashboard.widgets.uploads import waiting_room
from popengine.errors import PopEngineError
from popengine.messages import _
from popengine.region import Layer, Reference, Region, read_region
from popengine.region.layers import COLUMN_LABELS
from popengine.storage import replacing


class Draft(BaseModel, Form, frozen=True):
    slug: str
    table: str
    """The region file's "layers" or "references"."""
    name: str
    path: Path
    chosen: dict[str, Any] = {}
    """The keys that the planner has set. The others are suggested."""
    replaces: str | None = None
    """The name of the entry being corrected; None for an upload."""

    def keep(self, **changes: Any) -> None:
        with replacing(_file(self.slug)) as partial:
            partial.write_text(self.model_copy(update=changes).model_dump_json(), encoding="utf-8")

    def choose(self, **keys: Any) -> None:
        """A new kind forgets the choices that belonged to the old one."""
        dropped = {*COLUMN_LABELS, "built", "empty", "residential"} if "kind" in keys else set()
        chosen = {key: value for key, value in self.chosen.items() if key not in dropped}
        chosen |= {key: None if value == "" and key != "credit" else value for key, value in keys.items()}
        try:
            self.model_copy(update={"chosen": chosen}).as_chosen()
        except ValidationError as error:
            raise PopEngineError(_("That value cannot be used: {cause}.", cause=error.errors()[0]["msg"])) from error
        self.keep(chosen=chosen)

    def as_chosen(self) -> Layer | Reference:
        """With nothing suggested."""
        keys = {"path": self.path, **self.chosen}
        return Layer(**{"kind": "pois", **keys}) if self.table == "layers" else Reference(**keys)

    def finish(self, file: Layer | Reference, clip: Callable[[Layer | Reference], Layer | Reference]) -> None:
        """Put the file in the region. An uploaded raster is kept only as its clip."""
        kept = file if self.replaces else clip(file)

        def change(region: Region) -> Region:
            files = getattr(region, self.table)
            if self.name in files and self.name != self.replaces:
                raise PopEngineError(_("The name {name} is taken. Choose another.", name=self.name))
            renamed = {self.name if name == self.replaces else name: other for name, other in files.items()}
            return region.changed(**{self.table: renamed | {self.name: kept}})

        session.workspace().change_region(self.slug, change)
        self.discard()

    def discard(self) -> None:
        _file(self.slug).unlink(missing_ok=True)
        delete_if_unused(self.slug, self.path)


def current_draft(slug: str) -> Draft | None:
    try:
        draft = Draft.model_validate_json(_file(slug).read_bytes())
    except FileNotFoundError:
        return None
    return draft if draft.replaces or draft.path.exists() else None


def delete_if_unused(slug: str, path: Path) -> None:
    """Only what the dashboard itself put in the region's folder is ever deleted."""
    region_file = session.workspace().region_file(slug)
    region = read_region(region_file)
    used = [file.path for file in (*region.layers.values(), *region.references.values())]
    used += [file for level in region.census for file in (level.boundaries, level.table) if file]
    upload = next((folder for folder in (path, path.parent) if folder.parent == region_file.parent / "files"), None)
    if upload and not any(file.is_relative_to(upload) for file in used):
        shutil.rmtree(upload, ignore_errors=True)
    elif path.is_relative_to(region_file.parent / "open-data") and path not in used:
        path.unlink(missing_ok=True)


def _file(slug: str) -> Path:
    return waiting_room(f"layer-{slug}") / "draft.json"
