"""Every export by name, for the Export page and the command line alike."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from popengine.analysis.zonal.residents import why_no_residents
from popengine.messages import _
from popengine.outputs.export import grids, unit_tables
from popengine.runs.provenance import status_of, year_of
from popengine.runs.run import DATABASE, RELIABILITY, Run

MAX_PART_BYTES = 54
"""A region's, a group's and a clip's names in Chinese then fit the 255 bytes of a file's name."""
KINDS_WITH_OPTIONS = ("population.tif", "population.qml", "map.html")
KINDS_WITHOUT_CELLS = ("units.xlsx", "units.csv", "units.gpkg", "units.shp.zip")

Source = Path | Callable[[Path], None]
"""A file of the run, or the function that writes the export at a path."""


def exports(run: Run, options: grids.GridOptions) -> dict[str, Source]:
    """What this run can give, by the end of the file's name."""
    sources: dict[str, Source] = {
        "population.tif": partial(grids.write_grid, run, options=options),
        "population.qml": partial(grids.write_style, run, options=options),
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
        "map.html": partial(_write_web_map, run, options=options),
    }
    if "buildings" in run.tables:
        sources["buildings.gpkg"] = partial(unit_tables.write_buildings, run)
    if run.record.adjustment:
        sources["change.tif"] = partial(grids.write_change, run)
    return {name: source for name, source in sources.items() if callable(source) or source.exists()}


def why_not_exported(run: Run, name: str) -> str | None:
    """The reason, if a file's name asks for an export that only other runs have."""
    if name.endswith("reliability.tif") and not (run.folder / RELIABILITY).exists():
        return _("This run has no reliability layer, because its accuracy was not checked.")
    if name.endswith("change.tif") and not run.record.adjustment:
        return _("This run was not adjusted from another, so it has no change to export.")
    return why_no_residents(run) if name.endswith("buildings.gpkg") else None


def file_name(run: Run, kind: str, options: grids.GridOptions) -> str:
    """A name for one of `exports` that says what is in it. The style's matches the GeoTIFF's, as QGIS needs."""
    region = run.record.region
    parts = [region.name]
    if region.simulated and "simulated" not in region.name.lower():
        parts.append("simulated")
    parts += [str(year_of(run) or ""), status_of(run) or "", region.model.method, f"{region.cell_size_m}m"]
    if kind in KINDS_WITH_OPTIONS:
        parts[-1:] = [f"{grids.cell_size_m(run, options)}m", options.who or ""]
        if options.min_people:
            parts.append(f"min-{options.min_people}")
        if options.clip is not None:
            parts.append(options.clip_name or "clipped")
        if options.whole_numbers:
            parts.append("whole-numbers")
        if options.crs and kind != "map.html":
            parts.append(options.crs)
    words = (
        re.sub(r"[^\w+]+", "-", part.encode()[:MAX_PART_BYTES].decode(errors="ignore")).strip("-") for part in parts
    )
    return "-".join([*filter(None, words), kind])


def _write_map(run: Run, path: Path) -> None:
    from popengine.outputs.report.picture import write_map

    write_map(run, path)


def _write_web_map(run: Run, path: Path, options: grids.GridOptions) -> None:
    from popengine.outputs.export.web_map import write_web_map

    write_web_map(run, path, options)


def _write_report(run: Run, path: Path) -> None:
    from popengine.outputs.report import write_report

    write_report(run, path)
