"""Resampling a raster onto a tile: means, bilinear values, counts and class shares.

Against WarpedVRT, whose values depend on the tile: class shares are 2.2 times as fast, means 1.3 and bilinear 0.9.
"""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from rasterio.io import DatasetReader
from rasterio.windows import Window

from popengine.grid.lattice import SPACING_CELLS, Lattice, locate
from popengine.inputs.files.rasters import Pixels, geobox_of, read_values

MIN_PIXELS_TO_AVERAGE = 1.5
MAX_SAMPLES = 8
"""Along each side of a cell. A finer raster is thinned as it is read."""

Placement = tuple[NDArray[np.float64], int, int, int, int]
"""The lattice's nodes, row and column; then the pixels' first row and column."""


@dataclass(frozen=True)
class Patch:
    """The pixels of one band under a tile, and where the tile's cells lie among them."""

    pixels: Pixels
    placement: Placement
    shape: tuple[int, int]
    pixels_per_cell: float
    thinning: int

    @classmethod
    def read(cls, raster: DatasetReader, band: int, tile: GeoBox, pixels_per_cell: float) -> "Patch":
        thinning = max(math.floor(pixels_per_cell / MAX_SAMPLES), 1)
        lattice = Lattice.on_pixels(tile, geobox_of(raster))
        nodes = np.nan_to_num(lattice.nodes / thinning, nan=-1, posinf=-1, neginf=-1)
        size = (raster.width // thinning, raster.height // thinning)
        left, top = np.clip(np.floor(nodes.min(axis=(1, 2))) - 1, 0, size).astype(int).tolist()
        right, bottom = np.clip(np.ceil(nodes.max(axis=(1, 2))) + 1, 0, size).astype(int).tolist()
        shape = (bottom - top, right - left)
        window = Window(left * thinning, top * thinning, shape[1] * thinning, shape[0] * thinning)
        pixels = read_values(raster, band, window, shape) if min(shape) else np.empty((0, 0), np.float32)
        placement = (nodes, lattice.row, lattice.col, top, left)
        return cls(pixels, placement, (tile.height, tile.width), pixels_per_cell / thinning, thinning)

    @property
    def samples(self) -> int:
        return min(max(math.ceil(self.pixels_per_cell), 3), MAX_SAMPLES)

    def centre_of(self, position: int) -> tuple[float, float]:
        """The raster's column and row at the middle of one of the pixels, counted row by row."""
        (row, col), (top, left) = divmod(position, self.pixels.shape[1]), self.placement[-2:]
        return (col + left + 0.5) * self.thinning, (row + top + 0.5) * self.thinning

    def values(self) -> Pixels:
        """The mean over each cell, or a bilinear value where pixels are larger than cells."""
        if self.pixels_per_cell < MIN_PIXELS_TO_AVERAGE:
            return _bilinear(np.pad(self.pixels, 1, constant_values=np.nan), self.placement, self.shape)
        return _means(self.pixels, self.placement, self.shape, self.samples, False)

    def counts(self) -> Pixels:
        """Each cell's part of the counts in the pixels under it, where a missing count is nobody."""
        return _means(np.nan_to_num(self.pixels), self.placement, self.shape, MAX_SAMPLES, True) * self.thinning**2

    def points(self, cells: NDArray[np.int64], samples: int) -> Pixels:
        """Cells by the pixels at evenly spread points of each, row by row. `cells` are flat positions in the tile."""
        height, width = self.shape
        rows = [_samples(self.pixels, _centres(self.placement, row, width), samples) for row in range(height)]
        return np.hstack(rows).T[cells]

    def shares(self, classes: Pixels) -> Pixels:
        """The share of each cell in each of the sorted `classes`."""
        return _shares(self.pixels, self.placement, self.shape, self.samples, classes)


def pixels_per_cell(raster: DatasetReader, grid: GeoBox) -> float:
    """How many pixels lie along a cell's side, at the middle of the grid."""
    middle = grid[grid.height // 2, grid.width // 2]
    nodes = Lattice.on_pixels(middle, geobox_of(raster)).nodes
    (_x, x_across, x_down, _twist), (_y, y_across, y_down, _twist) = (locate(nodes, axis, 0, 0) for axis in range(2))
    return round(math.sqrt(abs(x_down * y_across - x_across * y_down)), 2)


@njit(cache=True, nogil=True)
def _centres(placement: Placement, row: int, width: int) -> NDArray[np.float64]:
    """Along a row of cells: x and y among the pixels, each with its change over one cell down and one across."""
    nodes, first_row, first_col, top, left = placement
    centres = np.empty((6, width))
    for axis in range(2):
        values, downs, acrosses = centres[3 * axis], centres[3 * axis + 1], centres[3 * axis + 2]
        for start in range(-first_col, width, SPACING_CELLS):
            first, across, down, twist = locate(nodes, axis, row + first_row, (start + first_col) // SPACING_CELLS)
            for col in range(np.uint64(max(start, 0)), np.uint64(min(start + SPACING_CELLS, width))):
                step = np.int64(col) - start
                values[col] = first + across * step - (top if axis else left)
                downs[col], acrosses[col] = down + twist * step, across
    return centres


@njit(cache=True, nogil=True)
def _pixels_at(pixels: Pixels, centres: NDArray[np.float64], down: float, across: float, sampled: Pixels) -> None:
    """Fill `sampled` with the pixel at the same offset from each centre."""
    height, width = pixels.shape
    for col in range(len(sampled)):
        x = centres[0, col] + down * centres[1, col] + across * centres[2, col]
        y = centres[3, col] + down * centres[4, col] + across * centres[5, col]
        sampled[col] = pixels[np.uint32(y), np.uint32(x)] if 0 <= x < width and 0 <= y < height else np.nan


@njit(cache=True, nogil=True)
def _samples(pixels: Pixels, centres: NDArray[np.float64], samples: int) -> Pixels:
    """Points by cells: the pixels at evenly spread points of each cell."""
    sampled = np.empty((samples * samples, centres.shape[1]), np.float32)
    for point in range(samples * samples):
        down, across = (point // samples + 0.5) / samples - 0.5, (point % samples + 0.5) / samples - 0.5
        _pixels_at(pixels, centres, down, across, sampled[point])
    return sampled


@njit(cache=True, nogil=True)
def _means(pixels: Pixels, placement: Placement, shape: tuple[int, int], samples: int, by_area: bool) -> Pixels:
    means = np.empty(shape, np.float32)
    for row in range(shape[0]):
        centres, total, known = _centres(placement, row, shape[1]), np.zeros(shape[1]), np.zeros(shape[1])
        for sampled in _samples(pixels, centres, samples):
            for col, value in enumerate(sampled):
                total[col] += 0 if np.isnan(value) else value
                known[col] += not np.isnan(value)
        for col in range(shape[1]):
            area = abs(centres[1, col] * centres[5, col] - centres[2, col] * centres[4, col]) if by_area else 1.0
            means[row, col] = total[col] * area / known[col] if known[col] else np.nan
    return means


@njit(cache=True, nogil=True)
def _shares(pixels: Pixels, placement: Placement, shape: tuple[int, int], samples: int, classes: Pixels) -> Pixels:
    shares = np.zeros((len(classes), *shape), np.float32)
    for row in range(shape[0]):
        sampled = _samples(pixels, _centres(placement, row, shape[1]), samples)
        for number, code in enumerate(classes):
            share = shares[number, row]
            for point in range(len(sampled)):
                for col in range(len(share)):
                    share[col] += np.float32(sampled[point, col] == code)
            for col in range(len(share)):
                share[col] /= np.float32(len(sampled))
    return shares


@njit(cache=True, nogil=True)
def _bilinear(pixels: Pixels, placement: Placement, shape: tuple[int, int]) -> Pixels:
    """`pixels` has a border of missing ones. These take no part, so a cell is missing only when all four are."""
    values, (height, width), one = np.empty(shape, np.float32), pixels.shape, np.uint32(1)
    for row in range(shape[0]):
        centres = _centres(placement, row, shape[1])
        for col in range(shape[1]):
            x, y, value = centres[0, col] + 0.5, centres[3, col] + 0.5, np.nan
            if 0 <= x < width - 1 and 0 <= y < height - 1:
                west, north = np.uint32(x), np.uint32(y)
                across, down = x - west, y - north
                upper, lower = pixels[north, west], pixels[north + one, west]
                upper_east, lower_east = pixels[north, west + one], pixels[north + one, west + one]
                top = upper + across * (upper_east - upper)
                value = top + down * (lower + across * (lower_east - lower) - top)
                if np.isnan(value):
                    total, known = 0.0, 0.0
                    for corner, pixel in enumerate((upper, upper_east, lower, lower_east)):
                        if not np.isnan(pixel):
                            weight = abs(1 - corner // 2 - down) * abs(1 - corner % 2 - across)
                            total, known = total + weight * pixel, known + weight
                    value = total / known if known else np.nan
            values[row, col] = value
    return values
