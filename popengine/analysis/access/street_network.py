"""A routable network from lines as people digitise them: crossing with no shared point, or not quite meeting."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

GAP_M = 10
"""A dead end this close to a street joins it."""
BREAK_M = 50
"""Or this close, if the two would not be connected at all."""
STRAY_M = 500
"""A piece of network that is shorter than this in all, and joins nothing, is left out."""
EDGE_M = 50
"""The longest edge, so that the nearest edge can be found from the edges' middles."""
NODES_PER_M = 100
"""Points are one node when they agree to a centimetre."""


@dataclass(frozen=True)
class Network:
    """Nodes in order from west to east, and the two nodes of each straight edge."""

    xy: Floats
    edges: Indices

    @property
    def lengths(self) -> Floats:
        return np.hypot(*(self.xy[self.edges[:, 1]] - self.xy[self.edges[:, 0]]).T)

    def graph(self) -> sparse.csr_array:
        """Nodes by nodes: the length of each edge, both ways."""
        one_way = sparse.csr_array((self.lengths, tuple(self.edges.T)), shape=(len(self.xy), len(self.xy)))
        return one_way + one_way.T


def build_network(starts: Floats, ends: Floats) -> Network:
    """From the two ends of straight segments, in metres."""
    drawn = _joined(starts, ends)
    start, end = drawn.xy[drawn.edges[:, 0]], drawn.xy[drawn.edges[:, 1]]
    tree = shapely.STRtree(shapely.linestrings(np.stack([start, end], axis=1)))
    first, second, crossing = _crossings(drawn, tree)
    dead_end, reached, landing = _links(drawn, tree, first, second)
    parts = np.ceil(drawn.lengths / EDGE_M).astype(np.int64)
    long = np.arange(len(parts)).repeat(parts - 1)
    step = np.arange(len(long)) - np.searchsorted(long, long) + 1
    between = start[long] + (end - start)[long] * (step / parts[long])[:, None]
    every = np.arange(len(start))
    segment = np.concatenate([every, every, first, second, reached, long])
    points = np.concatenate([start, end, crossing, crossing, landing, between])
    order = np.lexsort((np.hypot(*(points - start[segment]).T), segment))
    points, same = points[order], np.diff(segment[order]) == 0
    network = _joined(np.concatenate([points[:-1][same], dead_end]), np.concatenate([points[1:][same], landing]))
    return _without_strays(network)


def nearest_on(points: Floats, start: Floats, end: Floats) -> Floats:
    """The point of each segment that is nearest to its own point."""
    along = end - start
    share = dot(points - start, along) / dot(along, along)
    return start + along * np.clip(share, 0, 1)[..., None]


def dot(u: Floats, v: Floats) -> Floats:
    return u[..., 0] * v[..., 0] + u[..., 1] * v[..., 1]


def _joined(starts: Floats, ends: Floats) -> Network:
    steps = np.round(np.concatenate([starts, ends]) * NODES_PER_M).astype(np.int64)
    corner = steps.min(axis=0, initial=np.iinfo(np.int32).max)
    steps -= corner
    keys, node = np.unique(steps[:, 0] << 32 | steps[:, 1], return_inverse=True)
    low, high = np.sort(node.reshape(2, -1), axis=0)
    edges = pd.unique((low << 32 | high)[low != high])
    return Network((_unpacked(keys) + corner) / NODES_PER_M, _unpacked(np.sort(edges)))


def _unpacked(keys: Indices) -> Indices:
    return np.column_stack(np.divmod(keys, 2**32))


def _crossings(network: Network, tree: shapely.STRtree) -> tuple[Indices, Indices, Floats]:
    """The pairs of edges that cross between their nodes, and where."""
    first, second = tree.query(tree.geometries)
    first, second = first[first < second], second[first < second]
    (a, b), (c, d) = network.edges[first].T, network.edges[second].T
    apart = (a != c) & (a != d) & (b != c) & (b != d)
    first, second = first[apart], second[apart]
    a, b, c, d = (network.xy[node[apart]] for node in (a, b, c, d))
    with np.errstate(divide="ignore", invalid="ignore"):
        turn = _cross(b - a, d - c)
        on_first, on_second = _cross(c - a, d - c) / turn, _cross(c - a, b - a) / turn
    met = (on_first >= 0) & (on_first <= 1) & (on_second >= 0) & (on_second <= 1)
    return first[met], second[met], a[met] + (b - a)[met] * on_first[met, None]


def _cross(u: Floats, v: Floats) -> Floats:
    return u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0]


def _links(network: Network, tree: shapely.STRtree, first: Indices, second: Indices) -> tuple[Floats, Indices, Floats]:
    """Dead ends, the edges that they nearly reach, and the points on those. Edges `first` and `second` cross."""
    edges = network.edges
    component = _components(np.concatenate([edges, np.column_stack([edges[first, 0], edges[second, 0]])]), network)
    ends = np.flatnonzero(np.bincount(edges.ravel()) == 1)
    near, edge = tree.query(shapely.box(*(network.xy[ends] - BREAK_M).T, *(network.xy[ends] + BREAK_M).T))
    node = ends[near]
    landing = nearest_on(network.xy[node], network.xy[edges[edge, 0]], network.xy[edges[edge, 1]])
    gap_m = np.hypot(*(landing - network.xy[node]).T)
    broken = np.flatnonzero((component[node] != component[edges[edge, 0]]) & (gap_m <= BREAK_M))
    broken = broken[np.argsort(gap_m[broken], kind="stable")]
    linked = (gap_m <= GAP_M) & (edges[edge] != node[:, None]).all(axis=1)
    linked[broken[np.unique(node[broken], return_index=True)[1]]] = True
    return network.xy[node[linked]], edge[linked], landing[linked]


def _without_strays(network: Network) -> Network:
    component = _components(network.edges, network)[network.edges[:, 0]]
    length_m = np.bincount(component, network.lengths)
    return Network(network.xy, network.edges[length_m[component] >= min(STRAY_M, length_m.max())])


def _components(edges: Indices, network: Network) -> NDArray[np.int32]:
    links = sparse.coo_array((np.ones(len(edges), bool), tuple(edges.T)), shape=(len(network.xy), len(network.xy)))
    return connected_components(links, directed=False)[1]
