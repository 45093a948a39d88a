"""The trees of any learner as flat arrays, and their prediction, which needs none of the learners' libraries."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from popengine.methods.trees.inference import gather_similar, walk

NODE = np.dtype(
    [
        ("covariate", "i2"),
        ("missing_right", "i2"),
        ("threshold", "f4"),
        ("left", "i4"),
        ("right", "i4"),
        ("value", "f4"),
    ]
)
"""A cell goes left when its covariate is at most the threshold. A leaf has a `left` of -1."""
Rule = Literal["sum", "mean", "median"]
SORTED_FROM_CELLS = 1000
SAMPLED_PATHS = 500


def tree_nodes(
    covariate: ArrayLike,
    threshold: ArrayLike,
    missing_left: ArrayLike,
    left: ArrayLike,
    right: ArrayLike,
    value: ArrayLike,
) -> NDArray:
    """One tree, with its root first and a negative `left` at its leaves."""
    exact = np.clip(threshold, -3e38, 3e38)
    rounded = exact.astype(np.float32)
    nodes = np.empty(len(exact), NODE)
    # Rounding down keeps every float32 on the side where the exact threshold puts it.
    nodes["threshold"] = np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded)
    nodes["covariate"], nodes["missing_right"] = np.maximum(covariate, 0), np.logical_not(missing_left)
    nodes["left"], nodes["right"], nodes["value"] = left, right, value
    return nodes


@dataclass(frozen=True)
class Ensemble:
    """A learner's trees. Values are always float32 arrays of covariates by cells, in which NaN is missing."""

    nodes: NDArray
    roots: NDArray[np.int32]
    offset: float = 0.0
    rule: Rule = "sum"
    votes: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    """Each tree's weight in the median."""

    @classmethod
    def of(cls, trees: Sequence[NDArray], offset: float = 0.0) -> "Ensemble":
        """The sum of an offset and some trees, each as `tree_nodes` gives it."""
        sizes = np.array([len(tree) for tree in trees], np.int32)
        roots = np.cumsum(sizes, dtype=np.int32) - sizes
        nodes = np.frombuffer(bytearray(b"".join(tree.tobytes() for tree in trees)), NODE)
        for side in ("left", "right"):
            nodes[side] = np.where(nodes[side] < 0, -1, nodes[side] + np.repeat(roots, sizes))
        return cls(nodes, roots, offset)

    @classmethod
    def from_table(cls, table: pd.DataFrame, offset: float, rule: Rule) -> "Ensemble":
        nodes, roots = np.empty(len(table), NODE), np.flatnonzero(table.root).astype(np.int32)
        for name in NODE.names or ():
            nodes[name] = table[name]
        return cls(nodes, roots, offset, rule, table.vote.dropna().to_numpy(copy=True))

    def table(self) -> pd.DataFrame:
        """A row for each node. A tree's `root` has its `vote`, if there are any."""
        table = pd.DataFrame(self.nodes)
        votes = pd.Series(self.votes, self.roots[: len(self.votes)])
        return table.assign(root=table.index.isin(self.roots), vote=votes)

    def predict(self, values: NDArray) -> NDArray[np.float64]:
        return predict_each([self], values)[0]

    def staged(self, values: NDArray) -> NDArray[np.float64]:
        """Trees by cells: the prediction of the first tree, of the first two, and so on."""
        counts = np.arange(1, len(self.roots) + 1)
        if self.rule == "median":
            return predict_each([replace(self, roots=self.roots[:n], votes=self.votes[:n]) for n in counts], values)
        totals = predict_each([Ensemble(self.nodes, self.roots[n - 1 : n]) for n in counts], values, sort=False).cumsum(
            0
        )
        return self.offset + (totals / counts[:, None] if self.rule == "mean" else totals)

    def splits_met(self, values: NDArray) -> NDArray:
        """The splits that a sample of cells meets, which show the differences between cells that matter."""
        at = np.resize(self.roots, SAMPLED_PATHS)
        cells, met = np.arange(len(at)) * values.shape[1] // len(at), [self.nodes[:0]]
        while (inner := self.nodes["left"][at] >= 0).any():
            splits, cells = self.nodes[at[inner]], cells[inner]
            at = np.where(values[splits["covariate"], cells] <= splits["threshold"], splits["left"], splits["right"])
            met.append(splits)
        return np.concatenate(met)


def constant(value: float) -> Ensemble:
    """What is learned where there is nothing to learn."""
    return Ensemble.of([tree_nodes([0], [0.0], True, [-1], [-1], [0.0])], value)


def filled(values: NDArray) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The values with each covariate's median where they are missing, and those medians."""
    medians = np.ma.median(np.ma.masked_invalid(values), axis=1).filled(0).astype(np.float32)
    return np.ascontiguousarray(np.where(np.isnan(values), medians[:, None], values), np.float32), medians


def with_medians(trees: Ensemble, medians: NDArray) -> Ensemble:
    """Trees that were grown on `filled` values, made to send a missing value where its median goes."""
    nodes = trees.nodes.copy()
    nodes["missing_right"] = medians[nodes["covariate"]] > nodes["threshold"]
    return replace(trees, nodes=nodes)


def predict_each(ensembles: Sequence[Ensemble], values: NDArray, *, sort: bool = True) -> NDArray[np.float64]:
    """Ensembles by cells. A cell's prediction does not depend on which cells come with it."""
    values = np.ascontiguousarray(values, np.float32)
    order = np.arange(values.shape[1])
    if sort and len(order) >= SORTED_FROM_CELLS:
        splits = np.concatenate([trees.splits_met(values) for trees in ensembles])
        splits = splits[np.lexsort((splits["threshold"], splits["covariate"]))]
        starts = np.searchsorted(splits["covariate"], np.arange(len(values) + 1))
        gather_similar(order, values, splits["threshold"].copy(), starts)
    values = values.take(order, axis=1)
    predictions, totals = np.empty((len(ensembles), len(order))), np.empty(len(order))
    for trees, predicted in zip(ensembles, predictions, strict=True):
        walk(trees.nodes, trees.roots, trees.votes if len(trees.votes) else None, values, totals)
        predicted[order] = trees.offset + totals / (len(trees.roots) if trees.rule == "mean" else 1)
    return predictions
