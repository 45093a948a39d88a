"""The covariates of `yuxi`, for census units and for cells, and its fitted model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from popengine.cache import load_object
from popengine.covariates.cells import Cells
from popengine.covariates.covariate import Covariate
from popengine.covariates.study import Study
from popengine.messages import N_, _
from popengine.methods.density import UNINHABITED
from popengine.methods.stacking.stack import Stack
from popengine.methods.yuxi.point_layers import ROAD_DENSITY, building_means, store_point_layers
from popengine.methods.yuxi.selection import Selection
from popengine.region import Settings

PLACE_DENSITY = N_("Density of points of interest")
LEAST_WEIGHT = 1e-3
"""A predicted logarithm can be 0 or less, but a weight must not."""


@dataclass(frozen=True)
class Covariates:
    """What a worker needs to measure a tile."""

    points: Path
    gridded: list[str]
    """The covariates that are taken from the study as they are."""
    road_radius_m: int
    poi_radii_m: tuple[int, ...]

    @classmethod
    def of(cls, study: Study, settings: Settings) -> "Covariates":
        """Of the study's own, it takes night lights and terrain.

        Land use stands in for missing buildings, and position for having nothing.
        """
        path = store_point_layers(study, settings)
        layers = load_object(path)
        kinds = {"activity", "elevation"} | (set() if layers.buildings else {"areas", "classes", "continuous"})
        chosen = {name for name, layer in study.layers.items() if layer.kind in kinds}
        if not chosen and not any(
            points and points.names for points in (layers.buildings, layers.roads, layers.places)
        ):
            chosen = {""}
        gridded = [name for name, each in study.covariates.items() if each.basic and each.layer in chosen]
        return cls(path, gridded, settings.road_radius_m, tuple(sorted(set(settings.poi_radii_m))))

    def terms(self, study: Study, selection: Selection | None) -> list[Covariate]:
        """The rows of `of_cells`. Several layers of one kind are measured together, and go by the kind's name."""
        layers = load_object(self.points)
        terms = [Covariate("buildings", name) for name in layers.buildings.names] if layers.buildings else []
        terms += [study.covariates[name] for name in self.gridded]
        terms += [Covariate("roads", ROAD_DENSITY, radius_m=self.road_radius_m)] if layers.roads else []
        return terms + ([Covariate("pois", PLACE_DENSITY, radius_m=selection.radius_m)] if selection else [])

    def unit_totals(self, cells: Cells) -> tuple[NDArray, dict[str | int, NDArray[np.float64]]]:
        """The tile's units with their sums: by kind of layer, and by radius for each category's kernel density."""
        layers, tile, units = load_object(self.points), cells.tile, np.unique(cells.overlap.indices)
        overlap = cells.overlap.tocsr()[units]
        shape = (overlap.shape[0], tile.height * tile.width)
        cover = sparse.csr_array((overlap.data, cells.index[overlap.indices], overlap.indptr), shape)
        totals: dict[str | int, NDArray] = {}
        if layers.buildings:
            totals["buildings"] = (overlap @ layers.buildings.in_cells(cells)).toarray()
        if layers.roads:
            roads = layers.roads.near(tile, self.road_radius_m)
            totals["roads"] = cover @ roads.density(tile, self.road_radius_m, np.ones(1))[:, None]
        if layers.places:
            places = layers.places.near(tile, max(self.poi_radii_m) + tile.transform.a)
            totals["places"] = (overlap @ places.in_cells(cells)).toarray()
            for radius in self.poi_radii_m:
                sums = [cover @ places.density(tile, radius, alone) for alone in np.eye(len(places.names))]
                totals[radius] = np.column_stack(sums)
        return units, totals

    def of_cells(self, cells: Cells, selection: Selection | None) -> tuple[NDArray[np.bool_], NDArray[np.float32]]:
        """Which cells are not empty, and the covariates of those."""
        layers, tile = load_object(self.points), cells.tile
        if layers.buildings:
            amounts = layers.buildings.in_cells(cells)
            chosen = np.diff(amounts.indptr) > 0
            values: list[NDArray] = [building_means(amounts[chosen].toarray()).T]
        else:
            chosen, values = cells.inhabited, []
        cells = cells.subset(chosen)
        values.append(cells.values(self.gridded))
        kernels = [(layers.roads, self.road_radius_m, np.ones(1))]
        kernels += [(layers.places, selection.radius_m, selection.mix)] if selection else []
        for points, radius, mix in kernels:
            if points:
                values.append(points.near(tile, radius).density(tile, radius, mix)[cells.index])
        return chosen, np.vstack(values, dtype=np.float32)


@dataclass(frozen=True)
class YuxiModel:
    covariates: Covariates
    selection: Selection | None
    stack: Stack
    weight_terms: list[Covariate]

    def weights(self, cells: Cells) -> NDArray[np.float64]:
        """The predicted logarithm itself, as published. It is nearly the same in every cell that is not empty."""
        chosen, values = self.covariates.of_cells(cells, self.selection)
        weights = np.zeros(len(cells))
        weights[chosen] = self.weigh(values)
        return weights

    def term_values(self, cells: Cells) -> NDArray[np.float32]:
        return self.covariates.of_cells(cells, self.selection)[1]

    def weigh(self, values: NDArray[np.float32]) -> NDArray[np.float64]:
        return np.maximum(self.stack.predict(values), LEAST_WEIGHT)

    def why_empty(self, cell: Cells) -> str:
        if load_object(self.covariates.points).buildings:
            return _("No building has its centre in the cell, so this method leaves it empty.")
        return _(UNINHABITED)
