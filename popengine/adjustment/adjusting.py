"""The steps that derive one run from another."""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeAlias

import duckdb
import geopandas as gpd
import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.windows import Window, intersect

from popengine.adjustment.database_changes import change_tables
from popengine.adjustment.newer_totals import growth_from
from popengine.adjustment.site_files import corrections_of, read_corrections
from popengine.adjustment.subunits import divided_units
from popengine.analysis.zonal.overlay import grid_of, in_window, mapped_tiles
from popengine.errors import PopEngineError
from popengine.grid.geotiff import writing_cog
from popengine.grid.tiles import window_of
from popengine.messages import N_, _
from popengine.outputs import report
from popengine.progress import report_progress, tracked
from popengine.region.corrections import Correction, CorrectionKind
from popengine.runs.database import create_database
from popengine.runs.provenance import facts
from popengine.runs.record import RECORD, Adjustment
from popengine.runs.run import DATABASE, GRID, ORIGINAL, PARENT, REPORT, Run, open_run
from popengine.runs.staging import staged, write_record

Sites: TypeAlias = gpd.GeoDataFrame | gpd.GeoSeries | Path | str | None


def adjust(
    run: Run,
    out: Path | str,
    *,
    empty: Sites = None,
    known: Sites = None,
    add: Sites = None,
    totals: Path | str | None = None,
    year: int | None = None,
    corrections: Sequence[Correction] | None = None,
    answers: Mapping[str, object] | None = None,
) -> Run:
    """Write the run `out`: this one with newer `totals`, then with sites that are `empty`, `known` or to `add` to.

    `corrections` take the place of those that the run has. `answers` are keys of a census level, for `totals`.
    """
    sites: dict[CorrectionKind, Sites] = {"empty": empty, "known": known, "add": add}
    new = [correction for kind, given in sites.items() for correction in _corrections(run, given, kind)]
    if not (new or totals or corrections is not None):
        raise PopEngineError(_("Give sites that are empty, known or added to, or newer totals."))
    kept, growth = list(run.record.region.corrections if corrections is None else corrections), _growth(run)
    earlier = run.record.adjustment or Adjustment(parent="")
    adjustment = Adjustment(parent=run.name, totals=earlier.totals, year=year or earlier.year)
    if totals:
        if any(correction.kind == "add" for correction in kept):
            raise PopEngineError(_("This run is a scenario. Give the newer totals first, and add residents after."))
        step = growth_from(run, Path(totals), year, answers or {})
        kept, growth = _grown(run, kept, step), growth * step
        adjustment = Adjustment(parent=run.name, totals=(*earlier.totals, Path(totals).name), year=year)
    if not (adjustment.totals or any(correction.kind == "add" for correction in kept + new)):
        if year:
            raise PopEngineError(_("A year needs newer totals or added residents. Corrections keep the census's year."))
        adjustment = Adjustment(parent=run.name)
    return _derive(run.original, run, Path(out), kept + unseen(new, kept), adjustment, growth)


def amend(run: Run, out: Path, corrections: Sequence[Correction], year: int | None = None) -> Run:
    """Write an adjusted run again with other corrections, as a child of the same parent."""
    assert run.parent and run.record.adjustment
    adjustment = run.record.adjustment.model_copy(update={"year": year or run.record.adjustment.year})
    return _derive(run.original, run.parent, out, corrections, adjustment, _growth(run))


def write_adjusted(
    original: Run,
    folder: Path,
    corrections: Sequence[Correction],
    adjustment: Adjustment,
    growth: NDArray[np.float64] | None = None,
) -> None:
    """Fill a staging folder with the model's own run after its growth and corrections."""
    growth = _growth(original) if growth is None else growth
    with original.kept_open():
        pieces, rows = divided_units(original, corrections, growth)
        _need_space(original, folder)
        report_progress(N_("Copying the database"), 0, 1)
        shutil.copyfile(original.folder / DATABASE, folder / DATABASE)
        report_progress(N_("Applying the corrections"), 0, 1)
        with create_database(folder / DATABASE) as database:
            database.execute("RESET memory_limit")  # DuckDB holds updated rows in memory.
            change_tables(database, original, growth, pieces, rows)
            changes = {
                "created": datetime.now(UTC),
                "region": original.record.region.changed(corrections=corrections),
                "people": database.sql("SELECT sum(people) FROM units").fetchall()[0][0],
                "adjustment": adjustment,
            }
            run = Run(folder, original.record.model_copy(update=changes))
            _write_grid(database, original, run)
    _link((file for file in _files(original) if file.name not in (DATABASE, GRID)), folder)
    report_progress(N_("Writing the report"), 0, 1)
    report.write_report(run, folder / REPORT)
    write_record(folder, run.record, original.record.seconds)


def _derive(
    original: Run,
    parent: Run,
    out: Path,
    corrections: Sequence[Correction],
    adjustment: Adjustment,
    growth: NDArray[np.float64],
) -> Run:
    with staged(out.absolute()) as folder:
        _keep(original, folder / ORIGINAL)
        if parent.record.adjustment:
            _keep(parent, folder / PARENT)
        write_adjusted(original, folder, corrections, adjustment, growth)
    return open_run(out)


def _corrections(run: Run, sites: Sites, kind: CorrectionKind) -> list[Correction]:
    if sites is None:
        return []
    if isinstance(sites, Path | str):
        return read_corrections(run, Path(sites), kind)
    frame = sites.to_frame("geometry") if isinstance(sites, gpd.GeoSeries) else sites
    return corrections_of(run, frame.reset_index(drop=True), kind, f"`{kind}`")


def unseen(new: Sequence[Correction], kept: Sequence[Correction]) -> list[Correction]:
    """Saying twice who lives in a site changes nothing, but residents can be added twice."""
    return [correction for correction in new if correction.kind == "add" or correction not in kept]


def _growth(run: Run) -> NDArray[np.float64]:
    growth = "growth" if "growth" in run.tables else "(SELECT 0 AS unit, 1 AS growth)"
    query = f"SELECT coalesce(growth.growth, 1) FROM units LEFT JOIN {growth} growth USING (unit) ORDER BY unit"
    return run.sql(query).iloc[:, 0].to_numpy(float)


def _grown(run: Run, corrections: list[Correction], step: NDArray[np.float64]) -> list[Correction]:
    """Known sites grow with their units, so that the run keeps its pattern."""
    if "subunits" not in run.tables:
        return corrections
    sites = run.sql("SELECT correction, unit, people FROM subunits WHERE kind = 'known' AND people > 0")
    factors = {
        run.record.region.corrections[number]: np.average(step[parts["unit"]], weights=parts["people"])
        for number, parts in sites.groupby("correction")
    }
    return [each.model_copy(update={"people": float(each.people * factors.get(each, 1))}) for each in corrections]


def _need_space(original: Run, folder: Path) -> None:
    """The new run has its own database and GeoTIFF, and the latter is first written uncompressed."""
    needed = sum((original.folder / name).stat().st_size for name in (DATABASE, GRID))
    needed += original.record.cells * (1 + len(original.record.counts)) * np.float32().itemsize
    if (free := shutil.disk_usage(folder).free) < needed:
        message = N_("The adjusted run needs {needed:,.1f} GB of disk, and {free:,.1f} GB are free.")
        raise PopEngineError(_(message, needed=needed / 1e9, free=free / 1e9))


def _write_grid(database: duckdb.DuckDBPyConnection, original: Run, run: Run) -> None:
    grid, bands = grid_of(original), ["people", *original.record.counts]
    tags = {key: fact.text for key, fact in facts(run).items()}
    ((top, bottom, left, right),) = database.sql("SELECT min(row), max(row), min(col), max(col) FROM moved").fetchall()
    moved = Window.from_slices((top, bottom + 1), (left, right + 1)) if top is not None else None
    with rasterio.open(original.grid) as raster, writing_cog(run.grid, grid, bands, tags) as paint:
        for tile in tracked(N_("Writing the grid"), mapped_tiles(original)):
            window = window_of(tile, grid)
            values = raster.read(window=window, masked=True).filled(np.nan)
            if moved and intersect(window, moved):
                cells = database.sql(f"FROM cells SEMI JOIN moved USING (row, col) WHERE {in_window(window)}").df()
                values[:, cells["row"] - window.row_off, cells["col"] - window.col_off] = cells[bands].to_numpy().T
            paint(tile, np.arange(values[0].size, dtype=np.int32), values.reshape(len(bands), -1))
        report_progress(N_("Compressing the file"), 0, 1)


def _keep(run: Run, folder: Path) -> None:
    """Put a run inside another, which then opens and can be undone without it."""
    folder.mkdir()
    _link(_files(run), folder)
    if run.record.format == 1:
        shutil.copyfile(run.folder / RECORD, folder / RECORD)
    else:
        write_record(folder, run.record, run.record.seconds)


def _files(run: Run) -> list[Path]:
    own = {*run.record.sizes, *run.record.references.values(), *(file.name for file in run.folder.glob("*.tif"))}
    return [run.folder / name for name in sorted(own)]


def _link(files: Iterable[Path], folder: Path) -> None:
    """Runs never change, so they can share a file where the disk allows it."""
    for file in files:
        try:
            os.link(file, folder / file.name)
        except OSError:
            shutil.copyfile(file, folder / file.name)
