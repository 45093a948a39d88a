"""Batch inference for tree ensembles, with 64-cell bit masks.

Cells are put in an order that keeps similar ones together. For each group of them the trees are pruned to the splits
that part the group. Each block of 64 then goes down the pruned trees as one bit mask, so that a node is visited once
for the block instead of once for each cell.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from popengine.methods.trees.masks import BLOCK, add_where, at_most

GROUP = 12 * BLOCK


@njit(cache=True, nogil=True)
def gather_similar(order: NDArray, values: NDArray, thresholds: NDArray, starts: NDArray) -> None:
    """Halve the cells again and again, each time along the covariate in which the most thresholds part them."""
    spans = [(0, len(order))]
    while spans:
        first, end = spans.pop()
        if end - first <= BLOCK:
            continue
        sample = order[first : end : (end - first) // 24 + 1]
        most, chosen, cut = 0, 0, np.float32(0)
        for covariate in range(len(values)):
            low, high = np.float32(np.inf), np.float32(-np.inf)
            for cell in sample:
                value = values[covariate, cell]
                low, high = (value if value < low else low), (value if value > high else high)
            own = thresholds[starts[covariate] : starts[covariate + 1]]
            below, above = np.searchsorted(own, low), np.searchsorted(own, high)
            if above - below > most:
                most, chosen, cut = int(above - below), covariate, own[(below + above) // 2]
        if most:
            middle = first
            for place in range(first, end):
                cell = order[place]
                order[place], order[middle] = order[middle], cell
                middle += values[chosen, cell] <= cut
            spans.extend([(first, middle), (middle, end)])


@njit(cache=True, nogil=True)
def walk(nodes: NDArray, roots: NDArray, votes: NDArray | None, values: NDArray, out: NDArray) -> None:
    """Set `out` to the sum of each cell's leaves, or to their weighted median when there are `votes`.

    Slices are copied in loops, since Numba takes seconds to compile their assignment.
    """
    pruned, sources, trees = np.empty_like(nodes), np.empty(len(nodes), np.int32), np.empty(len(nodes), np.int32)
    queue, masks = np.empty(len(nodes) + 2, np.uint32), np.empty(len(nodes) + 2, np.int64)
    blocks, totals = np.zeros((GROUP // BLOCK, 2 * len(values), BLOCK), np.float32), np.empty(BLOCK)
    for start in range(0, len(out), GROUP):
        low, high = _load(blocks, values, start)
        for tree, root in enumerate(roots):
            sources[tree], trees[tree] = root, tree
        _prune(nodes, low, high, sources, trees, len(roots), pruned)
        for first in range(start, min(start + GROUP, len(out)), BLOCK):
            cells = min(BLOCK, len(out) - first)
            for root in range(len(roots)):
                queue[root], masks[root] = root, ~(-2 << (cells - 1))
            leaves = _descend(pruned, blocks[(first - start) // BLOCK], queue, masks, len(roots))
            totals[:] = 0
            if votes is not None:
                _weighted_median(pruned, trees, votes, queue[:leaves], masks, totals)
            else:
                for leaf in range(leaves):
                    add_where(totals, masks[leaf], np.float64(pruned[queue[leaf]].value))
            for cell in range(cells):
                out[first + cell] = totals[cell]


@njit(cache=True, nogil=True)
def _load(blocks: NDArray, values: NDArray, start: int) -> tuple[NDArray, NDArray]:
    """Copy a group's covariates twice each, with missing values below and then above all others. Give their ranges."""
    low, high = np.empty(2 * len(values), np.float32), np.empty(2 * len(values), np.float32)
    for row in range(len(low)):
        column, missing = values[row // 2, start : start + GROUP], np.float32(np.inf if row % 2 else -np.inf)
        least, most = np.full(BLOCK, np.inf, np.float32), np.full(BLOCK, -np.inf, np.float32)
        for first in range(0, len(column), BLOCK):
            part, block = column[first : first + BLOCK], blocks[first // BLOCK, row]
            for place in range(len(part)):
                block[place] = value = missing if np.isnan(part[place]) else part[place]
                least[place], most[place] = min(least[place], value), max(most[place], value)
        low[row], high[row] = least[0], most[0]
        for place in range(BLOCK):
            low[row], high[row] = min(low[row], least[place]), max(high[row], most[place])
    return low, high


@njit(cache=True, nogil=True)
def _prune(
    nodes: NDArray, low: NDArray, high: NDArray, sources: NDArray, trees: NDArray, size: int, pruned: NDArray
) -> None:
    """Copy the nodes that `sources` names, skipping each split that sends the whole range one way."""
    number = 0
    while number < size:
        node = nodes[sources[number]]
        while node.left >= 0:
            row = 2 * node.covariate + node.missing_right
            some_left = low[row] <= node.threshold
            if some_left & (high[row] > node.threshold):
                sources[size], sources[size + 1] = node.left, node.right
                trees[size] = trees[size + 1] = trees[number]
                break
            node = nodes[node.right + some_left * (node.left - node.right)]
        pruned[number] = node
        if node.left >= 0:
            pruned[number].left, pruned[number].right = size, size + 1
            size += 2
        number += 1


@njit(cache=True, nogil=True)
def _descend(nodes: NDArray, block: NDArray, queue: NDArray, masks: NDArray, roots: int) -> int:
    """Walk breadth first, and leave the leaves reached at the front of the queue.

    Every entry is written and then kept or not by arithmetic, since a branch here would be mispredicted half the time.
    """
    head, tail, leaves = np.uint64(0), np.uint64(roots), np.uint64(0)
    while head < tail:
        number, mask = queue[head], masks[head]
        head += np.uint64(1)
        node = nodes[number]
        left, right = node.left, node.right
        goes_left = at_most(block, (2 * node.covariate + node.missing_right) * BLOCK, node.threshold)
        queue[leaves], masks[leaves] = number, mask
        leaves += np.uint64(left < 0)
        queue[tail], masks[tail] = left, mask & goes_left
        tail += np.uint64((mask & goes_left != 0) & (left >= 0))
        queue[tail], masks[tail] = right, mask & ~goes_left
        tail += np.uint64((mask & ~goes_left != 0) & (left >= 0))
    return int(np.int64(leaves))


@njit(cache=True, nogil=True)
def _weighted_median(
    nodes: NDArray, trees: NDArray, votes: NDArray, leaves: NDArray, masks: NDArray, out: NDArray
) -> None:
    """Count votes from the lowest leaf upwards. A cell takes the leaf at which it reaches half of them."""
    values = np.array([nodes[leaf].value for leaf in leaves])
    lacking = np.full(BLOCK, votes.sum() / 2)
    decided = 0
    for leaf in np.argsort(values):
        add_where(lacking, masks[leaf], -votes[trees[leaves[leaf]]])
        reached = at_most(lacking, 0, 0.0)
        add_where(out, reached & ~decided, np.float64(values[leaf]))
        decided = reached
