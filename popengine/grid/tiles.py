"""The square tiles in which a grid is processed."""

import numpy as np
import shapely
from numpy.typing import ArrayLike
from odc.geo.geobox import GeoBox
from rasterio.windows import Window

TILE_CELLS = 512
FAR_CELLS = 2000


def tiles(grid: GeoBox, size: int | None = None) -> list[GeoBox]:
    """Squares of `size` cells that cover the grid, row by row."""
    size = size or TILE_CELLS
    return [
        grid[row : min(row + size, grid.height), col : min(col + size, grid.width)]
        for row in range(0, grid.height, size)
        for col in range(0, grid.width, size)
    ]


def tiles_meeting(grid: GeoBox, shapes: ArrayLike, size: int | None = None) -> list[GeoBox]:
    """The `tiles` of a north-up grid that some geometries meet, at no cost for the others."""
    size = size or TILE_CELLS
    rows, cols = (axis.ravel() for axis in np.mgrid[0 : grid.height : size, 0 : grid.width : size])
    ends = np.minimum(cols + size, grid.width), np.minimum(rows + size, grid.height)
    boxes = shapely.box(*(grid.transform @ (cols, rows)), *(grid.transform @ ends))
    met = np.unique(shapely.STRtree(np.asarray(shapes)).query(boxes, predicate="intersects")[0])
    return [grid[int(rows[i]) : int(ends[1][i]), int(cols[i]) : int(ends[0][i])] for i in met]


def far_apart_parts(grid: GeoBox, shapes: ArrayLike) -> list[GeoBox]:
    """The rectangle around each group of geometries that wide empty space parts from the rest, the largest first."""
    west, south, east, north = shapely.bounds(shapely.get_parts(shapes)).T
    cols, rows = ~grid.transform @ (np.array([west, east]), np.array([north, south]))
    pending, parts = [np.array([rows, cols])], []
    while pending:
        spans = pending.pop()
        for starts, ends in spans:
            order = np.argsort(starts)
            gaps = starts[order[1:]] - np.maximum.accumulate(ends[order[:-1]])
            if len(cuts := np.flatnonzero(gaps > FAR_CELLS)):
                pending += [spans[..., group] for group in np.split(order, cuts + 1)]
                break
        else:
            first = np.floor(spans[:, 0].min(axis=1)).clip(0).astype(int).tolist()
            end = np.minimum(np.ceil(spans[:, 1].max(axis=1)), tuple(grid.shape)).astype(int).tolist()
            parts.append(grid[first[0] : end[0], first[1] : end[1]])
    return sorted(parts, key=lambda part: -part.width * part.height)


def window_of(tile: GeoBox, grid: GeoBox) -> Window:
    """Where a tile lies in a grid with the same cells."""
    col, row = ~grid.transform @ (tile.transform.c, tile.transform.f)
    return Window(round(col), round(row), tile.width, tile.height)
