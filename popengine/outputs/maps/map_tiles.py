"""Reading rasters for a map. Grids of any cell size meet in people per hectare."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import ArrayLike, NDArray
from rasterio.enums import Resampling
from rasterio.io import DatasetReader
from rasterio.warp import transform_bounds
from rasterio.windows import Window

from popengine.inputs.files.transformers import transformer

LON_LAT = "EPSG:4326"
EQUAL_AREA = "EPSG:6933"
TILE_PX = 256

Bounds = tuple[float, float, float, float]
"""West, south, east and north, in degrees."""


@dataclass(frozen=True)
class Cell:
    """One cell of a raster. `value` is NaN where the raster has none."""

    value: float
    area_ha: float
    corners: tuple[tuple[float, float], ...]

    @property
    def per_ha(self) -> float:
        return self.value / self.area_ha

    @property
    def size_m(self) -> float:
        return 100 * self.area_ha**0.5


def raster_bounds(path: Path) -> Bounds:
    with rasterio.open(path) as raster:
        return transform_bounds(raster.crs, LON_LAT, *raster.bounds)


def raster_sample(path: Path, *, per_ha: bool = False) -> NDArray[np.floating]:
    """Evenly spread values, enough to choose a colour scale from."""
    with rasterio.open(path) as raster:
        shape = tuple(min(side, 2 * TILE_PX) for side in raster.shape)  # rasterio crashes on an array here
        values = raster.read(1, out_shape=shape, masked=True).compressed()
        return values / _area_ha(raster, raster.width / 2, raster.height / 2) if per_ha else values


def read_tile(path: Path, x: int, y: int, zoom: int, *, per_ha: bool) -> NDArray[np.floating]:
    """A web map's tile, NaN where the raster has no value. A pixel that spans several cells shows their mean.

    Looking each pixel up takes a third of the time of GDAL's warper, which sets itself up anew for every tile.
    """
    east, south = (np.add.outer((x, y), (np.arange(TILE_PX) + 0.5) / TILE_PX) / 2**zoom) * 2 - 1
    lon, lat = np.meshgrid(180 * east, -np.degrees(np.arctan(np.sinh(np.pi * south))))
    tile = np.full(lon.shape, np.nan)
    with rasterio.open(path) as raster, np.errstate(invalid="ignore"):
        col, row = ~raster.transform @ transformer(LON_LAT, raster.crs.wkt).transform(lon, lat)
        inside = (col >= 0) & (col < raster.width) & (row >= 0) & (row < raster.height)
        if inside.any():
            cells_per_px = np.hypot(np.gradient(col, axis=1), np.gradient(row, axis=1))[inside]
            side = 2 ** int(np.log2(np.fmin(cells_per_px, raster.width).min().clip(1)))
            col, row = col[inside], row[inside]
            tile[inside] = _block_means(raster, col, row, side)
            if per_ha:  # A cell's area changes with latitude only, so one pixel serves for its row.
                rows, first = np.unique(inside.nonzero()[0], return_index=True)
                tile[rows] /= _area_ha(raster, col[first], row[first])[:, None]
    return tile


def _block_means(raster: DatasetReader, col: NDArray, row: NDArray, side: int) -> NDArray[np.floating]:
    """The mean of the block of `side` by `side` cells at each position, from an overview if there is one."""
    col, row = col.astype(int) // side, row.astype(int) // side
    spans = [(int(blocks.min()) * side, (int(blocks.max()) + 1) * side) for blocks in (row, col)]
    window = Window.from_slices(*spans).crop(*raster.shape)
    shape = np.ptp(row) + 1, np.ptp(col) + 1
    means = raster.read(1, window=window, out_shape=shape, resampling=Resampling.average, masked=True, out_dtype=float)
    return means.filled(np.nan)[row - row.min(), col - col.min()]


def cell_at(path: Path, lon: float, lat: float) -> Cell:
    """The cell that holds a point."""
    with rasterio.open(path) as raster:
        col, row = np.floor(~raster.transform @ transformer(LON_LAT, raster.crs.wkt).transform(lon, lat))
        value = np.nan
        if 0 <= col < raster.width and 0 <= row < raster.height:
            value = raster.read(1, window=Window(col, row, 1, 1), masked=True, out_dtype=float).filled(np.nan).item()
        corners = raster.transform @ (col + np.array([0, 1, 1, 0]), row + np.array([0, 0, 1, 1]))
        lons, lats = transformer(raster.crs.wkt, LON_LAT).transform(*corners)
        return Cell(value, float(_area_ha(raster, col, row)), tuple(zip(lons, lats, strict=True)))


def _area_ha(raster: DatasetReader, col: ArrayLike, row: ArrayLike) -> NDArray[np.floating]:
    """The true area of cells: half the cross product of their diagonals on an equal-area projection."""
    corners = raster.transform @ (np.add.outer([0, 1, 1, 0], col), np.add.outer([0, 0, 1, 1], row))
    x, y = transformer(raster.crs.wkt, EQUAL_AREA).transform(*corners)
    return np.abs((x[2] - x[0]) * (y[3] - y[1]) - (x[3] - x[1]) * (y[2] - y[0])) / 2e4
