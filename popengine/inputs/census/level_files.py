"""The two files of a census level, read once and kept while the planner corrects one choice after another."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd

from popengine.errors import PopEngineError
from popengine.inputs import limits
from popengine.inputs.files.archives import check_file
from popengine.inputs.files.datum import corrected
from popengine.inputs.files.point_tables import read_point_table
from popengine.inputs.files.tables import TABLE_SUFFIXES, cell_text, read_table
from popengine.inputs.files.vectors import read_vector
from popengine.messages import _
from popengine.region import CensusLevel, Layer
from popengine.storage import content_hash


def level_boundaries(level: CensusLevel) -> tuple[pd.DataFrame, gpd.GeoSeries]:
    """The features' attributes as text, and their shapes, both numbered from 1."""
    check_file(level.boundaries)
    keys = level.model_dump(include={"layer", "crs", "swap_axes", "datum", "shift"})
    source = Layer(kind="areas", path=level.boundaries, sheet=level.sheet, encoding=level.boundary_encoding, **keys)
    return _boundaries(source, content_hash(level.boundaries))


def level_table(level: CensusLevel) -> pd.DataFrame:
    """The table of counts as text: the level's own, or else the attributes of its boundaries."""
    if level.table is None:
        return level_boundaries(level)[0]
    check_file(level.table, limits.TABLE_MB)
    return _table(
        level.table, content_hash(level.table), **level.model_dump(include={"sheet", "header_row", "encoding"})
    )


@lru_cache(maxsize=4)
def _boundaries(source: Layer, _version: str) -> tuple[pd.DataFrame, gpd.GeoSeries]:
    path, options = source.path, source.model_dump(include={"layer", "crs", "swap_axes", "encoding"})
    is_sheet = path.suffix.lower() in TABLE_SUFFIXES
    frame = read_point_table(source) if is_sheet else read_vector(path, limit=limits.CENSUS_UNITS, **options)
    if frame.empty:
        raise PopEngineError(_("{file} has no features. Export it again from a GIS.", file=path.name))
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    fields = pd.DataFrame(frame.drop(columns=frame.geometry.name)).astype(object).map(cell_text, na_action="ignore")
    shapes = corrected(frame.geometry, source.datum or frame.attrs.get("datum"), source.shift)
    return fields.astype("str").fillna("").apply(lambda column: column.str.strip()), shapes


@lru_cache(maxsize=4)
def _table(path: Path, _version: str, **options: Any) -> pd.DataFrame:
    return read_table(path, **options)
