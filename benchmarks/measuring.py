"""Running a command as users do, with a cold cache, and measuring it."""

import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, CalledProcessError
from tempfile import TemporaryDirectory

import psutil

from popengine.runs import staging_folder
from popengine.runs.run import GRID


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_gb: float
    map_s: float = float("nan")
    """When the grid could first be shown."""
    disk_gb: float = float("nan")
    """Of the cache and the run together."""


def measure(*arguments: object, cache: Path | None = None, grid: Path | None = None) -> Measured:
    """Run Python with some arguments."""
    environment = os.environ | ({"POPENGINE_CACHE": str(cache)} if cache else {})
    start, map_s = time.perf_counter(), float("nan")
    child = psutil.Popen([sys.executable, *map(str, arguments)], env=environment, stdout=DEVNULL, stderr=DEVNULL)
    peak = 0
    while child.poll() is None:
        peak = max(peak, child.memory_info().rss)
        if grid and grid.exists():
            map_s, grid = time.perf_counter() - start, None
        time.sleep(0.02)
    if child.returncode:
        raise CalledProcessError(child.returncode, child.args)
    return Measured(time.perf_counter() - start, peak / 2**30, map_s)


def measure_run(region: Path, *flags: object, keep: Path | None = None) -> Measured:
    with TemporaryDirectory() as name:
        cache, out = Path(name) / "cache", keep or Path(name) / "run"
        found = measure(
            "-m", "popengine", "run", region, "--out", out, *flags, cache=cache, grid=staging_folder(out) / GRID
        )
        size = sum(file.stat().st_size for folder in (cache, out) for file in folder.rglob("*"))
    return Measured(found.seconds, found.peak_gb, found.map_s, size / 2**30)
