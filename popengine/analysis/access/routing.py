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

from popengine.analysis.access.street_network import EDGE_M, Floats, Indices, Network, dot, nearest_on
from popengine.messages import N_
from popengine.parallel import Workers
from popengine.progress import tracked

NEAR_EDGES = 4
"""How many of the edges with the nearest middles are measured, to find the nearest."""
GROUPS_AT_ONCE = 64
POINTS_AT_ONCE = 50_000
WALKING = N_("Walking the streets")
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
        return Access(*(values.take(chosen, axis=0) for values in vars(self).values()))

    def __setitem__(self, chosen: Indices, other: "Access") -> None:
        for name, values in vars(self).items():
            values[chosen] = getattr(other, name)

    @classmethod
    def unknown(cls, xy: Floats) -> "Access":
        return cls(xy, np.zeros((len(xy), 2), np.int64), np.zeros((len(xy), 2)), np.full(len(xy), np.nan))


@dataclass(frozen=True)
class Router:
    """A network with its search trees, or none."""

    network: Network | None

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
        edges = network.edges.take(self._middles.query(xy, ranks)[1], axis=0)
        points = nearest_on(xy[:, None], *(network.xy.take(edges[..., end], axis=0) for end in (0, 1)))
        gaps = points - xy[:, None]
        best = np.arange(len(xy)), dot(gaps, gaps).argmin(axis=1)
        return edges[best], points[best]

    def access(self, xy: Floats) -> Access:
        if self.network is None:
            return Access.unknown(xy)
        nodes, points = self._nearest_edges(self.network, xy)
        gap_m = np.hypot(*(points - xy).T)
        along_m = np.hypot(*(self.network.xy.take(nodes, axis=0) - points[:, None]).T).T
        return Access(xy, nodes, along_m + gap_m[:, None], gap_m)

    def spread(self, nodes: Indices, sources: Access, group: Indices, limit_m: float) -> Floats:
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


class Walks:
    """Walks to some targets: straight to the nearest street, along the streets, and straight to the end.

    A walk is all straight if that is hardly farther than the nearest street, or if there is no network.
    """

    def __init__(self, router: Router, targets: Floats) -> None:
        self.router, self.targets = router, np.ascontiguousarray(targets)
        self._ends = Access.unknown(self.targets.copy())

    def nearest_m(self, sources: Floats, limit_m: float) -> Floats:
        """Each target's walk to the nearest source, or infinity if that is past the limit."""
        if not len(sources):
            return np.full(len(self.targets), np.inf)
        walk_m = KDTree(sources).query(self.targets, distance_upper_bound=limit_m, workers=-1)[0]
        if (network := self.router.network) is not None:
            starts, one_group = self.router.access(sources), np.zeros(len(sources), np.int64)
            by_node = self.router.spread(np.arange(len(network.xy)), starts, one_group, limit_m)

            def along_streets(some: Indices) -> None:
                ends = self._access(some)
                walk_m[some] = _walks(by_node[:, ends.nodes], ends, walk_m[some])[0]

            near = np.flatnonzero(np.isfinite(walk_m))
            batches = np.array_split(near, len(near) // POINTS_AT_ONCE + 1)
            list(Workers().map(along_streets, tracked(WALKING, batches)))
        return np.where(walk_m <= limit_m, walk_m, np.inf)

    def reach(self, sources: Floats, group: Indices, limit_m: float) -> Iterator[tuple[int, Indices]]:
        """Each group of sources, with the targets that are within the limit of any of them."""
        if not len(sources):
            return
        starts, (order, from_west) = self.router.access(sources), self._from_west
        for members in tracked(WALKING, _neighbouring(sources, group, 2 * limit_m)):
            labels, local = np.unique(group[members], return_inverse=True)
            low, high = sources[members].min(axis=0) - limit_m, sources[members].max(axis=0) + limit_m
            chosen = order[_in_box(from_west, low, high)]
            walk_m = np.full((len(labels), len(chosen)), np.inf)
            x, y = self.targets.take(chosen, axis=0).T
            for row, (east, north) in zip(local, sources[members], strict=True):
                np.minimum(walk_m[row], np.sqrt((x - east) ** 2 + (y - north) ** 2), out=walk_m[row])
            is_near = (walk_m <= limit_m).any(axis=0)
            chosen, walk_m = chosen[is_near], walk_m[:, is_near]
            if (network := self.router.network) is not None:
                nodes, ends = _in_box(network.xy, low - EDGE_M, high + EDGE_M), self._access(chosen)
                by_node = self.router.spread(nodes, starts[members], local, limit_m)
                by_node = np.pad(by_node, ((0, 0), (0, 1)), constant_values=np.inf)
                walk_m = _walks(by_node[:, _positions(nodes, ends.nodes)], ends, walk_m)
            for label, row_m in zip(labels, walk_m, strict=True):
                yield int(label), chosen[row_m <= limit_m]

    @cached_property
    def _from_west(self) -> tuple[Indices, Floats]:
        order = np.argsort(self.targets[:, 0])
        return order, np.asfortranarray(self.targets.take(order, axis=0))

    def _access(self, chosen: Indices) -> Access:
        """Finding a target's street is the slowest step, so it is done once, and only when it is needed."""
        if len(new := chosen[np.isnan(self._ends.gap_m[chosen])]):
            self._ends[new] = self.router.access(self.targets.take(new, axis=0))
        return self._ends[chosen]


def _walks(by_node_m: Floats, ends: Access, straight_m: Floats) -> Floats:
    """Groups by ends, from the walks to each end's two nodes and the straight line."""
    through = by_node_m + ends.to_nodes_m
    return np.where(straight_m <= ends.gap_m + EDGE_M, straight_m, np.minimum(through[..., 0], through[..., 1]))


def _neighbouring(sources: Floats, group: Indices, side_m: float) -> list[Indices]:
    """The sources of a few groups that lie in one square, so that a search covers little of the network."""
    _labels, first, position = np.unique(group, return_index=True, return_inverse=True)
    squares = pd.DataFrame(sources[first] // side_m, columns=["x", "y"])
    squares["batch"] = squares.groupby(["x", "y"]).cumcount() // GROUPS_AT_ONCE
    batch = squares.groupby(["x", "y", "batch"]).ngroup().to_numpy()[position]
    return list(pd.Series(batch).groupby(batch).indices.values())


def _in_box(xy: Floats, low: Floats, high: Floats) -> Indices:
    """Of points in order from west to east."""
    first, last = bisect_left(xy[:, 0], low[0]), bisect_right(xy[:, 0], high[0])
    return first + np.flatnonzero((xy[first:last, 1] >= low[1]) & (xy[first:last, 1] <= high[1]))


def _positions(nodes: Indices, wanted: Indices) -> Indices:
    """Each wanted node's position among the sorted `nodes`, or -1."""
    position = np.searchsorted(nodes, wanted)
    return np.where(np.append(nodes, -1)[position] == wanted, position, -1)
