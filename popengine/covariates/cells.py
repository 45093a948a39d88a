"""The census cells of one tile, with their covariates."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from propcache.api import cached_property  # Before Python 3.12, that of functools lets one thread in at a time.
from scipy import sparse

from popengine.cache import load_object
from popengine.covariates.covariate import Covariate
from popengine.covariates.stored_layers import StoredLayer
from popengine.grid.lattice import Lattice
from popengine.messages import N_

POSITION = (Covariate("", N_("longitude"), basic=True), Covariate("", N_("latitude"), basic=True))
MIN_HABITABLE = 1e-4
"""A smaller habitable fraction of a cell is a rounding error."""


@dataclass(frozen=True)
class Cells:
    """The cells of a tile that the census covers, or some of them."""

    tile: GeoBox
    layers: tuple[StoredLayer, ...]
    sea_file: Path
    census_index: NDArray[np.int32]
    census_overlap: sparse.csc_array
    chosen: NDArray[np.int64] | slice = field(default_factory=lambda: slice(None))

    def __len__(self) -> int:
        return len(self.index)

    @cached_property
    def index(self) -> NDArray[np.int32]:
        """Each cell's position in the tile, row by row."""
        return self.census_index[self.chosen]

    @cached_property
    def overlap(self) -> sparse.csc_array:
        """Units by cells: the fraction of the cell that the unit covers."""
        return self.census_overlap if isinstance(self.chosen, slice) else self.census_overlap[:, self.chosen]

    @cached_property
    def xy(self) -> NDArray[np.float64]:
        """The centres in the grid's CRS."""
        rows, cols = np.divmod(self.index, self.tile.width)
        size, _skew, left, _skew, _down, top = self.tile.transform[:6]
        return np.stack([left + (cols + 0.5) * size, top - (rows + 0.5) * size])

    @cached_property
    def lon_lat(self) -> NDArray[np.float64]:
        return Lattice.of(self.tile, "EPSG:4326").centres(*np.divmod(self.index.astype(np.int64), self.tile.width))

    @cached_property
    def inhabited(self) -> NDArray[np.bool_]:
        """Where any layer marks people's presence; everywhere if no layer can."""
        presence = [each for each in self.covariates if each.presence and each.basic and not each.part]
        marks = [self.column(covariate.name) > 0 for covariate in presence]
        return np.logical_or.reduce(marks) if marks else np.ones(len(self), bool)

    @cached_property
    def habitable(self) -> NDArray[np.float32]:
        """The share of each cell that is not sea, and not of an `empty` class such as water."""
        share = 1 - self._sea()
        for covariate in self.covariates:
            if covariate.role == "empty":
                share = np.minimum(share, 1 - self.column(covariate.name))
        return np.where(share > MIN_HABITABLE, share, np.float32(0))

    def _sea(self) -> NDArray[np.float32]:
        """The share of sea by the coastline, which a building, built land or a street in the cell overrules."""
        sea = load_object(self.sea_file)
        if not len(near := sea.meeting(self.tile)):
            return np.zeros(len(self), np.float32)
        share = sea.cover(self.tile, near).sum(axis=0)[self.index].astype(np.float32)
        for covariate in self.covariates:
            if covariate.role in ("buildings", "built", "streets"):
                share[self.column(covariate.name) > 0] = 0
        return share

    def building_types(self, layer: str) -> sparse.csc_array:
        """The amount of each of a building layer's types, by cells."""
        stored = next(stored for stored in self.layers if stored.name == layer)
        return stored.type_amounts(self.tile, self.census_index)[:, self.chosen]

    def subset(self, mask: NDArray[np.bool_] | NDArray[np.int64]) -> "Cells":
        return replace(self, chosen=np.arange(len(self.census_index))[self.chosen][mask])

    def column(self, name: str) -> NDArray[np.float32]:
        """One covariate's values, not to be written to."""
        if name in self._columns:
            return self._columns[name][self.chosen]
        return self.lon_lat[[axis.name for axis in POSITION].index(name)].astype(np.float32)

    def values(self, names: Sequence[str]) -> NDArray[np.float32]:
        """Covariates by cells, with NaN where a value is missing."""
        values = np.empty((len(names), len(self)), np.float32)
        for row, name in enumerate(names):
            values[row] = self.column(name)
        return values

    @property
    def covariates(self) -> list[Covariate]:
        return [covariate for layer in self.layers for covariate in layer.covariates]

    @cached_property
    def _columns(self) -> dict[str, NDArray[np.float32]]:
        return {
            covariate.name: column
            for layer in self.layers
            for covariate, column in zip(layer.covariates, layer.values(self.tile, self.census_index), strict=True)
        }
