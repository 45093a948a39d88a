"""The one place where longitudes are wrapped: rings across the 180th meridian, and files from 0 to 360.

Shapes are never cut at 180°. They run on past it, so a box is always from west to east, as in 179 to 181.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray

if TYPE_CHECKING:
    from pyarrow.compute import Expression

Degrees = TypeVar("Degrees", float, NDArray[np.float64])
Edge = TypeVar("Edge", NDArray, "Expression")
Bounds = tuple[float, float, float, float]

TURNS = (0, -360, 360)
_LONGEST_EDGE = 270
"""An edge that seems to span more degrees than this goes the short way round."""


def wrapped(longitudes: Degrees, centre: float = 0) -> Degrees:
    """The same meridians, within 180° of `centre`."""
    with np.errstate(invalid="ignore"):  # PROJ gives infinity for a point that it cannot transform.
        return longitudes - 360 * np.round((longitudes - centre) / 360)


def central_longitude(shapes: gpd.GeoSeries) -> float | None:
    """The middle of geographic shapes, from -180 to 180. None for projected shapes."""
    return _middle(shapely.bounds(shapes.to_numpy())) if shapes.crs and shapes.crs.is_geographic else None


def continuous(shapes: gpd.GeoSeries, centre: float | None = None) -> gpd.GeoSeries:
    """Geographic shapes, each in one piece and within 180° of `centre`, or else of their own middle."""
    if not (shapes.crs and shapes.crs.is_geographic and len(shapes)):
        return shapes
    geometries = shapes.to_numpy()
    boxes = shapely.bounds(geometries)
    west, east = np.fmin.reduce(boxes[:, 0]), np.fmax.reduce(boxes[:, 2])
    if np.isnan(west) or (east - west <= 180 and max(abs(west - (centre or 0)), abs(east - (centre or 0))) <= 180):
        return shapes
    geometries = geometries.copy()
    for number in np.flatnonzero(boxes[:, 2] - boxes[:, 0] > 180):
        geometries[number] = _rejoined(geometries[number], centre)
    middle = _middle(shapely.bounds(geometries)) if centre is None else centre
    return gpd.GeoSeries(_turned_to(geometries, middle), index=shapes.index, crs=shapes.crs, name=shapes.name)


def meeting(edges: Iterable[Edge], box: Bounds) -> Edge:
    """Which of some boxes meet another, given their west, south, east and north as arrays or as Arrow's fields."""
    west, south, east, north = edges
    return (west <= box[2]) & (east >= box[0]) & (south <= box[3]) & (north >= box[1])


def split_at_180(bounds: Bounds) -> list[Bounds]:
    """A box as one or two boxes from -180 to 180."""
    west, south, east, north = bounds
    boxes = [(max(west + turn, -180), south, min(east + turn, 180), north) for turn in TURNS]
    return [box for box in boxes if box[0] < box[2]]


def _middle(boxes: NDArray[np.float64]) -> float:
    """Of the narrowest span that holds the boxes, or 0 if they fill over half the globe."""
    west, east = boxes[np.isfinite(boxes[:, 0])][:, [0, 2]].T
    if not len(west):
        return 0.0
    middles = (west + east) / 2
    turns = wrapped(middles, middles[0]) - middles
    west, east = (west + turns).min(), (east + turns).max()
    return float(wrapped((west + east) / 2)) if east - west <= 180 else 0.0


def _turned_to(shapes: NDArray[np.object_], centre: float) -> NDArray[np.object_]:
    """Each shape moved by whole turns, so that its middle is nearest `centre`."""
    middles = shapely.bounds(shapes)[:, [0, 2]].mean(axis=1)
    turns = np.round(wrapped(middles, centre) - middles)
    shapes = shapes.copy()
    for turn in np.unique(turns[np.abs(turns) > 0]):
        shapes[turns == turn] = _moved(shapes[turns == turn], turn)
    return shapes


def _moved(shapes: NDArray[np.object_], turn: float) -> NDArray[np.object_]:
    return shapely.transform(shapes, lambda xy: np.add(xy, (turn, 0)))


def _rejoined(shape: shapely.Geometry, centre: float | None) -> shapely.Geometry:
    """A shape that seems to span over half the globe, with its rings unwrapped and its parts brought together."""
    parts = np.array([_unwrapped(part) for part in shapely.get_parts(shape)])
    boxes = shapely.bounds(parts)
    if centre is not None and (boxes[:, 2] - boxes[:, 0] > 180).any():  # It really does, as an ocean may.
        copies = np.concatenate([_moved(parts, turn) for turn in TURNS])
        parts = shapely.get_parts(shapely.clip_by_rect(copies, centre - 180, -91, centre + 180, 91))
    else:
        parts = _turned_to(parts, _middle(boxes) if centre is None else centre)
    if len(parts) == 1:
        return parts[0]
    return gpd.tools.collect(parts) if np.ptp(shapely.get_type_id(parts)) == 0 else shapely.geometrycollections(parts)


def _unwrapped(part: shapely.Geometry) -> shapely.Geometry:
    xy = shapely.get_coordinates(part)
    if len(xy) < 2 or np.abs(np.diff(xy[:, 0])).max() <= _LONGEST_EDGE or np.ptp(xy[:, 0]) > 360:
        return part
    xy[:, 0] = wrapped(xy[:, 0], xy[0, 0])
    # A box round the globe would collapse, and a ring round a pole would stay as wide.
    return shapely.transform(part, lambda _old: xy) if 0 < np.ptp(xy[:, 0]) < 180 else part
