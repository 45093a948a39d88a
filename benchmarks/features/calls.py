"""Each feature from Python and as a command."""

from functools import partial
from pathlib import Path

import geopandas as gpd

import popengine
from benchmarks.features import planner
from benchmarks.features.stopwatch import Seconds, timed
from benchmarks.measuring import measure
from popengine.analysis.explain import explain_cell
from popengine.analysis.sql.ready_questions import DENSEST
from popengine.analysis.zonal import in_areas, in_raster, read_hazard
from popengine.outputs.export import GridOptions, exports
from popengine.runs.run import Run


def call_seconds(run: Run, asked: planner.Questions, folder: Path) -> tuple[Seconds, Seconds]:
    """Those from Python, and those of the commands."""
    points, zones, circle = map(gpd.read_file, (asked.facilities, asked.zones, asked.circle))
    sql, sources = DENSEST.format(number=100), exports(run, GridOptions())
    features = {
        planner.EXPLAIN: (lambda: explain_cell(run, *asked.point), ()),
        planner.CIRCLE: (lambda: popengine.count_people(run, circle.geometry), ("count", asked.circle)),
        planner.ZONES: (lambda: in_areas(run, zones, "zones"), ("count", asked.zones, "--by", "total")),
        planner.FLOOD: (
            lambda: in_raster(run, read_hazard(run, asked.depths), [0, 0.5, 1, 2]),
            ("count", asked.depths, "--bands", "0,0.5,1,2"),
        ),
        planner.WALK: (lambda: popengine.within_walk(run, points), ("count", asked.facilities, "--walk", 15)),
        planner.SITES: (
            lambda: popengine.suggest_sites(run, points, 15, 10),
            ("sites", asked.facilities, "--walk", 15, "--new", 10),
        ),
        planner.DENSEST: (lambda: popengine.query(run, sql), ("query", sql)),
        planner.CHECKS: (lambda: popengine.suggest_checks(run), ("checks",)),
        **{
            f"`{name}`": (partial(sources[name], folder / name), ("export", folder / name, "--overwrite"))
            for name in planner.EXPORTS
            if name in sources
        },
        planner.ADJUST: (
            lambda: popengine.adjust(run, folder / "called", empty=asked.site),
            ("adjust", "--empty", asked.site, "--out", folder / "commanded"),
        ),
    }
    popengine.count_people(run, zones.geometry[-1:])
    popengine.within_walk(run, points[-1:])
    calls, commands = Seconds(), Seconds()
    for name, (call, command) in features.items():
        if name not in asked.left_out:
            calls[name] = timed(call)
            if command:
                commands[name] = measure("-m", "popengine", command[0], run.folder, *command[1:]).seconds
    return calls, commands
