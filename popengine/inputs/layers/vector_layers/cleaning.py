"""The shapes that a kind of layer can use: repaired, of its own dimension, and cut down if they are vast."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import shapely
from numpy.typing import NDArray

from popengine.inputs.files.longitudes import Bounds
from popengine.inputs.files.polygons import Geometries, repaired
from popengine.inputs.files.vectors.flat import LINE, OUTLINE, POINT, FlatGeometries, Floats

_DIMENSIONS = {"buildings": (0, 2), "pois": (0, 1, 2), "roads": (1,), "areas": (2,)}
_CHUNK = 16_384


def cleaned_shapes(shapes: Geometries, kind: str, window: Bounds) -> Geometries:
    """None for each that the kind cannot use."""
    boxes = shapely.bounds(shapes)
    shapes = _in_threads(lambda part: _usable(part, kind), shapes)
    if kind in ("roads", "areas") and (vast := _is_vast(boxes, window)).any():
        step = min(window[2] - window[0], window[3] - window[1]) / 50
        shapes[vast] = shapely.segmentize(shapely.clip_by_rect(shapes[vast], *window), step)
    shapes[~np.isin(shapely.get_dimensions(shapes), _DIMENSIONS[kind]) | shapely.is_empty(shapes)] = None
    return shapes


def is_clean(plain: FlatGeometries, kind: str, window: Bounds) -> NDArray[np.bool_]:
    """Which of some shapes of at most one path `cleaned_shapes` would leave as they are, as it does nearly all."""
    path_kind = np.append(plain.path_kind, POINT)[plain.shape_start[:-1]]
    west, south, east, north = plain.bounds.T
    match kind:
        case "buildings":
            return (path_kind == POINT) | ((path_kind == OUTLINE) & ~_may_be_twisted(plain.areas, plain.bounds))
        case "pois":
            return path_kind == POINT
        case "roads":
            return (path_kind == LINE) & ((east > west) | (north > south)) & ~_is_vast(plain.bounds, window)
    return np.zeros(len(plain), bool)


def _may_be_twisted(areas: Floats, boxes: Floats) -> NDArray[np.bool_]:
    """The test of validity is slow, and a twisted footprint does harm only if its halves nearly cancel."""
    west, south, east, north = boxes.T
    return areas < (east - west) * (north - south) / 4


def _is_vast(boxes: Floats, window: Bounds) -> NDArray[np.bool_]:
    """Shapes far larger than the window, such as an ocean, may reach where the grid's projection does not hold."""
    (west, south, east, north), width, height = boxes.T, window[2] - window[0], window[3] - window[1]
    return ((east - west > 3 * width) | (north - south > 3 * height)) & (min(width, height) > 0)


def _in_threads(function: Callable[[Geometries], Geometries], shapes: Geometries) -> Geometries:
    """GEOS releases the interpreter's lock."""
    if len(shapes) <= _CHUNK:
        return function(shapes)
    with ThreadPoolExecutor() as pool:
        return np.concatenate(list(pool.map(function, np.split(shapes, range(_CHUNK, len(shapes), _CHUNK)))))


def _usable(shapes: Geometries, kind: str) -> Geometries:
    shapes, types = shapes.copy(), shapely.get_type_id(shapes)
    as_centroid = types != shapely.GeometryType.POINT if kind == "pois" else types == shapely.GeometryType.MULTIPOINT
    shapes[as_centroid] = shapely.centroid(shapes[as_centroid])
    suspect = _may_be_twisted(shapely.area(shapes), shapely.bounds(shapes)) if kind == "buildings" else slice(None)
    shapes[suspect] = repaired(shapes[suspect])
    for number in np.flatnonzero(shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION):
        parts = shapely.get_parts(shapes[number])
        shapes[number] = shapely.union_all(parts[shapely.get_dimensions(parts) == _DIMENSIONS[kind][-1]])
    return shapes
