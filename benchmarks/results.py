"""Time counts, queries and exports on finished runs: `python benchmarks/results.py RUN_DIR...`.

Prints a Markdown table of seconds by the clock (and of CPU, children included), a column for each run.
With `--circle`, only the first count is timed, which suits a very large run.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import numpy as np
import rasterio
from scipy.ndimage import zoom

from popengine.results.areas import around
from popengine.results.counts import count_people, grid_of
from popengine.results.exports.formats import exports
from popengine.results.exports.grids import GridOptions, write_grid
from popengine.results.exposure import in_areas, in_raster
from popengine.results.hazard import read_hazard
from popengine.results.query import answer
from popengine.results.query.questions import ready_questions
from popengine.results.run import Run, open_run

Tasks = Iterator[tuple[str, Callable[[], object]]]


def counts(run: Run, folder: Path) -> Tasks:
    places = run.sql("SELECT lon, lat FROM cells WHERE people > 0 ORDER BY hash(row, col) LIMIT 1000")
    points = gpd.GeoDataFrame(geometry=gpd.points_from_xy(places["lon"], places["lat"]), crs=4326)
    circle = around(points.geometry[:1], 10_000)
    circle.to_file(folder / "circle.gpkg")
    count_people(run, circle)  # The dashboard is warm.
    yield "Count a circle of 10 km radius", partial(count_people, run, circle, references=True)
    yield "Count every census unit", partial(count_people, run, run.shapes().geometry)
    yield "Exposure within 3 km of 1,000 points", partial(in_areas, run, points, "points", within_m=[3000])
    hazard = read_hazard(run, simulated_depths(run, folder / "depths.tif"))
    yield "Exposure by 4 bands of a raster with half the cell size", partial(in_raster, run, hazard, [0, 0.5, 1, 2])
    yield "`popengine count`, that circle", partial(command, "count", run.folder, folder / "circle.gpkg")


def queries(run: Run, folder: Path) -> Tasks:
    def ask(sql: str) -> None:
        with answer({"run_1": run, "run_2": run}, sql, rows=5000) as rows:
            rows.read_all()

    for question in ready_questions({"run_1": run, "run_2": run}):
        yield question.title, partial(ask, question.sql.format(number=question.number, other="run_2"))
    yield "`popengine query`, a sum", partial(command, "query", run.folder, "SELECT sum(people) FROM cells")
    yield "`popengine query`, every cell", partial(command, "query", run.folder, "FROM cells")


def files(run: Run, folder: Path) -> Tasks:
    for name, source in exports(run, GridOptions()).items():
        if callable(source):
            yield f"`{name}`", partial(source, folder / name)
    for label, options in {
        "in WGS84": GridOptions("EPSG:4326"),
        "clipped to a unit": GridOptions(clip=run.shapes().geometry[:1]),
        "in whole numbers": GridOptions(whole_numbers=True),
    }.items():
        yield f"`population.tif` {label}", partial(write_grid, run, folder / f"{label}.tif", options)
    yield "`popengine export`, a GeoTIFF", partial(command, "export", run.folder, folder / "command.tif")


def simulated_depths(run: Run, path: Path) -> Path:
    grid = grid_of(run).zoom_out(0.5)
    coarse = np.random.default_rng(0).normal(size=np.add(tuple(grid.shape), 39) // 20).astype(np.float32)
    depths = zoom(coarse, 20, order=1)[: grid.height, : grid.width].clip(0)
    with rasterio.open(
        path, "w", "GTiff", *grid.shape.xy, 1, str(grid.crs), grid.transform, "float32", tiled=True
    ) as out:
        out.write(depths, 1)
    return path


def command(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "popengine", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def timed(task: Callable[[], object]) -> str:
    start, cpu = time.perf_counter(), sum(os.times()[:4])
    task()
    return f"{time.perf_counter() - start:.2f} ({sum(os.times()[:4]) - cpu:.2f})"


def main(runs: list[Run], only_circle: bool) -> None:
    rows: dict[str, list[str]] = {}
    for column, run in enumerate(runs):
        with TemporaryDirectory() as folder:
            tasks = chain.from_iterable(group(run, Path(folder)) for group in (counts, queries, files))
            for label, task in islice(tasks, 1 if only_circle else None):
                rows.setdefault(label, [""] * len(runs))[column] = timed(task)
    print("| |", *(f"{run.record.region.name}, {run.record.cells:,} cells |" for run in runs))
    print("|---" * (len(runs) + 1) + "|")
    for label, seconds in rows.items():
        print("|", " | ".join([label, *seconds]), "|")


if __name__ == "__main__":
    main([open_run(folder) for folder in sys.argv[1:] if folder != "--circle"], "--circle" in sys.argv)
