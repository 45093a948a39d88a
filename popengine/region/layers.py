"""The `[layers]` and `[references]` tables of the region file."""

from typing import Any, Literal

from pydantic import model_validator

from popengine.region.section import RegionPath, Section

Kind = Literal[
    "buildings", "pois", "roads", "areas", "osm", "activity", "classes", "population", "elevation", "continuous"
]


class Layer(Section):
    """A covariate file, with the columns and classes that its kind can use."""

    kind: Kind
    path: RegionPath
    credit: str | None = None
    datum: Literal["wgs84", "gcj02", "bd09"] = "wgs84"
    category: str | None = None
    built: tuple[int | str, ...] | None = None
    empty: tuple[int | str, ...] = ()
    floors: str | None = None
    height_m: str | None = None
    floor_area_m2: str | None = None
    footprint_m2: str | None = None
    year_built: str | None = None
    use: str | None = None
    setting: str | None = None
    residential: tuple[str, ...] | None = None
    """The `use` labels that are homes. Suggested from the labels when left out."""


class Reference(Section):
    """A population grid to compare with. A bare path stands for the whole table."""

    path: RegionPath
    year: int | None = None
    credit: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value
