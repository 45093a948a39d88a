"""The method of the Yuxi paper (doi 10.1371/journal.pone.0340430): a stack of six learners on building attributes."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from popengine.cache import load_object
from popengine.covariates.study import Study
from popengine.methods.descriptions import WHOLE
from popengine.methods.explanations import every_prediction, explanation_tables
from popengine.methods.interface import Counts
from popengine.methods.scores import member_scores
from popengine.methods.stacking.fitting import MIN_UNITS, fit_stack, need_units, without_search
from popengine.methods.stacking.stack import Stack
from popengine.methods.stacking.tuning import random_folds
from popengine.methods.urban import unit_people, urban_units
from popengine.methods.yuxi.model import PLACE_DENSITY, Covariates, YuxiModel
from popengine.methods.yuxi.point_layers import PointLayers, building_means
from popengine.methods.yuxi.selection import Selection, select_places
from popengine.region import Settings

VALIDATION_FOLDS = 10
COMPARISON_FOLDS = 3


class Yuxi:
    def __init__(self, study: Study, settings: Settings) -> None:
        need_units(len(study.units), MIN_UNITS, settings)
        self.study, self.settings = study, settings
        self.covariates = Covariates.of(study, settings)
        self.layers: PointLayers = load_object(self.covariates.points)
        self.sums = study.unit_sums(self.covariates.gridded, inhabited=False)
        self.totals: dict[str | int, NDArray] = {}
        for units, part in study.stream(self.covariates.unit_totals):
            for key, sums in part.items():
                self.totals.setdefault(key, np.zeros((len(study.units), sums.shape[1])))[units] += sums

    def fit(self, counts: Counts) -> YuxiModel:
        """The target is a count, so a hidden parent is no example of a unit, and is used only where units are few."""
        usable = counts.finest & (counts.people > 0)
        single = usable & (counts.members.sum(axis=1) == 1)
        rows = single if single.sum() >= MIN_UNITS / 2 else usable
        return self._fit(counts.members[rows], np.log10(counts.people[rows]), self.settings)

    def findings(self, model: YuxiModel, counts: Counts) -> dict[str, pd.DataFrame]:
        people = unit_people(counts)
        units = np.flatnonzero(people > 0)
        members, target = sparse.eye_array(len(people), format="csr")[units], np.log10(people[units])
        rows = self.rows(members, model.selection).set_index(pd.Index(units, name="unit"))
        urban = urban_units(self.study, counts, self.settings)[units]
        tables = model.stack.tables(list(rows))
        tables |= explanation_tables(model.stack, rows, urban, target, self.settings.seed)
        tables |= model.selection.tables if model.selection else {}
        if len(units) >= MIN_UNITS:
            settings = without_search(self.settings, model.stack)
            train, test = self._cross_predictions(members, target, VALIDATION_FOLDS, settings)
            parts = {"train": train, "test": (target, test)}
            tables["log_people_scores"] = member_scores([*model.stack.names, WHOLE], parts)
            compared = self._cross_predictions(members, target, COMPARISON_FOLDS, settings)[1][-1]
            tables["cross_predictions"] = pd.DataFrame({"unit": units, "people": 10**compared})
        return tables

    @staticmethod
    def restored(study: Study, settings: Settings, tables: Mapping[str, pd.DataFrame]) -> YuxiModel:
        stack, covariates, selection = Stack.from_tables(tables), Covariates.of(study, settings), None
        if places := load_object(covariates.points).places:
            mix = tables["poi_ranking"].set_index("category").weight.reindex(places.names, fill_value=0)
            selection = Selection(int(tables["poi_radius"].query("best").radius_m.item()), mix.to_numpy(), {})
        return YuxiModel(covariates, selection, stack, covariates.terms(study, selection))

    def rows(self, members: sparse.csr_array, selection: Selection | None) -> pd.DataFrame:
        """The covariates of some groups of units, in the order in which `Covariates.of_cells` gives those of cells."""
        parts = [pd.DataFrame(self.sums.means(members), columns=self.covariates.gridded)]
        if self.layers.buildings:
            means = building_means(members @ self.totals["buildings"])
            parts.insert(0, pd.DataFrame(means, columns=self.layers.buildings.names))
        if self.layers.roads:
            parts.append(pd.DataFrame(self._means(members, "roads"), columns=self.layers.roads.names))
        if selection:
            parts.append(pd.DataFrame({PLACE_DENSITY: self._means(members, selection.radius_m) @ selection.mix}))
        return pd.concat(parts, axis=1).astype(np.float32)

    def _fit(self, members: sparse.csr_array, target: NDArray, settings: Settings) -> YuxiModel:
        need_units(len(target), 2, settings)
        selection = None
        if self.layers.places:
            counts = (members @ self.totals["places"]).T
            densities = {radius: self._means(members, radius).T for radius in self.covariates.poi_radii_m}
            selection = select_places(self.layers.places.names, counts, densities, target, settings.seed)
        values = self.rows(members, selection).to_numpy().T
        stack = fit_stack(values, target, settings, standardise=True)
        return YuxiModel(self.covariates, selection, stack, self.covariates.terms(self.study, selection))

    def _cross_predictions(
        self, members: sparse.csr_array, target: NDArray, folds: int, settings: Settings
    ) -> tuple[tuple[NDArray, NDArray], NDArray]:
        """Every fold's training targets with their predictions, and each row's prediction when it was left out."""
        targets, fitted, tested = [], [], 0
        for train, test in random_folds(len(target), folds, settings.seed):
            model = self._fit(members[train], target[train], settings)
            predicted = every_prediction(model.stack)(self.rows(members, model.selection).to_numpy().T)
            targets.append(target[train])
            fitted.append(predicted[:, train])
            tested += predicted * np.isin(np.arange(len(target)), test)
        return (np.concatenate(targets), np.hstack(fitted)), np.asarray(tested)

    def _means(self, members: sparse.csr_array, key: str | int) -> NDArray[np.float64]:
        return members @ self.totals[key] / np.maximum(members @ self.sums.cells, 1e-12)[:, None]
