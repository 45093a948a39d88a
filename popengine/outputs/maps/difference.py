"""One population grid minus another."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from popengine.analysis.zonal.counts import cut, grid_of
from popengine.cache import cached_file, entry
from popengine.grid.coverage import NORTH_UP, Shapes
from popengine.grid.geotiff import writing_cog
from popengine.grid.regridding import summed_onto
from popengine.grid.tiles import TILE_CELLS, tiles, window_of
from popengine.inputs.files.rasters import geobox_of, pixel_coordinates
from popengine.outputs.maps.map_tiles import cell_at, raster_bounds
from popengine.parallel import Workers
from popengine.runs.run import Run

WHOLLY_INSIDE = 0.99
"""The share of a cell that must lie in a mapped area. Slivers between census units take the rest."""


def difference_raster(first: Path, second: Path, within: Sequence[Run] = ()) -> Path:
    """A raster of people per cell on the coarser grid's own cells, with values where both grids have one.

    Cells that reach out of the mapped area of a run `within` have none, since only one grid counts the people there.
    """
    versions = [(path, path.stat().st_mtime_ns) for path in (first, second)]
    folder = entry(versions, [run.folder for run in within], source=first)
    return cached_file(folder / "difference.tif", partial(_subtract, first, second, within))


def _subtract(first: Path, second: Path, within: Sequence[Run], out: Path) -> None:
    west, south, east, north = raster_bounds(first)
    (fine_ha, fine), (coarse_ha, coarse) = sorted(
        (cell_at(path, (west + east) / 2, (south + north) / 2).area_ha, path) for path in (first, second)
    )
    sign = 1 if fine == first else -1
    grid = _grid(coarse)
    same_cells = _grid(fine) == grid
    mapped_areas = [_mapped_area(run, grid) for run in within]

    def people(path: Path, tile: GeoBox) -> NDArray[np.floating]:
        with rasterio.open(path) as raster:
            return raster.read(1, window=window_of(tile, grid), masked=True).filled(np.nan)

    def subtracted(tile: GeoBox) -> tuple[GeoBox, NDArray[np.floating]]:
        values = (people(fine, tile) if same_cells else summed_onto(fine, tile)[0]) - people(coarse, tile)
        cells = GeoBox(grid.shape, NORTH_UP, None)[window_of(tile, grid).toslices()]
        for shapes in mapped_areas:
            covered = shapes.cover(cells, shapes.meeting(cells)).sum(axis=0).reshape(values.shape)
            values[covered < WHOLLY_INSIDE] = np.nan
        return tile, values

    tile_cells = math.ceil(TILE_CELLS * (fine_ha / coarse_ha) ** 0.5)
    with writing_cog(out, grid, ["people"], {}) as paint:
        for tile, values in Workers().map(subtracted, tiles(grid, tile_cells)):
            paint(tile, np.arange(values.size, dtype=np.int32), sign * values.reshape(1, -1))


def _mapped_area(run: Run, grid: GeoBox) -> Shapes:
    """The mapped parts of a run's units, measured in the cells of a grid."""
    pieces = cut(run, np.array([grid_of(run).extent.geom]))["shape"]

    def in_cells(xy: NDArray[np.float64]) -> NDArray[np.float64]:
        cols, rows = pixel_coordinates(grid, xy, run.record.crs)
        return np.column_stack([cols, -rows])

    return Shapes.of(pieces, in_cells)


def _grid(path: Path) -> GeoBox:
    with rasterio.open(path) as raster:
        return geobox_of(raster)
