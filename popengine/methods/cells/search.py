"""Tuning the trees on folds of the census."""

from collections.abc import Callable
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.methods.cells.boosting import MAX_DEPTH, Boosting
from popengine.methods.cells.sample import TrainingData
from popengine.methods.cells.totals import Floats
from popengine.methods.cells.trees import Trees
from popengine.parallel import Workers
from popengine.region.settings import CELL_TREES, Settings

FOLDS = 3
SECONDS_PER_TREE = 0.001


Booster = Callable[[Boosting], tuple[Trees, Floats]]


def search_boosting(
    booster_for: Callable[[TrainingData], Booster], training: TrainingData, settings: Settings
) -> tuple[Boosting, pd.DataFrame | None]:
    """The parameters to use, and the trials that chose them."""
    totals = training.totals
    known, search = asdict(Boosting()), settings.search
    chosen = settings.parameters[CELL_TREES].model_dump(exclude_none=True) if CELL_TREES in settings.parameters else {}
    given = {key: value for key, value in chosen.items() if key in known}
    if search.kind == "none" or np.count_nonzero(totals.people * totals.weight) < 2 * FOLDS:
        return Boosting(**given), None
    from popengine.methods.stacking import tuning

    # Units with people are dealt out first, so that every fold leaves some to learn from.
    units = np.random.default_rng(settings.seed).permutation(np.flatnonzero(totals.weight))
    units = units[np.argsort(totals.people[units] == 0, kind="stable")]
    folds = [units[fold::FOLDS] for fold in range(FOLDS)]
    tests = [(booster_for(replace(training, totals=totals.without(fold))), fold) for fold in folds]

    def staged_errors(values: dict) -> Floats:
        def squares(test: tuple[Booster, NDArray[np.int64]]) -> Floats:
            boost, left_out = test
            errors = totals.errors(boost(Boosting(**values))[1])
            return errors[:, left_out] ** 2 @ totals.weight[left_out]

        return np.sum(list(Workers().map(squares, tests)), axis=0) / totals.weight.sum()

    search = search.model_copy(update={"depth": tuple(min(depth, MAX_DEPTH) for depth in search.depth)})
    trials = tuning.search_trials(
        staged_errors, tuple(known), given, search, len(tests) * SECONDS_PER_TREE, settings.seed
    )
    best: dict = given | tuning.best_of(trials)
    return Boosting(**best), trials.assign(learner=CELL_TREES)
