"""The searches for a learner's parameters. Each gives a table of its trials, in which one is marked `best`."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import PredefinedSplit

from popengine.methods.stacking.learners import Values, fit_learner, parameter_names, tree_seconds
from popengine.parallel import Workers
from popengine.region.settings import LearnerName, Search

FOLDS = 5
FURTHER_SPACE = {
    "learning_rate": (0.02, 0.4),
    "min_leaf_rows": (1, 20),
    "row_share": (0.5, 1.0),
    "covariate_share": (0.3, 1.0),
}
LOGARITHMIC_RATIO = 20
TRIAL_OVERHEAD_S = 0.05
MAX_TRIALS = 2000
"""Optuna's own time for a trial grows with the trials before it."""

Space = dict[str, tuple[float, float]]
"""The lowest and highest value of each parameter."""
Fold = tuple[NDArray, NDArray]
"""The rows to train on, and the rows to test on."""


def random_folds(rows: int, count: int, seed: int) -> list[Fold]:
    return list(PredefinedSplit(np.random.default_rng(seed).permutation(rows) % count).split())


def search_learner(
    name: LearnerName, given: Values, values: NDArray, target: NDArray, search: Search, seed: int
) -> pd.DataFrame:
    """The trials of one of the six learners, scored on random folds of its rows."""
    folds = random_folds(len(target), FOLDS, seed)

    def fold_errors(parameters: Values, fold: Fold) -> NDArray:
        train, test = fold
        trees = fit_learner(name, parameters, values[:, train], target[train], seed, len(target))
        errors = ((trees.staged(values[:, test]) - target[test]) ** 2).mean(axis=1)
        # A learner that stopped early would give the same with more trees.
        return np.pad(errors, (0, int(parameters["trees"]) - len(errors)), mode="edge")

    def staged_errors(parameters: Values) -> NDArray:
        return np.mean(list(Workers().map(partial(fold_errors, parameters), folds)), axis=0)

    seconds_per_tree = FOLDS * tree_seconds(name, values.size)
    return search_trials(staged_errors, list(parameter_names(name)), given, search, seconds_per_tree, seed)


def search_trials(
    staged_errors: Callable[[Values], NDArray],
    keys: Sequence[str],
    given: Values,
    search: Search,
    seconds_per_tree: float,
    seed: int,
) -> pd.DataFrame:
    """Search the `keys` that are not `given`. `staged_errors` gives the mean squared error after each tree."""
    ranges: Space = {"trees": search.trees, "depth": search.depth, **FURTHER_SPACE}
    counts = [int(given["trees"])] if "trees" in given else range(search.trees[0], search.trees[1] + 1)
    depths = [int(given["depth"])] if "depth" in given else range(search.depth[0], search.depth[1] + 1)
    if search.kind == "budget":
        space = {key: ranges[key] for key in keys if key not in given}
        trials = search.trials(TRIAL_OVERHEAD_S + seconds_per_tree * (counts[0] + counts[-1]) / 2)
        return optimise(lambda tried: staged_errors(given | tried)[-1] ** 0.5, space, trials if space else 1, seed)
    # The first trees of a long fit are a short fit, so one fit scores every number of trees.
    errors = [staged_errors(given | {"trees": counts[-1], "depth": depth})[counts[0] - 1 :] for depth in depths]
    grid = pd.MultiIndex.from_product([depths, counts], names=["depth", "trees"]).to_frame(index=False)
    return _marked(grid.assign(rmse=np.sqrt(np.ravel(errors))))


def optimise(score: Callable[[Values], float], space: Space, trials: int, seed: int) -> pd.DataFrame:
    """Optuna's search for the lowest score. Whole-number ends give whole numbers, and wide ranges are logarithmic."""
    import optuna

    def suggest(trial: optuna.Trial, key: str, low: float, high: float) -> float:
        log = high >= LOGARITHMIC_RATIO * low > 0
        if isinstance(low, int):
            return trial.suggest_int(key, low, int(high), log=log)
        return trial.suggest_float(key, low, high, log=log)

    def objective(trial: optuna.Trial) -> float:
        return score({key: suggest(trial, key, *space[key]) for key in space})

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=5))
        study.optimize(objective, min(trials, MAX_TRIALS))
    finally:
        optuna.logging.set_verbosity(verbosity)
    return _marked(pd.DataFrame([trial.params | {"rmse": trial.value} for trial in study.trials]))


def best_of(trials: pd.DataFrame) -> Values:
    """The parameters of a search's best trial."""
    best = trials[trials.best].drop(columns=["trial", "rmse", "best"])
    return {str(key): column.item() for key, column in best.items()}


def _marked(trials: pd.DataFrame) -> pd.DataFrame:
    return trials.assign(trial=trials.index + 1, best=trials.index == trials.rmse.argmin())
