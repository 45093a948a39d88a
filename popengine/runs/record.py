"""`run.json`: how a run was made, and the checksums that show whether it is still intact."""

import json
import zlib
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from popengine.messages import _
from popengine.region import Region
from popengine.region.formats import FORMAT, check_format, migrate
from popengine.region.section import with_paths
from popengine.runs.folders import final_folder, workspace_of
from popengine.runs.input_paths import located_input, masked_folder, masked_input
from popengine.storage import checksum

RECORD = "run.json"
WHOLLY_CHECKED_BYTES = 256 * 2**20
SAMPLES, SAMPLE_BYTES = 256, 2**16


class Adjustment(BaseModel, frozen=True):
    """How a run was derived from another, with no training. Its corrections are those of the record's region."""

    parent: str
    """The name of the run that was adjusted."""
    totals: tuple[str, ...] = ()
    """The names of the tables of newer totals."""
    year: int | None = None
    """The year of the estimate or scenario."""


class LedgerEntry(BaseModel, frozen=True):
    """The rows of a census file that have one of the reader's `STATUSES`."""

    file: str
    status: str
    rows: int
    people: float | None


class Record(BaseModel, frozen=True):
    """What `run.json` says of how a run was made. In memory, its paths lead to where the inputs are now."""

    format: int = FORMAT
    created: datetime
    region: Region
    """The region file as it was run, with the settings and the seed."""
    validated: bool
    crs: str
    people: float
    cells: int
    counts: tuple[str, ...] = ()
    """The further counts: bands 2 onwards of the grid, and columns of `cells`, `cell_units` and `units`."""
    basis: str | None = None
    decisions: tuple[str, ...] = ()
    ledger: tuple[LedgerEntry, ...] = ()
    mismatch_pct: float
    """Per cent of people who fall in another unit when the grid is summed over the census units."""
    references: dict[str, str] = {}
    """Each reference grid's clipped copy, in people per cell, by its path within the run."""
    credits: tuple[str, ...] = ()
    """For bundled data that the run used, such as the coastline."""
    adjustment: Adjustment | None = None
    inputs: dict[str, str]
    """The hash of each input file."""
    sizes: dict[str, int] = {}
    """The bytes in each file that readers rely on."""
    checksums: dict[str, str] = {}
    """The CRC-32 of each of those files, and of the rest of this record. Format 1 has none."""
    versions: dict[str, str]
    seconds: dict[str, float]


def stored_values(record: Record, folder: Path, files: list[Path]) -> dict[str, object]:
    """What is written to `run.json` in a folder, with the checksums of `files`."""
    out = final_folder(folder)
    values = _with_inputs(record, lambda path: Path(masked_input(path, out))).model_dump(mode="json")
    values |= {"format": FORMAT, "written_in": masked_folder(out)}
    values["sizes"] = {file.name: file.stat().st_size for file in files}
    values["checksums"] = {file.name: _file_checksum(file) for file in files} | {RECORD: _own_checksum(values)}
    return values


def read_record(folder: Path) -> Record:
    """Raises ValueError if any file of the run has changed."""
    values = json.loads((folder / RECORD).read_text(encoding="utf-8"))
    check_format(values["format"], folder / RECORD)
    changed = [name for name, size in values["sizes"].items() if (folder / name).stat().st_size != size]
    if values["format"] > 1 or "written_in" in values:
        expected = values["checksums"]
        changed += [RECORD] if _own_checksum(values) != expected[RECORD] else []
        changed += [name for name in values["sizes"] if _file_checksum(folder / name) != expected[name]]
    if changed:
        raise ValueError(_("{file} has changed since it was written.", file=changed[0]))
    migrate(values["region"], values["format"])
    record = Record.model_validate(values)
    if record.format == 1:
        return _with_inputs(record, lambda path: _format_1_input(path, folder))
    return _with_inputs(record, cache(lambda path: located_input(path, folder, Path(values["written_in"]))))


def _file_checksum(path: Path) -> str:
    """A large file is sampled, so that it opens at once. DuckDB and deflate check each block as they read it."""
    if (size := path.stat().st_size) <= WHOLLY_CHECKED_BYTES:
        return checksum(path)
    crc = 0
    with path.open("rb") as file:
        for sample in range(SAMPLES):
            file.seek((size - SAMPLE_BYTES) * sample // (SAMPLES - 1))
            crc = zlib.crc32(file.read(SAMPLE_BYTES), crc)
    return f"{crc:08x}"


def _own_checksum(values: Mapping[str, object]) -> str:
    rest = {key: value for key, value in values.items() if key != "checksums"}
    return f"{zlib.crc32(json.dumps(rest, sort_keys=True).encode()):08x}"


def _with_inputs(record: Record, change: Callable[[Path], Path]) -> Record:
    inputs = {str(change(Path(path))): digest for path, digest in record.inputs.items()}
    return record.model_copy(update={"region": with_paths(record.region, change), "inputs": inputs})


def _format_1_input(path: Path, run_folder: Path) -> Path:
    """Format 1 stored absolute paths. Those within a workspace follow it when it moves."""
    slug = run_folder.parent.name
    region_folder = next((folder for folder in path.parents if folder.parts[-2:] == ("regions", slug)), None)
    if region_folder and (workspace := workspace_of(run_folder)):
        moved = workspace / "regions" / slug / path.relative_to(region_folder)
        return moved if moved.exists() else path
    return path
