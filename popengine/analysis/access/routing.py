"""Walking distances between points, along a network or else in a straight line."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from popengine.analysis.access.street_network import EDGE_M, Floats, Indices, Network, nearest_on

NEAR_EDGES = 4
"""How many of the edges with the nearest middles are measured, to find the nearest."""
GROUPS_AT_ONCE = 64
LEAST_M = 1e-6
"""A sparse graph has no edges of length 0."""


@dataclass(frozen=True)
class Access:
    """Points, each with the two `nodes` of its nearest edge, the way to each, and the `gap_m` to that edge."""

    xy: Floats
    nodes: Indices
    to_nodes_m: Floats
    gap_m: Floats

    def __getitem__(self, chosen: Indices) -> "Access":
        return Access(self.xy[chosen], self.nodes[chosen], self.to_nodes_m[chosen], self.gap_m[chosen])


@dataclass(frozen=True)
class Router:
    """A walk goes straight to the nearest street, along the streets, and straight to its end.

    It is all straight if that is hardly farther than the nearest street, or if there is no network.
    """

    network: Network | None

    def nearest_m(self, sources: Floats, targets: Floats, limit_m: float) -> Floats:
        """Each target's walk to the nearest source, or infinity if that is past the limit."""
        if not len(sources):
            return np.full(len(targets), np.inf)
        walk_m = KDTree(sources).query(targets, distance_upper_bound=limit_m, workers=-1)[0]
        near = np.flatnonzero(np.isfinite(walk_m))
        if self.network is not None:
            ends, every_node = self._access(targets[near]), np.arange(len(self.network.xy))
            by_node = self._spread(every_node, self._access(sources), np.zeros(len(sources), np.int64), limit_m)
            walk_m[near] = _walks(by_node[:, ends.nodes], ends, walk_m[near])[0]
        return np.where(walk_m <= limit_m, walk_m, np.inf)

    def reach(self, sources: Floats, group: Indices, targets: Floats, limit_m: float) -> Iterator[tuple[int, Indices]]:
        """Each group of sources, with the targets that are within the limit of any of them."""
        if not len(sources):
            return
        near = np.flatnonzero(np.isfinite(KDTree(sources).query(targets, distance_upper_bound=limit_m, workers=-1)[0]))
        near = near[np.argsort(targets[near, 0], kind="stable")]
        starts, ends = self._access(sources), self._access(targets[near])
        for members in _neighbouring(sources, group, 2 * limit_m):
            labels, local = np.unique(group[members], return_inverse=True)
            low, high = sources[members].min(axis=0) - limit_m, sources[members].max(axis=0) + limit_m
            chosen = _in_box(ends.xy, low, high)
            walk_m = np.full((len(labels), len(chosen)), np.inf)
            x, y = ends.xy[chosen].T
            for row, (east, north) in zip(local, sources[members], strict=True):
                np.minimum(walk_m[row], np.sqrt((x - east) ** 2 + (y - north) ** 2), out=walk_m[row])
            if self.network is not None:
                nodes = _in_box(self.network.xy, low - EDGE_M, high + EDGE_M)
                by_node = np.pad(
                    self._spread(nodes, starts[members], local, limit_m), ((0, 0), (0, 1)), constant_values=np.inf
                )
                walk_m = _walks(by_node[:, _positions(nodes, ends.nodes[chosen])], ends[chosen], walk_m)
            for label, row_m in zip(labels, walk_m, strict=True):
                yield int(label), near[chosen[row_m <= limit_m]]

    def on_streets(self, xy: Floats) -> Floats:
        """Each point moved to its nearest street."""
        return xy if self.network is None else self._nearest_edges(self.network, xy)[1]

    @cached_property
    def _graph(self) -> sparse.csr_array:
        assert self.network is not None
        return self.network.graph()

    @cached_property
    def _middles(self) -> KDTree:
        assert self.network is not None
        return KDTree(self.network.xy[self.network.edges].mean(axis=1), balanced_tree=False)

    def _nearest_edges(self, network: Network, xy: Floats) -> tuple[Indices, Floats]:
        ranks = np.arange(min(NEAR_EDGES, len(network.edges))) + 1
        edges = network.edges[self._middles.query(xy, ranks, workers=-1)[1]]
        points = nearest_on(xy[:, None], network.xy[edges[..., 0]], network.xy[edges[..., 1]])
        best = np.arange(len(xy)), ((points - xy[:, None]) ** 2).sum(axis=-1).argmin(axis=1)
        return edges[best], points[best]

    def _access(self, xy: Floats) -> Access:
        if self.network is None:
            return Access(xy, np.zeros((len(xy), 2), np.int64), np.zeros((len(xy), 2)), np.zeros(len(xy)))
        nodes, points = self._nearest_edges(self.network, xy)
        gap_m = np.linalg.norm(points - xy, axis=1)
        along_m = np.linalg.norm(self.network.xy[nodes] - points[:, None], axis=2)
        return Access(xy, nodes, along_m + gap_m[:, None], gap_m)

    def _spread(self, nodes: Indices, sources: Access, group: Indices, limit_m: float) -> Floats:
        """Groups by `nodes`: the walk from each group's nearest source, over those nodes alone."""
        streets, count = self._graph[nodes].tocoo(), len(nodes)
        ways = pd.Series(sources.to_nodes_m.ravel() + LEAST_M)
        ways = ways.groupby([group.repeat(2), _positions(nodes, sources.nodes.ravel())]).min()
        # Each group is one more node, from which one-way edges lead to the streets.
        tail = np.concatenate([streets.row, count + ways.index.get_level_values(0)])
        head = np.concatenate([_positions(nodes, streets.col), ways.index.get_level_values(1)])
        length_m, size = np.concatenate([streets.data, ways]), count + group.max() + 1
        graph = sparse.csr_array((length_m[head >= 0], (tail[head >= 0], head[head >= 0])), shape=(size, size))
        return dijkstra(graph, indices=np.arange(count, size), limit=limit_m)[:, :count]


def _walks(by_node_m: Floats, ends: Access, straight_m: Floats) -> Floats:
    """Groups by ends, from the walks to each end's two nodes and the straight line."""
    through = by_node_m + ends.to_nodes_m
    return np.where(straight_m <= ends.gap_m + EDGE_M, straight_m, np.minimum(through[..., 0], through[..., 1]))


def _neighbouring(sources: Floats, group: Indices, side_m: float) -> Iterator[Indices]:
    """The sources of a few groups that lie in one square, so that a search covers little of the network."""
    _labels, first, position = np.unique(group, return_index=True, return_inverse=True)
    squares = pd.DataFrame(sources[first] // side_m, columns=["x", "y"])
    squares["batch"] = squares.groupby(["x", "y"]).cumcount() // GROUPS_AT_ONCE
    batch = squares.groupby(["x", "y", "batch"]).ngroup().to_numpy()[position]
    yield from pd.Series(batch).groupby(batch).indices.values()


def _in_box(xy: Floats, low: Floats, high: Floats) -> Indices:
    """Of points in order from west to east."""
    first, last = bisect_left(xy[:, 0], low[0]), bisect_right(xy[:, 0], high[0])
    return first + np.flatnonzero((xy[first:last, 1] >= low[1]) & (xy[first:last, 1] <= high[1]))


def _positions(nodes: Indices, wanted: Indices) -> Indices:
    """Each wanted node's position among the sorted `nodes`, or -1."""
    position = np.searchsorted(nodes, wanted)
    return np.where(np.append(nodes, -1)[position] == wanted, position, -1)
