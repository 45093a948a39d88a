"""Where the simulated city, towns and hamlets lie, and the roads between them."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import shapely
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

from benchmarks.simulation.land import CELL_M, CRS, Field, Land, noise, pick


@dataclass(frozen=True)
class Settlement:
    """The pattern that buildings follow."""

    urban: Field
    """1 at the heart of the city, less in towns, and 0 in the country."""
    pull: Field
    """How strongly each cell draws buildings."""
    zone: Field
    """A position in `ZONES`."""
    roads: gpd.GeoDataFrame


ZONES = ("countryside", "residential", "commercial", "industrial", "park")


def settle(land: Land, village_count: int, rng: Generator) -> Settlement:
    """A city by the lake, with towns and hamlets on the valley floors."""
    habitable = land.inside & ~land.lake
    ease = habitable * np.exp(-land.slope / 0.12 - (land.elevation_m - 900) / 160)
    from_city = ndimage.distance_transform_edt(land.total([land.city]) == 0) / land.side
    towns = pick(ease**0.6 * from_city**3, village_count // 16 + 1, rng)
    hamlets = pick(ease**0.5 * from_city, land.side**2 // 260, rng)

    cost = 1 + 14 * land.slope + 200 * land.lake + 20 * ~land.inside + np.exp(noise(land.side, 6, rng))
    graph = _travel_graph(cost)
    main_roads, on_main = _route(land, graph, np.array([land.city]), towns)
    lanes, on_lane = _route(land, graph, on_main, hamlets)

    town_sizes = rng.uniform(0.3, 0.65, len(towns))
    from_main = ndimage.distance_transform_edt(land.total(on_main) == 0)
    ribbon = np.exp(-from_main / 1.5)
    # The city reaches out along its main roads.
    sprawl = np.exp(0.3 * noise(land.side, land.side / 20, rng, 2)) * (1 + 0.9 * np.exp(-from_main / land.side * 70))
    centres = np.exp(-((from_city / 0.034 / sprawl) ** 1.3)) + sprawl / 2 * _glow(
        land, towns, town_sizes, land.side**0.6 / 8
    )
    urban = np.minimum(centres, 1) * habitable
    urban[urban < 0.14] = 0

    mix = noise(land.side, 7, rng, 2.4)
    zone = np.select([urban == 0, mix < -1.5, (mix > 0.9) & (urban < 0.45), urban + 0.2 * mix > 0.95], [0, 4, 3, 2], 1)
    country = _glow(land, hamlets, rng.lognormal(-0.6, 0.7, len(hamlets)), 1.2) + 0.04 * (land.total(on_lane) > 0)
    pull = (4 * urban + country + centres**1.3 + 0.3 * ribbon * ease**0.5) * habitable * (zone != 4)
    lines = {"main road": main_roads, "lane": lanes, "street": _streets(land, urban > 0)}
    rows = [(category, line) for category, group in lines.items() for line in group]
    roads = gpd.GeoDataFrame(rows, columns=["category", "geometry"], crs=CRS)
    return Settlement(urban, pull * np.exp(0.5 * noise(land.side, 2, rng)), zone, roads)


def _glow(land: Land, cells: ArrayLike, peaks: ArrayLike, radius: float) -> Field:
    return ndimage.gaussian_filter(land.total(cells, peaks), radius) * 2 * np.pi * radius**2


def _travel_graph(cost: Field) -> sparse.csr_array:
    """Each cell joined to its neighbours. Steps that wrap round the grid's edge lie far outside the region."""
    side, flat = len(cost), cost.ravel()
    lengths = {1: 1, side: 1, side - 1: 2**0.5, side + 1: 2**0.5}
    steps = [(flat[step:] + flat[:-step]) * length for step, length in lengths.items()]
    return sparse.diags_array(steps, offsets=list(lengths), format="csr")


def _route(land: Land, graph: sparse.csr_array, network: Field, places: Field) -> tuple[list[shapely.Geometry], Field]:
    """The cheapest roads from places to the cells of a network, and the cells of the network with those roads."""
    previous = dijkstra(graph, directed=False, indices=network, min_only=True, return_predecessors=True)[1]
    paved, lines = set(network), []
    for place in places:
        path = [place]
        while path[-1] not in paved:
            paved.add(path[-1])
            path.append(previous[path[-1]])
        if len(path) > 1:
            lines.append(shapely.LineString(land.centres(path)).simplify(0.7 * CELL_M))
    return lines, np.array(sorted(paved))


def _streets(land: Land, urban: Field) -> list[shapely.Geometry]:
    """A street along every second row and column of urban cells."""
    row, col = np.nonzero(urban)
    corner = land.centres(row * land.side + col) - CELL_M / 2
    east, north = corner[row % 2 == 0], corner[col % 2 == 0]
    ends = [np.stack([start, start + step], axis=1) for start, step in [(east, (CELL_M, 0)), (north, (0, CELL_M))]]
    return [line for way in ends for line in shapely.get_parts(shapely.line_merge(shapely.MultiLineString(list(way))))]
