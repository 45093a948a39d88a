"""Points that carry amounts, summed by cell or smoothed by the quartic kernel."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from scipy import sparse

from popengine.covariates.cells import Cells


@dataclass(frozen=True)
class Points:
    """Sorted from south to north, so that a tile's points are found without reading the rest."""

    x: NDArray[np.float64]
    y: NDArray[np.float64]
    amounts: sparse.csr_array
    """Points by `names`."""
    names: tuple[str, ...]

    @classmethod
    def of(cls, xy: NDArray, amounts: sparse.sparray, names: tuple[str, ...]) -> "Points":
        order = np.lexsort(xy.T)
        return cls(xy[order, 0], xy[order, 1], sparse.csr_array(amounts, dtype=np.float64)[order], names)

    def near(self, tile: GeoBox, distance_m: float) -> "Points":
        left, bottom, right, top = tile.boundingbox.buffered(distance_m)
        first, end = np.searchsorted(self.y, [bottom, top])
        chosen = first + np.flatnonzero((self.x[first:end] >= left) & (self.x[first:end] <= right))
        return Points(self.x[chosen], self.y[chosen], self.amounts[chosen], self.names)

    def in_cells(self, cells: Cells) -> sparse.csr_array:
        """Cells by `names`: the amounts of the points that lie in each cell."""
        tile, size = cells.tile, cells.tile.transform.a
        near = self.near(tile, size)
        # Counted from the CRS's origin, a point on the edge of two tiles falls in just one of them.
        col = (near.x // size - round(tile.transform.c / size)).astype(int)
        row = (-near.y // size + round(tile.transform.f / size)).astype(int)
        inside = np.flatnonzero((col >= 0) & (col < tile.width) & (row >= 0) & (row < tile.height))
        places = (row[inside] * tile.width + col[inside], inside)
        cover = sparse.csr_array((np.ones(len(inside)), places), shape=(tile.height * tile.width, len(row)))
        return cover[cells.index] @ near.amounts

    def density(self, tile: GeoBox, radius_m: float, mix: NDArray) -> NDArray[np.float64]:
        """The amount per km² at each cell's centre, row by row, with the columns weighted by `mix`."""
        size = tile.transform.a
        cols, rows = (self.x - tile.transform.c) / size - 0.5, (tile.transform.f - self.y) / size - 0.5
        peaks = self.amounts @ mix * (3e6 / (np.pi * radius_m**2))
        return _spread(cols, rows, peaks, radius_m / size, tile.height, tile.width).ravel()


@njit(cache=True, nogil=True)
def _spread(cols: NDArray, rows: NDArray, peaks: NDArray, radius: float, height: int, width: int) -> NDArray:
    total = np.zeros((height, width))
    inverse = 1 / radius**2
    for point in np.flatnonzero(peaks):
        col, peak = cols[point], peaks[point]
        first, end = max(0, int(col - radius)), max(0, min(width, int(col + radius) + 1))
        across = (np.arange(first, end) - col) ** 2 * inverse
        for row in range(max(0, int(rows[point] - radius)), min(height, int(rows[point] + radius) + 1)):
            line, remaining = total[row, first:end], 1 - (row - rows[point]) ** 2 * inverse
            for place in range(len(across)):
                line[place] += peak * max(remaining - across[place], 0.0) ** 2
    return total
