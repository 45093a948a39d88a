"""One population grid minus another."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
import shapely
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from popengine.analysis.zonal.overlay import (
    grid_of,
    mapped_units,
    subgrid_around,
    subunit_shapes,
    subunits,
    tiles_around,
)
from popengine.cache import cached_file, entry
from popengine.grid.coverage import NORTH_UP, Shapes
from popengine.grid.geotiff import writing_cog
from popengine.grid.regridding import summed_onto
from popengine.grid.tiles import TILE_CELLS, tiles_meeting, window_of
from popengine.inputs.files.rasters import geobox_of, pixel_coordinates
from popengine.messages import N_
from popengine.outputs.maps.map_tiles import cell_at, raster_bounds
from popengine.parallel import Workers
from popengine.progress import tracked
from popengine.runs.run import Run

SUBTRACTING = N_("Subtracting the grids")
WHOLLY_INSIDE = 0.99
"""The share of a cell that must lie in a mapped area. Slivers between census units take the rest."""


def difference_raster(first: Path, second: Path, within: Sequence[Run] = ()) -> Path:
    """A raster of people per cell on the coarser grid's own cells, with values where both grids have one.

    Cells that reach out of the mapped area of a run `within` have none, since only one grid counts the people there.
    """
    versions = [(path, path.stat().st_mtime_ns) for path in (first, second)]
    folder = entry(versions, [run.folder for run in within], source=first)
    return cached_file(folder / "difference.tif", partial(_subtract, first, second, within))


def change_raster(run: Run) -> Path:
    """An adjusted run's grid minus its parent's, in and around the units that differ."""
    parent = run.parent
    assert parent
    grid, shapes = grid_of(run), subunit_shapes(run, _changed_units(run, parent))

    def write(path: Path) -> None:
        around = subgrid_around(shapes, grid) if len(shapes) else grid[:1, :1]
        with writing_cog(path, around, ["people"], {}) as paint:
            for tile in tracked(SUBTRACTING, tiles_around(shapes, grid)):
                change = _people(run.grid, tile, grid) - _people(parent.grid, tile, grid)
                paint(tile, np.arange(change.size, dtype=np.int32), change.reshape(1, -1))

    return cached_file(entry(run.record.created, "change", source=run.folder) / "change.tif", write)


def _changed_units(run: Run, parent: Run) -> NDArray[np.int64]:
    """Those that either run divides, and those whose totals differ."""
    both = pd.concat([subunits(run), subunits(parent)])
    differs = (both["kind"] != "whole") | ~both.duplicated(keep=False)
    return np.unique(both["unit"][differs])


def _people(path: Path, tile: GeoBox, grid: GeoBox) -> NDArray[np.floating]:
    with rasterio.open(path) as raster:
        return raster.read(1, window=window_of(tile, grid), masked=True).filled(np.nan)


def _subtract(first: Path, second: Path, within: Sequence[Run], out: Path) -> None:
    west, south, east, north = raster_bounds(first)
    (fine_ha, fine), (coarse_ha, coarse) = sorted(
        (cell_at(path, (west + east) / 2, (south + north) / 2).area_ha, path) for path in (first, second)
    )
    sign = 1 if fine == first else -1
    grid = _grid(coarse)
    same_cells = _grid(fine) == grid
    mapped_areas = [_mapped_area(run, grid) for run in within]
    in_cells = GeoBox(grid.shape, NORTH_UP, None)

    def subtracted(cells: GeoBox) -> tuple[GeoBox, NDArray[np.floating]]:
        tile = grid[window_of(cells, in_cells).toslices()]
        values = (_people(fine, tile, grid) if same_cells else summed_onto(fine, tile)[0]) - _people(coarse, tile, grid)
        for shapes in mapped_areas:
            covered = shapes.cover(cells, shapes.meeting(cells)).sum(axis=0).reshape(values.shape)
            values[covered < WHOLLY_INSIDE] = np.nan
        return tile, values

    tile_cells = math.ceil(TILE_CELLS * (fine_ha / coarse_ha) ** 0.5)
    boxes = shapely.box(*mapped_areas[0].bounds.T) if within else [in_cells.extent.geom]
    with writing_cog(out, grid, ["people"], {}) as paint:
        for tile, values in Workers().map(subtracted, tracked(SUBTRACTING, tiles_meeting(in_cells, boxes, tile_cells))):
            paint(tile, np.arange(values.size, dtype=np.int32), sign * values.reshape(1, -1))


def _mapped_area(run: Run, grid: GeoBox) -> Shapes:
    """The mapped parts of a run's units, measured in the cells of a grid."""
    pieces = shapely.get_parts(subunit_shapes(run, mapped_units(run)))

    def in_cells(xy: NDArray[np.float64]) -> NDArray[np.float64]:
        cols, rows = pixel_coordinates(grid, xy, run.record.crs)
        return np.column_stack([cols, -rows])

    return Shapes.of(pieces, in_cells)


def _grid(path: Path) -> GeoBox:
    with rasterio.open(path) as raster:
        return geobox_of(raster)
