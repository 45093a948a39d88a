"""`popengine sites`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from popengine.analysis import SPEED_M_PER_MIN
from popengine.cli.bars import bars_if_slow
from popengine.cli.count import Speed, asking_for_flags


def sites(
    run_dir: Annotated[Path, Argument(help="A run's folder.")],
    facilities: Annotated[Path, Argument(help="The facilities that there are: shapes, or a table of points.")],
    walk: Annotated[float, Option(help="The minutes' walk within which people are served.")],
    new: Annotated[int, Option(help="How many new sites.")],
    candidates: Annotated[Path | None, Option(help="Choose among the places in this file, and not anywhere.")] = None,
    speed: Speed = SPEED_M_PER_MIN,
    layer: Annotated[str | None, Option(help="The facilities' layer, if the file has several.")] = None,
    sheet: Annotated[str | None, Option(help="Their sheet, if the workbook has several.")] = None,
    x: Annotated[str | None, Option("--x", help="A table's column of longitudes, if it is not found.")] = None,
    y: Annotated[str | None, Option("--y", help="Its column of latitudes.")] = None,
    crs: Annotated[str | None, Option(help="The files' coordinate system, if they do not say.")] = None,
    swap_axes: Annotated[bool, Option("--swap-axes", help="The files have latitude first.")] = False,
    datum: Annotated[Literal["wgs84", "gcj02", "bd09"] | None, Option(help="gcj02 for Amap, bd09 for Baidu.")] = None,
) -> None:
    """Suggest the new sites that bring most people within a walk. The answer is CSV when piped."""
    from popengine.analysis.access import suggest_sites
    from popengine.analysis.zonal import grid_of, read_areas
    from popengine.outputs.spreadsheets import print_rows
    from popengine.runs.run import open_run

    run = open_run(run_dir)
    grid, position = grid_of(run), {"crs": crs, "swap_axes": swap_axes, "datum": datum}
    with asking_for_flags():
        existing = read_areas(facilities, grid, layer=layer, sheet=sheet, x=x, y=y, **position)
        choices = candidates and read_areas(candidates, grid, **position)
    with bars_if_slow():
        found = suggest_sites(run, existing, walk, new, candidates=choices, speed=speed)
    print_rows(found.drop(columns="geometry").round({"people_gained": 6}))
    for caution in found.attrs["cautions"]:
        print(caution, file=sys.stderr)
