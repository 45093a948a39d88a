"""Fitting the members, and weighing them on the totals of units that they have not seen."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from popengine.covariates.covariate import Covariate
from popengine.covariates.study import Study
from popengine.methods.area import Even
from popengine.methods.cells.curves import Scales
from popengine.methods.cells.members import WIDE, Lesson, recipes_for
from popengine.methods.cells.model import EXPECTED, NEXT_TO_NOBODY, CellModel
from popengine.methods.cells.rates import Terms, fit_rates
from popengine.methods.cells.sample import draw_sample
from popengine.methods.cells.search import search_boosting
from popengine.methods.cells.totals import Floats, Totals
from popengine.methods.cells.training import Training
from popengine.methods.explanations import explanation_tables
from popengine.methods.interface import Counts, Model
from popengine.methods.urban import urban_units
from popengine.parallel import Workers
from popengine.region import Settings

FOLDS = 3
MIN_UNITS_FOR_FOLDS = 30
BLEND_SD = 0.15
"""How far a member's weight is expected to be from its recipe's."""
EXPLAINED_CELLS = 300


class CellStack:
    def __init__(self, study: Study, settings: Settings) -> None:
        self.study, self.settings, self.terms = study, settings, Terms.of(study)
        self.table = self.terms.table(study)
        # Longitude and latitude stay out: they tell units apart, but not the cells within one.
        self.inputs = [
            Covariate("", EXPECTED, presence=True),
            *(found for found in study.covariates.values() if found.layer),
        ]
        self.sample = draw_sample(study, [found.name for found in self.inputs[1:]], self.terms, settings.seed)

    def fit(self, counts: Counts) -> Model:
        training = self._training(counts)
        if training is None or not self.study.layers:
            return Even(self.study, self.settings)
        with threadpool_limits(1):  # The members are fitted side by side, and the same on any machine.
            return self._fit(training)

    def findings(self, model: Model, counts: Counts) -> dict[str, pd.DataFrame]:
        if not isinstance(model, CellModel) or (training := self._training(counts)) is None:
            return {}
        values = self._values(training, model.rates.rate.to_numpy())
        chosen = training.typical(
            EXPLAINED_CELLS, training.area * np.exp(model.combine(model.member_predictions(values)))
        )
        urban = urban_units(self.study, counts, self.settings)[self.sample.unit[training.pieces[chosen]]]
        rows = pd.DataFrame(values[:, chosen].T, columns=model.inputs)
        tables = model.tables() | explanation_tables(model, rows, urban, seed=self.settings.seed)
        return tables if model.search is None else tables | {"search": model.search}

    def _training(self, counts: Counts) -> Training | None:
        return Training.of(self.sample, counts, self.table, self.study.grid.transform.a)

    def _values(self, training: Training, rates: Floats) -> np.ndarray:
        return np.vstack(
            [(self.sample.amounts @ rates)[training.pieces], self.sample.values[:, training.pieces]], dtype=np.float32
        )

    def _lesson(self, training: Training, totals: Totals) -> Lesson:
        rates = fit_rates(self.table, training.amounts, totals)
        values = self._values(training, rates)
        scales, expected = Scales.of(values[:, training.typical()]), values[0] + np.float64(NEXT_TO_NOBODY)
        # The rates' sums over the units are known exactly, and matching them takes out most of the sampling noise.
        expected *= (training.amounts @ rates / np.maximum(training.sums(training.area * expected), 1e-30))[
            training.row
        ]
        ranks, size_m = scales.ranks(values), self.study.grid.transform.a
        return Lesson(training, totals, self.inputs, size_m, rates, expected, scales, ranks, self.settings.seed)

    def _fit(self, training: Training) -> CellModel:
        workers, totals, folds = Workers(), training.totals, self._folds(training.totals)
        recipes = recipes_for(self.inputs, only_buildings=training.only_buildings)
        lessons = list(workers.map(partial(self._lesson, training), [totals, *map(totals.without, folds)]))
        lesson, *inner = lessons
        boosting, search = search_boosting(list(zip(inner, folds, strict=True)), recipes[WIDE], totals, self.settings)

        fits = list(workers.map(lambda pair: pair[1].fit(pair[0], boosting), product(recipes.values(), lessons)))
        members = [member for member, _sums in fits[:: len(lessons)]]
        errors = np.zeros((len(recipes), len(totals.people)))
        for number, fold in enumerate(folds, 1):
            errors[:, fold] = [totals.errors(sums[-1])[fold] for _member, sums in fits[number :: len(lessons)]]
        return CellModel(
            inputs=tuple(found.name for found in self.inputs),
            terms=self.terms,
            rates=self.table.drop(columns=["source", "direct", "prior", "share", "indoors"]).assign(rate=lesson.rates),
            scales=lesson.scales,
            members=dict(zip(recipes, members, strict=True)),
            blend=_blend(errors, totals, np.array([recipe.weight for recipe in recipes.values()])),
            only_buildings=training.only_buildings,
            unmapped=training.unmapped,
            search=search,
        )

    def _folds(self, totals: Totals) -> list[np.ndarray]:
        used = np.random.default_rng(self.settings.seed).permutation(np.flatnonzero(totals.weight))
        enough = MIN_UNITS_FOR_FOLDS if self.settings.search.kind == "none" else 2 * FOLDS
        return (
            np.array_split(used, FOLDS) if np.count_nonzero(totals.people[used]) >= max(enough, len(used) / 2) else []
        )


def _blend(errors: Floats, totals: Totals, prior: Floats) -> Floats:
    """Weights that sum to 1, fitted to the members' out-of-fold errors and shrunk towards the prior ones."""
    usual = prior @ errors
    gaps, precisions = errors - usual, totals.precisions(usual)
    change = np.linalg.solve(
        gaps * precisions @ gaps.T + np.eye(len(prior)) / BLEND_SD**2, -gaps @ (precisions * usual)
    )
    weights = np.maximum(prior * (1 - change.sum()) + change, 0)
    return weights / weights.sum()
