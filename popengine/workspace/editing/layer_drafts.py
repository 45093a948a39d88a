"""A layer or reference grid that is being added or corrected. It waits on disk, so that a reload loses nothing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from threading import Condition
from typing import BinaryIO, Literal, TypeVar

from cachetools import LRUCache, cached
from pydantic import BaseModel, JsonValue, ValidationError

from popengine.errors import PopEngineError
from popengine.inputs.files.archives import save_uploads
from popengine.inputs.layers import detection
from popengine.inputs.layers.attributes import is_land_survey
from popengine.inputs.layers.building_uses import HOME_GROUPS, use_groups
from popengine.inputs.layers.raster_layers import is_raster
from popengine.messages import _
from popengine.region import Layer, Reference, Region
from popengine.region.layers import COLUMN_LABELS, VECTOR_KINDS, Datum
from popengine.storage import replacing
from popengine.workspace.editing.review import Review
from popengine.workspace.region_files import delete_if_unused
from popengine.workspace.store import Workspace

Table = Literal["layers", "references"]
Result = TypeVar("Result")


class LayerDraft(BaseModel, frozen=True):
    table: Table
    name: str
    path: Path
    chosen: dict[str, JsonValue] = {}
    """The keys that the planner has set. The others are suggested."""
    replaces: str | None = None
    """The name of the entry being corrected; None for an upload."""

    def choosing(self, **keys: JsonValue) -> "LayerDraft":
        """A new kind forgets the choices that belonged to the old one."""
        dropped = {*COLUMN_LABELS, "built", "empty", "residential"} if "kind" in keys else set()
        chosen = {key: value for key, value in self.chosen.items() if key not in dropped}
        chosen |= {key: None if value == "" and key != "credit" else value for key, value in keys.items()}
        draft = self.model_copy(update={"chosen": chosen})
        try:
            draft.as_chosen()
        except ValidationError as error:
            raise PopEngineError(_("That value cannot be used: {cause}.", cause=error.errors()[0]["msg"])) from error
        return draft

    def as_chosen(self) -> Layer | Reference:
        """With nothing suggested."""
        keys = {"path": self.path, **self.chosen}
        return Layer.model_validate({"kind": "pois", **keys}) if self.table == "layers" else Reference(**keys)

    def as_suggested(self, review: Review) -> Layer | Reference:
        if self.table == "references" or self.replaces:
            return self.as_chosen()
        return _remembered(detection.suggest_layer, self.path, review.outline, **self.chosen)

    def is_raster(self) -> bool:
        return _remembered(is_raster, self.path)

    def datum(self, layer: Layer) -> Datum | None:
        """None until the planner has said."""
        return layer.datum or ("wgs84" if self.replaces or is_land_survey(layer.category) else None)


@dataclass(frozen=True)
class LayerEditor:
    """One planner's work on a region's layers. Their draft is kept in `folder`."""

    workspace: Workspace
    slug: str
    folder: Path

    def draft(self) -> LayerDraft | None:
        try:
            draft = LayerDraft.model_validate_json((self.folder / "draft.json").read_bytes())
        except FileNotFoundError:
            return None
        return draft if draft.replaces or draft.path.exists() else None

    def keep(self, draft: LayerDraft) -> None:
        with replacing(self.folder / "draft.json") as partial:
            partial.write_text(draft.model_dump_json(), encoding="utf-8")

    def start(self, table: Table, files: Iterable[BinaryIO]) -> None:
        paths = save_uploads(files, self.workspace.region_file(self.slug).parent)
        try:
            path = detection.uploaded_path(paths)
        except PopEngineError:
            for path in paths:
                self.delete_if_unused(path)
            raise
        name = detection.suggested_name(path) if table == "layers" else detection.reference_name(path)
        self.keep(LayerDraft(table=table, name=name, path=path))

    def correct(self, table: Table, name: str, file: Layer | Reference) -> None:
        chosen = file.model_dump(mode="json", exclude={"path"})
        self.keep(LayerDraft(table=table, name=name, path=file.path, chosen=chosen, replaces=name))

    def finish(self, draft: LayerDraft, review: Review) -> None:
        """Put the draft in the region. An uploaded raster is kept only as its clip."""
        file = draft.as_suggested(review)
        kept = file if draft.replaces else detection.clipped(file, review.outline, review.people)

        def change(region: Region) -> Region:
            files = getattr(region, draft.table)
            if draft.name in files and draft.name != draft.replaces:
                raise PopEngineError(_("The name {name} is taken. Choose another.", name=draft.name))
            renamed = {draft.name if name == draft.replaces else name: other for name, other in files.items()}
            return region.changed(**{draft.table: renamed | {draft.name: kept}})

        self.workspace.change_region(self.slug, change)
        self.discard(draft)

    def discard(self, draft: LayerDraft) -> None:
        (self.folder / "draft.json").unlink(missing_ok=True)
        self.delete_if_unused(draft.path)

    def delete_if_unused(self, path: Path) -> None:
        delete_if_unused(self.workspace.region_file(self.slug).parent, path)


def column_names(layer: Layer) -> list[str]:
    return _remembered(detection.column_names, layer)


def classes_of(layer: Layer, review: Review) -> list[int | str]:
    return _remembered(detection.classes_of, layer, review.outline)


def home_uses(layer: Layer, uses: list[str]) -> list[str]:
    return [use for use, group in zip(uses, use_groups(uses, layer.residential), strict=True) if group in HOME_GROUPS]


def has_datum_choice(layer: Layer, review: Review) -> bool:
    """Nothing in a file from a Chinese web map shows that it is 500 m off, so a planner there must say."""
    in_china = {"CHN", "HKG", "MAC"} & set(review.download_area.countries)
    return layer.kind in VECTOR_KINDS and bool(in_china or layer.datum)


@cached(LRUCache(64), lambda *arguments, **keys: repr((arguments, keys)), condition=Condition())
def _remembered(function: Callable[..., Result], *arguments: object, **keys: object) -> Result:
    """An upload never changes, so what was read from it need not be read at every click."""
    return function(*arguments, **keys)
