"""Fitting the model in stages: the members, then the trees on what they miss, then the trend on what is left."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from popengine.covariates.buildings import Buildings
from popengine.covariates.covariate import Covariate
from popengine.covariates.study import Study
from popengine.grid.neighbours import centres
from popengine.methods.by_hand import ByHand
from popengine.methods.cells.boosting import Boosting, fit_trees
from popengine.methods.cells.members.curves import Floats32
from popengine.methods.cells.members.housing import HousingMembers, fit_housing
from popengine.methods.cells.members.land import LandFit, LandMembers
from popengine.methods.cells.model import TREES_WEIGHT, TREND_ROW, CellModel
from popengine.methods.cells.sample import TrainingData, draw_sample
from popengine.methods.cells.search import search_boosting
from popengine.methods.cells.storing import TYPE_COLUMNS, model_tables, stored_model
from popengine.methods.cells.totals import Floats
from popengine.methods.cells.trees import Trees
from popengine.methods.cells.trend import fit_trend
from popengine.methods.explanations import explanation_tables
from popengine.methods.interface import Counts, Model
from popengine.methods.urban import urban_units
from popengine.region import Settings

EXPLAINED_CELLS = 300
MIN_STRENGTH = 0.1
"""The trees do not see a covariate whose trust, or whose share of the curves' freedom, is below this."""
NEARBY_CELLS = 1.5
"""The widest neighbourhood that the trees see where there are buildings."""


@dataclass(frozen=True)
class FittedMembers:
    """The members, and all that trees need to learn what they miss."""

    members: LandMembers | HousingMembers
    training: TrainingData
    ranks: Floats32
    per_cell: Floats
    rising: NDArray[np.bool_]
    used: NDArray[np.bool_]
    seed: int

    def boost(self, boosting: Boosting) -> tuple[Trees, Floats]:
        """The trees, and the sums over the counts after each."""
        training = self.training
        mass = training.sample.area * self.per_cell * training.totals.scale(training.sums(self.per_cell))
        return fit_trees(
            self.ranks, self.rising, self.used, training.starts, mass, training.totals, boosting, self.seed
        )


class CellStack:
    def __init__(self, study: Study, settings: Settings) -> None:
        self.study, self.settings, self.cell_size_m = study, settings, study.grid.transform.a
        self.covariates, self.types = _covariates(study), _building_types(study)
        names = [covariate.name for covariate in self.covariates]
        self.sample = draw_sample(study, names, list(self.types.layer.unique()), settings.seed)

    @staticmethod
    def restored(study: Study, settings: Settings, tables: Mapping[str, pd.DataFrame]) -> CellModel:
        """The model whose `findings` are in `tables`."""
        return stored_model(tables, _covariates(study), study.grid.transform.a)

    def fit(self, counts: Counts) -> Model:
        training = TrainingData.of(self.sample, counts)
        if training is None or not self.covariates:
            return ByHand(self.study, self.settings)
        with threadpool_limits(1):  # The sums are then the same on any machine.
            fitted = self._fit_members(training)
            boosting, search = search_boosting(lambda part: self._fit_members(part).boost, training, self.settings)
            trees = fitted.boost(boosting)[0]
            members, values = fitted.members, _values(training, fitted.members)
            with_trees = np.exp(members.predictions(values, trees)[-1])
            per_cell = fitted.per_cell ** (1 - TREES_WEIGHT) * with_trees**TREES_WEIGHT
        trend = fit_trend(training, per_cell, centres(self.study.units[~self.sample.drawn]), self.cell_size_m)
        if isinstance(members, LandMembers):
            return CellModel(self.covariates, self.types[:0], members, trees, trend, search)
        members = members.by_unit(training, values, per_cell)
        return CellModel(self.covariates, self.types, members, trees, trend, search)

    def findings(self, model: Model, counts: Counts) -> dict[str, pd.DataFrame]:
        if not isinstance(model, CellModel) or (training := TrainingData.of(self.sample, counts)) is None:
            return {}
        values = _values(training, model.members)
        chosen = training.typical(EXPLAINED_CELLS, model.weigh(values))
        values = values[:, chosen]
        values[TREND_ROW] = model.trend.at(training.sample.xy[:, chosen])
        names = [term.name for term in model.weight_terms]
        urban = urban_units(self.study, counts, self.settings)[training.sample.unit[chosen]]
        rows = pd.DataFrame(values.T, columns=names)
        return model_tables(model) | explanation_tables(model, rows, urban, seed=self.settings.seed)

    def _fit_members(self, training: TrainingData) -> FittedMembers:
        land = LandFit(training, self.covariates, self.study.layers, self.cell_size_m)
        populated = training.totals.people * training.totals.weight > 0
        members: LandMembers | HousingMembers
        if training.sums(training.sample.buildings.sum(axis=1))[populated].any():
            members = fit_housing(land, self.covariates, self.types, self.cell_size_m)
            near = np.array([each.radius_m <= round(NEARBY_CELLS * self.cell_size_m) for each in self.covariates])
            used = near & (land.evidence.trust > MIN_STRENGTH)
        else:
            members, used = land.members(), land.shares > MIN_STRENGTH
        per_cell = np.exp(members.predictions(_values(training, members), None)[-1])
        ranks = members.scales.ranks(training.sample.values)
        rising = np.array([each.presence for each in self.covariates])
        return FittedMembers(members, training, ranks, per_cell, rising, used, self.settings.seed)


def _covariates(study: Study) -> tuple[Covariate, ...]:
    """Longitude and latitude stay out: they tell units apart, but not the cells within one."""
    return tuple(each for each in study.covariates.values() if each.layer and each.role != "empty")


def _building_types(study: Study) -> pd.DataFrame:
    layers = [layer for layer in study.stored if any(each.role == "buildings" for each in layer.covariates)]
    tables = [cast(Buildings, layer.source).types.assign(layer=layer.name) for layer in layers]
    return (pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()).reindex(columns=TYPE_COLUMNS)


def _values(training: TrainingData, members: LandMembers | HousingMembers) -> Floats32:
    """A model's values at the sampled pieces, with no trend."""
    sample = training.sample
    derived = [np.zeros(len(sample.unit)), np.ones(len(sample.unit))]
    if isinstance(members, HousingMembers):
        derived = [sample.buildings @ members.rates, members.gaps.unit_factors[sample.unit], *derived]
    return np.vstack([sample.values, *derived], dtype=np.float32)
