"""The two files of a census level, read once and kept while the planner corrects one choice after another."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import geopandas as gpd
import pandas as pd

from popengine.errors import PopEngineError
from popengine.inputs import limits
from popengine.inputs.census.reading.dimensions import chosen_rows
from popengine.inputs.census.reading.orientation import upright
from popengine.inputs.census.reading.quantities import preview, sample_numbers
from popengine.inputs.census.reading.vocabulary import CODE, says
from popengine.inputs.files.archives import check_file
from popengine.inputs.files.datum import corrected
from popengine.inputs.files.tables import TABLE_SUFFIXES, WORKBOOK_SUFFIXES, cell_text, read_table
from popengine.inputs.files.vectors import read_vector
from popengine.inputs.files.vectors.point_tables import read_point_table
from popengine.inputs.questions import Preview
from popengine.messages import _
from popengine.region import CensusLevel, Layer
from popengine.storage import content_hash


def level_boundaries(level: CensusLevel) -> tuple[pd.DataFrame, gpd.GeoSeries]:
    """The features' attributes as text, and their shapes, both numbered from 1."""
    check_file(level.boundaries)
    keys = level.model_dump(include={"layer", "crs", "swap_axes", "datum", "shift"})
    table_has_sheet = (
        level.table not in (None, level.boundaries) and level.counts_file.suffix.lower() in WORKBOOK_SUFFIXES
    )
    sheet = None if table_has_sheet else level.sheet
    source = Layer(kind="areas", path=level.boundaries, sheet=sheet, encoding=level.boundary_encoding, **keys)
    return _boundaries(source, content_hash(level.boundaries))


def level_table(level: CensusLevel) -> pd.DataFrame:
    """The table of counts as text: the level's own, or else the attributes of its boundaries."""
    if level.table is None:
        return level_boundaries(level)[0]
    check_file(level.table, limits.TABLE_MB)
    table = _table(level.table, content_hash(level.table), level.sheet, level.header_row, level.encoding)
    with suppress(PopEngineError):  # the table can be shown while the boundaries cannot be read
        return upright(table, level_boundaries(level)[0])
    return table


def count_columns(level: CensusLevel) -> dict[str, Preview]:
    """The table's columns of numbers, other than its codes, each with its sum over all rows and its first values."""
    table = chosen_rows(level_table(level), level.rows, level.counts_file)
    return {label: preview(table, label) for label in sample_numbers(table, [level.id]) if not says(CODE, label)}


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
def _table(path: Path, _version: str, sheet: str | None, header_row: int | None, encoding: str | None) -> pd.DataFrame:
    return read_table(path, sheet=sheet, header_row=header_row, encoding=encoding)
