"""Users' SQL over finished runs, each query in a process of its own that is watched for time and memory."""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import psutil
import pyarrow as pa

from popengine.errors import PopEngineError
from popengine.messages import _
from popengine.runs.run import DATABASE, Run

if TYPE_CHECKING:
    import pandas as pd

SANDBOX = Path(__file__).with_name("sandbox.py")
OVERHEAD_BYTES = 300e6
"""What Python and its libraries take, over the query's own memory."""


@dataclass(frozen=True)
class Limits:
    seconds: float = 30
    memory_gb: float = 2
    """It bounds the size of the answer too."""


@contextmanager
def answer(
    runs: Mapping[str, Run], sql: str, *, rows: int | None = None, limits: Limits | None = None
) -> Iterator[pa.RecordBatchReader]:
    """The answer, or its first `rows`, as a stream. Tables are the first run's, or any run's as `name.table`."""
    limits = limits or Limits()
    databases = {name: str(run.folder / DATABASE) for name, run in runs.items()}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        request = {"databases": databases, "sql": sql, "rows": rows, **asdict(limits)}
        (folder / "request").write_text(json.dumps(request), encoding="utf-8")
        _run_sandbox(folder, limits)
        if not (folder / "answer").stat().st_size:
            raise PopEngineError(_("There is nothing to show. Type a question, such as: SELECT * FROM units"))
        with pa.OSFile(str(folder / "answer")) as file:
            yield pa.ipc.open_stream(file)


def query(run: Run, sql: str) -> "pd.DataFrame":
    """The whole answer, under the default limits."""
    with answer({"run_1": run}, sql) as rows:
        return rows.read_pandas()


def schema(run: Run) -> "pd.DataFrame":
    """The table, name and type of each column in a run's database."""
    return run.sql(
        """SELECT table_name AS "table", column_name AS name, data_type AS type FROM duckdb_columns()
        WHERE NOT internal ORDER BY table_name, column_index"""
    )


def _run_sandbox(folder: Path, limits: Limits) -> None:
    with (folder / "answer").open("wb") as stdout, (folder / "error").open("wb") as stderr:
        child = psutil.Popen(
            [sys.executable, "-P", "-X", "utf8", str(SANDBOX), str(folder / "request")],
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    deadline = time.monotonic() + limits.seconds
    try:
        while child.poll() is None:
            if time.monotonic() > deadline:
                message = _("The query was stopped after {seconds:g} s. Ask for less at once.", seconds=limits.seconds)
                raise PopEngineError(message)
            if max(_memory_bytes(child), (folder / "answer").stat().st_size) > limits.memory_gb * 1e9 + OVERHEAD_BYTES:
                raise _too_large(limits)
            time.sleep(0.02)
    finally:
        if child.poll() is None:
            child.kill()
        child.wait()
    if child.returncode:
        raise _refusal((folder / "error").read_text(encoding="utf-8", errors="replace").strip(), limits)


def _memory_bytes(child: psutil.Process) -> int:
    """On Windows a virtual environment's Python is a launcher, whose own child does the work."""
    with suppress(psutil.Error):
        return sum(process.memory_info().rss for process in (child, *child.children()))
    return 0


def _too_large(limits: Limits) -> PopEngineError:
    return PopEngineError(
        _("The query needs more than {gb:g} GB of memory. Ask for fewer rows or columns.", gb=limits.memory_gb)
    )


def _refusal(cause: str, limits: Limits) -> PopEngineError:
    if cause.startswith("Out of Memory"):
        return _too_large(limits)
    if cause.startswith("Permission Error") or "read-only mode" in cause:
        return PopEngineError(
            _("Queries can only read the runs' tables. They cannot change them or reach other files.")
        )
    # DuckDB's line numbers count the lines that it wraps around the query.
    cause = re.sub(r"(?m)^LINE \d+: ", lambda found: " " * len(found[0]), cause)
    return PopEngineError(_("The query could not be answered. {cause}", cause=cause))
