"""The simulated buildings, who lives in them, and what a survey records of them."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.random import Generator
from numpy.typing import NDArray

from benchmarks.simulation.land import CELL_M, CRS, YEAR, Land, noise, pick
from benchmarks.simulation.settlement import Settlement

LOTS_PER_SIDE = 4
USES = np.array(["residential", "commercial", "industrial", "public", "agricultural"])
USE_SHARES = np.array(  # a row for each of the settlement's ZONES but parks
    [
        [0.72, 0.02, 0.01, 0.02, 0.23],
        [0.83, 0.10, 0.02, 0.05, 0.00],
        [0.35, 0.53, 0.00, 0.12, 0.00],
        [0.08, 0.07, 0.84, 0.01, 0.00],
    ]
)
LIVED_IN = {"residential": 1.0, "commercial": 0.12, "industrial": 0.1, "public": 0.2, "agricultural": 0.0}
"""Flats above shops and dormitories put some people in buildings that are not homes."""


def build(land: Land, settlement: Settlement, count: int, rng: Generator) -> pd.DataFrame:
    """Buildings on lots of their own, with their `cell`, their centre and their true attributes."""
    lots = LOTS_PER_SIDE**2
    open_cells = np.flatnonzero(settlement.pull > 0.01)
    place, lot = np.divmod(np.sort(pick(settlement.pull.flat[open_cells].repeat(lots), count, rng)), lots)
    cell = open_cells[place]
    offset_m = (np.column_stack(np.divmod(lot, LOTS_PER_SIDE)) + 0.5) * CELL_M / LOTS_PER_SIDE - CELL_M / 2
    x, y = (land.centres(cell) + offset_m + rng.uniform(-2, 2, (count, 2))).round().T

    urban = settlement.urban.flat[cell]
    use = USES[(rng.random((count, 1)) > USE_SHARES.cumsum(axis=1)[settlement.zone.flat[cell], :-1]).sum(axis=1)]
    newness = noise(land.side, 5, rng).flat[cell] + 0.4 * rng.normal(size=count)
    floors = np.ceil((1.2 + 5 * urban) * np.exp(0.3 * newness)).astype(int)
    floors = np.where(np.isin(use, ["industrial", "agricultural"]), np.minimum(floors, 2), floors)
    side_m = np.where(use == "industrial", 19, 9 + 7 * np.sqrt(urban))
    width_m, depth_m = np.clip(side_m * rng.lognormal(0, 0.2, (2, count)), 4, 21).round()
    return pd.DataFrame(
        {
            "cell": cell,
            "x": x,
            "y": y,
            "width_m": width_m,
            "depth_m": depth_m,
            "floors": floors,
            "height_m": (floors * rng.uniform(2.8, 3.6, count)).round(),
            "footprint_m2": width_m * depth_m,
            "floor_area_m2": width_m * depth_m * floors,
            "year_built": np.minimum(YEAR, 1996 + 11 * newness).astype(int),
            "use": use,
            "setting": np.where(urban > 0, "urban", "rural"),
        }
    )


def residents(land: Land, settlement: Settlement, buildings: pd.DataFrame, rng: Generator) -> NDArray[np.int64]:
    """The people of each building. Much of what decides them is in no layer."""
    cell, age = buildings.cell.to_numpy(), YEAR - buildings.year_built
    space_m2 = np.where(settlement.urban.flat[cell] > 0, 62 - 0.5 * np.minimum(age, 50), 60)
    unsold = np.where(age < 6, 0.4, 1)
    out_migration = np.exp(-(land.elevation_m.flat[cell] - 900) / 700)
    unseen = np.exp(0.2 * noise(land.side, 25, rng) + 0.2 * noise(land.side, 3, rng)).flat[cell]
    expected = buildings.floor_area_m2**0.9 * 1.6 * buildings.use.map(LIVED_IN) / space_m2
    return rng.poisson(expected * unsold * out_migration * unseen * rng.gamma(5, 1 / 5, len(cell)))


def survey(land: Land, buildings: pd.DataFrame, count: int, rng: Generator) -> gpd.GeoDataFrame:
    """The `count` footprints that were mapped. Some patches are missed, and some uses are wrong."""
    found = np.exp(np.minimum(0, 2 * noise(land.side, 4, rng).flat[buildings.cell.to_numpy()] + 2))
    mapped = buildings.iloc[np.sort(pick(found, count, rng))].reset_index(drop=True)
    mapped["use"] = mapped.use.where(rng.random(count) > 0.08, rng.permutation(mapped.use.to_numpy()))
    west, south = mapped.x - mapped.width_m // 2, mapped.y - mapped.depth_m // 2
    footprints = shapely.box(west, south, west + mapped.width_m, south + mapped.depth_m)
    return gpd.GeoDataFrame(
        mapped.drop(columns=["x", "y", "width_m", "depth_m", "people"]), geometry=footprints, crs=CRS
    )
