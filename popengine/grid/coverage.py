"""Exact coverage fractions of cells by polygons, lines and points.

This gives exactextract's fractions, but for lines and points too, on any thread, and fast enough for every building.
"""

import math

import numpy as np
from affine import Affine
from numba import njit
from numba.extending import register_jitable
from numpy.typing import ArrayLike, NDArray
from odc.geo.geobox import GeoBox
from scipy import sparse

from popengine.inputs.files.longitudes import Bounds, meeting
from popengine.inputs.files.vectors.flat import LINE, OUTLINE, POINT, Arrays, FlatGeometries, Floats, Indices, starts_of

ROUNDING = 1e-9
NORTH_UP = Affine.scale(1, -1)
"""Takes any raster's columns and rows to coordinates that `cover` can use, however it is flipped or turned."""

Scaling = tuple[float, float, float, float]
"""The cell size and the origin in cells, along x and then y."""


class Shapes(FlatGeometries):
    """Flat geometries in a grid's CRS."""

    def meeting(self, grid: GeoBox) -> Indices:
        """The shapes whose bounds meet a grid."""
        return np.flatnonzero(meeting(self.bounds.T, bounds_of(grid)))

    def cover(self, grid: GeoBox, chosen: Indices | None = None) -> sparse.csr_array:
        """All the shapes, or the chosen ones, by the grid's cells, as in `cover`."""
        chosen = np.arange(len(self)) if chosen is None else np.require(chosen, np.int64, ["C", "W"])
        height, width = grid.shape
        steps, counts = np.zeros(height * (width + 1)), np.zeros(len(chosen), np.int64)
        amounts, cells, done = [np.empty(0, np.float32)], [np.empty(0, np.int32)], 0
        while done < len(chosen):
            room = 2 * (len(chosen) + height * width)
            outputs = np.empty(room, np.float32), np.empty(room, np.int32), counts[done:]
            done += _cover(self.arrays, chosen[done:], scaling_of(grid), width, height, steps, *outputs)
            amounts.append(outputs[0][: outputs[2].sum()])
            cells.append(outputs[1][: outputs[2].sum()])
        starts = starts_of(counts).astype(sparse.get_index_dtype(maxval=counts.sum()))
        return sparse.csr_array((np.concatenate(amounts), np.concatenate(cells), starts), (len(chosen), width * height))


def cover(geometries: ArrayLike, grid: GeoBox) -> sparse.csr_array:
    """Shapes by the cells of a north-up grid, row by row.

    A polygon gives the fraction of the cell that it covers, a line its length there in cells, and a point 1.
    """
    return Shapes.of(geometries).cover(grid)


def bounds_of(grid: GeoBox) -> Bounds:
    """Of a north-up grid, without the cost of its `boundingbox`."""
    width_m, _skew, left, _skew, height_m, top = map(float, grid.transform[:6])
    return left, top + grid.height * height_m, left + grid.width * width_m, top


def scaling_of(grid: GeoBox) -> Scaling:
    width_m, _skew, left, _skew, height_m, top = map(float, grid.transform[:6])
    return width_m, left / width_m, height_m, top / height_m


@njit(cache=True, nogil=True, error_model="numpy")
def _cover(
    arrays: Arrays,
    chosen: Indices,
    to_cells: Scaling,
    width: int,
    height: int,
    steps: Floats,
    amounts: NDArray[np.float32],
    cells: NDArray[np.int32],
    counts: Indices,
) -> int:
    """Fill in the last three for as many shapes as they have room for, and return that number. `steps` is scratch."""
    xy, path_start, path_kind, shape_start, bounds, areas, windings = arrays
    x_size, x_origin, y_size, y_origin = to_cells
    count = 0
    for number in range(len(chosen)):
        shape, count_before = chosen[number], count
        west, east = bounds[shape, 0] / x_size - x_origin, bounds[shape, 2] / x_size - x_origin
        north, south = bounds[shape, 3] / y_size - y_origin, bounds[shape, 1] / y_size - y_origin
        if not (east >= 0 and west < width and south >= 0 and north < height):  # None holds for an empty shape.
            continue
        left, top = int(max(west, 0.0)), int(max(north, 0.0))
        cols, rows = int(min(east, width - 1.0)) + 1 - left, int(min(south, height - 1.0)) + 1 - top
        if count + rows * cols > len(cells):
            return number
        fraction = -areas[shape] / (x_size * y_size)
        if (west >= left) & (east < left + 1) & (north >= top) & (south < top + 1) & (fraction > ROUNDING):
            amounts[count], cells[count] = fraction, top * width + left  # As most buildings are.
            count += 1
        else:
            for path in range(shape_start[shape], shape_start[shape + 1]):
                kind = path_kind[path]
                step = int(kind != POINT)
                for point in range(path_start[path], path_start[path + 1] - step):
                    x, y = xy[point, 0] / x_size - (x_origin + left), xy[point, 1] / y_size - (y_origin + top)
                    dx = xy[point + step, 0] / x_size - (x_origin + left) - x
                    dy = xy[point + step, 1] / y_size - (y_origin + top) - y
                    if max(y, y + dy) >= 0 and min(y, y + dy) < rows and min(x, x + dx) < cols:
                        _walk(x, y, dx, dy, kind, windings[path], steps, rows, cols)
            count = _collect(steps, rows, cols, top * width + left, width, amounts, cells, count)
        counts[number] = count - count_before
    return len(chosen)


@njit(inline="always")
def _collect(
    steps: Floats, rows: int, cols: int, corner: int, width: int, amounts: NDArray, cells: NDArray, count: int
) -> int:
    """Append the covered cells, and clear the steps. A cell's cover is the sum of the steps up to it along its row."""
    for row in range(rows):
        amount = 0.0
        for col in range(cols + 1):
            amount += steps[row * (cols + 1) + col]
            steps[row * (cols + 1) + col] = 0.0
            if (amount > ROUNDING) & (col < cols):
                amounts[count], cells[count] = amount, corner + row * width + col
                count += 1
    return count


@register_jitable(error_model="numpy", forceinline=True)
def _walk(
    x: float, y: float, dx: float, dy: float, kind: int, winding: float, steps: Floats, rows: int, cols: int
) -> None:
    """Follow a segment from cell to cell. A ring's edge covers all that lies to its right, with a sign."""
    next_x, next_y = math.floor(x) + (dx > 0), math.floor(y) + (dy > 0)
    start = 0.0
    while start < 1:
        at_x, at_y = (next_x - x) / dx if dx != 0 else 2.0, (next_y - y) / dy if dy != 0 else 2.0
        end = min(min(at_x, at_y), 1.0)
        middle = max(x + dx * (start + end) / 2, -1.0 if kind < OUTLINE else 0.0)
        row, col = math.floor(y + dy * (start + end) / 2), math.floor(middle)
        if (row >= 0) & (row < rows) & (col >= 0) & (col < cols):
            if kind >= OUTLINE:
                rise = winding * dy * (end - start)
                here, beyond = rise * (col + 1 - middle), rise * (middle - col)
            else:
                here = math.sqrt(dx * dx + dy * dy) * (end - start) if kind == LINE else 1.0
                beyond = -here
            steps[row * (cols + 1) + col] += here
            steps[row * (cols + 1) + col + 1] += beyond
        next_x += (2 * (dx > 0) - 1) * (at_x == end)
        next_y += (2 * (dy > 0) - 1) * (at_y == end)
        start = end
