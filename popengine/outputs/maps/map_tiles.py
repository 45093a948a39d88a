"""Reading rasters for a map. Grids of any cell size meet in people per hectare."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from numpy.typing import ArrayLike, NDArray
from odc.geo.geobox import GeoBox
from rasterio.enums import Resampling
from rasterio.io import DatasetReader
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from popengine.inputs.files.rasters import geobox_of, pixel_areas_km2, pixel_coordinates
from popengine.inputs.files.transformers import bounds_in, transformer
from popengine.messages import current_language
from popengine.outputs.maps.colours import Scale, density_scale

LON_LAT = "EPSG:4326"
WEB_MERCATOR = "EPSG:3857"
HALF_WORLD_M = np.pi * 6_378_137
TILE_PX = 256
SAMPLED_CELLS, SAMPLED_BLOCK = 500_000, 512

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
        return bounds_in(raster.bounds, raster.crs.wkt, LON_LAT)


def raster_sample(path: Path, *, per_ha: bool = False) -> NDArray[np.floating]:
    """Values to choose a colour scale from: those of the finest overview that has few enough.

    The coarsest says where there are any, so that the sea between two islands is never read.
    """
    with rasterio.open(path) as raster:
        factors = [1, *raster.overviews(1)]
        area_ha = _area_ha(raster, raster.width / 2, raster.height / 2) if per_ha else 1
    with _opened(path, len(factors) - 1) as coarsest:
        known, shape = np.argwhere(coarsest.read_masks(1)), coarsest.shape
    level = sum(len(known) * (factors[-1] / factor) ** 2 > SAMPLED_CELLS for factor in factors[:-1])
    with _opened(path, level) as raster:
        corners = np.vstack([known + end for end in product((0, 0.999), repeat=2)]) * np.divide(raster.shape, shape)
        rows, cols = (corners // SAMPLED_BLOCK).astype(int).T
        blocks = (divmod(key, raster.width) for key in np.unique(rows * raster.width + cols))
        windows = (Window(*np.multiply((col, row, 1, 1), SAMPLED_BLOCK)) for row, col in blocks)
        values = [raster.read(1, window=window, masked=True).compressed() for window in windows]
    return np.concatenate([np.empty(0, np.float32), *values]) / area_ha


def grid_scale(path: Path) -> Scale:
    """The legend of a grid of people per cell, wherever that grid is drawn."""
    return _grid_scale(path, path.stat().st_mtime_ns, current_language())


@lru_cache(maxsize=64)
def _grid_scale(path: Path, version: int, language: str) -> Scale:
    return density_scale(raster_sample(path, per_ha=True))


def _opened(path: Path, level: int) -> DatasetReader:
    """At level 0 a raster's own cells, and then each overview."""
    return rasterio.open(path, overview_level=level - 1 if level else "NONE")


def tile_grid(x: int, y: int, zoom: int) -> GeoBox:
    """A web map's tile in Web Mercator's metres."""
    pixel_m = 2 * HALF_WORLD_M / 2**zoom / TILE_PX
    world = Affine(pixel_m, 0, -HALF_WORLD_M, 0, -pixel_m, HALF_WORLD_M)
    return GeoBox((TILE_PX, TILE_PX), world @ Affine.translation(x * TILE_PX, y * TILE_PX), None)


def read_tile(path: Path, x: int, y: int, zoom: int, *, per_ha: bool) -> NDArray[np.floating]:
    """A web map's tile, NaN where the raster has no value. A pixel that spans several cells shows their mean."""
    placed = tile_grid(x, y, zoom).transform
    pixel_m = placed.a
    with rasterio.open(path) as raster:
        lon, lat = raster.lnglat()
        # A cell's area changes with latitude only, so the raster's middle meridian serves for each row of pixels.
        north = placed.f - (np.arange(TILE_PX) + 0.5) * pixel_m
        lats = np.degrees(np.arctan(np.sinh(np.pi * north / HALF_WORLD_M)))
        col, row = pixel_coordinates(geobox_of(raster), np.column_stack([np.full(TILE_PX, lon), lats]), LON_LAT)
        areas_ha = _area_ha(raster, col.clip(0, raster.width), row.clip(0, raster.height))
        cells_per_px = pixel_m * np.cos(np.radians(lat)) / (100 * np.median(areas_ha) ** 0.5)
        overviews = sum(factor <= cells_per_px for factor in raster.overviews(1))
    resampling = Resampling.average if cells_per_px > 2 else Resampling.nearest
    target = {"crs": WEB_MERCATOR, "transform": placed, "width": TILE_PX, "height": TILE_PX}
    with (
        _opened(path, overviews) as raster,
        WarpedVRT(raster, **target, resampling=resampling, dtype="float32", nodata=np.nan) as warped,
    ):
        tile = warped.read(1)
    return tile / areas_ha[:, None] if per_ha else tile


def cell_at(path: Path, lon: float, lat: float) -> Cell:
    """The cell that holds a point."""
    with rasterio.open(path) as raster:
        col, row = np.floor(pixel_coordinates(geobox_of(raster), np.array([[lon, lat]], float), LON_LAT))[:, 0]
        value = np.nan
        if 0 <= col < raster.width and 0 <= row < raster.height:
            value = raster.read(1, window=Window(col, row, 1, 1), masked=True, out_dtype=float).filled(np.nan).item()
        corners = raster.transform @ (col + np.array([0, 1, 1, 0]), row + np.array([0, 0, 1, 1]))
        lons, lats = transformer(raster.crs.wkt, LON_LAT).transform(*corners)
        return Cell(value, float(_area_ha(raster, col, row)), tuple(zip(lons, lats, strict=True)))


def _area_ha(raster: DatasetReader, col: ArrayLike, row: ArrayLike) -> NDArray[np.floating]:
    return 100 * pixel_areas_km2(geobox_of(raster), col, row)
