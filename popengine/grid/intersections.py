"""Exact intersections of small shapes with large polygons, cell by cell, with no new geometry made.

As in `coverage`, a ring's edge covers all that lies to its right, with a sign. So the area that two polygons share in
a cell is a signed sum over their pairs of edges, of the part of the cell to the right of both.
"""

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from popengine.grid.coverage import Scaling, Shapes, scaling_of
from popengine.inputs.files.vectors.flat import Arrays, Floats, Indices, slices, starts_of


def shares_within(
    shapes: Shapes, shape: Indices, polygons: Shapes, polygon: Indices, tile: GeoBox, cell: NDArray[np.integer]
) -> Floats:
    """For each `shape`, `polygon` and `cell` of a tile: the share of the shape's part of the cell within the polygon.

    The shapes are polygons or single points. A point on the border of two polygons lies in one of them.
    """
    chosen = np.flatnonzero(np.bincount(polygon))
    edges, strip_start = _edges_by_row(polygons, chosen, tile)
    row, col = np.divmod(np.asarray(cell, np.int64), tile.width)
    strip = (np.cumsum(np.bincount(polygon) > 0) - 1)[polygon] * tile.height + row
    tasks = np.column_stack([shape, row, col, strip_start[strip], strip_start[strip + 1]])
    shares = np.zeros(len(tasks))
    _shares(shapes.arrays, scaling_of(tile), edges, tasks, shares)
    return shares.clip(0, 1)


def _edges_by_row(polygons: Shapes, chosen: Indices, tile: GeoBox) -> tuple[Floats, Indices]:
    """The edges that each chosen polygon has in each row of cells, and where each such strip starts among them.

    An edge is its upper end and its lower end, in cells, and then its sign.
    """
    x_size, x_origin, y_size, y_origin = scaling_of(tile)
    paths, first_path = slices(polygons.shape_start, chosen)
    points, first_point = slices(polygons.path_start, paths)
    x, y = polygons.xy[points, 0] / x_size - x_origin, polygons.xy[points, 1] / y_size - y_origin
    path = np.arange(len(paths)).repeat(np.diff(first_point))
    in_rows = (np.maximum(y[:-1], y[1:]) >= 0) & (np.minimum(y[:-1], y[1:]) < tile.height)
    start = np.flatnonzero((path[:-1] == path[1:]) & in_rows)
    downwards = y[start + 1] > y[start]
    upper, lower = start + ~downwards, start + downwards
    sign = polygons.windings[paths[path[start]]] * np.where(downwards, 1, -1)
    top, bottom = (y[end].clip(0, tile.height - 1).astype(np.int64) for end in (upper, lower))
    edge = np.arange(len(start)).repeat(bottom - top + 1)
    row = np.arange(len(edge)) + (top - starts_of(bottom - top + 1)[:-1])[edge]
    strip = (np.searchsorted(first_path, path[start], "right") - 1)[edge] * tile.height + row
    edges = np.column_stack([x[upper], y[upper], x[lower], y[lower], sign])[edge[np.argsort(strip, kind="stable")]]
    return edges, starts_of(np.bincount(strip, minlength=len(chosen) * tile.height))


@njit(cache=True, nogil=True, error_model="numpy")
def _shares(arrays: Arrays, to_cells: Scaling, edges: Floats, tasks: Indices, shares: Floats) -> None:
    """A task is a shape, a cell's row and column, and a range of the edges. Coordinates are counted from that cell."""
    xy, path_start, _path_kind, shape_start, bounds, _areas, windings = arrays
    x_size, x_origin, y_size, y_origin = to_cells
    for task in range(len(shares)):
        shape, row, col, first, end = tasks[task, 0], tasks[task, 1], tasks[task, 2], tasks[task, 3], tasks[task, 4]
        left, top = x_origin + col, y_origin + row
        west, east = max(bounds[shape, 0] / x_size - left, 0.0), min(bounds[shape, 2] / x_size - left, 1.0)
        north, south = max(bounds[shape, 3] / y_size - top, 0.0), min(bounds[shape, 1] / y_size - top, 1.0)
        x, y, inside, is_crossed = (west + east) / 2, (north + south) / 2, 0.0, False
        for edge in range(first, end):
            x0, y0, x1, y1 = edges[edge, 0] - col, edges[edge, 1] - row, edges[edge, 2] - col, edges[edge, 3] - row
            is_crossed |= (y0 < south) & (y1 > north) & (min(x0, x1) < east) & (max(x0, x1) > west)
            inside += edges[edge, 4] * ((y0 <= y) & (y < y1) & ((x1 - x0) * (y - y0) <= (x - x0) * (y1 - y0)))
        whole = shared = 0.0
        for path in range(shape_start[shape], shape_start[shape + 1] * is_crossed):  # Most lie on one side.
            for point in range(path_start[path], path_start[path + 1] - 1):
                u0, v0 = xy[point, 0] / x_size - left, xy[point, 1] / y_size - top
                u1, v1 = xy[point + 1, 0] / x_size - left, xy[point + 1, 1] / y_size - top
                sign = windings[path] if v1 > v0 else -windings[path]
                whole += sign * _right_of_both(u0, v0, u1, v1, 0.0, 0.0, 0.0, 1.0)
                for edge in range(first, end):
                    x0, y0 = edges[edge, 0] - col, edges[edge, 1] - row
                    x1, y1 = edges[edge, 2] - col, edges[edge, 3] - row
                    shared += sign * edges[edge, 4] * _right_of_both(u0, v0, u1, v1, x0, y0, x1, y1)
        shares[task] = shared / whole if whole > 0 else inside


@register_jitable(error_model="numpy")
def _right_of_both(u0: float, v0: float, u1: float, v1: float, x0: float, y0: float, x1: float, y1: float) -> float:
    """The area of the unit square that lies to the right of two edges, of which the second runs downwards."""
    top, bottom = max(max(min(v0, v1), y0), 0.0), min(min(max(v0, v1), y1), 1.0)
    if bottom <= top:
        return 0.0
    u_top, u_bottom = u0 + (u1 - u0) * (top - v0) / (v1 - v0), u0 + (u1 - u0) * (bottom - v0) / (v1 - v0)
    x_top, x_bottom = x0 + (x1 - x0) * (top - y0) / (y1 - y0), x0 + (x1 - x0) * (bottom - y0) / (y1 - y0)
    lead_top, lead_bottom = u_top - x_top, u_bottom - x_bottom
    crossing = lead_top / (lead_top - lead_bottom) if lead_top * lead_bottom < 0 else 1.0
    at_crossing = max(u_top + crossing * (u_bottom - u_top), x_top + crossing * (x_bottom - x_top))
    above, below = _mean_clipped(max(u_top, x_top), at_crossing), _mean_clipped(at_crossing, max(u_bottom, x_bottom))
    return (bottom - top) * (1 - crossing * above - (1 - crossing) * below)


@register_jitable(error_model="numpy")
def _mean_clipped(start: float, end: float) -> float:
    """The mean of a straight line's values, each clipped to between 0 and 1."""
    low, high = min(start, end), max(start, end)
    first, last = min(max(low, 0.0), 1.0), min(max(high, 0.0), 1.0)
    return ((last - first) * (first + last) / 2 + max(high - 1, 0.0)) / (high - low) if last > first else first
