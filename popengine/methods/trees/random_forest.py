"""A random forest grown in Numba, for the places that need many forests quickly.

It follows the usual recipe: bootstrap samples, every covariate tried at every split, and leaves grown until they are
pure. On a few hundred rows scikit-learn spends longer setting up each tree than this takes to grow it.
"""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit
from numpy.typing import NDArray

from popengine.methods.trees.ensemble import NODE, Ensemble, filled, with_medians

MAX_ROWS_PER_TREE = 3000
"""Larger samples would make the forest's size follow the number of units."""


@dataclass(frozen=True)
class Bagged:
    trees: Ensemble
    gains: NDArray[np.float64]
    """Each covariate's share of the squared error that the splits remove."""
    error_increases: NDArray[np.float64]
    """%IncMSE: how much the error on a tree's left-out rows grows when the covariate is shuffled among them."""


def grow_forest(values: NDArray, target: NDArray, trees: int, seed: int, *, out_of_bag: bool = False) -> Bagged:
    """A forest on `values`, which are covariates by rows. Only `out_of_bag` gives `error_increases`, which is slow."""
    values, medians = filled(values)
    ranked = np.argsort(values, axis=1, kind="stable").astype(np.uint32)  # Numba checks no unsigned index.
    random = np.random.default_rng(seed)
    gains, errors = np.zeros(len(values)), np.zeros(len(values) + 1)
    grown: list[NDArray] = []
    while len(grown) < trees:
        draws = np.bincount(random.integers(len(target), size=min(len(target), MAX_ROWS_PER_TREE)), None, len(target))
        nodes = np.zeros(2 * np.count_nonzero(draws), NODE)
        order = ranked.ravel().compress((draws > 0).take(ranked).ravel()).reshape(len(values), -1)
        size = _grow(nodes, values, target, draws, order, random.permutation(len(values)), gains)
        left_out = random.permutation(np.flatnonzero(draws == 0)[:MAX_ROWS_PER_TREE])
        if out_of_bag:
            _add_errors(nodes, values, target, left_out, errors)
        grown.append(nodes[:size])
    forest = with_medians(replace(Ensemble.of(grown), rule="mean"), medians)
    return Bagged(forest, gains / (gains.sum() or 1), 100 * (errors[:-1] - errors[-1]) / (errors[-1] or 1))


@njit(cache=True, nogil=True)
def _grow(
    nodes: NDArray, values: NDArray, target: NDArray, draws: NDArray, order: NDArray, turns: NDArray, gains: NDArray
) -> int:
    """Fill `nodes` and count them. `order` lists the rows by each covariate, and a node is a span of its columns."""
    spans = [(0, order.shape[1])]
    spare = np.empty(order.shape[1], order.dtype)
    number = 0
    while number < len(spans):
        (first, end), node = spans[number], nodes[number]
        number += 1
        rows, total = 0, 0.0
        for row in order[0, first:end]:
            rows, total = rows + draws[row], total + draws[row] * target[row]
        mean = total / rows
        node.value, node.left = mean, -1
        best, middle = 1e-12, 0
        for turn in range(len(turns)):
            # Small nodes tie often, so the covariates take turns to come first.
            covariate = np.uint32(turns[(turn + number) % len(turns)])
            left_rows, excess = 0, 0.0
            for place in range(np.uint64(first), np.uint64(end - 1)):
                row = order[covariate, place]
                left_rows, excess = left_rows + draws[row], excess + draws[row] * (target[row] - mean)
                squares, pairs = excess * excess * rows, left_rows * (rows - left_rows)
                if squares > best * (1 + 1e-9) * pairs:
                    low, high = values[covariate, row], values[covariate, order[covariate, place + np.uint64(1)]]
                    if low < high:
                        best, middle, node.covariate = squares / pairs, int(np.int64(place)) + 1, covariate
                        halfway = np.float32(low / 2 + high / 2)
                        node.threshold = halfway if halfway < high else low
        if middle:
            gains[node.covariate] += best
            node.left, node.right = len(spans), len(spans) + 1
            spans.append((first, middle))
            spans.append((middle, end))
            _part(order, first, end, values[node.covariate], node.threshold, spare)
    return len(spans)


@njit(cache=True, nogil=True)
def _part(order: NDArray, first: int, end: int, column: NDArray, threshold: float, spare: NDArray) -> None:
    """Move the rows that go left to the front of the span, keeping each side sorted."""
    for covariate in range(len(order)):
        rows, left, right = order[covariate, first:end], np.uint64(0), np.uint64(0)
        for place in range(len(rows)):
            rows[left] = spare[right] = row = rows[place]
            goes_left = column[row] <= threshold
            left, right = left + np.uint64(goes_left), right + np.uint64(not goes_left)
        for moved in range(right):
            rows[left + moved] = spare[moved]


@njit(cache=True, nogil=True)
def _add_errors(nodes: NDArray, values: NDArray, target: NDArray, rows: NDArray, errors: NDArray) -> None:
    """Add the squared error with each covariate taken from the row before in `rows`, and last with none."""
    for shuffled in range(len(errors)):
        for place, row in enumerate(rows):
            at = 0
            while nodes[at].left >= 0:
                covariate = nodes[at].covariate
                value = values[covariate, rows[place - 1] if covariate == shuffled else row]
                at = nodes[at].left + (value > nodes[at].threshold)
            errors[shuffled] += (nodes[at].value - target[row]) ** 2
