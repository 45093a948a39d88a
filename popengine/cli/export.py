"""`popengine export`."""

import shutil
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from popengine.cli.bars import bars_if_slow
from popengine.errors import PopEngineError
from popengine.messages import _
from popengine.storage import replacing

FILES_HELP = (
    "The files to write. The end of each name says what it is: .tif, .qml, reliability.tif, change.tif, .xlsx, .csv,"
    " .gpkg, buildings.gpkg, .shp.zip, .parquet, tables.zip, .duckdb, .png, map.html, .html, .pdf or .docx."
)


def export(
    run_dir: Annotated[Path, Argument(help="A run's folder.")],
    files: Annotated[list[Path], Argument(help=FILES_HELP)],
    crs: Annotated[str | None, Option(help="The GeoTIFF's coordinate system, such as EPSG:4326.")] = None,
    unit: Annotated[list[str] | None, Option(help="Clip the GeoTIFF to this unit's code or name. Repeatable.")] = None,
    clip: Annotated[Path | None, Option(help="Clip the GeoTIFF to the polygons in this file.")] = None,
    whole_numbers: Annotated[bool, Option("--whole-numbers", help="Whole people in the GeoTIFF's cells.")] = False,
    who: Annotated[str | None, Option(help="Only this further count, such as an age group.")] = None,
    cell_size: Annotated[int | None, Option(help="Coarser cells, in metres.")] = None,
    min_people: Annotated[int | None, Option(help="Move smaller counts to cells nearby, keeping the total.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace files that exist.")] = False,
) -> None:
    """Save a run's grid, tables, map or report."""
    from popengine.analysis.zonal import grid_of, read_areas
    from popengine.inputs.questions import Question
    from popengine.outputs.export.grids import GridOptions, check_options, unit_shapes
    from popengine.outputs.export.kinds import KINDS_WITH_OPTIONS, KINDS_WITHOUT_CELLS, exports, why_not_exported
    from popengine.runs.run import open_run

    run = open_run(run_dir)
    if unit and clip:
        raise PopEngineError(_("Give --unit or --clip, not both."))
    try:
        shapes = read_areas(clip, grid_of(run)).geometry if clip else unit_shapes(run, unit) if unit else None
    except Question as question:
        raise PopEngineError(_("{problem} Save it from a GIS as one layer.", problem=question.text)) from question
    options = GridOptions(crs, shapes, whole_numbers, who=who, cell_size_m=cell_size, min_people=min_people)
    check_options(run, options)
    sources = exports(run, options)
    for file in files:
        if reason := why_not_exported(run, file.name.lower()):
            raise PopEngineError(reason)
    kinds = {file: _kind(file, list(sources)) for file in files}
    if (options.changes_cells or who) and not set(KINDS_WITH_OPTIONS) & set(kinds.values()):
        raise PopEngineError(_("These options apply only to the population GeoTIFF, its style and map.html."))
    for file, kind in kinds.items():
        if min_people and kind not in (*KINDS_WITH_OPTIONS, *KINDS_WITHOUT_CELLS):
            raise PopEngineError(_("{file} would show counts under --min-people. Export it on its own.", file=file))
    for file in files:
        check_free(file, run.folder, overwrite)
    for file, kind in kinds.items():
        source = sources[kind]
        with bars_if_slow(), replacing(file) as partial:
            source(partial) if callable(source) else shutil.copyfile(source, partial)


def check_free(file: Path, run_folder: Path, overwrite: bool) -> None:
    if file.exists() and file.resolve().is_relative_to(run_folder.resolve()):
        raise PopEngineError(_("{file} is part of the run, which never changes. Save to another folder.", file=file))
    if file.exists() and not overwrite:
        raise PopEngineError(_("{file} exists. Choose another name, or add --overwrite.", file=file))


def _kind(file: Path, kinds: list[str]) -> str:
    """The export whose whole name ends the file's, or else the first with its suffix."""
    name = file.name.lower()
    found = [kind for kind in kinds if name.endswith(kind)] or [k for k in kinds if Path(k).suffix == Path(name).suffix]
    if not found:
        raise PopEngineError(
            _("{file} is not a kind of export. Choose from: {kinds}.", file=file, kinds=", ".join(kinds))
        )
    return found[0]
