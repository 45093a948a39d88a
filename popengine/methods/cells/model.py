"""A fitted model: its members, the trees that correct them, and the trend."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.covariates.cells import Cells
from popengine.covariates.covariate import Covariate
from popengine.messages import N_, _
from popengine.methods.cells.members.curves import Floats32
from popengine.methods.cells.members.housing import HousingMembers
from popengine.methods.cells.members.land import LandMembers
from popengine.methods.cells.totals import Floats
from popengine.methods.cells.trees import Trees
from popengine.methods.cells.trend import Trend

EXPECTED = N_("People by the buildings' rates")
GAP_FACTOR = N_("Buildings missing in the unit")
TREND = N_("Neighbouring units")
HABITABLE = N_("Habitable share of the cell")
TREND_ROW, HABITABLE_ROW = -2, -1
TREES, TREES_WEIGHT = N_("Boosted trees"), 0.3
BLOCK_CELLS = 8192
"""So many cells' values stay in the processor's cache."""


@dataclass(frozen=True)
class CellModel:
    """Its weight is the members' weighted geometric mean, times the trend and the habitable share.

    Its values are a row for each of `weight_terms`: the covariates, then what is worked out for each cell.
    """

    covariates: tuple[Covariate, ...]
    types: pd.DataFrame
    """The building types of all layers."""
    members: LandMembers | HousingMembers
    trees: Trees
    trend: Trend
    search: pd.DataFrame | None = None

    @property
    def weight_terms(self) -> tuple[Covariate, ...]:
        housing = [Covariate(self.types.layer[0], measure) for measure in (EXPECTED, GAP_FACTOR) if len(self.types)]
        return (*self.covariates, *housing, Covariate("", TREND), Covariate("", HABITABLE))

    @property
    def blend(self) -> dict[str, float]:
        return {name: weight * (1 - TREES_WEIGHT) for name, weight in self.members.weights.items()} | {
            TREES: TREES_WEIGHT
        }

    @property
    def names(self) -> list[str]:
        return list(self.blend)

    def weights(self, cells: Cells) -> Floats:
        columns, weights = self._columns(cells), np.zeros(len(cells))
        for start in range(0, len(cells), BLOCK_CELLS):
            block = slice(start, start + BLOCK_CELLS)
            weights[block] = self.weigh(np.array([column[block] for column in columns]))
        return weights

    def term_values(self, cells: Cells) -> Floats32:
        return np.array(self._columns(cells))

    def weigh(self, values: Floats32) -> Floats:
        return np.exp(self.combine(self.member_predictions(values))) * values[HABITABLE_ROW]

    def member_predictions(self, values: Floats32) -> Floats:
        return self.members.predictions(values, self.trees) + values[TREND_ROW]

    def combine(self, predictions: Floats) -> Floats:
        return (np.array(list(self.blend.values()))[:, None] * predictions).sum(axis=0)

    def why_empty(self, cell: Cells) -> str:
        return _("It is water, or land of a class that is declared empty.")

    def building_rates(self, layer: str) -> Floats:
        """People per amount, for each of a building layer's types."""
        rates = self.members.rates if isinstance(self.members, HousingMembers) else np.zeros(0)
        return rates[self.types.layer == layer]

    def housed_share(self, cells: Cells) -> Floats:
        """The share of each cell's people who belong in its mapped buildings. The others' look missing."""
        share = np.zeros(len(cells))
        if isinstance(self.members, HousingMembers):
            built = np.flatnonzero(self._rated(cells))
            values = self.term_values(cells.subset(built))
            people = np.exp(self.combine(self.members.predictions(values, self.trees)))
            share[built] = np.clip(1 - self.members.unmapped(values) / people, 0, 1)
        return share

    def _rated(self, cells: Cells) -> Floats:
        layers = self.types.layer.unique()
        return sum((self.building_rates(layer) @ cells.building_types(layer) for layer in layers), np.zeros(len(cells)))

    def _columns(self, cells: Cells) -> list[NDArray[np.float32]]:
        derived: list[NDArray[np.floating]] = [self.trend.on_cells(cells.xy, cells.tile.transform.a), cells.habitable]
        if isinstance(self.members, HousingMembers):
            gap_factor = self.members.gaps.unit_factors @ cells.overlap / cells.overlap.sum(axis=0)
            derived = [self._rated(cells), gap_factor, *derived]
        return [*(cells.column(each.name) for each in self.covariates), *(each.astype(np.float32) for each in derived)]
