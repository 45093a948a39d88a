"""Writing the residents of each building to a run's database."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.allocation import Allocation
from popengine.allocation.housing import Housing
from popengine.covariates.buildings import Buildings
from popengine.covariates.cells import Cells
from popengine.covariates.study import Study
from popengine.grid.geometries import well_known_binary
from popengine.grid.tiles import window_of
from popengine.inputs.files.transformers import reprojected
from popengine.parallel import in_background
from popengine.runs.database import ROW_GROUP, Appender

OUTSIDE_BUILDINGS = """
    CREATE VIEW outside_buildings AS
    SELECT row, col, unit, people - coalesce(housed, 0) AS people
    FROM cell_units LEFT JOIN (SELECT row, col, unit, sum(people) AS housed FROM building_cells GROUP BY ALL)
    USING (row, col, unit)
    WHERE people - coalesce(housed, 0) > 1e-9
"""


@contextmanager
def writing_buildings(database: duckdb.DuckDBPyConnection, study: Study, allocation: Allocation) -> Iterator[None]:
    """Write `building_cells`, `buildings` and `outside_buildings`, while the block writes `cell_units`."""
    if (housing := allocation.weigher.housing) is None:
        yield
        return
    with database.cursor() as connection, in_background(_write, connection, study, allocation, housing):
        yield
    database.execute(OUTSIDE_BUILDINGS)


def _write(database: duckdb.DuckDBPyConnection, study: Study, allocation: Allocation, housing: Housing) -> None:
    starts = np.cumsum([0, *(len(source.attributes) for source in housing.sources)])
    people, mapped = np.zeros(starts[-1]), np.zeros(starts[-1], bool)
    by_cell = Appender(database, "building_cells")
    for rows in study.stream(_building_cells, allocation):
        by_cell.add(rows)
        np.add.at(people, rows["building"], rows["people"])
        mapped[rows["building"]] = True
    by_cell.flush()
    by_building = Appender(database, "buildings")
    for layer, source, first in zip(housing.layers, housing.sources, starts, strict=False):
        chosen = np.flatnonzero(mapped[first : first + len(source.attributes)])
        for some in np.split(chosen, range(ROW_GROUP, len(chosen), ROW_GROUP)):
            numbers = (first + some).astype(np.int32)
            own = {"building": numbers, "people": people[numbers], "layer": pd.Series(layer.name, some, "str").array}
            by_building.add(own | _described(source, some, str(study.grid.crs)))
    by_building.flush()


def _building_cells(cells: Cells, allocation: Allocation) -> dict[str, NDArray]:
    placed, window = allocation.people(cells), window_of(cells.tile, allocation.area.grid)
    assert placed.residents is not None
    piece = placed.residents.piece.to_numpy()
    row, col = np.divmod(placed.cells.index[placed.cell[piece]], cells.tile.width)
    return {
        "building": placed.residents.building.to_numpy(np.int32),
        "row": row + window.row_off,
        "col": col + window.col_off,
        "unit": placed.unit[piece],
        "fraction": placed.residents.fraction.to_numpy(np.float32),
        "people": placed.residents.people.to_numpy(),
    }


def _described(source: Buildings, chosen: NDArray[np.int64], crs: str) -> dict[str, NDArray]:
    attributes = source.attributes.iloc[chosen]
    centres = source.shapes.bounds[chosen].reshape(-1, 2, 2).mean(axis=1)
    lon, lat = reprojected(centres, crs, "EPSG:4326").T
    return {
        "use": attributes.use.astype("str").array,
        "floors": attributes.floors.to_numpy(np.float32),
        "floor_area_m2": attributes.floor_area_m2.to_numpy(np.float32),
        "x": centres[:, 0],
        "y": centres[:, 1],
        "lon": lon,
        "lat": lat,
        "footprint": pd.arrays.ArrowExtensionArray(well_known_binary(source.shapes, chosen)),
    }
