"""Reading rasters for a map. Grids of any cell size meet in people per hectare."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import ArrayLike, NDArray
from pyproj import Transformer
from rasterio.io import DatasetReader
from rasterio.warp import transform_bounds
from rasterio.windows import Window
from rio_tiler.errors import TileOutsideBounds
from rio_tiler.io import Reader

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
    with Reader(str(path)) as reader:
        values = reader.preview(indexes=1, max_size=512).array.compressed()
        return values / _area_ha(reader.dataset, reader.width / 2, reader.height / 2) if per_ha else values


def read_tile(path: Path, x: int, y: int, zoom: int, *, per_ha: bool) -> NDArray[np.floating]:
    """A web map's tile, NaN where the raster has no value."""
    with Reader(str(path)) as reader:
        try:
            values = reader.tile(x, y, zoom, tilesize=TILE_PX, indexes=1).array[0].astype(float).filled(np.nan)
        except TileOutsideBounds:
            return np.full((TILE_PX, TILE_PX), np.nan)
        if not per_ha:
            return values
        _west, bottom, _east, top = reader.tms.xy_bounds(x, y, zoom)
        # A cell's area changes with latitude only, so one column of the tile serves for all.
        raster = reader.dataset
        middle, _y = _transformer(raster.crs.wkt, "EPSG:3857").transform(*raster.xy(*np.divide(raster.shape, 2)))
        places = np.full(TILE_PX, middle), np.linspace(top, bottom, TILE_PX)
        col, row = ~raster.transform @ _transformer("EPSG:3857", raster.crs.wkt).transform(*places)
        return values / _area_ha(raster, col, np.clip(row, 0, raster.height - 1))[:, None]


def cell_at(path: Path, lon: float, lat: float) -> Cell:
    """The cell that holds a point."""
    with rasterio.open(path) as raster:
        col, row = np.floor(~raster.transform @ _transformer(LON_LAT, raster.crs.wkt).transform(lon, lat))
        value = np.nan
        if 0 <= col < raster.width and 0 <= row < raster.height:
            value = raster.read(1, window=Window(col, row, 1, 1), masked=True, out_dtype=float).filled(np.nan).item()
        corners = raster.transform @ (col + np.array([0, 1, 1, 0]), row + np.array([0, 0, 1, 1]))
        lons, lats = _transformer(raster.crs.wkt, LON_LAT).transform(*corners)
        return Cell(value, float(_area_ha(raster, col, row)), tuple(zip(lons, lats, strict=True)))


def _area_ha(raster: DatasetReader, col: ArrayLike, row: ArrayLike) -> NDArray[np.floating]:
    """The true area of cells: half the cross product of their diagonals on an equal-area projection."""
    corners = raster.transform @ (np.add.outer([0, 1, 1, 0], col), np.add.outer([0, 0, 1, 1], row))
    x, y = _transformer(raster.crs.wkt, EQUAL_AREA).transform(*corners)
    return np.abs((x[2] - x[0]) * (y[3] - y[1]) - (x[3] - x[1]) * (y[2] - y[0])) / 2e4


@lru_cache(maxsize=64)
def _transformer(source: str, target: str) -> Transformer:
    return Transformer.from_crs(source, target, always_xy=True)
