"""A run folder while it is written, and the record of how it was made."""

import hashlib
import json
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from popengine.errors import PopEngineError
from popengine.inputs.census.units import Census
from popengine.messages import _
from popengine.region import Region
from popengine.runs.run import RECORD, Record, file_sizes, staging_folder
from popengine.storage import cache_folder, content_hash

RENAME_ATTEMPTS = 200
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
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise PopEngineError(
            _("{folder} is not empty, and a run never replaces anything. Name a new folder.", folder=out)
        )
    folder = staging_folder(out)
    lock = FileLock(cache_folder() / "locks" / hashlib.sha256(bytes(folder)).hexdigest()[:24], blocking=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise PopEngineError(_("Another run is writing {folder}. Name a new folder.", folder=out)) from error
    try:
        shutil.rmtree(folder, ignore_errors=True)  # Left by a run that was killed.
        folder.mkdir(parents=True)
        yield folder
        if out.exists():
            out.rmdir()
        _rename(folder, out)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        lock.release()


def _rename(folder: Path, out: Path) -> None:
    """Windows refuses while the map is reading a tile of the early grid, which is never for long."""
    for _attempt in range(RENAME_ATTEMPTS):
        with suppress(PermissionError):
            folder.rename(out)
            return
        time.sleep(0.1)
    folder.rename(out)


def write_json(path: Path, values: dict[str, Any]) -> None:
    path.write_text(json.dumps(values, indent=1, ensure_ascii=False), encoding="utf-8")


def input_hashes(region: Region) -> dict[str, str]:
    paths = [path for level in region.census for path in (level.boundaries, level.table) if path]
    paths += [source.path for source in region.layers.values()] + [source.path for source in region.references.values()]
    return {str(path): content_hash(path) for path in paths if path.exists()}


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
        region=region,
        validated=validated,
        crs=census.units.crs.to_wkt(),
        people=people,
        cells=cells,
        counts=tuple(census.counts),
        basis=census.basis,
        decisions=census.decisions,
        mismatch_pct=mismatch_pct,
        references=references,
        inputs=inputs,
        sizes=file_sizes(folder),
        versions={name: version(name) for name in (*LIBRARIES, xgboost)},
        seconds=seconds,
    )


def write_record(folder: Path, record: Record, seconds: dict[str, float]) -> None:
    """The last file of a run. `seconds` has the steps that ended after the record was made, too."""
    write_json(folder / RECORD, record.model_dump(mode="json") | {"seconds": seconds})
