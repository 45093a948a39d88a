"""Shapely geometries from the flat arrays of `Shapes`."""

import numpy as np
import shapely
from numpy.typing import NDArray

from popengine.grid.coverage import OUTLINE, POINT, Shapes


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


def slices(starts: NDArray[np.integer], chosen: NDArray[np.integer]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The positions from `starts[i]` up to `starts[i + 1]` for each chosen `i`, and where each slice begins in them."""
    lengths = starts[chosen + 1] - starts[chosen]
    new_starts = np.append(0, np.cumsum(lengths, dtype=np.int64))
    return np.repeat(starts[chosen] - new_starts[:-1], lengths) + np.arange(new_starts[-1]), new_starts
