"""Measures of fit between predictions and observations."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Pair = tuple[NDArray[np.float64], NDArray[np.float64]]
"""Observations, and the predictions of them."""
Key = TypeVar("Key", bound=tuple[str, ...])
PAPER_MEASURES = ("mae", "mse", "rmse", "r2", "slope")


def fit_scores(observed: NDArray[np.float64], predicted: NDArray[np.float64]) -> dict[str, float]:
    """Every measure, NaN where it is undefined. The line is that of the predictions fitted on the observations."""
    if not len(observed):
        return {}
    error = predicted - observed
    with np.errstate(divide="ignore", invalid="ignore"):
        mse, slope = np.mean(error**2), _covariance(observed, predicted) / observed.var()
        # Where nobody was counted, an estimate is right if it rounds to nobody, and infinitely wrong if not.
        relative_errors = np.where((observed == 0) & (predicted < 0.5), 0, np.abs(error / observed))
        scores = {
            "misplaced_pct": 50 * np.abs(error).sum() / observed.sum(),
            "median_error_pct": 100 * np.median(relative_errors),
            "mae": np.abs(error).mean(),
            "mse": mse,
            "rmse": np.sqrt(mse),
            "r2": 1 - mse / observed.var(),
            "slope": slope,
            "intercept": predicted.mean() - slope * observed.mean(),
            "line_r2": _squared_correlation(observed, predicted),
            "log_r2": _squared_correlation(np.log1p(observed), np.log1p(predicted)),
        }
    return {name: float(score) if np.isfinite(score) else np.nan for name, score in scores.items()}


def score_table(pairs: Mapping[Key, Pair], keys: Sequence[str], measures: Sequence[str]) -> pd.DataFrame:
    """A row for each pair: its key in the columns `keys`, its number of `units`, and the `measures`."""
    rows = [
        {**dict(zip(keys, key, strict=True)), "units": len(pair[0]), **fit_scores(*pair)} for key, pair in pairs.items()
    ]
    types = dict.fromkeys(keys, "string") | {"units": "int64"} | dict.fromkeys(measures, "float64")
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def member_scores(models: Sequence[str], parts: Mapping[str, Pair]) -> pd.DataFrame:
    """The papers' measures for each model, in parts such as "train" and "test" that have a row of predictions each."""
    pairs = {
        (model, part): (observed, predicted[number])
        for number, model in enumerate(models)
        for part, (observed, predicted) in parts.items()
        if len(observed)
    }
    return score_table(pairs, ["model", "part"], PAPER_MEASURES)


def _covariance(first: NDArray[np.float64], second: NDArray[np.float64]) -> np.float64:
    return np.mean((first - first.mean()) * (second - second.mean()))


def _squared_correlation(first: NDArray[np.float64], second: NDArray[np.float64]) -> np.float64:
    return _covariance(first, second) ** 2 / (first.var() * second.var())
