"""Walking at scale: `python -m benchmarks.walking RUN_DIR`.

It lays a simulated street grid of a million segments over a run, with no shared points where streets cross, and counts
the walks to 1,000 facilities that stand where people live.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import numpy as np
import shapely

import popengine
from popengine.analysis.zonal import grid_of
from popengine.runs.run import Run

STREETS = 500
"""Each way. A street has 1,000 segments."""
FACILITIES = 1000
SIDE_M = 50_000


def streets(run: Run, centre: np.ndarray) -> gpd.GeoDataFrame:
    rng = np.random.default_rng(0)
    along, across = np.meshgrid(np.linspace(-0.5, 0.5, 1001), np.linspace(-0.5, 0.5, STREETS))
    lines = np.concatenate([np.stack([along, across], axis=-1), np.stack([across, along], axis=-1)]) * SIDE_M
    return gpd.GeoDataFrame(
        geometry=shapely.linestrings(lines + centre + rng.normal(0, 5, lines.shape)), crs=run.record.crs
    )


def main(run: Run) -> None:
    centre = np.array(grid_of(run).extent.centroid.points[0])
    cells = run.sql("SELECT x, y, people FROM cells WHERE abs(x - $1) < $3 AND abs(y - $2) < $3", *centre, SIDE_M / 2)
    chosen = cells.sample(FACILITIES, weights="people", replace=True, random_state=0)
    facilities = gpd.GeoSeries.from_xy(chosen["x"], chosen["y"], crs=run.record.crs)
    with TemporaryDirectory() as folder:
        streets(run, centre).to_parquet(path := Path(folder, "streets.parquet"))
        region = run.record.region.changed(layers={"streets": {"kind": "roads", "path": path}})
        tasks = {
            "first count, with the network": lambda: popengine.within_walk(run, facilities, region=region),
            "second count": lambda: popengine.within_walk(run, facilities, region=region),
            "10 new sites": lambda: popengine.suggest_sites(run, facilities, 15, 10, region=region),
        }
        for name, task in tasks.items():
            start, cpu = time.perf_counter(), time.process_time()
            task()
            print(f"{name}: {time.perf_counter() - start:.1f} s, {time.process_time() - cpu:.1f} s of CPU")


if __name__ == "__main__":
    main(popengine.open_run(sys.argv[1]))
