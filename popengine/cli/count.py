"""`popengine count`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Option

from popengine.analysis import SPEED_M_PER_MIN
from popengine.cli.bars import bars_if_slow
from popengine.cli.export import check_free
from popengine.errors import PopEngineError
from popengine.messages import _
from popengine.storage import replacing

Speed = Annotated[float, Option(help="Metres walked in a minute.")]


def count(
    run_dir: Annotated[Path, Argument(help="A run's folder.")],
    areas_file: Annotated[Path, Argument(help="Polygons, points or lines; a table of points; or a hazard GeoTIFF.")],
    within: Annotated[
        list[float] | None, Option(help="Count within this many metres, as the crow flies. Repeatable.")
    ] = None,
    walk: Annotated[list[float] | None, Option(help="Count within this many minutes' walk. Repeatable.")] = None,
    speed: Speed = SPEED_M_PER_MIN,
    class_column: Annotated[str | None, Option(help="The column that puts the file's rows in classes.")] = None,
    bands: Annotated[str, Option(help="The limits of a raster's bands, such as 0,0.5,1,2.")] = "",
    by: Annotated[
        Literal["area", "total", "class", "parent", "unit", "detail"] | None,
        Option(help="The table to print. By default a row for each area, or for each class if there are any."),
    ] = None,
    out: Annotated[Path | None, Option(help="Save all the tables in this .xlsx file too.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace that file if it exists.")] = False,
    layer: Annotated[str | None, Option(help="The layer, if the file has several.")] = None,
    sheet: Annotated[str | None, Option(help="The sheet, if the workbook has several.")] = None,
    x: Annotated[str | None, Option("--x", help="A table's column of longitudes, if it is not found.")] = None,
    y: Annotated[str | None, Option("--y", help="Its column of latitudes.")] = None,
    crs: Annotated[str | None, Option(help="The file's coordinate system, if it does not say.")] = None,
    swap_axes: Annotated[bool, Option("--swap-axes", help="The file has latitude first.")] = False,
    datum: Annotated[Literal["wgs84", "gcj02", "bd09"] | None, Option(help="gcj02 for Amap, bd09 for Baidu.")] = None,
) -> None:
    """Count the people in areas, near points, or by the classes of a raster. The answer is CSV when piped."""
    from popengine.analysis.zonal import exposure, grid_of, hazard
    from popengine.analysis.zonal.areas import read_areas, uncounted
    from popengine.inputs.files import is_raster
    from popengine.outputs.export import write_exposure
    from popengine.outputs.spreadsheets import print_rows
    from popengine.runs.provenance import facts
    from popengine.runs.run import open_run

    run, name = open_run(run_dir), areas_file.name
    if within and walk:
        raise BadParameter(_("Give --within or --walk, not both."))
    if out:
        _check_workbook(out, run.folder, overwrite)
    with asking_for_flags(), bars_if_slow():
        if is_raster(areas_file):
            if within or walk or class_column:
                raise PopEngineError(_("--within, --walk and --class-column do not apply to a raster. Use --bands."))
            counted = exposure.in_raster(run, hazard.read_hazard(run, areas_file, crs), _limits(bands))
            tables, by, cautions = counted.tables, by or "class", counted.cautions
        else:
            rows = read_areas(
                areas_file, grid_of(run), layer=layer, sheet=sheet, x=x, y=y, crs=crs, swap_axes=swap_axes, datum=datum
            )
            by = by or ("class" if class_column else "area")
            if walk:
                from popengine.analysis.access import within_walk

                counted = within_walk(run, rows, walk, speed=speed, classes=class_column, source=name)
                tables, cautions = counted.tables, counted.cautions
            elif by == "area" and not out:
                tables = {"area": exposure.by_row(run, rows, name, within or ())}
                cautions = uncounted(rows, bool(within))
            else:
                counted = exposure.in_areas(run, rows, name, class_column, within or ())
                tables, cautions = counted.tables, counted.cautions
    if by not in tables:
        raise PopEngineError(_("There is no table by {by} here. Choose from: {all}.", by=by, all=", ".join(tables)))
    if out:
        with replacing(out) as partial:
            write_exposure(counted, partial)
    print_rows(tables[by].round(6))
    stamps = [
        f"{fact.label}: {fact.text}"
        for key, fact in facts(run).items()
        if key in ("SIMULATED", "STATUS", "YEAR", "BASIS")
    ]
    for line in cautions + stamps:
        print(line, file=sys.stderr)


@contextmanager
def asking_for_flags() -> Iterator[None]:
    """What a region file would settle for a layer, a flag settles here."""
    from popengine.inputs.questions import Question, some_of

    try:
        yield
    except Question as question:
        flag = f"--{question.key.replace('_', '-')}"
        choices = f" ({some_of(question.options, 12)})" if set(question.options) - {True} else ""
        raise PopEngineError(_("{problem} Add {flag}.", problem=question.text, flag=flag + choices)) from question


def _check_workbook(out: Path, run_folder: Path, overwrite: bool) -> None:
    check_free(out, run_folder, overwrite)
    if out.suffix.lower() != ".xlsx":
        raise BadParameter(_("The name must end in .xlsx."), param_hint="--out")


def _limits(text: str) -> list[float]:
    try:
        return [float(limit) for limit in text.replace(",", " ").split()]
    except ValueError as error:
        raise BadParameter(_("Give numbers between commas, such as 0,0.5,1,2."), param_hint="--bands") from error
