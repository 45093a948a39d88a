"""PROJ's transformers, which take longer to make than to use."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from numba import njit
from numpy.typing import NDArray
from pyproj import CRS, Transformer

from popengine.inputs.files.longitudes import Bounds

DEGREE, NODES = 7, 33
TOLERANCE = 1e-10
"""Of the window's size, which is 0.1 mm in 1,000 km."""

Floats = NDArray[np.float64]


@lru_cache(maxsize=64)
def transformer(source: CRS | str, target: CRS | str, *, past_180: bool = False) -> Transformer:
    """With x first. `past_180` lets longitudes run on, where they would jump to the other side."""
    return Transformer.from_crs(source, target, always_xy=True, force_over=past_180)


def reprojected(xy: Floats, source: CRS | str, target: CRS | str) -> Floats:
    """Points, a row each, in another CRS."""
    return np.column_stack(transformer(source, target).transform(*xy.T))


def bounds_in(bounds: Bounds, source: CRS | str, target: CRS | str) -> Bounds:
    """The box around a box in another CRS. Across the 180th meridian, its east is past 180."""
    west, south, east, north = transformer(source, target).transform_bounds(*bounds)
    return west, south, east + 360 if east < west else east, north


def reprojection(source: CRS | str, target: CRS | str, window: Bounds) -> Callable[[Floats], Floats]:
    """`reprojected` for the many points in and around a window, 4 to 12 times as fast.

    Within the window it is a polynomial, if one agrees with PROJ on a lattice over all of it, as for a province.
    """
    exact = partial(reprojected, source=source, target=target)
    west, south, east, north = window
    if not 0 < (east - west) * (north - south) < np.inf:
        return exact
    frame = np.array([west + east, south + north, east - west, north - south]) / 2
    u, v = np.cos(np.linspace(0, np.pi, NODES))[np.indices((NODES, NODES)).reshape(2, -1)]
    nodes = frame[:2] + frame[2:] * np.column_stack([u, v])
    if not np.isfinite(moved := exact(nodes)).all() or np.array_equal(moved, nodes):
        return exact
    terms = np.column_stack([u**i * v**j for i in range(DEGREE, -1, -1) for j in range(DEGREE - i, -1, -1)])
    coefficients = np.ascontiguousarray(np.linalg.lstsq(terms, moved)[0])
    if np.abs(terms @ coefficients - moved).max() > TOLERANCE * np.ptp(moved, axis=0).max():
        return exact

    def move(xy: Floats) -> Floats:
        result, outside = np.empty((len(xy), 2)), np.empty(len(xy), bool)
        _evaluate(np.require(xy, np.float64, ["C", "W", "A"]), frame, coefficients, result, outside)
        if outside.any():
            result[outside] = exact(xy[outside])
        return result

    return move


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def _evaluate(xy: Floats, frame: Floats, coefficients: Floats, moved: Floats, outside: NDArray[np.bool_]) -> None:
    """By Horner's rule. `frame` is the window's middle and half its size."""
    for point in range(len(xy)):
        u, v = (xy[point, 0] - frame[0]) / frame[2], (xy[point, 1] - frame[1]) / frame[3]
        x, y, term = 0.0, 0.0, 0
        for power in range(DEGREE + 1):
            x_factor, y_factor = 0.0, 0.0
            for _power in range(power + 1):
                x_factor, y_factor = x_factor * v + coefficients[term, 0], y_factor * v + coefficients[term, 1]
                term += 1
            x, y = x * u + x_factor, y * u + y_factor
        moved[point, 0], moved[point, 1], outside[point] = x, y, (abs(u) > 1) | (abs(v) > 1)
