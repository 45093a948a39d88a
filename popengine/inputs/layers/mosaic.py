"""One GeoTIFF of a region's surroundings, from a larger raster or from several tiles."""

import math
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import rasterio
from rasterio import windows
from rasterio.io import DatasetReader, DatasetWriter
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window
from shapely.geometry.base import BaseGeometry

from popengine.inputs import limits
from popengine.inputs.files.rasters import (
    Pixels,
    covering_window,
    geobox_of,
    read_values,
    row_areas_km2,
    shared_window,
    whole,
)
from popengine.inputs.layers.vector_layers import Bounds, misses_region
from popengine.storage import not_written, replacing

MARGIN_DEGREES = 0.03
_BLOCK = 2048


def surroundings(outline: BaseGeometry) -> Bounds:
    """An outline's box in longitude and latitude, with a margin for the covariates that look around a cell."""
    west, south, east, north = np.add(outline.bounds, np.array([-1, -1, 1, 1]) * MARGIN_DEGREES).round(3).tolist()
    return max(west, -180), max(south, -90), min(east, 180), min(north, 90)


def write_mosaic(
    tiles: Sequence[DatasetReader],
    lon_lat: Bounds,
    path: Path,
    *,
    nodata: float | None = None,
    density: bool = False,
    add: bool = False,
    most_pixels: float = math.inf,
    on_block: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Write the part of the tiles that lies in a box, on the first tile's own pixels.

    `nodata` is a further mark of a missing value, and `density` turns people per km² into people. Where tiles overlap
    the first wins, unless they `add` up. Past `most_pixels`, the pixels are thinned.
    """
    with ExitStack() as stack:
        tiles = [tile if _is_like(tile, tiles[0]) else stack.enter_context(_warped(tile, tiles[0])) for tile in tiles]
        first = tiles[0]
        extent = windows.union(*(_nearest_window(tile.bounds, first.transform) for tile in tiles))
        if not (window := shared_window(covering_window(first, lon_lat), extent)):
            raise misses_region(path.name)
        step = max(1, math.ceil(math.sqrt(window.width * window.height / most_pixels)))
        width, height = math.ceil(window.width / step), math.ceil(window.height / step)
        limits.GRID_CELLS.enforce(width * height * first.count, path.name)
        # Classes stay in bytes, which are four times quicker to read again.
        as_bytes = first.dtypes[0] == "uint8" and first.nodata is not None and not (density or first.scales[0] != 1)
        profile = {
            "crs": first.crs,
            "transform": first.window_transform(window) @ rasterio.Affine.scale(step),
            "dtype": "uint8" if as_bytes else "float32",
            "nodata": first.nodata if as_bytes else np.nan,
            "tiled": True,
            "compress": "deflate",
            "zlevel": 1,
            "interleave": "band",
            "bigtiff": "if_safer",
        }
        partial = stack.enter_context(replacing(path))
        stack.callback(_check_free_space, path.parent)
        mosaic = stack.enter_context(rasterio.open(partial, "w", "GTiff", width, height, first.count, **profile))
        mosaic.descriptions = first.descriptions
        blocks = windows.subdivide(whole(mosaic), _BLOCK, _BLOCK)
        for done, block in enumerate(blocks):
            on_block(done, len(blocks))
            for band in mosaic.indexes:
                values = _block(tiles, band, mosaic, block, nodata, add)
                values *= row_areas_km2(geobox_of(mosaic)[block.toslices()]) if density else 1
                mosaic.write(np.where(np.isnan(values), mosaic.nodata, values).astype(profile["dtype"]), band, block)


def _check_free_space(folder: Path) -> None:
    """GDAL only logs a write that fails as a file is closed."""
    if shutil.disk_usage(folder).free < limits.MEGABYTE:
        raise not_written(folder)


def _block(
    tiles: Sequence[DatasetReader], band: int, mosaic: DatasetWriter, block: Window, nodata: float | None, add: bool
) -> Pixels:
    values = np.full((block.height, block.width), np.nan, np.float32)
    for tile in tiles:
        part = shared_window(_nearest_window(tile.bounds, mosaic.transform), block)
        if part and (source := shared_window(_nearest_window(mosaic.window_bounds(part), tile.transform), whole(tile))):
            new = read_values(tile, band, source, (part.height, part.width))
            new[new == np.float32(np.nan if nodata is None else nodata)] = np.nan
            top, left = part.row_off - block.row_off, part.col_off - block.col_off
            old = values[top : top + part.height, left : left + part.width]
            if add:
                old += np.nan_to_num(new)
            np.copyto(old, new, where=np.isnan(old))
    return values


def _nearest_window(bounds: Bounds, transform: rasterio.Affine) -> Window:
    """The nearest whole pixels to a box."""
    ranges = windows.from_bounds(*bounds, transform).toranges()
    return Window.from_slices(*((round(start), round(stop)) for start, stop in ranges), boundless=True)


def _is_like(tile: DatasetReader, first: DatasetReader) -> bool:
    return tile.crs == first.crs and tile.transform.b == 0 and tile.transform.e < 0 < tile.transform.a


def _warped(tile: DatasetReader, first: DatasetReader) -> WarpedVRT:
    return WarpedVRT(tile, crs=first.crs, nodata=np.nan, dtype="float32")
