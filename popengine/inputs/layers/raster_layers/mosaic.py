"""One GeoTIFF of a region's surroundings, from a larger raster or from several tiles."""

import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import rasterio
from odc.geo.geobox import GeoBox
from rasterio import windows
from rasterio.errors import RasterioIOError
from rasterio.io import DatasetReader, DatasetWriter
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window
from shapely.geometry.base import BaseGeometry

from popengine.inputs import limits
from popengine.inputs.files.crs import misses_region
from popengine.inputs.files.longitudes import TURNS, Bounds
from popengine.inputs.files.rasters import (
    LON_LAT,
    Pixels,
    covering_window,
    geobox_of,
    pixel_areas_km2,
    read_values,
    row_areas_km2,
    shared_window,
    whole,
)
from popengine.inputs.files.transformers import transformer
from popengine.storage import not_written, replacing

MARGIN_DEGREES = 0.03
_BLOCK = 2048


def surroundings(outline: BaseGeometry) -> Bounds:
    """An outline's box in longitude and latitude, with a margin for the covariates that look around a cell."""
    west, south, east, north = np.add(outline.bounds, np.array([-1, -1, 1, 1]) * MARGIN_DEGREES).round(3).tolist()
    return west, max(south, -90), east, min(north, 90)


def tiles_within(tiles: Sequence[DatasetReader], lon_lat: Bounds, stack: ExitStack) -> list[DatasetReader]:
    """The tiles that meet a box, with the box's own longitudes. A global raster may meet it with both of its ends."""
    views = []
    for tile in tiles:
        if tile.crs.is_geographic:
            west, east = sorted(tile.bounds[::2])
            turns = [turn for turn in TURNS if west + turn < lon_lat[2] and east + turn > lon_lat[0]]
            views += [stack.enter_context(_turned(tile, turn)) if turn else tile for turn in turns]
        elif not _crosses_edge(tile, lon_lat):
            views.append(tile)
        elif shared_window(covering_window(tile, lon_lat), whole(tile)):
            views.append(stack.enter_context(_local(tile, lon_lat)))
    return [view for view in views if shared_window(covering_window(view, lon_lat), whole(view))]


def _turned(tile: DatasetReader, turn: float) -> WarpedVRT:
    transform = rasterio.Affine.translation(turn, 0) @ tile.transform
    return WarpedVRT(tile, src_transform=transform, transform=transform, width=tile.width, height=tile.height)


def _crosses_edge(tile: DatasetReader, lon_lat: Bounds) -> bool:
    """Whether a box lies at both sides of a projection of the world, such as Mollweide's."""
    west, south, east, north = lon_lat
    x, y = transformer(LON_LAT, tile.crs.wkt).transform(np.linspace(west, east, 9), np.full(9, (south + north) / 2))
    return bool(np.isfinite(x).all() and (steps := np.hypot(np.diff(x), np.diff(y))).max() > 10 * np.median(steps))


def _local(tile: DatasetReader, lon_lat: Bounds) -> WarpedVRT:
    """The tile on an equal-area grid around a box, with pixels of the same area, so that counts stay counts."""
    west, south, east, north = lon_lat
    crs = f"+proj=laea +lon_0={(west + east) / 2} +lat_0={(south + north) / 2} +datum=WGS84"
    position = ~tile.transform @ transformer(LON_LAT, tile.crs.wkt).transform(west, (south + north) / 2)
    side_m = round(1000 * math.sqrt(pixel_areas_km2(geobox_of(tile), *position)), 3)
    grid = GeoBox.from_bbox(transformer(LON_LAT, crs).transform_bounds(*lon_lat), crs, resolution=side_m)
    size = {"transform": grid.transform, "width": grid.width, "height": grid.height}
    return WarpedVRT(tile, crs=crs, nodata=np.nan, dtype="float32", tolerance=1e-9, **size)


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
        stack.enter_context(_writing(path))
        mosaic = stack.enter_context(rasterio.open(partial, "w", "GTiff", width, height, first.count, **profile))
        mosaic.descriptions = first.descriptions
        blocks = windows.subdivide(whole(mosaic), _BLOCK, _BLOCK)
        for done, block in enumerate(blocks):
            on_block(done, len(blocks))
            for band in mosaic.indexes:
                values = _block(tiles, band, mosaic, block, nodata, add)
                values *= row_areas_km2(geobox_of(mosaic, block)) if density else 1
                mosaic.write(np.where(np.isnan(values), mosaic.nodata, values).astype(profile["dtype"]), band, block)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """`read_values` has errors of its own, so one of rasterio's is from the writing."""
    try:
        yield
    except RasterioIOError as error:
        raise not_written(path, error) from error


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
