"""Writing a run's people and their reliability, tile by tile."""

from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from popengine.allocation import Allocation
from popengine.covariates.cells import Cells
from popengine.covariates.study import Study
from popengine.evaluation.intervals import share_bounds
from popengine.grid.geotiff import writing_cog
from popengine.grid.tiles import window_of
from popengine.inputs.census import Census
from popengine.region import Region
from popengine.results.database import append

Columns = dict[str, NDArray]


def grid_tags(region: Region, census: Census) -> dict[str, str]:
    tags = {"REGION": region.name, "YEAR": region.year, "BASIS": census.basis, "METHOD": region.model.method}
    return {key: str(value) for key, value in (tags | {"SIMULATED": region.simulated}).items() if value}


def write_people(
    path: Path,
    database: duckdb.DuckDBPyConnection,
    study: Study,
    allocation: Allocation,
    census: Census,
    tags: dict[str, str],
) -> tuple[NDArray[np.float64], int]:
    """Write the GeoTIFF, `cells` and `cell_units`. Returns the people placed in each unit, and the number of cells."""
    per_person = census.counts.div(census.units.population.replace(0, np.nan), axis=0).fillna(0)
    bands = ["people", *per_person]
    elevation = next((found.name for found in study.covariates.values() if found.role == "elevation"), None)
    placed, count = np.zeros(len(census.units)), 0
    with writing_cog(path, allocation.area.grid, bands, tags) as paint:
        database.begin()
        for tile, index, cells, cell_units in study.stream(_rows, allocation, per_person, elevation):
            paint(tile, index, np.stack([cells[band] for band in bands]))
            append(database, "cells", cells)
            append(database, "cell_units", cell_units)
            placed += np.bincount(cell_units["unit"], cell_units["people"], len(placed))
            count += len(index)
        database.commit()
    return placed, count


def write_reliability(
    path: Path, study: Study, allocation: Allocation, census: Census, calibration: pd.DataFrame, tags: dict[str, str]
) -> None:
    """Half the width of each populated cell's 80% interval, in per cent of its people."""
    with writing_cog(path, allocation.area.grid, ["half-width of the 80% interval, % (extrapolated)"], tags) as paint:
        for painting in study.stream(_reliability, allocation, census.units.population.to_numpy(float), calibration):
            paint(*painting)


def _rows(
    cells: Cells, allocation: Allocation, per_person: pd.DataFrame, elevation: str | None
) -> tuple[GeoBox, NDArray[np.int32], Columns, Columns]:
    found, grid = allocation.people(cells), allocation.area.grid
    cells, window = found.cells, window_of(cells.tile, grid)
    row, col = np.divmod(cells.index, cells.tile.width)
    row, col = row + window.row_off, col + window.col_off
    further = {str(name): rate.to_numpy()[found.unit] for name, rate in per_person.items()}
    people = found.per_cell().astype(np.float32)
    (x, y), (lon, lat) = cells.xy, cells.lon_lat
    by_cell = {
        "row": row,
        "col": col,
        "x": x,
        "y": y,
        "lon": ((lon + 180) % 360 - 180).astype(np.float32),
        "lat": lat.astype(np.float32),
    }
    by_cell |= {"people": people, "people_per_ha": people * np.float32(1e4 / grid.transform.a**2)}
    by_cell |= {"elevation_m": cells.column(elevation)} if elevation else {}
    by_cell |= {name: found.per_cell(rate).astype(np.float32) for name, rate in further.items()}
    by_piece = {"row": row[found.cell], "col": col[found.cell], "unit": found.unit}
    by_piece |= {"fraction": found.fraction.astype(np.float32), "people": found.people}
    by_piece |= {name: found.people * rate for name, rate in further.items()}
    return cells.tile, cells.index, by_cell, by_piece


def _reliability(
    cells: Cells, allocation: Allocation, population: NDArray[np.float64], calibration: pd.DataFrame
) -> tuple[GeoBox, NDArray[np.int32], NDArray[np.float64]]:
    found = allocation.people(cells)
    some = found.people > 0
    whole, people, cell = population[found.unit[some]], found.people[some], found.cell[some]
    low, high = share_bounds(calibration, np.minimum(people / whole, 1 - 1e-9)) * whole
    half_width = np.sqrt(np.bincount(cell, ((high - low) / 2) ** 2, len(found.cells)))
    with np.errstate(invalid="ignore"):
        per_cent = 100 * half_width / np.bincount(cell, people, len(found.cells))
    return cells.tile, found.cells.index, per_cent.round()[None]
