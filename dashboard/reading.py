"""A region's census and outline, and what each file covers of it, read once for all pages and browsers."""

from dataclasses import dataclass
from functools import cached_property

import streamlit as st
from shapely.geometry.base import BaseGeometry

from popengine.errors import PopEngineError
from popengine.grid.projection import projected
from popengine.inputs.census.units import Census, Joined, census_outline, finished_census
from popengine.inputs.layers.inspection import Inspection, inspect
from popengine.inputs.open_data.download_area import Place
from popengine.messages import _, current_language
from popengine.region import Layer, Reference, Region


@dataclass(frozen=True)
class Reading:
    """How far the census could be read: it has either a `census` or an `error`."""

    region: Region
    joined: Joined
    census: Census | None = None
    error: PopEngineError | None = None

    @cached_property
    def outline(self) -> BaseGeometry:
        return census_outline(self.region)

    @cached_property
    def place(self) -> Place:
        return Place.of(self.outline, self.region.year)

    @cached_property
    def projected(self) -> Census | None:
        """The census in the region's Albers projection."""
        census = self.census
        return census and projected(census, None)

    @property
    def people(self) -> float | None:
        return float(self.census.units["population"].sum()) if self.census else None

    def inspect(self, file: Layer | Reference) -> Inspection:
        changed = file.path.exists() and file.path.stat().st_mtime_ns
        return _inspect(self, file, (repr(file), changed, self.outline.wkb, self.people, current_language()))


def reading_of(region: Region) -> Reading:
    paths = [path for level in region.census for path in (level.table, level.boundaries) if path and path.exists()]
    changed = [path.stat().st_mtime_ns for path in paths]
    with st.spinner(_("Reading the census…")):
        return _read(region, (repr(region.census), region.year, changed, current_language()))


@st.cache_resource(max_entries=8, show_spinner=False)
def _read(_region: Region, version: object) -> Reading:
    joined = Joined()
    try:
        for _level in _region.census:
            joined = joined.with_level(_region)
        return Reading(_region, joined, finished_census(joined))
    except PopEngineError as error:
        return Reading(_region, joined, error=error)


@st.cache_resource(max_entries=128, show_spinner=False, validate=lambda seen: seen.picture.exists())
def _inspect(_reading: Reading, _file: Layer | Reference, version: object) -> Inspection:
    return inspect(_file, _reading.outline, _reading.people)
