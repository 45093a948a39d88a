"""Time `popengine run` where its cost could outgrow the job.

    python -m benchmarks.awkward [FOLDER]

A far island and many further counts are simulated, and each is set against the same region without them. The first run
of an installation is the bundled simulated prefecture's, from a copy of the package with nothing compiled. FOLDER holds
a region as `benchmarks.regions` describes, whose finer units are given as the census, each under its `parent`.
"""

import argparse
import shutil
from contextlib import chdir
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

import popengine
from benchmarks.measuring import measure_run
from popengine.region import Region, read_region, write_region

BUNDLED = Path(__file__).parents[1] / "data" / "simulated"
REPEATS = 3
ISLAND_DEGREES = {"none": (0.03, 0), "4,600 km away": (34.5, -30.5), "9,300 km away": (53, -69)}


def with_island(folder: Path, east: float, north: float) -> Path:
    corners = np.array([(2, 48), (2.01, 48), (2.02, 48), (2 + east, 48 + north)])
    squares = shapely.box(*corners.T, *(corners + 0.01).T)
    gpd.GeoDataFrame({"code": list("abcd"), "pop": 250}, geometry=squares, crs=4326).to_file(folder / "census.gpkg")
    census = [{"boundaries": folder / "census.gpkg", "id": "code", "population": "pop"}]
    return _written(Region(name="Simulated", simulated=True, census=census), folder)


def with_further_counts(folder: Path, count: int) -> Path:
    region, random = read_region(BUNDLED), np.random.default_rng(0)
    units = gpd.read_file(region.census[-1].boundaries)
    people = units[region.census[-1].population]
    parts = pd.DataFrame({f"group_{number}": (people * random.random(len(units))).round() for number in range(count)})
    units.join(parts).to_file(folder / "census.gpkg")
    finest = region.census[-1].model_dump() | {
        "boundaries": folder / "census.gpkg",
        "counts": list(parts),
        "groups": {},
    }
    return _written(region.changed(census=[*region.census[:-1], finest]), folder)


def with_finer_census(source: Path, folder: Path) -> Path:
    region, finer = read_region(source), gpd.read_parquet(source / "truth.parquet")
    finer[["parent", "pop", "geometry"]].assign(code=finer.index.astype(str)).to_file(folder / "finer.gpkg")
    level = {"boundaries": folder / "finer.gpkg", "id": "code", "parent": "parent", "population": "pop"}
    return _written(region.changed(census=[*region.census, level]), folder)


def _written(region: Region, folder: Path) -> Path:
    write_region(region, folder / "region.toml")
    return folder / "region.toml"


def _seconds(region: Path, *flags: str) -> float:
    return median(measure_run(region, *flags).seconds for _repeat in range(REPEATS))


def _print_ratios(title: str, seconds: dict[str, float]) -> None:
    first = next(iter(seconds.values()))
    for case, own in seconds.items():
        print(f"{title}, {case}: {own:.1f} s, {own / first:.2f} times")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    arguments = parser.parse_args()
    with TemporaryDirectory() as name:
        scratch = Path(name)
        _print_ratios("Island", {case: _seconds(with_island(scratch, *far)) for case, far in ISLAND_DEGREES.items()})
        by_counts = {str(count): _seconds(with_further_counts(scratch, count), "--no-validate") for count in (20, 200)}
        _print_ratios("Further counts", by_counts)
        if arguments.folder:
            print(f"Finer census, validated: {_seconds(with_finer_census(arguments.folder.absolute(), scratch)):.1f} s")
        shutil.copytree(
            Path(popengine.__file__).parent, scratch / "popengine", ignore=shutil.ignore_patterns("__pycache__")
        )
        with chdir(scratch):
            first, second = measure_run(BUNDLED), measure_run(BUNDLED)
    for title, run in (("First", first), ("Second", second)):
        print(f"{title} run: the grid at {run.map_s:.1f} s, validated at {run.seconds:.1f} s")


if __name__ == "__main__":
    main()
