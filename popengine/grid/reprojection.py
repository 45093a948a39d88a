"""Many points in another CRS."""

from typing import Any

import numpy as np
from numba import njit
from numpy.polynomial.polynomial import polyvander
from numpy.typing import NDArray
from pyproj import CRS

from popengine.inputs.files.transformers import transformer

MANY_POINTS = 20_000
DEGREE = 5
"""`_polynomial` spells out this many powers."""
TOLERANCE = 1e-8
BLOCK = 1024


def reprojected(xy: NDArray[np.float64], source: CRS | str, target: CRS | str) -> NDArray[np.float64]:
    """By PROJ, or for many points by a polynomial that matches it within a millimetre in 100 km and is far quicker."""
    exact = transformer(source, target).transform
    if len(xy) >= MANY_POINTS:
        low, high = np.array([(axis.min(), axis.max()) for axis in xy.T]).T
        middle, reach = (low + high) / 2, (high - low) / 2
        steps = np.linspace(-1, 1, 16)
        places = np.array(exact(*np.meshgrid(*(middle + steps[:, None] * reach).T, indexing="ij")))
        if reach.all() and np.isfinite(places).all():
            powers = polyvander(steps, DEGREE)
            coefficients = (fit := np.linalg.pinv(powers)) @ places @ fit.T
            if abs(powers @ coefficients @ powers.T - places).max() < TOLERANCE * np.ptp(places, axis=(1, 2)).max():
                return _polynomial(xy, middle, reach, coefficients)
    return np.column_stack(exact(*xy.T))


@njit(cache=True, nogil=True)
def _polynomial(xy: Any, middle: Any, reach: Any, coefficients: Any) -> Any:
    """Horner's rule, on blocks of points so that it goes by SIMD."""
    places = np.empty(xy.shape)
    for start in range(0, len(xy), BLOCK):
        block = xy[start : start + BLOCK]
        x, y = (block[:, 0] - middle[0]) / reach[0], (block[:, 1] - middle[1]) / reach[1]
        for axis in range(2):
            total = np.zeros(len(x))
            for a, b, c, d, e, f in coefficients[axis, ::-1]:
                for i in range(len(x)):
                    total[i] = total[i] * x[i] + (a + y[i] * (b + y[i] * (c + y[i] * (d + y[i] * (e + y[i] * f)))))
            places[start : start + BLOCK, axis] = total
    return places
