"""Reading and writing `region.toml`."""

import tomllib
from collections.abc import MutableMapping
from contextlib import suppress
from pathlib import Path

import tomlkit
from pydantic import Field, JsonValue, ValidationError
from tomlkit.items import AoT

from popengine.errors import PopEngineError
from popengine.messages import _
from popengine.region.census import CensusLevel
from popengine.region.corrections import Correction
from popengine.region.formats import FORMAT, check_format, migrate
from popengine.region.layers import Layer, Reference
from popengine.region.section import BACKSLASH_HINT, Section, with_paths
from popengine.region.settings import Settings
from popengine.region.zones import Zones
from popengine.storage import replacing

REGION_FILE = "region.toml"


class Region(Section):
    """A census, the layers that help to spread it, and the grids to compare with."""

    name: str = Field(min_length=1)
    year: int | None = None
    simulated: bool = False
    """True when any input is made up. Every screen and output then says so."""
    cell_size_m: int = Field(default=100, ge=25, le=1000)
    crs: str | None = None
    """The grid's projected CRS; an Albers projection that suits the region when left out."""
    census: tuple[CensusLevel, ...] = Field(min_length=1)
    layers: dict[str, Layer] = Field(default_factory=dict)
    references: dict[str, Reference] = Field(default_factory=dict)
    zones: dict[str, Zones] = Field(default_factory=dict)
    corrections: tuple[Correction, ...] = ()
    model: Settings = Settings()

    def used_layers(self) -> dict[str, Layer]:
        """The layers that `[model]` chooses. A misspelt name must not quietly take one away from the model."""
        chosen = self.layers if self.model.layers is None else self.model.layers
        if unknown := [name for name in chosen if name not in self.layers]:
            problem = _(
                "{region} has no layer called {name}. Correct `model.layers`.", region=self.name, name=unknown[0]
            )
            raise PopEngineError(problem)
        return {name: layer for name, layer in self.layers.items() if name in chosen}

    def files(self) -> list[Path]:
        """Every file or folder that the region names."""
        paths: dict[Path, Path] = {}
        with_paths(self, lambda path: paths.setdefault(path, path))
        return list(paths)

    def without_zones(self) -> "Region":
        """What a run is made from. Zones are only counted in afterwards."""
        return self.model_copy(update={"zones": {}})

    def changed(self, **changes: object) -> "Region":
        """A validated copy with other values for some keys."""
        return _validated({**dict(self), **changes}, self.name)

    def with_settings(self, **changes: object) -> "Region":
        """A validated copy with other values for some keys of `[model]`."""
        return self.changed(model={**dict(self.model), **changes})


def read_region(path: Path | str) -> Region:
    """The region in a TOML file, or in a folder's `region.toml`."""
    path = Path(path).absolute()
    path = path / REGION_FILE if path.is_dir() else path
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise PopEngineError(_("{file} cannot be read: {cause}.", file=path, cause=error.strerror)) from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        problem = _("{file} is not TOML saved as UTF-8: {cause}.", file=path, cause=error)
        is_escape = "\\" in str(error) or "hex value" in str(error)
        raise PopEngineError(f"{problem} {_(BACKSLASH_HINT)}" if is_escape else problem) from error
    check_format(stored_format := values.pop("format", FORMAT), path)
    with suppress(AttributeError, TypeError):  # A table of the wrong shape is named by the validation.
        migrate(values, stored_format)
    return _validated(values, str(path), {"folder": path.parent})


def write_region(region: Region, path: Path | str) -> None:
    """Save the keys that differ from their defaults. A file that is already there keeps its comments and layout."""
    path = Path(path).absolute()
    try:
        old = _stored_values(read_region(path), path)
        document = tomlkit.parse(path.read_text(encoding="utf-8-sig"))
        migrate(document, document.get("format", FORMAT))
    except PopEngineError:
        old, document = {}, tomlkit.document()
    document["format"] = FORMAT
    _edit(document, old, _stored_values(region, path))
    for key, files in (("layers", region.layers), ("references", region.references), ("zones", region.zones)):
        if list(document.get(key, ())) != list(files):  # One was renamed, and must not move to the end.
            document[key] = {name: document[key][name] for name in files}
    with replacing(path) as partial:
        partial.write_text(tomlkit.dumps(document), encoding="utf-8")


def _stored_values(region: Region, path: Path) -> dict[str, JsonValue]:
    return region.model_dump(mode="json", exclude_defaults=True, context={"folder": path.parent})


def _edit(table: MutableMapping, old: dict, new: dict) -> None:
    """Touch only the keys whose values change, since a key that is written anew loses the comments inside it."""
    for key in old.keys() - new.keys():
        del table[key]
    for key, value in new.items():
        before, written = old.get(key, {}), table.get(key)
        if key in old and before == value:
            continue
        if isinstance(value, dict) and isinstance(before, dict) and isinstance(written, MutableMapping):
            _edit(written, before, value)
        elif isinstance(written, AoT) and isinstance(value, list) and len(value) == len(written):
            for level in zip(written, before, value, strict=True):
                _edit(*level)
        else:
            table[key] = value


def _validated(values: dict[str, object], source: str, context: dict[str, Path] | None = None) -> Region:
    try:
        return Region.model_validate(values, context=context)
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise PopEngineError(_("Correct these keys in {file}: {faults}.", file=source, faults=faults)) from error
