"""A fitted stack: the trees of its learners under a linear meta-model."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.methods.trees.ensemble import Ensemble, predict_each
from popengine.region.settings import LearnerName


@dataclass(frozen=True)
class Stack:
    """It predicts from arrays of covariates by rows, with none of the learners' libraries."""

    members: dict[str, Ensemble]
    weights: NDArray[np.float64]
    intercept: float = 0.0
    scaling: tuple[NDArray, NDArray] | None = None
    """The centre and spread of each covariate, if the learners saw them standardised."""
    parameters: dict[LearnerName, dict] = field(default_factory=dict)
    search: pd.DataFrame | None = None

    @property
    def names(self) -> list[str]:
        return list(self.members)

    def member_predictions(self, values: NDArray) -> NDArray[np.float64]:
        return predict_each(list(self.members.values()), standardised(values, self.scaling))

    def combine(self, predictions: NDArray) -> NDArray[np.float64]:
        # A matrix product's rounding would depend on a cell's place in its tile.
        return self.intercept + (self.weights[:, None] * predictions).sum(axis=0)

    def predict(self, values: NDArray) -> NDArray[np.float64]:
        return self.combine(self.member_predictions(values))

    def tables(self) -> dict[str, pd.DataFrame]:
        """The members' weights, and the trials of the search."""
        members = {"members": pd.DataFrame({"member": self.names, "weight": self.weights})}
        return members if self.search is None else members | {"search": self.search}


def standardised(values: NDArray, scaling: tuple[NDArray, NDArray] | None) -> NDArray:
    return values if scaling is None else (values - scaling[0]) / scaling[1]
