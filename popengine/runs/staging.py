"""A run folder while it is written, and the record of how it was made."""

import json
import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from popengine.cache import entry
from popengine.errors import PopEngineError
from popengine.inputs.census.units import Census
from popengine.messages import _
from popengine.region import Region
from popengine.runs.folders import STAGING, staging_folder
from popengine.runs.record import RECORD, LedgerEntry, Record, stored_values
from popengine.runs.run import REPORT
from popengine.storage import content_hash, is_abandoned, partial_path, publish, remove, replacing

SYSTEM_FILES = ("lost+found", ".DS_Store", "desktop.ini", "System Volume Information", "$RECYCLE.BIN")
"""What an empty folder or disk may hold."""
LIBRARIES = (
    "popengine",
    "numpy",
    "numba",
    "geopandas",
    "shapely",
    "pyproj",
    "rasterio",
    "duckdb",
    "scikit-learn",
    "lightgbm",
    "catboost",
)


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """The folder to write a run in. It becomes `out` when the block succeeds, and is removed when it fails."""
    _need_empty(out)
    if out.is_symlink():
        out.resolve().mkdir(parents=True, exist_ok=True)
    folder = staging_folder(out)
    lock = FileLock(entry(out.resolve(), source=folder) / "lock", blocking=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise PopEngineError(_("Another run is writing {folder}. Name a new folder.", folder=out)) from error
    try:
        _remove_killed_runs(folder)
        folder.mkdir(parents=True)
        (mark := partial_path(folder / "writer")).touch()
        try:
            yield folder
        except BaseException:
            remove(folder)
            raise
        remove(mark)
        _move_into_place(folder, out)
    finally:
        lock.release()


def _need_empty(out: Path) -> None:
    if out.exists() and not (out.is_dir() and all(path.name in (STAGING, *SYSTEM_FILES) for path in out.iterdir())):
        raise PopEngineError(
            _("{folder} is not empty, and a run never replaces anything. Name a new folder.", folder=out)
        )


def _remove_killed_runs(folder: Path) -> None:
    """Those that were staged here or beside here. Each holds a mark that names its process."""
    remove(folder)
    with suppress(OSError):
        for mark in list(folder.parent.glob(f".*{STAGING}/.*.writer")):
            if is_abandoned(mark):
                remove(mark.parent)


def _move_into_place(folder: Path, out: Path) -> None:
    """If this fails, the finished work stays where it is."""
    try:
        if folder.parent != out:
            publish(folder, out)
            return
        for file in sorted(folder.iterdir(), key=lambda file: file.name == RECORD):  # The record makes it a run.
            publish(file, out / file.name)
        folder.rmdir()
    except OSError as error:
        problem = _(
            "The run is finished, but is still in {staging}. It could not be moved to {folder}: {cause}.",
            staging=folder,
            folder=out,
            cause=error.strerror,
        )
        raise PopEngineError(problem) from error


def write_json(path: Path, values: Mapping[str, object]) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(values, indent=1, ensure_ascii=False), encoding="utf-8")


def input_hashes(region: Region) -> dict[str, str]:
    return {str(path): content_hash(path) for path in region.without_zones().files() if path.exists()}


def record_of(
    folder: Path,
    region: Region,
    census: Census,
    *,
    validated: bool,
    people: float,
    cells: int,
    mismatch_pct: float,
    references: dict[str, str],
    inputs: dict[str, str],
    seconds: dict[str, float],
) -> Record:
    """The record of a run whose grid, database and metrics are written."""
    xgboost = "xgboost" if sys.platform == "darwin" else "xgboost-cpu"
    return Record(
        created=datetime.now(UTC),
        region=region.without_zones(),
        validated=validated,
        crs=census.units.crs.to_wkt(),
        people=people,
        cells=cells,
        counts=tuple(census.counts),
        basis=census.basis,
        decisions=census.decisions,
        ledger=tuple(
            LedgerEntry.model_validate(asdict(line) | {"people": None if math.isnan(line.people) else line.people})
            for line in census.ledger
        ),
        mismatch_pct=mismatch_pct,
        references=references,
        inputs=inputs,
        versions={name: version(name) for name in (*LIBRARIES, xgboost)},
        seconds=seconds,
    )


def write_record(folder: Path, record: Record, seconds: dict[str, float]) -> None:
    """Seal a run whose other files are written. `seconds` includes the steps that ended after the record was made.

    The report has no checksum: nothing reads it, and it can be written again.
    """
    files = sorted(file for file in folder.glob("[!.]*") if file.is_file() and file.name not in (RECORD, REPORT))
    write_json(folder / RECORD, stored_values(record.model_copy(update={"seconds": seconds}), folder, files))
