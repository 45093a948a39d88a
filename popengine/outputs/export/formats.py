"""Every export by name, for the Export page and the command line alike."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from popengine.outputs.export import grids, unit_tables
from popengine.runs.run import DATABASE, RELIABILITY, Run

Source = Path | Callable[[Path], None]
"""A file of the run, or the function that writes the export at a path."""


def exports(run: Run, options: grids.GridOptions) -> dict[str, Source]:
    """What this run can give, by the end of the file's name."""
    sources: dict[str, Source] = {
        "population.tif": partial(grids.write_grid, run, options=options),
        "population.qml": partial(grids.write_style, run),
        "reliability.tif": run.folder / RELIABILITY,
        "units.xlsx": partial(unit_tables.write_units_xlsx, run),
        "units.csv": partial(unit_tables.write_units_csv, run),
        "units.gpkg": partial(unit_tables.write_units_geopackage, run),
        "units.shp.zip": partial(unit_tables.write_units_shapefile, run),
        "cells.parquet": partial(unit_tables.write_cells, run),
        "tables.zip": partial(unit_tables.write_parquet_tables, run),
        "results.duckdb": run.folder / DATABASE,
        "map.png": partial(_write_map, run),
        **{f"report.{suffix}": partial(_write_report, run) for suffix in ("html", "pdf", "docx")},
    }
    return {name: source for name, source in sources.items() if callable(source) or source.exists()}


def _write_map(run: Run, path: Path) -> None:
    from popengine.outputs.report.picture import write_map

    write_map(run, path)


def _write_report(run: Run, path: Path) -> None:
    from popengine.outputs.report import write_report

    write_report(run, path)
