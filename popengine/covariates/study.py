"""A region laid on its grid: the tiles, the units' cover of them, and the covariates."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

import geopandas as gpd
import numpy as np
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from scipy import sparse

from popengine.cache import cached_object, entry, load_object
from popengine.covariates.cells import POSITION, Cells
from popengine.covariates.covariate import Covariate
from popengine.covariates.measurements import Measurements, Sources
from popengine.covariates.stored_layers import StoredLayer, store_layer
from popengine.grid.coverage import Shapes
from popengine.grid.projection import snapped_grid
from popengine.grid.sea import sea_near
from popengine.grid.tiles import far_apart_parts, tiles_meeting
from popengine.inputs.files.rasters import outline_of
from popengine.inputs.layers.usable import usable_layers
from popengine.parallel import Workers, in_background
from popengine.region import Layer, Region

Result = TypeVar("Result")


@dataclass(frozen=True)
class Study:
    """All that a method may know of a region, which is everything but its counts."""

    grid: GeoBox
    units: gpd.GeoDataFrame
    layers: dict[str, Layer]
    year: int | None
    sources: Sources
    tiles: list[GeoBox]
    workers: Workers
    on_tile: Callable[[int, int], None]

    @property
    def folder(self) -> Path:
        """Its entry in the cache."""
        return self.sources.folder

    @property
    def stored(self) -> tuple[StoredLayer, ...]:
        return self.sources.layers

    @property
    def has_sea(self) -> bool:
        return len(load_object(self.folder / "sea").bounds) > 0

    @cached_property
    def covariates(self) -> dict[str, Covariate]:
        return self.sources.covariates | {axis.name: axis for axis in POSITION}

    def stream(self, function: Callable[..., Result], *arguments: object) -> Iterator[Result]:
        """`function(cells, *arguments)` for each tile in turn."""
        task = partial(_on_cells, self.sources, function, arguments)
        for done, result in enumerate(self.workers.map(task, self.tiles), 1):
            self.on_tile(done, len(self.tiles))
            yield result

    def total(self, function: Callable[..., NDArray[np.float64]], *arguments: object) -> NDArray[np.float64]:
        """The sum over the tiles, without holding every tile's part."""
        return sum(self.stream(function, *arguments), np.zeros(()))

    def cells(self, tile: GeoBox) -> Cells:
        """Any part of the grid can stand as the tile."""
        return Cells(Measurements(self.sources, tile))

    def unit_sums(self, names: Sequence[str], *, inhabited: bool = True) -> "UnitSums":
        """The covariates summed over each unit, or over its inhabited part."""
        total = self.total(_unit_sums, names, inhabited)
        return UnitSums(total[:, 0], *np.hsplit(total[:, 1:], 2))


@dataclass(frozen=True)
class UnitSums:
    """Sums that add up over units, so that any grouping of units has its means."""

    cells: NDArray[np.float64]
    sums: NDArray[np.float64]
    known: NDArray[np.float64]

    def means(self, members: sparse.csr_array) -> NDArray[np.float32]:
        """Groups of units by covariates, NaN where no cell has a value."""
        known = members @ self.known
        return ((members @ self.sums) / np.where(known > 0, known, np.nan)).astype(np.float32)


def study_region(
    region: Region,
    units: gpd.GeoDataFrame,
    workers: Workers,
    on_tile: Callable[[int, int], None] = lambda done, total: None,
    source: Path | None = None,
) -> Study:
    """Lay the units, which are in the grid's CRS, and the region's layers on the grid.

    The cache keeps it for as long as `source` exists, which is the census's boundaries unless given.
    """
    grid = snapped_grid(units.total_bounds, units.crs, region.cell_size_m)
    outlines = hashlib.sha256(b"".join(units.geometry.to_wkb())).hexdigest()
    folder = entry(
        units.crs.to_wkt(), region.cell_size_m, outlines, region.simulated, source=source or region.census[0].boundaries
    )
    layers = usable_layers(region, outline_of(grid))
    met, parts = tiles_meeting(grid, units.geometry), far_apart_parts(grid, units.geometry)
    with in_background(cached_object, folder / "units", lambda: Shapes.of(units.geometry)):
        stored = tuple(
            Workers().map(
                lambda name: store_layer(name, layers[name], grid, parts, region.year, folder), sorted(layers)
            )
        )
        cached_object(folder / "sea", lambda: Shapes.of([] if region.simulated else sea_near(grid, met)))
    without_counts = units.drop(columns="population")
    return Study(grid, without_counts, layers, region.year, Sources(folder, stored), met, workers, on_tile)


def _on_cells(sources: Sources, function: Callable[..., Result], arguments: tuple, tile: GeoBox) -> Result:
    return function(Cells(Measurements(sources, tile)), *arguments)


def _unit_sums(cells: Cells, names: Sequence[str], inhabited: bool) -> NDArray[np.float64]:
    cells = cells.subset(cells.inhabited) if inhabited else cells
    overlap = cells.overlap.tocsr()
    area = overlap.sum(axis=1)
    sums, known = [], []
    for name in names:
        missing = np.isnan(column := cells.column(name))
        sums.append(overlap @ np.where(missing, 0, column))
        known.append(overlap @ ~missing if missing.any() else area)
    return np.column_stack([area, *sums, *known])
