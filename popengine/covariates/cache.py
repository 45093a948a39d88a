"""The cache of covariates, named by the content of whatever they were made from."""

import hashlib
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from popengine.storage import cache_folder, replacing

MAX_BYTES = 20 * 2**30
IN_USE_S = 6 * 3600


def entry(*inputs: object) -> Path:
    """The folder for what is made from `inputs`, marked as just used."""
    key = hashlib.sha256(repr((_code(), inputs)).encode()).hexdigest()[:24]
    folder = cache_folder() / "covariates" / key
    folder.mkdir(parents=True, exist_ok=True)
    os.utime(folder)
    return folder


def tile_file(folder: Path, tile: GeoBox, suffix: str = ".npy") -> Path:
    return folder / f"{tile.transform.c:.0f}_{tile.transform.f:.0f}_{tile.width}_{tile.height}{suffix}"


def cached_array(path: Path, compute: Callable[[], NDArray]) -> NDArray:
    """The array in a file, which is computed and saved first if it is not there."""
    if path.exists():
        return np.asarray(np.load(path, mmap_mode="r"))
    array = compute()
    with replacing(path) as partial:
        np.save(partial, array)
    return array


def cached_object(path: Path, compute: Callable[[], Any]) -> Any:
    """Like `cached_array`, for a value that holds arrays."""
    if not path.exists():
        with replacing(path) as partial:
            joblib.dump(compute(), partial)
    return load_object(path)


def load_object(path: Path) -> Any:
    # Copy-on-write, because SciPy may sort a sparse array in place.
    return joblib.load(path, mmap_mode="c")


def prune() -> None:
    """Delete the entries used longest ago, down to the limit, but none that a run may still be reading."""
    total = 0
    with suppress(FileNotFoundError):  # Another process is pruning.
        for folder in sorted((cache_folder() / "covariates").iterdir(), key=os.path.getmtime, reverse=True):
            total += sum(file.stat().st_size for file in folder.iterdir())
            if total > MAX_BYTES and time.time() - folder.stat().st_mtime > IN_USE_S:
                shutil.rmtree(folder, ignore_errors=True)


@cache
def _code() -> tuple[str, list[bytes]]:
    """A change to the code that makes covariates outdates them too."""
    here = Path(__file__).parent
    files = sorted([*here.glob("*.py"), *here.with_name("grid").glob("*.py")])
    return version("popengine"), [hashlib.sha256(file.read_bytes()).digest() for file in files]
