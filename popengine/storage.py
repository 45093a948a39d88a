"""Atomic writes, content hashes and the location of the cache."""

import errno
import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name beside `path`. The file or folder made there takes the real name once the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The process id lets whoever finds this process killed sweep up after it.
    partial = path.with_name(f".{os.getpid()}-{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        if partial.is_dir():
            shutil.rmtree(partial, ignore_errors=True)
        partial.unlink(missing_ok=True)


def not_written(path: Path) -> OSError:
    """What a library's failed write means, since neither GDAL nor DuckDB passes on the system's own error."""
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))


def cache_folder() -> Path:
    """Where everything that can be made again is kept."""
    return Path(os.environ.get("POPENGINE_CACHE") or user_cache_path("popengine", appauthor=False)).absolute()


def content_hash(path: Path) -> str:
    """The SHA-256 of a file, of a shapefile with its parts, or of the files in a folder."""
    if path.is_dir():
        files = [file for file in path.rglob("*") if file.is_file()]
    elif path.suffix.lower() == ".shp":
        files = [file for file in path.parent.iterdir() if file.stem == path.stem and file.is_file()]
    else:
        files = [path]
    digest = hashlib.sha256()
    for file in sorted(files):
        with file.open("rb") as stream:
            hashlib.file_digest(stream, lambda: digest)
    return digest.hexdigest()
