"""The papers' measures of fit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.methods.explanations import WHOLE


def fit_scores(observed: NDArray, predicted: NDArray) -> dict[str, float]:
    """The errors, R², and the slope of the line that fits the predictions to the observations."""
    errors, deviations = predicted - observed, observed - observed.mean()
    mse, variance = np.mean(errors**2), np.mean(deviations**2) or np.nan
    slope = np.mean(deviations * predicted) / variance
    return {
        "units": len(errors),
        "mae": np.abs(errors).mean(),
        "mse": mse,
        "rmse": mse**0.5,
        "r2": 1 - mse / variance,
        "slope": slope,
    }


def score_table(members: Sequence[str], parts: dict[str, tuple[NDArray, NDArray]]) -> pd.DataFrame:
    """A row for each model and part. A part has its observations and `every_prediction` of them."""
    return pd.DataFrame(
        {"model": model, "part": part, **fit_scores(observed, predicted[number])}
        for number, model in enumerate([*members, WHOLE])
        for part, (observed, predicted) in parts.items()
        if len(observed)
    )
