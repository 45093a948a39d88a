"""Boosted trees that predict cells and are judged only by their sums over units.

A piece's gradient is its unit's error times its share of the unit's estimate, and that share is its Hessian. Each node
draws one threshold for every covariate, so that one pass with SIMD scores them all. LightGBM, given the same objective,
takes about three times as long to fit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np
from numba import njit
from numpy.typing import NDArray

from popengine.covariates.covariate import Covariate
from popengine.methods.cells.members.curves import STEPS, Floats32
from popengine.methods.cells.totals import Floats, Totals
from popengine.methods.cells.trees import BINS_PER_STEP, Bins, Trees, binned, split
from popengine.methods.trees.masks import LANES, add_above

RIDGE = 0.1
MIN_HESSIAN = 1e-3
MAX_DEPTH = 6
NO_SPLIT = 255
"""A cut that no bin lies above."""

Mask = NDArray[np.bool_]
Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Boosting:
    trees: int = 60
    depth: int = 3
    learning_rate: float = 0.35
    row_share: float = 0.9
    covariate_share: float = 0.7


def fit_trees(
    ranks: Floats32,
    covariates: Sequence[Covariate],
    trust: Floats,
    starts: Indices,
    mass: Floats,
    totals: Totals,
    boosting: Boosting,
    seed: int,
) -> tuple[Trees, Floats]:
    """Trees on the covariates' ranks, and trees by units of the sums after each tree.

    `mass` is each piece's first estimate. A split's gain counts by its covariate's `trust`, and none gives fewer
    people to more presence.
    """
    rows = np.flatnonzero(trust)
    bins = np.zeros((ranks.shape[1], -(-(len(rows) or 1) // LANES) * LANES), np.uint8)
    bins[:, : len(rows)] = binned(ranks[rows]).T
    by_column, random = bins.T.copy(), np.random.default_rng(seed)
    rising = np.array([each.presence for each in covariates], np.bool_)[rows]
    size, mass32 = 2 ** (boosting.depth + 1) - 1, mass.astype(np.float32)
    shape = (boosting.trees, size)
    columns, cuts, leaves = np.zeros(shape, np.int64), np.zeros(shape, np.uint8), np.zeros(shape, np.float32)
    # Each covariate has its own random draws, so that a layer with nothing to say leaves the trees as they were.
    drawn_cuts, offered = np.zeros((*shape, bins.shape[1]), np.uint8), np.zeros((*shape, len(rows)), bool)
    for column, row in enumerate(rows.tolist()):
        draws = np.random.default_rng([seed, crc32(covariates[row].name.encode())]).random((*shape, 2))
        drawn_cuts[..., column] = draws[..., 0] * (STEPS * BINS_PER_STEP)
        offered[..., column] = draws[..., 1] < boosting.covariate_share
    node, history = np.zeros(len(mass), np.uint8), np.empty((boosting.trees, len(totals.people)))
    sums = _leaf_masses(node, starts, mass32, 1)[:, 0]
    for tree, tried in enumerate(drawn_cuts):
        hessian = totals.weight * (random.random(len(sums)) < boosting.row_share) / (sums + totals.floor)
        gradient = hessian * np.clip(totals.errors(sums), -1, 1)
        node[:] = 0
        for level in range(boosting.depth):
            nodes = np.arange(2**level - 1, 2 ** (level + 1) - 1)
            above, whole = np.zeros((2, *tried.shape), np.float32), np.zeros((2, size, 1))
            _sum_sides(
                bins, tried, node, starts, mass32, gradient, hessian, nodes, above, whole, np.zeros_like(above[0])
            )
            best = _best_splits(
                above[:, nodes, : len(rows)], whole[:, nodes], offered[tree, nodes] * trust[rows], rising
            )
            columns[tree, nodes] = np.maximum(best, 0)
            cuts[tree, nodes] = np.where(best >= 0, tried[nodes, best], NO_SPLIT)
            for parent in nodes:
                split(node, parent, by_column[columns[tree, parent]], cuts[tree, parent])
        masses = _leaf_masses(node, starts, mass32, size)
        leaves[tree] = boosting.learning_rate * (gradient @ masses) / (hessian @ masses + RIDGE)
        factors = np.exp(leaves[tree])
        mass32 *= factors.take(node)
        history[tree] = sums = masses @ factors
    return Trees(np.append(rows, 0)[columns], cuts, leaves), history


def _best_splits(above: Floats32, whole: Floats, trust: Floats, rising: Mask) -> Indices:
    """Each node's best column, or -1, from gradients and Hessians by nodes by columns."""
    below = whole - above
    upper, lower = (side[0] / (side[1] + RIDGE) for side in (above, below))
    gain = above[0] * upper + below[0] * lower - whole[0] ** 2 / (whole[1] + RIDGE)
    allowed = (np.minimum(above[1], below[1]) > MIN_HESSIAN) & ((upper >= lower) | ~rising)
    return np.column_stack([np.zeros(len(gain)), gain * trust * allowed]).argmax(axis=1) - 1


# The kernels are plain loops, because Numba takes seconds to compile array expressions.
@njit(cache=True, nogil=True, fastmath=True)
def _sum_sides(
    bins: Bins,
    tried: Bins,
    node: Bins,
    starts: Indices,
    mass: Floats32,
    gradient: Floats,
    hessian: Floats,
    nodes: Indices,
    above: Floats32,
    whole: Floats,
    unit_above: Floats32,
) -> None:
    """Add up each node's gradient and Hessian: `above` each of its tried cuts, and as a `whole`."""
    width = bins.shape[1]
    for unit in range(len(hessian)):
        if not hessian[unit]:
            continue
        for piece in range(np.uint64(starts[unit]), np.uint64(starts[unit + 1])):
            at, amount = node[piece], mass[piece]
            whole[0, at, 0] += gradient[unit] * amount
            whole[1, at, 0] += hessian[unit] * amount
            for first in range(0, width, LANES):
                add_above(unit_above, tried, at * width + first, bins, piece * width + first, amount)
        unit_gradient, unit_hessian = np.float32(gradient[unit]), np.float32(hessian[unit])
        for at in nodes:
            for column in range(width):
                above[0, at, column] += unit_gradient * unit_above[at, column]
                above[1, at, column] += unit_hessian * unit_above[at, column]
                unit_above[at, column] = 0


@njit(cache=True, nogil=True)
def _leaf_masses(node: Bins, starts: Indices, mass: Floats32, size: int) -> Floats:
    """Units by nodes."""
    masses = np.zeros((len(starts) - 1, size))
    for unit in range(len(masses)):
        for piece in range(np.uint64(starts[unit]), np.uint64(starts[unit + 1])):
            masses[unit, node[piece]] += mass[piece]
    return masses
