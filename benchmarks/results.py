"""Time checks, explanations, counts, queries and exports of finished runs, from Python and from the command line.

    python -m benchmarks.results RUN_DIR...

Prints a Markdown table of seconds. Python's are of a second call in a warm process; a command's include Python's start.
With `--circle`, only the first count is timed, which suits a very large run.
"""

import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import numpy as np
import rasterio
from scipy.ndimage import zoom

from benchmarks.measuring import measure
from popengine import check, write_region
from popengine.analysis.explain import fullest_cell
from popengine.analysis.explain.cell import explain_cell
from popengine.analysis.sql import answer
from popengine.analysis.sql.ready_questions import ready_questions
from popengine.analysis.zonal.areas import around
from popengine.analysis.zonal.counts import count_people, grid_of
from popengine.analysis.zonal.exposure import in_areas, in_raster
from popengine.analysis.zonal.hazard import read_hazard
from popengine.outputs.export.formats import exports
from popengine.outputs.export.grids import GridOptions, write_grid
from popengine.runs.run import Run, open_run


@dataclass(frozen=True)
class Task:
    label: str
    call: Callable[[], object]
    command: tuple[object, ...] = ()

    def seconds(self) -> list[str]:
        self.call()
        start = time.perf_counter()
        self.call()
        called = time.perf_counter() - start
        return [f"{called:.2f}", f"{measure('-m', 'popengine', *self.command).seconds:.2f}" if self.command else ""]


def counts(run: Run, folder: Path) -> Iterator[Task]:
    def counting(shapes: gpd.GeoDataFrame | gpd.GeoSeries, name: str) -> tuple[object, ...]:
        shapes.to_file(folder / name)
        return "count", run.folder, folder / name

    places = run.sql("SELECT lon, lat FROM cells WHERE people > 0 ORDER BY hash(row, col) LIMIT 1000")
    points = gpd.GeoDataFrame(geometry=gpd.points_from_xy(places["lon"], places["lat"]), crs=4326)
    circle = around(points.geometry[:1], 10_000)
    yield Task("Count a circle of 10 km radius", partial(count_people, run, circle), counting(circle, "circle.gpkg"))
    units = run.shapes().geometry
    yield Task("Count every census unit", partial(count_people, run, units), counting(units, "units.gpkg"))
    yield Task(
        "Exposure within 3 km of 1,000 points",
        partial(in_areas, run, points, "points", within_m=[3000]),
        (*counting(points, "points.gpkg"), "--within", 3000, "--by", "total"),
    )
    depths = simulated_depths(run, folder / "depths.tif")
    yield Task(
        "Exposure by 4 bands of a raster with half the cell size",
        partial(in_raster, run, read_hazard(run, depths), [0, 0.5, 1, 2]),
        ("count", run.folder, depths, "--bands", "0,0.5,1,2"),
    )


def inputs(run: Run, folder: Path) -> Iterator[Task]:
    write_region(run.record.region, file := folder / "region.toml")
    yield Task("Check the inputs", partial(check, file), ("check", file))
    yield Task("Explain a cell", partial(explain_cell, run, *fullest_cell(run)))


def queries(run: Run, folder: Path) -> Iterator[Task]:
    def ask(sql: str, rows: int | None) -> None:
        with answer({"run_1": run, "run_2": run}, sql, rows=rows) as batches:
            batches.read_all()

    for question in ready_questions({"run_1": run, "run_2": run}):
        sql = question.sql.format(number=question.number, other="run_2")
        yield Task(question.title, partial(ask, sql, 5000), ("query", run.folder, sql, "--with", run.folder))
    yield Task("Query every cell", partial(ask, "FROM cells", None), ("query", run.folder, "FROM cells"))


def files(run: Run, folder: Path) -> Iterator[Task]:
    def exporting(name: str, *flags: str) -> tuple[object, ...]:
        return "export", run.folder, folder / name, "--overwrite", *flags

    for name, source in exports(run, GridOptions()).items():
        if callable(source):
            yield Task(f"`{name}`", partial(source, folder / name), exporting(name))
    units = run.shapes()
    for label, options, flags in (
        ("in WGS84", GridOptions("EPSG:4326"), ["--crs", "EPSG:4326"]),
        ("clipped to a unit", GridOptions(clip=units.geometry[:1]), ["--unit", units.id[0]]),
        ("in whole numbers", GridOptions(whole_numbers=True), ["--whole-numbers"]),
    ):
        write = partial(write_grid, run, folder / "population.tif", options)
        yield Task(f"`population.tif` {label}", write, exporting("population.tif", *flags))


def simulated_depths(run: Run, path: Path) -> Path:
    grid = grid_of(run).zoom_out(0.5)
    coarse = np.random.default_rng(0).normal(size=np.add(tuple(grid.shape), 39) // 20).astype(np.float32)
    depths = zoom(coarse, 20, order=1)[: grid.height, : grid.width].clip(0)
    with rasterio.open(
        path, "w", "GTiff", *grid.shape.xy, 1, str(grid.crs), grid.transform, "float32", tiled=True
    ) as out:
        out.write(depths, 1)
    return path


def main(runs: list[Run], only_circle: bool) -> None:
    rows: dict[str, list[str]] = {}
    for column, run in enumerate(runs):
        with TemporaryDirectory() as folder:
            tasks = chain.from_iterable(group(run, Path(folder)) for group in (counts, inputs, queries, files))
            for task in islice(tasks, 1 if only_circle else None):
                rows.setdefault(task.label, [""] * 2 * len(runs))[2 * column : 2 * column + 2] = task.seconds()
    print("| |", *(f"{run.record.region.name}, {run.record.cells:,} cells: Python | Command |" for run in runs))
    print("|---" * (2 * len(runs) + 1) + "|")
    for label, seconds in rows.items():
        print("|", " | ".join([label, *seconds]), "|")


if __name__ == "__main__":
    main([open_run(folder) for folder in sys.argv[1:] if folder != "--circle"], "--circle" in sys.argv)
