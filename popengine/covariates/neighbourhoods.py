"""A layer's covariates on a tile, with their smoothed neighbourhoods."""

import math
from dataclasses import replace

import numpy as np
from numba import njit
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from popengine.covariates.covariate import Covariate, Source

RADII_CELLS = (0.6, 1.5, 5, 15)
REACH = 2.5
"""Where the Gaussian is cut off, in standard deviations."""

Floats32 = NDArray[np.float32]


def with_neighbourhoods(source: Source, cell_size_m: float) -> tuple[Covariate, ...]:
    """The source's covariates, then those of their neighbourhoods."""
    around = (
        replace(covariate, radius_m=radius_m, basic=False, role="", smooth=False)
        for covariate in source.covariates
        for radius_m in _radii_m(covariate, cell_size_m)
    )
    return (*source.covariates, *around)


def measure_cells(source: Source, tile: GeoBox, index: NDArray[np.int32]) -> Floats32:
    """The values of `with_neighbourhoods` at some cells of a tile."""
    size = tile.transform.a
    wanted = [(row, radius_m) for row, each in enumerate(source.covariates) for radius_m in _radii_m(each, size)]
    halo = max((math.ceil(REACH * radius_m / size) for _row, radius_m in wanted), default=0)
    rows, cols = np.divmod(index, tile.width)
    values = np.empty((len(source.covariates) + len(wanted), len(index)), np.float32)
    if not len(index):
        return values
    top, left = int(rows[0]), int(cols.min())
    measured = source.measure(tile[top : int(rows[-1]) + 1, left : int(cols.max()) + 1].pad(halo))
    runs = _runs(rows - top + halo, cols - left + halo)
    for row, plane in enumerate(measured):
        _blur(plane, np.ones(1, np.float32), runs, values[row])  # which only copies
    for row in {row for row, _radius_m in wanted}:
        measured[row, np.isnan(measured[row])] = 0
    for number, (row, radius_m) in enumerate(wanted, len(measured)):
        _blur(measured[row], _kernel(radius_m / size), runs, values[number])
    covariates = with_neighbourhoods(source, size)
    rows_of = {(each.measure, each.radius_m): row for row, each in enumerate(covariates) if not each.part}
    for row, each in enumerate(covariates):
        if each.per:
            with np.errstate(invalid="ignore"):
                values[row] /= values[rows_of[each.per, each.radius_m]]
    return values


def _radii_m(covariate: Covariate, cell_size_m: float) -> list[int]:
    radii = [round(radius * cell_size_m) for radius in RADII_CELLS] if covariate.smooth else []
    return radii[1:3] if covariate.part else radii


def _kernel(sigma_cells: float) -> Floats32:
    """Half of a Gaussian kernel, from its middle outwards."""
    weights = np.exp(-0.5 * (np.arange(math.ceil(REACH * sigma_cells) + 1) / sigma_cells) ** 2)
    return (weights / (2 * weights.sum() - 1)).astype(np.float32)


def _runs(rows: NDArray[np.int32], cols: NDArray[np.int32]) -> NDArray[np.int64]:
    """The row, first column and length of each run of cells that lie side by side."""
    first = np.flatnonzero((np.diff(rows, prepend=-1) != 0) | (np.diff(cols, prepend=-2) != 1))
    return np.column_stack([rows[first], cols[first], np.diff(first, append=len(rows))])


@njit(cache=True, nogil=True)
def _blur(plane: Floats32, kernel: Floats32, runs: NDArray[np.int64], out: Floats32) -> None:
    """Convolve down and across, at the runs alone. Several times faster than SciPy, as whole runs go through SIMD."""
    reach, width, done = len(kernel) - 1, plane.shape[1], 0
    line, flat = np.empty(width, np.float32), plane.ravel()
    for row, col, length in runs:
        _convolve(flat, row * width + col - reach, width, kernel, line[: length + 2 * reach])
        _convolve(line, reach, 1, kernel, out[done : done + length])
        done += length


@njit(cache=True, nogil=True, inline="always")
def _convolve(values: Floats32, first: int, stride: int, kernel: Floats32, out: Floats32) -> None:
    middle, weight = values[first:], kernel[0]
    for i in range(len(out)):
        out[i] = weight * middle[i]
    for tap in range(1, len(kernel)):
        before, after, weight = values[first - tap * stride :], values[first + tap * stride :], kernel[tap]
        for i in range(len(out)):
            out[i] += weight * (before[i] + after[i])
