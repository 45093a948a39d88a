"""A made-up prefecture of any size, whose people are known cell by cell."""

from pathlib import Path

import numpy as np
import tomlkit

from benchmarks.simulation.buildings import build, residents, survey
from benchmarks.simulation.census import age_groups, count_units
from benchmarks.simulation.land import YEAR, shape_land
from benchmarks.simulation.layers import CREDIT, write_layers, write_reference
from benchmarks.simulation.settlement import settle

FULL_SIZE_KM = 124
"""The size at which there are 657 villages, a million buildings and 100,000 POIs."""


def simulate(folder: Path, *, size_km: float = 6, seed: int = 0, ages: bool = False) -> Path:
    """Write a region of `size_km` squared into `folder`, and return the path of its `region.toml`.

    Beside the region's own files lie the answers, which it does not name: `truth.tif` has the people of each 100 m
    cell, and `truth.parquet` those of about six blocks in each village. With `ages`, villages have two age groups too.
    """
    rng = np.random.default_rng(seed)
    scale = size_km / FULL_SIZE_KM
    # Small regions are denser, so that even a test region has enough villages to train on.
    village_count, building_count = round(657 * scale**0.9), round(1e6 * scale**1.9)
    land = shape_land(size_km, rng)
    settlement = settle(land, village_count, rng)
    buildings = build(land, settlement, round(building_count * 1.05), rng)
    buildings["people"] = residents(land, settlement, buildings, rng)
    townships, villages, blocks = count_units(land, buildings, village_count, rng)
    people = land.total(buildings.cell, buildings.people)

    folder.mkdir(parents=True, exist_ok=True)
    townships.to_file(folder / "townships.gpkg")
    counts = age_groups(villages["pop"], rng) if ages else {}
    villages.assign(**counts).to_file(folder / "census.gpkg")
    blocks.to_parquet(folder / "truth.parquet", compression="zstd")
    land.write(folder / "truth.tif", people.astype("float32"))
    columns = {"id": "code", "name": "name", "population": "pop", "credit": CREDIT}
    region = {
        "name": "Simulated prefecture",
        "year": YEAR,
        "simulated": True,
        "cell_size_m": 100,
        "census": [
            {"boundaries": "townships.gpkg", **columns},
            {"boundaries": "census.gpkg", **columns, "parent": "township", "counts": list(counts)},
        ],
        "layers": write_layers(folder, land, settlement, survey(land, buildings, building_count, rng), rng),
        "references": {"Simulated 1 km grid": write_reference(folder, land, people, rng)},
    }
    path = folder / "region.toml"
    path.write_text(tomlkit.dumps(region), encoding="utf-8")
    return path
