"""Each unit's growth, from a table of newer totals at any level of the census."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.errors import PopEngineError
from popengine.inputs.census.join import Join
from popengine.inputs.census.units import Census, finished_census, join_census
from popengine.inputs.files.polygons import polygons_in
from popengine.inputs.files.tables import TABLE_SUFFIXES, read_table
from popengine.inputs.questions import some_of
from popengine.messages import _
from popengine.region import CensusLevel, Region
from popengine.runs.run import Run


class UnplacedRowsError(PopEngineError):
    """Rows of the totals match no unit. The answers `matches` and `leave_out` settle them."""

    def __init__(self, join: Join) -> None:
        rows = join.having("unplaced")
        super().__init__(
            _(
                "{people:,.0f} people in {file} match no unit of this run: {rows}.",
                people=join.unplaced_people,
                file=join.level.counts_file.name,
                rows=some_of(rows["key"]),
            )
        )
        self.join = join


def growth_from(run: Run, path: Path, year: int | None, answers: Mapping[str, object]) -> NDArray[np.float64]:
    """The factor that brings each unit to the newer totals. A unit that the file leaves out keeps 1.

    The file is read as a level of the census, with `answers` as that level's keys.
    """
    units = run.shapes()
    if path.suffix.lower() in TABLE_SUFFIXES:
        totals = _joined_table(run, path, year, answers).units
    else:
        totals = _read(run, year, {"boundaries": path, **answers}).units
    area = containing(polygons_in(totals.geometry, units.crs), units.geometry)
    old = np.bincount(area[area >= 0], units["population"][area >= 0], len(totals))
    if len(no_pattern := totals["name"][(old == 0) & (totals["population"] > 0)]):
        raise PopEngineError(
            _(
                "This run has no whole census unit with people in {areas}, so there is no pattern to keep. Give totals"
                " for a larger unit, or add those people as new residents.",
                areas=some_of(no_pattern),
            )
        )
    growth = np.divide(totals["population"].to_numpy(float), old, out=np.ones(len(old)), where=old > 0)
    return np.append(growth, 1.0)[area]


def newer_populations(run: Run, path: Path, year: int | None, answers: Mapping[str, object]) -> pd.DataFrame:
    """Each unit's `district`, and its population `before` and `after` the newer totals."""
    units = run.sql("SELECT coalesce(parent_name, name) AS district, population AS before FROM units ORDER BY unit")
    return units.assign(after=units["before"] * growth_from(run, path, year, answers))


def containing(areas: gpd.GeoSeries, units: gpd.GeoSeries) -> NDArray[np.int64]:
    """The position of the area that holds each unit's inner point, or -1."""
    area, unit = units.representative_point().sindex.query(areas, predicate="contains")
    position = np.full(len(units), -1)
    position[unit] = area
    return position


def _joined_table(run: Run, path: Path, year: int | None, answers: Mapping[str, object]) -> Census:
    """The table joined to the first level that places all of its people."""
    errors = []
    for level in _levels(run, path, answers):
        with TemporaryDirectory() as folder:
            level.to_file(boundaries := Path(folder, "census units.gpkg"), index=False)
            try:
                return _read(run, year, {"boundaries": boundaries, "table": path, **answers})
            except PopEngineError as error:
                errors.append(error)
    raise errors[0]


def _levels(run: Run, path: Path, answers: Mapping[str, object]) -> list[gpd.GeoDataFrame]:
    """The run's boundaries at each level, starting with the one whose codes and names the table has most of."""
    units, parents = run.shapes(), run.shapes("parents")
    levels = [units[["id", "name", "parent_name", "geometry"]].dropna(axis=1, how="all")]
    for level, at_level in sorted(parents.groupby("level"), key=lambda group: -group[0]):
        undivided = units[units["level"] <= level]
        levels.append(pd.concat([at_level, undivided])[["id", "name", "geometry"]])
    keys = CensusLevel.model_validate({"boundaries": path, **answers})
    texts = set(read_table(path, sheet=keys.sheet, encoding=keys.encoding).to_numpy().ravel())
    return sorted(levels, key=lambda level: -(level["id"].isin(texts) | level["name"].isin(texts)).sum())


def _read(run: Run, year: int | None, level: Mapping[str, object]) -> Census:
    region, keys = run.record.region, CensusLevel.model_validate(level)
    joined = join_census(Region(name=region.name, simulated=region.simulated, year=year, census=(keys,)))
    if joined.joins[0].unplaced_people:
        raise UnplacedRowsError(joined.joins[0])
    return finished_census(joined)
