"""Exact coverage fractions of cells by polygons, lines and points.

This gives exactextract's fractions, but for lines and points too, on any thread, and fast enough for every building.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import shapely
from affine import Affine
from numba import njit
from numpy.typing import ArrayLike, NDArray
from odc.geo.geobox import GeoBox
from scipy import sparse

POINT, LINE, OUTLINE, HOLE = 0, 1, 2, 3
ROUNDING = 1e-9
NORTH_UP = Affine.scale(1, -1)
"""Takes any raster's columns and rows to coordinates that `cover` can use, however it is flipped or turned."""

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Scaling = tuple[float, float, float, float]
"""The cell size and the origin in cells, along x and then y."""


@dataclass(frozen=True)
class Shapes:
    """Geometries as flat arrays, which workers can map from disk. A path is a point, a line or a ring."""

    xy: Floats
    path_start: Indices
    path_kind: Indices
    shape_start: Indices
    bounds: Floats
    areas: Floats

    @classmethod
    def of(cls, geometries: ArrayLike, move: Callable[[NDArray], NDArray] = np.asarray) -> "Shapes":
        """`move` gives the points their new coordinates, which is far quicker than moving the geometries."""
        shapes = np.asarray(geometries, dtype=object)
        owner, points, kind = _paths(shapes)
        arrays = (
            np.ascontiguousarray(move(shapely.get_coordinates(shapes))),
            np.append(0, np.cumsum(points, dtype=np.int64)),
            kind.astype(np.int64),
            np.append(0, np.cumsum(np.bincount(owner, minlength=len(shapes)))),
        )
        return cls(*arrays, *_extents(*arrays))

    @classmethod
    def of_rings(cls, rings: Floats) -> "Shapes":
        """From polygons by points by coordinates, where each polygon's last point is its first."""
        starts = np.arange(len(rings) + 1)
        arrays = rings.reshape(-1, 2), starts * rings.shape[1], np.full(len(rings), OUTLINE), starts
        return cls(*arrays, *_extents(*arrays))

    def meeting(self, grid: GeoBox) -> NDArray[np.int64]:
        """The shapes whose bounds meet a grid."""
        left, bottom, right, top = grid.boundingbox
        west, south, east, north = self.bounds.T
        return np.flatnonzero((west <= right) & (east >= left) & (south <= top) & (north >= bottom))

    def cover(self, grid: GeoBox, chosen: Indices) -> sparse.csr_array:
        """The chosen shapes by the grid's cells, as in `cover`."""
        a, _b, c, _d, e, f = grid.transform[:6]
        arrays = (self.xy, self.path_start, self.path_kind, self.shape_start, self.bounds, self.areas)
        parts = _cover(arrays, chosen, (float(a), c / a, float(e), f / e), grid.width, grid.height)
        return sparse.csr_array(parts, shape=(len(chosen), grid.width * grid.height))


def cover(geometries: ArrayLike, grid: GeoBox) -> sparse.csr_array:
    """Shapes by the cells of a north-up grid, row by row.

    A polygon gives the fraction of the cell that it covers, a line its length there in cells, and a point 1.
    """
    shapes = Shapes.of(geometries)
    return shapes.cover(grid, np.arange(len(shapes.bounds)))


def _paths(shapes: NDArray[np.object_]) -> tuple[Indices, ...]:
    """Each path's shape, number of points and kind. Only shapes with several paths are taken apart, as that copies."""
    points, types = shapely.get_num_coordinates(shapes), shapely.get_type_id(shapes)
    several = (types >= shapely.GeometryType.MULTIPOINT) & (points > 0)
    holed = shapely.get_num_interior_rings(shapes) > 0
    plain = np.flatnonzero((points > 0) & ~several & ~holed)
    rings, ring_of = shapely.get_rings(shapes[holed], return_index=True)
    ring_kind = np.where(np.diff(ring_of, prepend=-1), OUTLINE, HOLE)
    groups = [
        (plain, points[plain], np.array([POINT, LINE, LINE, OUTLINE])[types[plain]]),
        (np.flatnonzero(holed)[ring_of], shapely.get_num_coordinates(rings), ring_kind),
    ]
    if several.any():
        parts, part_of = shapely.get_parts(shapes[several], return_index=True)
        part, part_points, part_kind = _paths(parts)
        groups.append((np.flatnonzero(several)[part_of[part]], part_points, part_kind))
    columns = [np.concatenate(column) for column in zip(*groups, strict=True)]
    order = np.argsort(columns[0], kind="stable")
    return tuple(column[order] for column in columns)


@njit(cache=True, nogil=True)
def _extents(xy: Floats, path_start: Indices, path_kind: Indices, shape_start: Indices) -> tuple[Floats, Floats]:
    """Each shape's bounds, which are NaN for one that is empty or has no finite position, and its area."""
    bounds, areas = np.full((len(shape_start) - 1, 4), np.nan), np.zeros(len(shape_start) - 1)
    for shape in range(len(areas)):
        first, end = path_start[shape_start[shape]], path_start[shape_start[shape + 1]]
        for axis in range(2 if first < end else 0):
            low = high = xy[first, axis]
            for point in range(first, end):
                low, high = min(low, xy[point, axis]), max(high, xy[point, axis])
            if np.isfinite(high - low):
                bounds[shape, axis], bounds[shape, axis + 2] = low, high
        for path in range(shape_start[shape], shape_start[shape + 1]):
            if path_kind[path] >= OUTLINE:
                area = abs(_signed_area(xy[path_start[path] : path_start[path + 1]]))
                areas[shape] += area if path_kind[path] == OUTLINE else -area
    return bounds, areas


@njit(cache=True, nogil=True, inline="always")
def _signed_area(ring: Floats) -> float:
    area = 0.0
    for i in range(len(ring) - 1):
        area += (ring[i, 0] + ring[i + 1, 0] - 2 * ring[0, 0]) * (ring[i + 1, 1] - ring[i, 1])
    return area / 2


@njit(cache=True, nogil=True)
def _cover(
    shapes: tuple[NDArray, ...], chosen: Indices, to_cells: Scaling, width: int, height: int
) -> tuple[NDArray, ...]:
    xy, path_start, path_kind, shape_start, bounds, areas = shapes
    x_size, x_origin, y_size, y_origin = to_cells
    amounts, cells = np.empty(len(chosen), np.float32), np.empty(len(chosen), np.int64)
    starts = np.zeros(len(chosen) + 1, np.int64)
    count = 0
    for number, shape in enumerate(chosen):
        left, right = np.floor(bounds[shape, 0] / x_size - x_origin), np.floor(bounds[shape, 2] / x_size - x_origin) + 1
        top, bottom = np.floor(bounds[shape, 3] / y_size - y_origin), np.floor(bounds[shape, 1] / y_size - y_origin) + 1
        if right > 0 and left < width and bottom > 0 and top < height:  # None of these holds for an empty shape.
            in_one_cell, fraction = (right - left) * (bottom - top) == 1, areas[shape] / abs(x_size * y_size)
            left, right, top, bottom = max(left, 0), min(right, width), max(top, 0), min(bottom, height)
            rows, cols, corner = int(bottom - top), int(right - left), int(top * width + left)
            if count + rows * cols > len(cells):
                amounts, cells = _grown(amounts, rows * cols), _grown(cells, rows * cols)
            if in_one_cell and fraction > ROUNDING:  # As most buildings are.
                amounts[count], cells[count] = fraction, corner
                count += 1
            else:
                steps, to_box = np.zeros((rows, cols + 1)), (x_size, x_origin + left, y_size, y_origin + top)
                for path in range(shape_start[shape], shape_start[shape + 1]):
                    _trace(xy[path_start[path] : path_start[path + 1]], path_kind[path], to_box, steps)
                count = _collect(steps, corner, width, amounts, cells, count)
        starts[number + 1] = count
    return amounts[:count].copy(), cells[:count].copy(), starts


@njit(cache=True, nogil=True)
def _grown(array: NDArray, extra: int) -> NDArray:
    return np.concatenate((array, np.empty(len(array) + extra, array.dtype)))


@njit(cache=True, nogil=True)
def _collect(steps: Floats, corner: int, width: int, amounts: NDArray[np.float32], cells: Indices, count: int) -> int:
    """Append the covered cells. A cell's cover is the sum of the steps up to it along its row."""
    for row in range(steps.shape[0]):
        amount = 0.0
        for col in range(steps.shape[1] - 1):
            amount += steps[row, col]
            if amount > ROUNDING:
                amounts[count], cells[count] = amount, corner + row * width + col
                count += 1
    return count


@njit(cache=True, nogil=True)
def _trace(xy: Floats, kind: int, to_box: Scaling, steps: Floats) -> None:
    """Add one path's steps."""
    x_size, x_origin, y_size, y_origin = to_box
    sign = -1.0 if kind == HOLE else 1.0
    if kind >= OUTLINE:
        sign *= np.sign(_signed_area(xy))
    for i in range(len(xy) - (kind != POINT)):
        j = i + (kind != POINT)
        x, y = xy[i, 0] / x_size - x_origin, xy[i, 1] / y_size - y_origin
        _walk(x, y, xy[j, 0] / x_size - x_origin - x, xy[j, 1] / y_size - y_origin - y, kind, sign, steps)


@njit(cache=True, nogil=True)
def _walk(x: float, y: float, dx: float, dy: float, kind: int, sign: float, steps: Floats) -> None:
    """Follow a segment from cell to cell. A ring's edge covers all that lies to its right, with a sign."""
    height, width = steps.shape[0], steps.shape[1] - 1
    if max(y, y + dy) < 0 or min(y, y + dy) >= height or min(x, x + dx) >= width:
        return
    next_x, next_y = np.floor(x) + (dx > 0), np.floor(y) + (dy > 0)
    start = 0.0
    while start < 1:
        at_x, at_y = (next_x - x) / dx if dx else 2.0, (next_y - y) / dy if dy else 2.0
        end = min(at_x, at_y, 1.0)
        middle = max(x + dx * (start + end) / 2, -1.0 if kind < OUTLINE else 0.0)
        row, col = int(np.floor(y + dy * (start + end) / 2)), int(np.floor(middle))
        if 0 <= row < height and 0 <= col < width:
            if kind >= OUTLINE:
                rise = sign * dy * (end - start)
                steps[row, col] += rise * (col + 1 - middle)
                steps[row, col + 1] += rise * (middle - col)
            else:
                amount = np.hypot(dx, dy) * (end - start) if kind == LINE else 1.0
                steps[row, col] += amount
                steps[row, col + 1] -= amount
        next_x += np.sign(dx) * (at_x == end)
        next_y += np.sign(dy) * (at_y == end)
        start = end
