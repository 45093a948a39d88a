"""Corrections from the shapes that a planner draws or uploads, and back."""

from collections.abc import Sequence
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from popengine.analysis.zonal.areas import countable, projected_onto, read_areas
from popengine.analysis.zonal.overlay import cut, grid_of
from popengine.errors import PopEngineError
from popengine.inputs.files.numbers import parse_numbers
from popengine.inputs.files.polygons import polygons_in
from popengine.inputs.files.rasters import LON_LAT
from popengine.inputs.files.tables import cell_text
from popengine.inputs.limits import Limit
from popengine.inputs.questions import some_of
from popengine.messages import N_, _
from popengine.region.corrections import Correction, CorrectionKind
from popengine.runs.run import Run

SITES = Limit(10_000, N_("shapes"))
DEGREE_DECIMALS = 9
"""A tenth of a millimetre."""


def read_corrections(run: Run, path: Path, kind: CorrectionKind, **answers: object) -> list[Correction]:
    """A correction for each row of a vector file. `answers` are as for `read_areas`."""
    return corrections_of(run, read_areas(path, grid_of(run), **answers), kind, path.name)


def corrections_of(run: Run, sites: gpd.GeoDataFrame, kind: CorrectionKind, source: str) -> list[Correction]:
    """A correction for each row. Its `people` are read unless it is empty, and its `note` or `name` is kept."""
    SITES.enforce(len(sites), source)
    _refuse(~countable(sites, buffered=False), N_("{file} has no polygon in row {rows}."), source)
    shapes, _areas_m2 = projected_onto(sites.geometry, grid_of(run))
    outside = np.bincount(cut(run, shapes)["area"], minlength=len(sites)) == 0
    _refuse(outside, N_("The shape in row {rows} of {file} lies outside the mapped area."), source)
    columns = {str(name).strip().casefold(): name for name in sites}
    people = np.zeros(len(sites))
    if kind != "empty":
        if "people" not in columns:
            raise PopEngineError(_("{file} needs a column `people`, with the number in each shape.", file=source))
        people = _numbers(sites[columns["people"]])
        _refuse(~(people >= 0), N_("{file} has no number of people, of 0 or more, in row {rows}."), source)
    note_column = columns.get("note") or columns.get("name")
    notes = sites[note_column].fillna("").astype(str) if note_column else [""] * len(sites)
    outlines = polygons_in(gpd.GeoSeries(shapes, crs=run.record.crs), LON_LAT).to_wkt(
        rounding_precision=DEGREE_DECIMALS
    )
    return [
        Correction(kind=kind, shape=shape, people=count, note=note)
        for shape, count, note in zip(outlines, people, notes, strict=True)
    ]


def site_shapes(corrections: Sequence[Correction]) -> gpd.GeoSeries:
    """Each correction's polygons in longitude and latitude."""
    shapes = gpd.GeoSeries.from_wkt([correction.shape for correction in corrections], crs=4326, on_invalid="ignore")
    if len(broken := np.flatnonzero(shapely.get_dimensions(shapes) != 2)):
        raise PopEngineError(_("The `shape` of correction {numbers} is not a polygon.", numbers=some_of(broken + 1)))
    return shapes


def _numbers(column: pd.Series) -> NDArray[np.float64]:
    if column.dtype.kind not in "iuf":
        column = parse_numbers(column.astype(object).map(cell_text, na_action="ignore").astype("str"))
    return column.to_numpy(float, na_value=np.nan)


def _refuse(faulty: NDArray[np.bool_], message: str, source: str) -> None:
    if faulty.any():
        raise PopEngineError(_(message, file=source, rows=some_of(np.flatnonzero(faulty) + 1)))
