"""The simulated terrain, on the 100 m grid that the rest of the simulation shares."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import shapely
from affine import Affine
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from scipy import fft

YEAR = 2020
CELL_M = 100
CRS = "EPSG:32644"
TRANSFORM = Affine(CELL_M, 0, 660_000, 0, -CELL_M, 4_380_000)
"""In an empty desert, so that no real town on a basemap shows through."""

Field = NDArray[Any]
"""A value for each cell of the square grid."""


@dataclass(frozen=True)
class Land:
    """Hills around a basin, which holds a lake and the site of the city."""

    elevation_m: Field
    slope: Field
    lake: Field
    outline: shapely.Polygon
    inside: Field
    city: int
    """The flat index of the city's central cell."""

    @property
    def side(self) -> int:
        return len(self.lake)

    def centres(self, cells: ArrayLike) -> NDArray[np.float64]:
        """The x and y of cells, given by their flat index."""
        row, col = np.divmod(cells, self.side)
        return np.column_stack([TRANSFORM.c + (col + 0.5) * CELL_M, TRANSFORM.f - (row + 0.5) * CELL_M])

    def total(self, cells: ArrayLike, values: ArrayLike = 1.0) -> Field:
        """The sum of the values that fall in each cell."""
        weights = np.broadcast_to(values, np.shape(cells))
        return np.bincount(np.asarray(cells), weights, self.lake.size).reshape(self.lake.shape)

    def write(self, path: Path, values: Field) -> None:
        """Save a field, or a coarser array of the same extent, as a GeoTIFF."""
        side = len(values)
        transform = TRANSFORM @ Affine.scale(self.side / side)
        with rasterio.open(path, "w", "GTiff", side, side, 1, CRS, transform, values.dtype, compress="deflate") as file:
            file.write(values, 1)


def noise(side: int, grain: float, rng: Generator, smoothness: float = 1.6) -> Field:
    """A field of unit variance, with patches about `grain` cells across and finer detail within them."""
    frequency = np.hypot(fft.fftfreq(side)[:, None], fft.rfftfreq(side))
    spectrum = fft.rfft2(rng.normal(size=(side, side))) * np.hypot(1, frequency * grain * 2) ** -smoothness
    field = fft.irfft2(spectrum, (side, side))
    return (field - field.mean()) / field.std()


def pick(weights: Field, count: int, rng: Generator) -> NDArray[np.intp]:
    """The flat indices of `count` different items, drawn in proportion to their weights."""
    return rng.choice(weights.size, count, replace=False, p=weights.ravel() / weights.sum())


def shape_land(size_km: float, rng: Generator) -> Land:
    """A region with the area of a square of `size_km`, on a grid that leaves a margin around it."""
    side = 10 * int(np.ceil(size_km * 1.5))
    row, col = np.indices((side, side)) / side
    city_row, city_col = 0.47, 0.43
    ragged = 0.012 * noise(side, side / 10, rng, 2.2)
    from_lake = np.hypot((row - 0.55 + 0.5 * (col - 0.57)) / 1.7, col - 0.57) + ragged
    from_basin = np.minimum(np.hypot(row - city_row, col - city_col) + ragged, from_lake)
    lake = from_lake < 0.045
    hills = np.abs(noise(side, min(side / 3, 90), rng, 2.3)) + 0.08 * noise(side, 10, rng, 2.2) + 0.3
    relief_m = min(320, 2 * side)
    elevation_m = np.where(lake, 900, 905 + relief_m * hills * np.clip((from_basin - 0.04) / 0.2, 0.02, 1) ** 1.5)

    angle = np.linspace(0, 2 * np.pi, 360, endpoint=False)
    waves = sum(np.cos(k * angle + rng.uniform(0, 2 * np.pi)) / k**1.3 for k in range(2, 30))
    radius = 1 + 0.2 * waves / np.abs(waves).max()
    radius *= size_km * 1000 / CELL_M / np.sqrt(np.pi * np.mean(radius**2))
    ring = TRANSFORM @ (side / 2 + radius * np.cos(angle), side / 2 + radius * np.sin(angle))
    # A building stays in its cell, so this margin keeps every one within the outline.
    reach = np.interp(np.arctan2(row - 0.5, col - 0.5), angle, radius - 3, period=2 * np.pi)
    return Land(
        elevation_m=elevation_m,
        slope=np.hypot(*np.gradient(elevation_m, CELL_M)),
        lake=lake,
        outline=shapely.Polygon(np.column_stack(ring)),
        inside=np.hypot(row - 0.5, col - 0.5) * side < reach,
        city=int(city_row * side) * side + int(city_col * side),
    )
