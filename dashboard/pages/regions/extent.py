"""A region's outline and total, and what each file covers of it, kept between clicks."""

from contextlib import suppress
from dataclasses import dataclass

import streamlit as st
from shapely.geometry.base import BaseGeometry

from popengine.errors import PopEngineError
from popengine.inputs.census import census_outline, read_census
from popengine.inputs.findings import Inspection, inspect
from popengine.messages import current_language
from popengine.open_data.place import Place
from popengine.region import Layer, Reference, Region


@dataclass(frozen=True)
class Extent:
    outline: BaseGeometry
    people: float | None
    """None while the census cannot be joined."""
    place: Place

    def inspect(self, file: Layer | Reference) -> Inspection:
        changed = file.path.exists() and file.path.stat().st_mtime_ns
        return _inspect(self, file, (repr(file), changed, self.outline.wkb, self.people, current_language()))


def extent_of(region: Region) -> Extent:
    return _extent(region, repr((region.census, region.year)))


@st.cache_resource(max_entries=8, show_spinner=False)
def _extent(_region: Region, version: str) -> Extent:
    outline, people = census_outline(_region), None
    with suppress(PopEngineError):
        people = float(read_census(_region).units.population.sum())
    return Extent(outline, people, Place.of(outline, _region.year))


@st.cache_resource(max_entries=128, show_spinner=False, validate=lambda seen: seen.picture.exists())
def _inspect(_extent: Extent, _file: Layer | Reference, version: object) -> Inspection:
    return inspect(_file, _extent.outline, _extent.people)
