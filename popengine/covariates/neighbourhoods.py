"""A layer's covariates on a tile, with their smoothed neighbourhoods."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from popengine.covariates.covariate import Covariate, Source

RADII_CELLS = (0.6, 1.5, 5, 15)
REACH = 2.5
"""Where the Gaussian is cut off, in standard deviations."""


def with_neighbourhoods(source: Source, cell_size_m: float) -> tuple[Covariate, ...]:
    """The source's covariates, then those of their neighbourhoods."""
    around = (
        replace(covariate, radius_m=radius_m, basic=False, role="", smooth=False)
        for covariate in source.covariates
        for radius_m in _radii_m(covariate, cell_size_m)
    )
    return (*source.covariates, *around)


def measure_cells(source: Source, tile: GeoBox, index: NDArray[np.int32]) -> NDArray[np.float32]:
    """The values of `with_neighbourhoods` at some cells of a tile."""
    size = tile.transform.a
    wanted = [(row, radius_m) for row, found in enumerate(source.covariates) for radius_m in _radii_m(found, size)]
    halo = max((math.ceil(REACH * radius_m / size) for _row, radius_m in wanted), default=0)
    measured = source.measure(tile.pad(halo))
    values = np.empty((len(measured) + len(wanted), len(index)), np.float32)
    rows, cols = np.divmod(index, tile.width)
    padded_index = (rows + halo) * measured.shape[2] + cols + halo
    for row, plane in enumerate(measured):
        plane.take(padded_index, out=values[row], mode="clip")
    for row in {row for row, _radius_m in wanted}:
        measured[row, np.isnan(measured[row])] = 0
    for number, (row, radius_m) in enumerate(wanted, len(measured)):
        _blur(measured[row], _kernel(radius_m / size), halo).take(index, out=values[number], mode="clip")
    covariates = with_neighbourhoods(source, size)
    rows_of = {(found.measure, found.radius_m): row for row, found in enumerate(covariates) if not found.part}
    for row, found in enumerate(covariates):
        if found.per:
            with np.errstate(invalid="ignore"):
                values[row] /= values[rows_of[found.per, found.radius_m]]
    return values


def _radii_m(covariate: Covariate, cell_size_m: float) -> list[int]:
    radii = [round(radius * cell_size_m) for radius in RADII_CELLS] if covariate.smooth else []
    return radii[1:3] if covariate.part else radii


def _kernel(sigma_cells: float) -> NDArray[np.float32]:
    reach = math.ceil(REACH * sigma_cells)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma_cells) ** 2)
    return (weights / weights.sum()).astype(np.float32)


@njit(cache=True, nogil=True)
def _blur(plane: Any, kernel: Any, halo: int) -> Any:
    """Convolve both ways and drop the halo. Several times faster than SciPy, as whole rows go through SIMD."""
    height, width, skip = plane.shape[0] - 2 * halo, plane.shape[1] - 2 * halo, halo - len(kernel) // 2
    blurred, line = np.zeros((height, width), np.float32), np.empty(plane.shape[1], np.float32)
    filled = np.array([values.any() for values in plane])
    for row in range(height):
        taps = np.flatnonzero(filled[row + skip : row + skip + len(kernel)])
        if not len(taps):
            continue
        line[:] = 0
        for tap in taps:
            _add(line, plane[row + skip + tap], kernel[tap])
        for shift, weight in enumerate(kernel, skip):
            _add(blurred[row], line[shift:], weight)
    return blurred


@njit(cache=True, nogil=True, inline="always")
def _add(total: Any, values: Any, weight: float) -> None:
    for i in range(len(total)):
        total[i] += weight * values[i]
