"""The cache of covariates and weights, named by the content of whatever they were made from."""

import hashlib
import mmap
import os
import pickle
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from odc.geo.geobox import GeoBox

from popengine.storage import cache_folder, replacing

MAX_BYTES = 20 * 2**30
ALIGNMENT = 64
IN_USE_S = 6 * 3600

Value = TypeVar("Value")


def entry(*inputs: object, source: Path | None = None) -> Path:
    """The folder for what is made from `inputs`, marked as just used.

    `source` is the user's file, or the other entry, that it derives from. It is no part of the key.
    """
    key = hashlib.sha256(repr((_code(), inputs)).encode()).hexdigest()[:24]
    folder = cache_folder() / "covariates" / key
    folder.mkdir(parents=True, exist_ok=True)
    os.utime(folder)
    return folder


def download_entry(url: str) -> Path:
    """The folder for a publisher's file, which outlasts upgrades of the engine."""
    folder = cache_folder() / "covariates" / hashlib.sha256(url.encode()).hexdigest()[:24]
    folder.mkdir(parents=True, exist_ok=True)
    os.utime(folder)
    return folder


def is_cached(path: Path) -> bool:
    """Whether `cached_file` would return at once."""
    return path.exists()


def cached_file(path: Path, write: Callable[[Path], object]) -> Path:
    """A file or folder in an entry. If it is not there, `write` makes it at the temporary path that it is given."""
    with FileLock(path.with_name(f"{path.name}.lock")):
        if not is_cached(path):
            with replacing(path) as partial:
                write(partial)
    return path


def tile_file(folder: Path, tile: GeoBox, suffix: str = ".npy") -> Path:
    return folder / f"{tile.transform.c:.0f}_{tile.transform.f:.0f}_{tile.width}_{tile.height}{suffix}"


def cached_object(path: Path, compute: Callable[[], Value]) -> Value:
    """The value in a file, which is computed and saved first if it is not there."""
    if not path.exists():
        buffers: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(compute(), protocol=5, buffer_callback=buffers.append)
        with replacing(path) as partial, partial.open("wb") as file:
            pickle.dump((outline, [buffer.raw().nbytes for buffer in buffers]), file)
            for buffer in buffers:
                file.write(bytes(-file.tell() % ALIGNMENT))
                file.write(buffer.raw())
    return load_object(path)


def load_object(path: Path) -> Any:
    """What `cached_object` stored, with its arrays memory-mapped. joblib takes 4 to 7 times as long for each tile."""
    with path.open("rb") as file:
        outline, sizes = pickle.load(file)
        start, buffers = file.tell(), []
        mapped = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    for size in sizes:
        start += -start % ALIGNMENT + size
        buffers.append(mapped[start - size : start])
    return pickle.loads(outline, buffers=buffers)


def prune() -> None:
    """Delete the entries used longest ago, down to the limit, but none that a run may still be reading."""
    total = 0
    with suppress(FileNotFoundError):  # Another process is pruning.
        for folder in sorted((cache_folder() / "covariates").iterdir(), key=os.path.getmtime, reverse=True):
            total += sum(file.stat().st_size for file in folder.rglob("*"))
            if total > MAX_BYTES and time.time() - folder.stat().st_mtime > IN_USE_S:
                shutil.rmtree(folder, ignore_errors=True)


@cache
def _code() -> list[bytes]:
    """Any change to the engine outdates what it made."""
    return [hashlib.sha256(file.read_bytes()).digest() for file in sorted(Path(__file__).parent.rglob("*.py"))]
