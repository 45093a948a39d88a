"""Many points in another CRS."""

from typing import Any

import numpy as np
from numba import njit
from numpy.polynomial.polynomial import polyvander2d
from numpy.typing import NDArray
from pyproj import CRS

from popengine.grid.transformers import transformer

MANY_POINTS = 20_000
DEGREE = 5
TOLERANCE = 1e-8
BLOCK = 1024


def reprojected(xy: NDArray[np.float64], source: CRS | str, target: CRS | str) -> NDArray[np.float64]:
    """By PROJ, or for many points by a polynomial that matches it within a millimetre in 100 km and is far quicker."""
    exact = transformer(source, target).transform
    if len(xy) >= MANY_POINTS:
        low, high = np.array([(axis.min(), axis.max()) for axis in xy.T]).T
        middle, reach = (low + high) / 2, (high - low) / 2
        lattice = np.mgrid[-1:1:16j, -1:1:16j].reshape(2, -1)
        places = np.column_stack(exact(*(middle + lattice.T * reach).T))
        if reach.all() and np.isfinite(places).all():
            terms = polyvander2d(lattice[0], lattice[1], (DEGREE, DEGREE))
            coefficients = np.linalg.lstsq(terms, places)[0]
            if abs(terms @ coefficients - places).max() < TOLERANCE * np.ptp(places, axis=0).max():
                return _polynomial(xy, middle, reach, coefficients.reshape(DEGREE + 1, DEGREE + 1, 2).copy())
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
            for terms in coefficients[::-1]:
                a, b, c, d, e, f = terms[:, axis]
                for i in range(len(x)):
                    total[i] = total[i] * x[i] + (a + y[i] * (b + y[i] * (c + y[i] * (d + y[i] * (e + y[i] * f)))))
            places[start : start + BLOCK, axis] = total
    return places
