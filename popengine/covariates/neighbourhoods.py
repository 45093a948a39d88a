"""A layer's covariates on a tile, with their smoothed neighbourhoods."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numba import njit
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from popengine.covariates.covariate import Covariate, Source

RADII_CELLS = (0.6, 1.5, 5, 15)
REACH = 2.5
"""Where the Gaussian is cut off, in standard deviations."""

Floats32 = NDArray[np.float32]
Runs = NDArray[np.int64]
"""The row, first column and length of each run of cells that lie side by side."""


def with_neighbourhoods(source: Source, cell_size_m: float) -> tuple[Covariate, ...]:
    """The source's covariates, then those of their neighbourhoods."""
    around = (
        replace(covariate, radius_m=radius_m, basic=False, role="", smooth=False)
        for covariate in source.covariates
        for radius_m in _radii_m(covariate, cell_size_m)
    )
    return (*source.covariates, *around)


@dataclass(frozen=True)
class Planes:
    """A layer's own covariates on the rectangle around some cells of a tile, and as far beyond as they are smoothed."""

    values: Floats32
    """Covariates by rows by columns."""
    corner: tuple[int, int]
    """The first row and column, in the tile."""
    cell_size_m: float

    @classmethod
    def of(cls, source: Source, tile: GeoBox, runs: Runs) -> "Planes":
        size = tile.transform.a
        radii_m = [radius_m for covariate in source.covariates for radius_m in _radii_m(covariate, size)]
        halo = reach_cells(max(radii_m, default=0) / size)
        rows, cols, lengths = runs.T
        top, left = int(rows.min()), int(cols.min())
        around = tile[top : int(rows.max()) + 1, left : int((cols + lengths).max())].pad(halo)
        return cls(source.measure(around), (top - halo, left - halo), size)

    def at(self, plane: int, radius_m: int, runs: Runs) -> Floats32:
        """One plane at some cells, or its mean around them. In a mean, a missing value counts as 0."""
        values, out = self.values[plane], np.empty(runs[:, 2].sum(), np.float32)
        if radius_m and np.isnan(values.max()):
            values = np.where(np.isnan(values), np.float32(0), values)
        _blur(values, _kernel(radius_m / self.cell_size_m), runs - (*self.corner, 0), out)
        return out


def runs_of(index: NDArray[np.int32], width: int) -> Runs:
    """From cells' positions in a tile of some width."""
    rows = index // width
    starts = np.ones(len(index), bool)
    starts[1:] = (index[1:] - index[:-1] != 1) | (rows[1:] != rows[:-1])
    first = np.flatnonzero(starts)
    return np.column_stack([rows[first], index[first] % width, np.diff(first, append=len(index))])


def reach_cells(sigma_cells: float) -> int:
    return math.ceil(REACH * sigma_cells)


def _radii_m(covariate: Covariate, cell_size_m: float) -> list[int]:
    radii = [round(radius * cell_size_m) for radius in RADII_CELLS] if covariate.smooth else []
    return radii[1:3] if covariate.part else radii


def _kernel(sigma_cells: float) -> Floats32:
    """Half of a Gaussian kernel, from its middle outwards."""
    weights = np.exp(-0.5 * (np.arange(reach_cells(sigma_cells) + 1) / (sigma_cells or 1)) ** 2)
    return (weights / (2 * weights.sum() - 1)).astype(np.float32)


@njit(cache=True, nogil=True)
def _blur(plane: Floats32, kernel: Floats32, runs: Runs, out: Floats32) -> None:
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
