"""PopSE (Chen and others, 2024): a stack on the inhabited area's means, with all census levels as its rows."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from popengine.covariates.cells import Cells
from popengine.covariates.study import Study
from popengine.grid.sharing import share_by_weight
from popengine.methods.density import DensityMethod, DensityModel, density
from popengine.methods.descriptions import WHOLE
from popengine.methods.explanations import every_prediction
from popengine.methods.interface import Counts
from popengine.methods.scores import member_scores
from popengine.methods.stacking.fitting import MIN_UNITS, fit_stack, need_units
from popengine.methods.visible_counts import made_groups
from popengine.region import Settings

TEST_SHARE = 0.15


class Popse(DensityMethod):
    inhabited_only = True

    def __init__(self, study: Study, settings: Settings) -> None:
        need_units(len(study.units), MIN_UNITS, settings)
        super().__init__(study, settings)

    def fit(self, counts: Counts) -> DensityModel:
        values, target, _usable = self.rows(counts.members, counts.people)
        return DensityModel(self.covariates, fit_stack(values, target, self.settings), self.inhabited_only)

    def findings(self, model: DensityModel, counts: Counts) -> dict[str, pd.DataFrame]:
        return super().findings(model, counts) | self._validation(counts)

    def _validation(self, counts: Counts) -> dict[str, pd.DataFrame]:
        """The paper's test: hide the towns of 15% of the counties, and spread those counties' totals over them."""
        county = self._counties(counts)
        candidates = np.unique(county[county >= 0])
        random = np.random.default_rng(self.settings.seed)
        hidden = np.isin(county, random.permutation(candidates)[: max(1, round(TEST_SHARE * len(candidates)))])
        train, test = (self.rows(counts.members[rows], counts.people[rows])[:2] for rows in (~hidden, hidden))
        if len(train[1]) < 2:
            return {}
        model = DensityModel(self.covariates, fit_stack(*train, self.settings), self.inhabited_only)
        predict, names = every_prediction(model.stack), [*model.stack.names, WHOLE]
        logs = {"train": (train[1], predict(train[0])), "test": (test[1], predict(test[0]))}
        estimates = self._allocated(model, counts.members[hidden], counts.people[hidden], county[hidden])
        towns = {"test": (counts.people[hidden], estimates)}
        return {
            "log_density_scores": member_scores(names, logs),
            "town_scores": member_scores(names, towns),
            "test_towns": pd.DataFrame({"unit": counts.members[hidden].indices}),
        }

    def _counties(self, counts: Counts) -> NDArray[np.int64]:
        """For each finest row, the smallest row that holds it and others, or else a group of its neighbours."""
        starts, units, sizes = counts.members.indptr, counts.members.indices, np.diff(counts.members.indptr)
        county = np.full(len(self.study.units), -1)
        for row in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > 1)]:
            county[units[starts[row] : starts[row + 1]]] = row
        if len(np.unique(county[county >= 0])) < 2:
            county = made_groups(self.study.units)
        return np.where(counts.finest, county[units[starts[:-1]]], -1)

    def _allocated(self, model: DensityModel, towns: sparse.csr_array, people: NDArray, county: NDArray) -> NDArray:
        """Models by towns: the people that each town gets from its county's total."""
        # This trace of area decides only in a county that has no inhabited cell.
        trace = 1e-90 * self.study.units.area.to_numpy()[:, None]
        weights = towns @ (self.study.total(_unit_weights, model, towns.sum(axis=0)) + trace)
        totals = np.bincount(county, people).astype(float)
        return np.array([share_by_weight(own, county, totals) for own in weights.T])


def _unit_weights(cells: Cells, model: DensityModel, wanted: NDArray) -> NDArray[np.float64]:
    cells = cells.subset(cells.inhabited & (wanted @ cells.overlap > 0))
    return cells.overlap @ density(every_prediction(model.stack)(model.term_values(cells))).T
