"""Shapely geometries, and their WKB, from the flat arrays of `Shapes`."""

import numpy as np
import pyarrow as pa
import shapely
from numba import njit
from numpy.typing import NDArray

from popengine.grid.coverage import HOLE, OUTLINE, POINT, Shapes

WKB_POINT, WKB_POLYGON, WKB_MULTIPOLYGON = 1, 3, 6
POINT_BYTES = 16
HEADER_BYTES = 9
"""The byte order, the type and the number of parts."""

Bytes = NDArray[np.uint8]
Indices = NDArray[np.int64]


def geometries(shapes: Shapes, chosen: NDArray[np.int64]) -> NDArray[np.object_]:
    """The chosen shapes, which must each be one point or else polygons, as points and multipolygons."""
    first_path = shapes.shape_start[chosen]
    is_point = shapes.path_kind[first_path] == POINT
    built = np.empty(len(chosen), object)
    built[is_point] = shapely.points(shapes.xy[shapes.path_start[first_path[is_point]]])
    if not is_point.all():
        rings, first_ring = slices(shapes.shape_start, chosen[~is_point])
        points, first_point = slices(shapes.path_start, rings)
        outer_rings = np.append(np.flatnonzero(shapes.path_kind[rings] == OUTLINE), len(rings))
        offsets = (first_point, outer_rings, np.searchsorted(outer_rings, first_ring))
        built[~is_point] = shapely.from_ragged_array(shapely.GeometryType.MULTIPOLYGON, shapes.xy[points], offsets)
    return built


def well_known_binary(shapes: Shapes, chosen: NDArray[np.int64]) -> pa.Array:
    """The WKB of `geometries`, which takes a tenth of the time when Shapely never makes them."""
    coordinates = shapes.xy.astype("<f8", copy=False).reshape(-1).view(np.uint8)
    content, starts = _encode(coordinates, shapes.path_start, shapes.path_kind, shapes.shape_start, chosen)
    return pa.Array.from_buffers(pa.large_binary(), len(chosen), [None, pa.py_buffer(starts), pa.py_buffer(content)])


def slices(starts: NDArray[np.integer], chosen: NDArray[np.integer]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The positions from `starts[i]` up to `starts[i + 1]` for each chosen `i`, and where each slice begins in them."""
    lengths = starts[chosen + 1] - starts[chosen]
    new_starts = np.append(0, np.cumsum(lengths, dtype=np.int64))
    return np.repeat(starts[chosen] - new_starts[:-1], lengths) + np.arange(new_starts[-1]), new_starts


@njit(cache=True, nogil=True)
def _encode(
    coordinates: Bytes, path_start: Indices, path_kind: Indices, shape_start: Indices, chosen: Indices
) -> tuple[Bytes, Indices]:
    most = 0
    for shape in chosen:
        first, end = shape_start[shape], shape_start[shape + 1]
        most += HEADER_BYTES * (1 + 2 * (end - first)) + POINT_BYTES * (path_start[end] - path_start[first])
    content, starts, at = np.empty(most, np.uint8), np.zeros(len(chosen) + 1, np.int64), 0
    for number, shape in enumerate(chosen):
        first, end = shape_start[shape], shape_start[shape + 1]
        if path_kind[first] == POINT:
            at, end = _put_type(content, at, WKB_POINT), first + 1
        else:
            polygons = 0
            for path in range(first, end):
                polygons += path_kind[path] == OUTLINE
            at = _put_count(content, _put_type(content, at, WKB_MULTIPOLYGON), polygons)
        for path in range(first, end):
            if path_kind[path] == OUTLINE:
                rings = 1
                while path + rings < end and path_kind[path + rings] == HOLE:
                    rings += 1
                at = _put_count(content, _put_type(content, at, WKB_POLYGON), rings)
            if path_kind[path] != POINT:
                at = _put_count(content, at, path_start[path + 1] - path_start[path])
            for byte in range(POINT_BYTES * path_start[path], POINT_BYTES * path_start[path + 1]):
                content[at] = coordinates[byte]
                at += 1
        starts[number + 1] = at
    return content, starts


@njit(cache=True, nogil=True)
def _put_type(content: Bytes, at: int, kind: int) -> int:
    content[at] = 1  # Little-endian.
    return _put_count(content, at + 1, kind)


@njit(cache=True, nogil=True)
def _put_count(content: Bytes, at: int, count: int) -> int:
    for byte in range(4):
        content[at + byte] = (count >> 8 * byte) & 255
    return at + 4
