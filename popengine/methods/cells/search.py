"""Tuning the boosted members on the inner folds."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.methods.cells.boosting import MAX_DEPTH, Boosting
from popengine.methods.cells.members import Lesson, Recipe
from popengine.methods.cells.totals import Floats, Totals
from popengine.parallel import Workers
from popengine.region.settings import CELL_TREES, Settings

SECONDS_PER_TREE = 0.001


def search_boosting(
    tests: Sequence[tuple[Lesson, NDArray[np.int64]]], recipe: Recipe, totals: Totals, settings: Settings
) -> tuple[Boosting, pd.DataFrame | None]:
    """The parameters to use, and the trials that chose them. Each test is a lesson and the units left out of it."""
    known, search = asdict(Boosting()), settings.search
    chosen = settings.parameters[CELL_TREES].model_dump(exclude_none=True) if CELL_TREES in settings.parameters else {}
    given = {key: value for key, value in chosen.items() if key in known}
    if search.kind == "none" or not tests:
        return Boosting(**given), None
    from popengine.methods.stacking import tuning

    def staged_errors(values: dict) -> Floats:
        def squares(test: tuple[Lesson, NDArray[np.int64]]) -> Floats:
            lesson, left_out = test
            errors = totals.errors(lesson.fit(recipe, Boosting(**values))[1])
            return errors[:, left_out] ** 2 @ totals.weight[left_out]

        return np.sum(list(Workers().map(squares, tests)), axis=0) / totals.weight.sum()

    search = search.model_copy(update={"depth": tuple(min(depth, MAX_DEPTH) for depth in search.depth)})
    trials = tuning.search_trials(
        staged_errors, tuple(known), given, search, len(tests) * SECONDS_PER_TREE, settings.seed
    )
    return Boosting(**given | tuning.best_of(trials)), trials.assign(learner=CELL_TREES)
