"""Running a command as users do, with a cold cache, and measuring it."""

import os
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from subprocess import DEVNULL, CalledProcessError
from tempfile import TemporaryDirectory

import psutil

from popengine.runs import staging_folder
from popengine.runs.run import GRID, open_run

DISK_EVERY_S = 2


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_gb: float
    map_s: float
    """When the grid could first be shown."""
    disk_gb: float
    """Of the cache and the run together, at the end."""
    peak_disk_gb: float
    cells: int = 0


def measure(*arguments: object, cache: Path | None = None, out: Path | None = None) -> Measured:
    """Run Python with some arguments. `out` is the run that it writes."""
    environment = os.environ | ({"POPENGINE_CACHE": str(cache)} if cache else {})
    folders = [*filter(None, [cache, out, out and staging_folder(out)])]
    start, map_s, grid = time.perf_counter(), float("nan"), out and staging_folder(out) / GRID
    child = psutil.Popen([sys.executable, *map(str, arguments)], env=environment, stdout=DEVNULL, stderr=DEVNULL)
    peak, sizes = 0, [0]
    while child.poll() is None:
        peak, seconds = max(peak, child.memory_info().rss), time.perf_counter() - start
        if grid and grid.exists():
            map_s, grid = seconds, None
        if seconds > DISK_EVERY_S * len(sizes):
            sizes.append(_bytes_in(folders))
        time.sleep(0.02)
    if child.returncode:
        raise CalledProcessError(child.returncode, child.args)
    seconds = time.perf_counter() - start
    sizes.append(_bytes_in(folders))
    return Measured(seconds, peak / 2**30, map_s, sizes[-1] / 2**30, max(sizes) / 2**30)


def measure_run(region: Path, *flags: object, keep: Path | None = None) -> Measured:
    with TemporaryDirectory() as name:
        cache, out = Path(name) / "cache", keep or Path(name) / "run"
        measured = measure("-m", "popengine", "run", region, "--out", out, *flags, cache=cache, out=out)
        return replace(measured, cells=open_run(out).record.cells)


def _bytes_in(folders: list[Path]) -> int:
    size = 0
    for folder in folders:
        for parent, _folders, names in os.walk(folder):
            for name in names:
                with suppress(FileNotFoundError):  # The run has just renamed or deleted it.
                    size += Path(parent, name).stat().st_size
    return size
