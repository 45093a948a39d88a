"""A fitted stack: the trees of its learners under a linear meta-model."""

from collections.abc import Mapping, Sequence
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

    def tables(self, covariates: Sequence[str]) -> dict[str, pd.DataFrame]:
        """The whole stack, and the trials of its search."""
        members = [(name, trees.offset, trees.rule) for name, trees in self.members.items()]
        centre, spread = self.scaling or (np.zeros(len(covariates), np.float32), np.ones(len(covariates), np.float32))
        tables = {
            "members": pd.DataFrame(members, columns=["member", "offset", "rule"]).assign(
                weight=self.weights, intercept=self.intercept
            ),
            "stack_trees": pd.concat(trees.table().assign(member=name) for name, trees in self.members.items()),
            "stack_inputs": pd.DataFrame({"covariate": covariates}).assign(
                centre=np.ravel(centre), spread=np.ravel(spread)
            ),
        }
        return tables if self.search is None else tables | {"search": self.search}

    @classmethod
    def from_tables(cls, tables: Mapping[str, pd.DataFrame]) -> "Stack":
        nodes, inputs, described = tables["stack_trees"], tables["stack_inputs"], tables["members"]
        members = {
            name: Ensemble.from_table(nodes[nodes.member == name], offset, rule)
            for name, offset, rule in described[["member", "offset", "rule"]].itertuples(index=False)
        }
        scaling = inputs[["centre"]].to_numpy(), inputs[["spread"]].to_numpy()
        return cls(members, described.weight.to_numpy(), described.intercept.iloc[0], scaling)


def standardised(values: NDArray, scaling: tuple[NDArray, NDArray] | None) -> NDArray:
    return values if scaling is None else (values - scaling[0]) / scaling[1]
