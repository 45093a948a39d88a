"""A raster's values on a tile."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from affine import Affine
from numba import njit
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from rasterio.io import DatasetReader
from rasterio.windows import Window

from popengine.grid.lattice import Lattice, locate
from popengine.inputs.rasters import read_values

MAX_SAMPLES = 8
"""Along each side of a cell. A finer raster is thinned as it is read."""


@dataclass(frozen=True)
class Patch:
    """The pixels of one band under a tile, and where the tile's cells lie among them."""

    pixels: NDArray[np.float32]
    place: tuple[Any, ...]
    """The lattice's nodes, row and column; then the pixels' first row and column."""
    shape: tuple[int, int]
    pixels_per_cell: float
    thinning: int

    @classmethod
    def read(cls, raster: DatasetReader, band: int, tile: GeoBox, pixels_per_cell: float) -> "Patch":
        thinning = max(math.floor(pixels_per_cell / MAX_SAMPLES), 1)
        lattice = Lattice.of(tile, raster.crs.to_wkt(), Affine.scale(1 / thinning) @ ~raster.transform)
        nodes = np.nan_to_num(lattice.nodes, nan=-1, posinf=-1, neginf=-1)
        size = (raster.width // thinning, raster.height // thinning)
        left, top = np.clip(np.floor(nodes.min(axis=(1, 2))) - 1, 0, size).astype(int).tolist()
        right, bottom = np.clip(np.ceil(nodes.max(axis=(1, 2))) + 1, 0, size).astype(int).tolist()
        shape = (bottom - top, right - left)
        window = Window(left * thinning, top * thinning, shape[1] * thinning, shape[0] * thinning)
        pixels = read_values(raster, band, window, shape) if min(shape) else np.empty((0, 0), np.float32)
        place = (nodes, lattice.row, lattice.col, top, left)
        return cls(pixels, place, (tile.height, tile.width), pixels_per_cell / thinning, thinning)

    @property
    def samples(self) -> int:
        return min(max(math.ceil(self.pixels_per_cell), 3), MAX_SAMPLES)

    def values(self) -> NDArray[np.float32]:
        """The mean over each cell, or a bilinear value where pixels are larger than cells."""
        if self.pixels_per_cell < 1.5:
            return _bilinear(self.pixels, self.place, self.shape)
        return _means(self.pixels, self.place, self.shape, self.samples, False)

    def counts(self) -> NDArray[np.float32]:
        """Each cell's part of the counts in the pixels under it, where a missing count is nobody."""
        return _means(np.nan_to_num(self.pixels), self.place, self.shape, MAX_SAMPLES, True) * self.thinning**2

    def shares(self, classes: NDArray[np.float32]) -> NDArray[np.float32]:
        """The share of each cell in each of the sorted `classes`."""
        return _shares(self.pixels, self.place, self.shape, self.samples, classes)


def pixels_per_cell(raster: DatasetReader, grid: GeoBox) -> float:
    """How many pixels lie along a cell's side, at the middle of the grid."""
    middle = grid[grid.height // 2, grid.width // 2]
    nodes = Lattice.of(middle, raster.crs.to_wkt(), ~raster.transform).nodes
    (_x, x_down, x_across), (_y, y_down, y_across) = locate(nodes, 0, 0, 0), locate(nodes, 1, 0, 0)
    return round(math.sqrt(abs(x_down * y_across - x_across * y_down)), 2)


@njit(cache=True, nogil=True, inline="always")
def _pixel(pixels: Any, place: Any, x: float, y: float) -> Any:
    row, col = int(np.floor(y)) - place[3], int(np.floor(x)) - place[4]
    return pixels[row, col] if 0 <= row < pixels.shape[0] and 0 <= col < pixels.shape[1] else np.float32(np.nan)


@njit(cache=True, nogil=True)
def _sample(pixels: Any, place: Any, row: int, col: int, found: Any) -> float:
    """Fill `found` with the pixels at evenly spread points of a cell, and return the cell's area in pixels."""
    x, x_down, x_across = locate(place[0], 0, row + place[1], col + place[2])
    y, y_down, y_across = locate(place[0], 1, row + place[1], col + place[2])
    step = 1 / len(found)
    for i in range(len(found)):
        for j in range(len(found)):
            down, across = (i + 0.5) * step - 0.5, (j + 0.5) * step - 0.5
            found[i, j] = _pixel(
                pixels, place, x + down * x_down + across * x_across, y + down * y_down + across * y_across
            )
    return abs(x_down * y_across - x_across * y_down)


@njit(cache=True, nogil=True)
def _means(pixels: Any, place: Any, shape: Any, samples: int, by_area: bool) -> Any:
    means, found = np.empty(shape, np.float32), np.empty((samples, samples), np.float32)
    for row, col in np.ndindex(shape):
        area = _sample(pixels, place, row, col, found)
        total, known = 0.0, 0
        for value in found.flat:
            if not np.isnan(value):
                total, known = total + float(value), known + 1
        means[row, col] = total / known * (area if by_area else 1) if known else np.nan
    return means


@njit(cache=True, nogil=True)
def _shares(pixels: Any, place: Any, shape: Any, samples: int, classes: Any) -> Any:
    shares, found = np.zeros((len(classes), *shape), np.float32), np.empty((samples, samples), np.float32)
    position = 0
    for row, col in np.ndindex(shape):
        _sample(pixels, place, row, col, found)
        for value in found.flat:
            if value != classes[position] and not np.isnan(value):
                position = min(int(np.searchsorted(classes, value)), len(classes) - 1)
            if value == classes[position]:
                shares[position, row, col] += 1
    shares /= np.float32(samples**2)
    return shares


@njit(cache=True, nogil=True)
def _bilinear(pixels: Any, place: Any, shape: Any) -> Any:
    """Missing pixels take no part, so a cell is missing only when all four around it are."""
    values = np.empty(shape, np.float32)
    for row, col in np.ndindex(shape):
        x = locate(place[0], 0, row + place[1], col + place[2])[0] - 0.5
        y = locate(place[0], 1, row + place[1], col + place[2])[0] - 0.5
        across, down = x - np.floor(x), y - np.floor(y)
        total, known = 0.0, 0.0
        for i in range(2):
            for j in range(2):
                value, weight = _pixel(pixels, place, x + j, y + i), abs(1 - i - down) * abs(1 - j - across)
                if not np.isnan(value):
                    total, known = total + weight * value, known + weight
        values[row, col] = total / known if known else np.nan
    return values
