"""Shallow trees with every branch grown to the same depth, so that many cells take each step together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numba import njit
from numpy.typing import NDArray

BINS_PER_STEP = 8
BLOCK_CELLS = 2048

Bins = NDArray[np.uint8]


@dataclass(frozen=True)
class Trees:
    """Trees by nodes. Node n sends a cell to 2n + 2 if its bin is above the cut, and otherwise to 2n + 1."""

    covariate: NDArray[np.int64]
    cut: Bins
    value: NDArray[np.float32]
    """Of the leaves, which are the last half of the nodes."""

    def predict(self, bins: Bins) -> NDArray[np.float32]:
        """The sum of the trees, from covariates by cells."""
        return _leaf_sums(bins, self.covariate, self.cut, self.value)

    def table(self) -> pd.DataFrame:
        root = np.arange(self.cut.size) % self.cut.shape[1] == 0
        nodes = {"covariate": self.covariate, "threshold": self.cut / BINS_PER_STEP, "value": self.value, "root": root}
        return pd.DataFrame({name: column.ravel() for name, column in nodes.items()})

    @classmethod
    def from_table(cls, nodes: pd.DataFrame) -> "Trees":
        shape = (nodes.root.sum(), -1)
        return cls(
            np.array(nodes.covariate, np.int64).reshape(shape),
            np.array(nodes.threshold * BINS_PER_STEP, np.uint8).reshape(shape),
            np.array(nodes.value, np.float32).reshape(shape),
        )


@njit(cache=True, nogil=True)
def binned(ranks: NDArray[np.float32]) -> Bins:
    bins = np.empty(ranks.shape, np.uint8)
    for row in range(len(ranks)):
        for cell in range(ranks.shape[1]):
            bins[row, cell] = np.int32(np.ceil(ranks[row, cell] * np.float32(BINS_PER_STEP)))
    return bins


@njit(cache=True, nogil=True, inline="always")
def split(node: Bins, parent: int, bins: Bins, cut: int) -> None:
    """Move the cells at one node to its children. Asking every cell is more work, but it all goes by SIMD."""
    here, left, right = np.uint8(parent), np.uint8(2 * parent + 1), np.uint8(2 * parent + 2)
    for cell in range(len(node)):
        at, child = node[cell], right if bins[cell] > cut else left
        node[cell] = child if at == here else at


@njit(cache=True, nogil=True)
def _leaf_sums(bins: Bins, covariate: NDArray[np.int64], cut: Bins, value: NDArray[np.float32]) -> NDArray[np.float32]:
    sums = np.zeros(bins.shape[1], np.float32)
    for start in range(0, len(sums), BLOCK_CELLS):
        total = sums[start : start + BLOCK_CELLS]
        node = np.empty(len(total), np.uint8)
        for tree in range(len(cut)):
            node[:] = 0
            for parent in range(cut.shape[1] // 2):
                split(node, parent, bins[covariate[tree, parent], start : start + BLOCK_CELLS], cut[tree, parent])
            leaves = value[tree]
            for cell in range(len(node)):
                total[cell] += leaves[node[cell]]
    return sums
