"""The simulated townships, villages and blocks, with their counts."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from benchmarks.simulation.land import CELL_M, CRS, TRANSFORM, Land, noise, pick

BLOCKS_PER_VILLAGE = 6
VILLAGES_PER_TOWNSHIP = 8


def count_units(
    land: Land, buildings: pd.DataFrame, village_count: int, rng: Generator
) -> tuple[gpd.GeoDataFrame, gpd.GeoDataFrame, gpd.GeoDataFrame]:
    """Townships, villages and blocks. They nest exactly, and are smaller where people are many."""
    crowd = ndimage.gaussian_filter(land.total(buildings.cell, buildings.people), 4)
    weights = (crowd + crowd.mean() / 4) ** 0.65 * (land.inside & ~land.lake)
    seeds = land.centres(pick(weights, village_count * BLOCKS_PER_VILLAGE, rng))
    seeds += rng.uniform(-0.4, 0.4, seeds.shape) * CELL_M
    village = _gather(seeds, village_count)
    seats = pd.DataFrame(seeds).groupby(village).mean().to_numpy()
    township = _gather(seats, max(3, village_count // VILLAGES_PER_TOWNSHIP)) + 1
    number = pd.Series(township).groupby(township).cumcount().to_numpy() + 1

    shapes = _winding_cells(land, seeds, rng)
    block, building = shapely.STRtree(shapely.points(buildings[["x", "y"]])).query(shapes, "intersects")
    block = block[np.unique(building, return_index=True)[1]]  # a building on a border is counted once
    columns = {
        "code": [f"{100 + town}{order:02}" for town, order in zip(township[village], number[village], strict=True)],
        "name": [f"Village {town}-{order}" for town, order in zip(township[village], number[village], strict=True)],
        "township": (100 + township[village]).astype(str),
        "pop": np.bincount(block, buildings.people, len(shapes)).astype(int),
    }
    blocks = gpd.GeoDataFrame(columns, geometry=shapes, crs=CRS)
    villages = blocks.dissolve(["code", "name", "township"], "sum", as_index=False)
    townships = villages.dissolve("township", {"pop": "sum"}).reset_index(names="code")
    townships["name"] = [f"Township {int(code) - 100}" for code in townships.code]
    return townships, villages, blocks[["code", "pop", "geometry"]].rename(columns={"code": "parent"})


def age_groups(people: pd.Series, rng: Generator) -> dict[str, NDArray[np.int64]]:
    """The children and the old of each village. The young have left the smaller ones for the towns."""
    old = rng.binomial(people, np.clip(0.4 - 0.032 * np.log1p(people), 0.05, 0.4))
    return {"aged_0_14": rng.binomial(people - old, 0.2), "aged_65_plus": old}


def _gather(points: NDArray[np.float64], count: int) -> NDArray[np.intp]:
    """Each point's group among `count` compact groups, none of them empty."""
    seats = np.arange(count)
    tree = KDTree(points)
    for _round in range(3):
        middles = pd.DataFrame(points).groupby(KDTree(points[seats]).query(points)[1]).mean()
        moved = tree.query(middles)[1]
        seats = moved if len(set(moved)) == count else seats
    return KDTree(points[seats]).query(points)[1]


def _winding_cells(land: Land, seeds: NDArray[np.float64], rng: Generator) -> NDArray[np.object_]:
    """The part of the region nearest to each seed, with its straight borders bent as real ones are."""
    bends = [np.tanh(noise(land.side, 12, rng, 2.6)) * CELL_M for _axis in "xy"]

    def bend(xy: NDArray[np.float64]) -> NDArray[np.float64]:
        col, row = ~TRANSFORM @ tuple(xy.T)
        return (xy + np.column_stack([ndimage.map_coordinates(shift, [row, col], order=1) for shift in bends])).round(1)

    cells = shapely.voronoi_polygons(shapely.multipoints(seeds), extend_to=land.outline, ordered=True)
    clipped = shapely.intersection(shapely.get_parts(cells), land.outline)
    bent = shapely.transform(shapely.segmentize(clipped, 1.5 * CELL_M), bend)
    return shapely.make_valid(bent, method="structure", keep_collapsed=False)
