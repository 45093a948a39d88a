"""Area-weighted regridding: each count is shared among the cells that it overlaps, preserving totals.

GDAL's `sum` does the same, but several times more slowly, and it loses people along the edges of what it warps.
"""

from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from rasterio.windows import Window

from popengine.grid.coverage import NORTH_UP, Shapes
from popengine.inputs.files.rasters import geobox_of, pixel_coordinates, shared_window, whole


def summed_onto(path: Path, tile: GeoBox) -> NDArray[np.float64]:
    """A raster's bands on a tile in any CRS, with NaN where it has no value. The first band says where that is."""
    with rasterio.open(path) as raster:
        source, target = raster.crs.wkt, str(tile.crs)
        rim = np.column_stack(tile.transform @ tuple(tile.boundary().T.astype(float)))
        cols, rows = np.nan_to_num(pixel_coordinates(geobox_of(raster), rim, target), posinf=0, neginf=0)
        spans = ((int(np.floor(axis.min())) - 1, int(np.ceil(axis.max())) + 1) for axis in (rows, cols))
        if not (window := shared_window(Window.from_slices(*spans, boundless=True), whole(raster))):
            return np.full((raster.count, *tile.shape), np.nan)
        counts, to_source = raster.read(window=window, masked=True), raster.window_transform(window)
    known = np.flatnonzero(~np.ma.getmaskarray(counts[0]))
    height, width = counts.shape[1:]
    down, across = np.divmod(np.arange((height + 1) * (width + 1)), width + 1)
    cols, rows = pixel_coordinates(tile, np.column_stack(to_source @ (across, down)), source)
    corners = np.column_stack([cols, -rows])
    outlines = (known + known // width)[:, None] + [0, 1, width + 2, width + 1, 0]
    cells = Shapes.of_rings(corners.take(outlines, axis=0))
    fractions = cells.cover(GeoBox(tile.shape, NORTH_UP, None), np.arange(len(known)))
    sums = (counts.filled(0).reshape(len(counts), -1)[:, known] / cells.areas) @ fractions
    sums[:, np.bincount(fractions.indices, minlength=sums.shape[1]) == 0] = np.nan
    return sums.reshape(-1, *tile.shape)
