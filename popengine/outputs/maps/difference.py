"""One population grid minus another."""

import math
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from popengine.cache import cached_file, entry
from popengine.grid.geotiff import writing_cog
from popengine.grid.regridding import summed_onto
from popengine.grid.tiles import TILE_CELLS, tiles, window_of
from popengine.inputs.files.rasters import geobox_of
from popengine.outputs.maps.map_tiles import cell_at, raster_bounds
from popengine.parallel import Workers


def difference_raster(first: Path, second: Path) -> Path:
    """A raster of people per cell on the coarser grid's own cells, with values where both grids have one."""
    folder = entry([(path, path.stat().st_mtime_ns) for path in (first, second)], source=first)
    return cached_file(folder / "difference.tif", partial(_subtract, first, second))


def _subtract(first: Path, second: Path, out: Path) -> None:
    west, south, east, north = raster_bounds(first)
    (fine_ha, fine), (coarse_ha, coarse) = sorted(
        (cell_at(path, (west + east) / 2, (south + north) / 2).area_ha, path) for path in (first, second)
    )
    sign = 1 if fine == first else -1
    tile_cells = math.ceil(TILE_CELLS * (fine_ha / coarse_ha) ** 0.5)
    grid = _grid(coarse)
    same_cells = _grid(fine) == grid

    def people(path: Path, tile: GeoBox) -> NDArray[np.floating]:
        with rasterio.open(path) as raster:
            return raster.read(1, window=window_of(tile, grid), masked=True).filled(np.nan)

    def subtracted(tile: GeoBox) -> tuple[GeoBox, NDArray[np.floating]]:
        return tile, (people(fine, tile) if same_cells else summed_onto(fine, tile)[0]) - people(coarse, tile)

    with writing_cog(out, grid, ["people"], {}) as paint:
        for tile, values in Workers().map(subtracted, tiles(grid, tile_cells)):
            paint(tile, np.arange(values.size, dtype=np.int32), sign * values.reshape(1, -1))


def _grid(path: Path) -> GeoBox:
    with rasterio.open(path) as raster:
        return geobox_of(raster)
