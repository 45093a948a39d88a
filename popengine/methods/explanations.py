"""Permutation importance and SHAP values, for any model that combines the predictions of named members.

Values are always arrays of covariates by rows. A row is a census unit, or a sampled cell.
"""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.methods.descriptions import WHOLE

SHUFFLES = 5
PREDICTIONS_FOR_SHAP = 400_000
"""About how many predictions to spend: few rows get more background rows each, and so less noise."""

Predict = Callable[[NDArray], NDArray]


class Explainable(Protocol):
    @property
    def names(self) -> Sequence[str]:
        """The members' names."""

    def member_predictions(self, values: NDArray) -> NDArray:
        """Members by rows, on a logarithmic scale."""

    def combine(self, predictions: NDArray) -> NDArray:
        """The whole model's prediction for each row, from its members'."""


def explanation_tables(
    model: Explainable, rows: pd.DataFrame, urban: NDArray, target: NDArray | None = None, seed: int = 0
) -> dict[str, pd.DataFrame]:
    """The tables `importance`, `shap`, `meta_shap` and `explained`, for `rows` that have a column per covariate.

    Name the index "unit" when the rows are census units. Where there is no `target`, or it is NaN, importance is the
    change in the model's own prediction, or leaves the row out.
    """
    values = np.ascontiguousarray(rows.to_numpy(np.float32).T)
    random = np.random.default_rng(seed)
    models = [*model.names, WHOLE]
    predict = every_prediction(model)
    predicted = predict(values)
    background = typical_rows(predicted[-1], PREDICTIONS_FOR_SHAP // values.size)
    shap = shap_values(predict, values, values[:, background], random)
    meta_shap = shap_values(lambda z: model.combine(z)[None], predicted[:-1], predicted[:-1, background], random)
    losses = shuffled_losses(predict, values, predicted if target is None else target, random)
    known = np.isfinite(losses[0, 0])
    settings = {"all": known, "urban": known & urban, "rural": known & ~urban}
    gains = {name: losses[..., chosen].mean(axis=-1) for name, chosen in settings.items() if chosen.any()}
    baseline = predicted[-1, background].mean()
    explained = pd.DataFrame({"urban": urban, "baseline": baseline, "prediction": predicted[-1]}, rows.index)
    row = np.arange(len(rows))
    return {
        "explained": explained.reset_index(drop=rows.index.name is None).assign(row=row),
        "importance": _long(
            {"setting": list(gains), "model": models, "covariate": rows.columns}, importance=[*gains.values()]
        ),
        "shap": _long(
            {"model": models, "covariate": rows.columns, "row": row}, value=[values] * len(models), shap=shap
        ),
        "meta_shap": _long({"member": model.names, "row": row}, value=predicted[:-1], shap=meta_shap),
    }


def every_prediction(model: Explainable) -> Predict:
    """A function that gives each member's predictions, and then the whole model's."""

    def predict(values: NDArray) -> NDArray:
        members = model.member_predictions(values)
        return np.vstack([members, model.combine(members)])

    return predict


def typical_rows(predicted: NDArray, wanted: int) -> NDArray:
    """From 8 to 64 rows at even steps through the predictions, which stand for all rows better than a random few."""
    count = min(len(predicted), int(np.clip(wanted, 8, 64)))
    return np.argsort(predicted, kind="stable")[((np.arange(count) + 0.5) * len(predicted) / count).astype(int)]


def shap_values(predict: Predict, values: NDArray, background: NDArray, random: np.random.Generator) -> NDArray:
    """Outputs by covariates by rows. Over the covariates they sum to the prediction less the background's mean.

    Each background row is turned into each explained row, one covariate at a time in a random order, and a covariate
    is credited with the change that it brings. Every second order is the one before reversed, which cancels much noise.
    """
    count, rows = values.shape
    start = predict(background)
    shap = np.zeros((len(start), count, rows))
    for number, origin in enumerate(background.T):
        if number % 2 == 0:
            turn = random.permutation(count)
        turn = count - 1 - turn
        switched = turn[:, None] <= np.arange(count)
        path = np.where(switched[:, :, None], values[:, None, :], origin[:, None, None])
        predicted = predict(path.reshape(count, -1)).reshape(shap.shape)
        shap += np.diff(predicted - start[:, number, None, None], axis=1, prepend=0)[:, turn]
    return shap / background.shape[1]


def shuffled_losses(predict: Predict, values: NDArray, target: NDArray, random: np.random.Generator) -> NDArray:
    """Outputs by covariates by rows: how much the squared error grows when one covariate is shuffled among the rows."""
    count, rows = values.shape
    target = np.atleast_2d(target)[:, None, :]
    own = np.eye(count, dtype=bool)[:, :, None]

    def losses() -> NDArray:
        shuffled = np.where(own, random.permuted(values, axis=1)[:, None, :], values[:, None, :])
        return (predict(shuffled.reshape(count, -1)).reshape(-1, count, rows) - target) ** 2

    return sum(losses() for shuffle in range(SHUFFLES)) / SHUFFLES - (predict(values)[:, None, :] - target) ** 2


def _long(axes: dict, **columns: object) -> pd.DataFrame:
    index = pd.MultiIndex.from_product(list(axes.values()), names=list(axes))
    return pd.DataFrame({name: np.ravel(np.asarray(array)) for name, array in columns.items()}, index).reset_index()
