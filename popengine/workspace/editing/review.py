"""A region's census as far as it can be read, its outline, and what each file covers of it. Cached in memory."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import Condition

from cachetools import LRUCache, cached
from shapely.geometry.base import BaseGeometry

from popengine.errors import PopEngineError
from popengine.grid.projection import projected
from popengine.inputs.census import Join, count_columns
from popengine.inputs.census.units import Census, Joined, census_outline, finished_census
from popengine.inputs.layers.inspection import Inspection, inspect
from popengine.inputs.open_data.download_area import DownloadArea
from popengine.inputs.questions import Preview
from popengine.messages import _, current_language
from popengine.region import CensusLevel, Layer, Reference, Region


@dataclass(frozen=True)
class Review:
    """It has either a `census` or an `error`."""

    region: Region
    joined: Joined
    census: Census | None = None
    error: PopEngineError | None = None

    @cached_property
    def outline(self) -> BaseGeometry:
        return census_outline(self.region, self.joined)

    @cached_property
    def download_area(self) -> DownloadArea:
        return DownloadArea.of(self.outline, self.region.year)

    @cached_property
    def projected(self) -> Census | None:
        """The census in the region's Albers projection."""
        return self.census and projected(self.census, None)

    @property
    def is_in_china(self) -> bool:
        """Where web maps are offset."""
        return bool({"CHN", "HKG", "MAC"} & set(self.download_area.countries))

    @property
    def people(self) -> float | None:
        return float(self.census.units["population"].sum()) if self.census else None

    @property
    def first_open_level(self) -> int | None:
        """The coarsest level that has rows to decide on."""
        joins = enumerate(self.joined.joins)
        return next((number for number, join in joins if join.unplaced_people or len(join.uncounted)), None)

    def join(self, number: int) -> Join | None:
        """None for a level that could not be read, or lies below one."""
        return self.joined.joins[number] if number < len(self.joined.joins) else None

    def level_title(self, number: int) -> str:
        """A level as a planner knows it: by how many units it has, and the largest of them."""
        join = self.join(number)
        if join is None or join.units.empty:
            return _("Level {number}", number=number + 1)
        largest = join.units["name"].iloc[join.units["population"].argmax()]
        return _(
            "Level {number}: {count:,} units, such as {name}", number=number + 1, count=len(join.units), name=largest
        )

    def inspect(self, file: Layer | Reference) -> Inspection:
        if not _inspect(self, file).picture.exists():  # The cache on disk has been cleared.
            _inspect.cache_clear()
        return _inspect(self, file)


def version(*paths: Path | None) -> tuple[object, ...]:
    """Outdates a result when one of its files changes, or the language of its messages."""
    return current_language(), *(path.stat().st_mtime_ns for path in paths if path and path.exists())


def _census_key(region: Region) -> tuple[object, ...]:
    return region.year, *((repr(level), version(level.table, level.boundaries)) for level in region.census)


def _file_key(review: Review, file: Layer | Reference) -> tuple[object, ...]:
    return repr(file), version(file.path), review.outline.wkb, review.people


@cached(LRUCache(16), _census_key, condition=Condition())
def review_of(region: Region) -> Review:
    joined = Joined()
    try:
        for _level in region.census:
            joined = joined.with_level(region)
        return Review(region, joined, finished_census(joined))
    except PopEngineError as error:
        return Review(region, joined, error=error)


def _table_key(level: CensusLevel) -> tuple[object, ...]:
    keys = level.model_dump_json(
        include={"table", "boundaries", "layer", "sheet", "header_row", "encoding", "boundary_encoding", "rows", "id"}
    )
    return keys, version(level.counts_file)


@cached(LRUCache(16), _table_key, condition=Condition())
def column_previews(level: CensusLevel) -> dict[str, Preview]:
    """The level's columns of numbers. A wide table takes a second or more, so a mere decision does not outdate them."""
    return count_columns(level)


@cached(LRUCache(128), _file_key, condition=Condition())
def _inspect(review: Review, file: Layer | Reference) -> Inspection:
    return inspect(file, review.outline, review.people)
