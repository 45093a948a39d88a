"""Where cells lie in another CRS.

Exact on a lattice that is fixed to the CRS's origin, and linear in between, so that no value depends on the tile.
It is 28 times as fast as pyproj on every cell; GDAL's approximation depends on the window asked for.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from popengine.inputs.files.longitudes import wrapped
from popengine.inputs.files.transformers import transformer

SPACING_CELLS = 16


@dataclass(frozen=True)
class Lattice:
    """Two coordinates at every 16th cell corner of a tile, whose own corner is `row` and `col` cells in."""

    nodes: NDArray[np.float64]
    row: int
    col: int

    @classmethod
    def of(cls, tile: GeoBox, crs: str) -> "Lattice":
        """The tile's coordinates in `crs`. Longitudes run on past 180."""
        return cls._at(tile, transformer(str(tile.crs), crs, past_180=True).transform)

    @classmethod
    def on_pixels(cls, tile: GeoBox, raster: GeoBox) -> "Lattice":
        """The tile's columns and rows among a raster's pixels."""

        def transform(x: NDArray[np.float64], y: NDArray[np.float64]) -> tuple[NDArray[np.float64], ...]:
            x, y = transformer(str(tile.crs), str(raster.crs)).transform(x, y)
            if (
                raster.crs and raster.crs.geographic
            ):  # The nodes must not jump where they pass the edge of a global raster.
                x = wrapped(x, wrapped(x[len(x) // 2, x.shape[1] // 2], sum(raster.boundingbox.range_x) / 2))
            return ~raster.transform @ (x, y)

        return cls._at(tile, transform)

    @classmethod
    def _at(cls, tile: GeoBox, transform: Callable[..., tuple[NDArray[np.float64], ...]]) -> "Lattice":
        size = tile.transform.a
        col, row = round(tile.transform.c / size), round(-tile.transform.f / size)
        cols, rows = (
            np.arange(first // SPACING_CELLS, (first + cells) // SPACING_CELLS + 2) * SPACING_CELLS * size
            for first, cells in ((col, tile.width), (row, tile.height))
        )
        return cls(np.array(transform(*np.meshgrid(cols, -rows))), row % SPACING_CELLS, col % SPACING_CELLS)

    def centres(self, rows: NDArray[np.int32], cols: NDArray[np.int32]) -> NDArray[np.float64]:
        """The two coordinates of the centres of some of the tile's cells."""
        coordinates = np.empty((2, len(rows)))
        _centres(self.nodes, rows + self.row, cols + self.col, coordinates)
        return coordinates


@njit(cache=True, nogil=True)
def locate(nodes: NDArray[np.float64], axis: int, row: int, span: int) -> tuple[float, float, float, float]:
    """One coordinate along a row, between two columns of nodes.

    It gives the value at the first cell's centre and the change over one cell across; then the same two for the
    change over one cell down.
    """
    i = row // SPACING_CELLS
    down = (row + 0.5) / SPACING_CELLS - i
    left_fall = nodes[axis, i + 1, span] - nodes[axis, i, span]
    right_fall = nodes[axis, i + 1, span + 1] - nodes[axis, i, span + 1]
    left, right = nodes[axis, i, span] + down * left_fall, nodes[axis, i, span + 1] + down * right_fall
    across, twist = (right - left) / SPACING_CELLS, (right_fall - left_fall) / SPACING_CELLS**2
    return left + across / 2, across, left_fall / SPACING_CELLS + twist / 2, twist


@njit(cache=True, nogil=True)
def _centres(
    nodes: NDArray[np.float64], rows: NDArray[np.int32], cols: NDArray[np.int32], coordinates: NDArray[np.float64]
) -> None:
    for axis in range(2):
        row, span, first, across = -1, -1, 0.0, 0.0
        for cell in range(len(rows)):
            if rows[cell] != row or cols[cell] // SPACING_CELLS != span:
                row, span = rows[cell], cols[cell] // SPACING_CELLS
                first, across, _down, _twist = locate(nodes, axis, row, span)
            coordinates[axis, cell] = first + across * (cols[cell] % SPACING_CELLS)
