"""The searches for a learner's parameters. Each gives a table of its trials, in which one is marked `best`."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.grid.tiles import Workers
from popengine.methods.learners import Values, fit_learner, fit_seconds, parameter_names
from popengine.region.settings import LearnerName, Search

FOLDS = 5
FURTHER_SPACE = {
    "learning_rate": (0.02, 0.4),
    "min_leaf_rows": (1, 20),
    "row_share": (0.5, 1.0),
    "covariate_share": (0.3, 1.0),
}
MAX_TRIALS = 2000
"""Optuna's own time for a trial grows with the trials before it."""

Fold = tuple[NDArray, NDArray]
"""The rows to train on, and the rows to test on."""


def random_folds(rows: int, count: int, seed: int) -> list[Fold]:
    fold = np.random.default_rng(seed).permutation(rows) % count
    return [(np.flatnonzero(fold != number), np.flatnonzero(fold == number)) for number in range(min(count, rows))]


def grid_search(
    name: LearnerName, parameters: Values, values: NDArray, target: NDArray, search: Search, seed: int
) -> pd.DataFrame:
    """Every number of trees at every depth. The first trees of a long fit are a short fit, so one serves them all."""
    counts, depths = (
        range(parameters.get(key, low), parameters.get(key, high) + 1)
        for key, (low, high) in {"trees": search.trees, "depth": search.depth}.items()
    )
    longest = [parameters | {"trees": counts[-1], "depth": depth} for depth in depths]
    errors = np.array([_staged_errors(name, each, values, target, seed)[counts[0] - 1 :] for each in longest])
    trials = pd.MultiIndex.from_product([depths, counts], names=["depth", "trees"]).to_frame(index=False)
    return _marked(trials.assign(rmse=np.sqrt(errors.ravel())))


def budget_search(
    name: LearnerName, parameters: Values, values: NDArray, target: NDArray, search: Search, seed: int
) -> pd.DataFrame:
    """As many trials as fit the budget, over each parameter that the learner has and that is not given."""
    ranges = {"trees": search.trees, "depth": search.depth, **FURTHER_SPACE}
    space = {key: ranges[key] for key in parameter_names(name) if key not in parameters}
    trees = parameters.get("trees", np.mean(search.trees))
    trials = search.trials(FOLDS * fit_seconds(name, trees, values.size))

    def score(tried: Values) -> float:
        return np.sqrt(_staged_errors(name, parameters | tried, values, target, seed)[-1])

    return optimise(score, space, trials, seed)


def optimise(
    score: Callable[[Values], float],
    space: Mapping[str, tuple[float, float]],
    trials: int,
    seed: int,
    start: Values | None = None,
) -> pd.DataFrame:
    """Optuna's search for the lowest score. Whole-number ends give whole numbers, and `start` is tried first."""
    import optuna

    def objective(trial: optuna.Trial) -> float:
        suggest = {int: trial.suggest_int, float: trial.suggest_float}
        return score(
            {key: suggest[type(low)](key, low, high, log=high >= 20 * low > 0) for key, (low, high) in space.items()}
        )  # type: ignore[operator]

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=5))
    if start:
        study.enqueue_trial(start)
    study.optimize(objective, min(trials, MAX_TRIALS))
    return _marked(pd.DataFrame([trial.params | {"rmse": trial.value} for trial in study.trials]))


def best_of(trials: pd.DataFrame) -> Values:
    """The parameters of a search's best trial."""
    best = trials[trials.best].drop(columns=["trial", "rmse", "best"])
    return {str(key): column.item() for key, column in best.items()}


def _marked(trials: pd.DataFrame) -> pd.DataFrame:
    return trials.assign(trial=trials.index + 1, best=trials.index == trials.rmse.argmin())


def _staged_errors(name: LearnerName, parameters: Values, values: NDArray, target: NDArray, seed: int) -> NDArray:
    """The cross-validated mean squared error after each tree."""
    errors = partial(_fold_errors, name, parameters, values, target, seed)
    return np.mean(list(Workers().map(errors, random_folds(len(target), FOLDS, seed))), axis=0)


def _fold_errors(
    name: LearnerName, parameters: Values, values: NDArray, target: NDArray, seed: int, fold: Fold
) -> NDArray:
    train, test = fold
    staged = fit_learner(name, parameters, values[:, train], target[train], seed, len(target)).staged(values[:, test])
    # A learner that stopped early would give the same with more trees.
    return np.pad(((staged - target[test]) ** 2).mean(axis=1), (0, parameters["trees"] - len(staged)), mode="edge")
