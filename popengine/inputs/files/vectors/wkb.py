"""Between well-known binary (WKB) and flat geometries, six times as fast as through Shapely's objects."""

import numpy as np
import pyarrow as pa
import shapely
from numpy.typing import NDArray
from pyarrow import compute

from popengine.inputs.files.vectors.flat import (
    HOLE,
    OUTLINE,
    POINT,
    POINT_BYTES,
    FlatGeometries,
    Indices,
    binary_array,
    binary_parts,
    packed_paths,
    starts_of,
)

LITTLE_ENDIAN = 1
WKB_POINT, WKB_LINE, WKB_POLYGON, WKB_MULTIPOLYGON = 1, 2, 3, 6
MULTI = 3
"""A type's code plus `MULTI` is that of its collection."""
ISO_STEP = 1000
"""ISO adds a step to the code of a shape with heights, two for measures and three for both. PostGIS sets bits."""
TYPE_BYTES, COUNT_BYTES = 5, 4
"""A type is the byte order and the code."""

Bytes = NDArray[np.uint8]


def type_codes(wkb: pa.Array) -> Indices:
    """Each geometry's code, without the mark of heights or measures. It is 0 for a missing or big-endian one."""
    content, starts = binary_parts(wkb)
    return _plain_code(_type_at(content, starts[:-1])) * (np.diff(starts) >= TYPE_BYTES)


def plain_shapes(wkb: pa.Array) -> pa.Table:
    """The packed shapes that are one point, one line or one closed ring. All the others are left empty."""
    content, starts = binary_parts(wkb)
    at, end = starts[:-1], starts[1:]
    outer = _plain_code(_type_at(content, at))
    is_wrapped = (outer > MULTI) & (outer <= WKB_MULTIPOLYGON) & (_count_at(content, at + TYPE_BYTES) == 1)
    at = at + is_wrapped * (TYPE_BYTES + COUNT_BYTES)
    code, at = _plain_code(marked := _type_at(content, at)), at + TYPE_BYTES
    is_ring = (code == WKB_POLYGON) & (_count_at(content, at) == 1)
    at = at + is_ring * COUNT_BYTES
    points = np.where(code == WKB_POINT, 1, _count_at(content, at))
    at = at + (code != WKB_POINT) * COUNT_BYTES
    axes = 2 + (marked >= ISO_STEP) + (marked // ISO_STEP == 3)
    most_axes = int(axes.max(initial=2, where=end > at))
    plain = (code == WKB_POINT) | ((code == WKB_LINE) & (points > 1)) | (is_ring & (points > 3))
    plain &= (axes == most_axes) & (end - at == points * axes * POINT_BYTES // 2)
    pieces = binary_array(content, np.append(0, np.column_stack([at[plain], end[plain]])))
    xy = binary_parts(pieces.take(np.arange(1, len(pieces), 2)))[0].view("<f8").reshape(-1, most_axes)[:, :2]
    path_start = starts_of(points[plain])
    is_open = is_ring[plain] & (xy[path_start[:-1]] != xy[path_start[1:] - 1]).any(axis=1)
    if is_open.any():
        xy = xy.copy()
        xy[path_start[:-1][is_open]] = np.nan  # which leaves the shape with no bounds, as an empty one has
    return packed_paths(xy, path_start, code[plain] - WKB_POINT, starts_of(plain))


def well_known_binary(shapes: FlatGeometries) -> pa.Array:
    """Of shapes that each have paths of one dimension. Rings always make a multipolygon."""
    kind, paths = shapes.path_kind, np.diff(shapes.shape_start)
    part_start = np.append(np.flatnonzero(kind != HOLE), len(kind))
    parts = np.diff(np.searchsorted(part_start, shapes.shape_start))
    opens_collection, rings = np.zeros(len(kind), bool), np.zeros(len(kind), np.int64)
    opens_collection[shapes.shape_start[:-1][paths > 1]] = True
    opens_collection[shapes.shape_start[:-1][paths == 1]] = kind[shapes.shape_start[:-1][paths == 1]] == OUTLINE
    rings[part_start[:-1]] = np.diff(part_start)
    code = np.minimum(kind, OUTLINE) + WKB_POINT
    fields = (  # What may stand before a path's points: its type, its value, and where it does.
        ("u1", LITTLE_ENDIAN, opens_collection),
        ("<u4", code + MULTI, opens_collection),
        ("<u4", parts.repeat(paths), opens_collection),
        ("u1", LITTLE_ENDIAN, kind != HOLE),
        ("<u4", code, kind != HOLE),
        ("<u4", rings, kind == OUTLINE),
        ("<u4", np.diff(shapes.path_start), kind != POINT),
    )
    headers = np.rec.fromarrays([np.broadcast_to(value, len(kind)).astype(dtype) for dtype, value, _used in fields])
    sizes = [np.dtype(dtype).itemsize for dtype, _value, _used in fields]
    used = np.column_stack([used for _dtype, _value, used in fields]).repeat(sizes, axis=1)
    before = binary_array(np.asarray(headers).view(np.uint8)[used.ravel()], starts_of(used.sum(axis=1)))
    points = binary_array(shapes.xy.astype("<f8", copy=False), shapes.path_start * POINT_BYTES)
    joined = compute.binary_join_element_wise(before, points, pa.scalar(b"", pa.large_binary()))
    content, path_start = binary_parts(joined)
    return binary_array(content, path_start[shapes.shape_start])


def geometries(shapes: FlatGeometries) -> NDArray[np.object_]:
    """As Shapely's objects."""
    return shapely.from_wkb(well_known_binary(shapes).to_numpy(zero_copy_only=False))


def _count_at(content: Bytes, at: Indices) -> Indices:
    """The 32-bit numbers at some bytes. One past the end is read from the last bytes."""
    if len(content) < COUNT_BYTES:
        return np.zeros(len(at), np.int64)
    numbers = np.ndarray(len(content) - COUNT_BYTES + 1, "<u4", content, strides=(1,))
    return numbers[np.minimum(at, len(numbers) - 1)].astype(np.int64)


def _type_at(content: Bytes, at: Indices) -> Indices:
    return _count_at(content, at + 1) * (_count_at(content, at) & 0xFF == LITTLE_ENDIAN)


def _plain_code(code: Indices) -> Indices:
    return (code & 0xFFFF) % ISO_STEP
