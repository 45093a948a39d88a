"""Boosted trees that predict cells and are judged only by their sums over units.

A piece's gradient is its unit's error times its share of the unit's estimate, and that share is its Hessian. Each node
draws one threshold for every covariate, so that one pass with SIMD scores them all. LightGBM, given the same objective,
takes four to six times as long to fit.
"""

from dataclasses import astuple, dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from popengine.methods.cells.curves import STEPS, Floats32
from popengine.methods.cells.totals import Floats, Totals
from popengine.methods.cells.trees import BINS_PER_STEP, Bins, Trees, binned, split
from popengine.methods.trees.masks import LANES, add_above

RIDGE = 0.1
MAX_DEPTH = 6

Mask = NDArray[np.bool_]
Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Boosting:
    trees: int = 120
    depth: int = 3
    learning_rate: float = 0.3
    row_share: float = 0.9
    covariate_share: float = 0.7


def fit_trees(
    ranks: Floats32,
    rising: Mask,
    used: Mask,
    starts: Indices,
    mass: Floats,
    totals: Totals,
    boosting: Boosting,
    seed: int,
) -> tuple[Trees, Floats]:
    """Trees on the `used` covariates' ranks, and trees by units of the sums after each tree.

    `mass` is each piece's first estimate. No split on a `rising` covariate gives its upper side fewer people.
    """
    rows = np.flatnonzero(used)
    bins = np.zeros((ranks.shape[1], -(-(len(rows) or 1) // LANES) * LANES), np.uint8)
    bins[:, : len(rows)] = binned(ranks[rows]).T
    trees, depth, *rates = astuple(boosting)
    census = (totals.people, totals.weight, totals.floor)
    columns, cuts, leaves, sums = _boost(
        bins,
        rising[rows],
        starts,
        mass.astype(np.float32),
        census,
        trees,
        depth,
        tuple(map(float, rates)),
        np.random.default_rng(seed),
    )
    return Trees(np.append(rows, 0)[columns], cuts, leaves.astype(np.float32)), sums


@njit(cache=True, nogil=True)
def _boost(
    bins: Bins,
    rising: Mask,
    starts: Indices,
    mass: Floats32,
    census: tuple[Floats, Floats, float],
    trees: int,
    depth: int,
    rates: tuple[float, ...],
    random: np.random.Generator,
) -> tuple[Indices, Bins, Floats, Floats]:
    (people, weight, floor), (learning_rate, row_share, covariate_share) = census, rates
    size, units = 2 ** (depth + 1) - 1, len(people)
    columns, cuts, leaves = (
        np.zeros((trees, size), np.int64),
        np.zeros((trees, size), np.uint8),
        np.zeros((trees, size)),
    )
    by_column = bins.T.copy()
    node, history = np.zeros(len(mass), np.uint8), np.empty((trees, units))
    sums = np.array([np.float64(mass[starts[unit] : starts[unit + 1]].sum()) for unit in range(units)])
    for tree in range(trees):
        errors = np.log((people + floor) / (sums + floor))
        pull = weight * (random.random(units) < row_share) / (sums + floor)
        errors = np.minimum(np.maximum(errors, -1), 1)
        node[:] = 0
        for level in range(depth):
            nodes = slice(2**level - 1, 2 ** (level + 1) - 1)
            tried = (random.random((size, bins.shape[1])) * (STEPS * BINS_PER_STEP)).astype(np.uint8)
            above, whole = _split_sums(bins, tried, node, starts, mass, pull, errors, nodes)
            for parent in range(nodes.start, nodes.stop):
                offered = random.random(len(rising)) < covariate_share
                column = _best_split(above[parent], whole[parent], offered, rising)
                columns[tree, parent], cuts[tree, parent] = (
                    max(column, 0),
                    tried[parent, column] if column >= 0 else 255,
                )
                split(node, parent, by_column[columns[tree, parent]], cuts[tree, parent])
        leaves[tree] = _step(node, starts, mass, pull, errors, size, learning_rate, sums)
        history[tree] = sums
    return columns, cuts, leaves, history


@njit(cache=True, nogil=True, fastmath=True)
def _split_sums(
    bins: Bins, tried: Bins, node: Bins, starts: Indices, mass: Floats32, pull: Floats, errors: Floats, nodes: slice
) -> tuple[Floats32, Floats]:
    """Each node's gradient and Hessian above each of its tried cuts, and in all."""
    above, whole = np.zeros((len(tried), 2, bins.shape[1]), np.float32), np.zeros((len(tried), 2))
    unit_above, unit_whole = np.zeros(tried.shape, np.float32), np.zeros(len(tried), np.float32)
    for unit in np.flatnonzero(pull):
        for piece in range(np.uint64(starts[unit]), np.uint64(starts[unit + 1])):
            at, amount = node[piece], mass[piece]
            unit_whole[at] += amount
            for first in range(0, bins.shape[1], LANES):
                add_above(unit_above, tried, at * bins.shape[1] + first, bins, piece * bins.shape[1] + first, amount)
        hessian, gradient = np.float32(pull[unit]), np.float32(pull[unit] * errors[unit])
        for at in range(nodes.start, nodes.stop):
            if unit_whole[at]:
                whole[at, 0] += gradient * unit_whole[at]
                whole[at, 1] += hessian * unit_whole[at]
                for column in range(bins.shape[1]):
                    above[at, 0, column] += gradient * unit_above[at, column]
                    above[at, 1, column] += hessian * unit_above[at, column]
                unit_above[at], unit_whole[at] = 0, 0
    return above, whole


@njit(cache=True, nogil=True)
def _best_split(above: Floats32, whole: Floats, offered: Mask, rising: Mask) -> int:
    best, chosen = whole[0] ** 2 / (whole[1] + RIDGE), -1
    for column in np.flatnonzero(offered):
        upper, lower = above[0, column], whole[0] - above[0, column]
        upper_size, lower_size = above[1, column], whole[1] - above[1, column]
        if min(upper_size, lower_size) > 1e-3:
            upper_value, lower_value = upper / (upper_size + RIDGE), lower / (lower_size + RIDGE)
            gain = upper * upper_value + lower * lower_value
            if gain > best and (upper_value >= lower_value or not rising[column]):
                best, chosen = gain, int(column)
    return chosen


@njit(cache=True, nogil=True)
def _step(
    node: Bins,
    starts: Indices,
    mass: Floats32,
    pull: Floats,
    errors: Floats,
    size: int,
    learning_rate: float,
    sums: Floats,
) -> Floats:
    """Give each leaf its value, and apply it to the pieces' mass and the units' sums."""
    shares = np.zeros((len(sums), size))
    gradient, hessian = np.zeros(size), np.zeros(size)
    for unit in range(len(sums)):
        for piece in range(np.uint64(starts[unit]), np.uint64(starts[unit + 1])):
            shares[unit, node[piece]] += mass[piece]
        for leaf in range(size // 2, size):
            gradient[leaf] += pull[unit] * errors[unit] * shares[unit, leaf]
            hessian[leaf] += pull[unit] * shares[unit, leaf]
    values = learning_rate * gradient / (hessian + RIDGE)
    factors = np.exp(values)
    for piece in range(len(node)):
        mass[piece] *= factors[node[piece]]
    sums[:] = (shares * factors).sum(axis=1)
    return values
