"""Atomic and durable writes, checksums, and the location of the cache."""

import errno
import hashlib
import os
import re
import shutil
import socket
import sys
import tempfile
import time
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from threading import Lock

import psutil
from platformdirs import user_cache_path

from popengine.errors import PopEngineError
from popengine.messages import _

PARTIAL_PREFIX = ".popengine-"
PRIVATE = 0o700
"""The mode of a folder that other accounts cannot enter."""
RENAME_PATIENCE_S = 20 if sys.platform == "win32" else 0
"""Windows refuses a rename while a virus scanner, or the map, is reading the file."""
ABANDONED_S = 24 * 3600
KEPT_CHARACTERS = 50
BLOCK_BYTES = 2**20
PROBE_BYTES = 4 * 2**20

_hashing: dict[Path, Lock] = {}
_HOST = f"{zlib.crc32(socket.gethostname().encode()):08x}"
_PARTIAL = re.compile(re.escape(PARTIAL_PREFIX) + r"(?P<host>\w{8})-(?P<pid>\d+)-\w{8}\.")


@contextmanager
def replacing(path: Path, *, in_cache: bool = False) -> Iterator[Path]:
    """A temporary name beside `path`. What is made there is flushed and renamed once the block succeeds.

    Whatever killed processes left in the same folder is removed first. The cache's many small files skip that, since
    pruning does it, and the flush, since one that a power cut damages fails its checksum and is made again.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    if not in_cache:
        remove_abandoned(path.parent.glob(f"{PARTIAL_PREFIX}*"))
    partial = partial_path(path)
    try:
        yield partial
        if in_cache:
            rename(partial, path)
        else:
            publish(partial, path)
    except OSError as error:
        if error.errno and (error.filename is None or partial.name in str(error.filename)):
            error.filename = str(path)
        raise
    finally:
        remove(partial)


def partial_path(path: Path) -> Path:
    """A hidden name beside `path`, from which `is_abandoned` can tell whether its maker is still running."""
    ending = path.name[-KEPT_CHARACTERS:]  # It has the suffixes, and leaves room within the system's limit.
    return path.with_name(f"{PARTIAL_PREFIX}{_HOST}-{os.getpid()}-{uuid.uuid4().hex[:8]}.{ending}")


def remove_abandoned(paths: Iterable[Path]) -> None:
    """Remove those that are the unfinished files of a dead process."""
    with suppress(FileNotFoundError):  # A folder was deleted while `paths` was searching it.
        for path in [path for path in paths if is_abandoned(path)]:
            remove(path)


def is_abandoned(path: Path) -> bool:
    """Whether this is the `partial_path` of a dead process. One on another computer is given a day."""
    if not (maker := _PARTIAL.match(path.name)):
        return False
    if maker["host"] == _HOST:
        return not _is_running(int(maker["pid"]))
    with suppress(OSError):
        return time.time() - path.stat().st_ctime > ABANDONED_S
    return False


def publish(source: Path, target: Path) -> None:
    """Flush a file or folder to the disk and then rename it, so that a power cut leaves all of it or none."""
    for path in (*source.rglob("*"), source) if source.is_dir() else (source,):
        _flush(path)
    rename(source, target)
    _flush(target.parent)


def rename(source: Path, target: Path) -> None:
    deadline = time.monotonic() + RENAME_PATIENCE_S
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(0.05)
    source.replace(target)


def remove(path: Path) -> None:
    """Delete a file or folder, as far as the system allows."""
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def not_written(path: Path, cause: Exception | None = None) -> OSError:
    """The error for a library's failed write. GDAL and DuckDB drop the system's reason, so a trial write finds it."""
    try:
        with tempfile.TemporaryFile(dir=path if path.is_dir() else path.parent) as probe:
            probe.write(os.urandom(PROBE_BYTES))
            probe.flush()
    except OSError as error:
        return OSError(error.errno, error.strerror, str(path))
    reason = str(cause.__cause__ or cause) if cause else _("it was incomplete when read back")
    if os.strerror(errno.ENOSPC) in reason:
        return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
    return OSError(_("{file} could not be written: {cause}", file=path, cause=reason))


def checksum(path: Path) -> str:
    """A file's CRC-32. A process reads each file for it only once, unless the file changes."""
    return _checksum(path, file_version(path))


def file_version(path: Path) -> tuple[int, ...]:
    """Differs after any write to a file."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def content_hash(path: Path) -> str:
    """The SHA-256 of a file, of a shapefile or MapInfo table with its parts, or of the files in a folder."""
    if path.is_dir():
        files = [file for file in path.rglob("*") if file.is_file()]
    elif path.suffix.lower() in (".shp", ".tab", ".mif"):
        files = [file for file in path.parent.iterdir() if file.stem == path.stem and file.is_file()]
    else:
        files = [path]
    with _hashing.setdefault(path, Lock()):  # A second thread that wants the same hash waits for it.
        return _content_hash(tuple((file, file_version(file)) for file in sorted(files)))


def cache_folder() -> Path:
    """Where everything that can be made again is kept: among the temporary files, if the home folder is read-only."""
    if chosen := os.environ.get("POPENGINE_CACHE"):
        return Path(chosen).absolute()
    if is_writable(usual := user_cache_path("popengine", appauthor=False)):
        return usual
    account = os.getuid() if sys.platform != "win32" else 0  # Windows has a temporary folder for each account.
    folder = Path(tempfile.gettempdir(), f"popengine-{account}")
    folder.mkdir(PRIVATE, exist_ok=True)
    if folder.lstat().st_uid != account:  # The cache holds pickles, so whoever can write to it can run code.
        raise PopEngineError(_("{folder} belongs to another account. Set POPENGINE_CACHE to a folder.", folder=folder))
    return folder


def is_writable(folder: Path) -> bool:
    """Whether files can be made in a folder, once it has been made itself."""
    return os.access(next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK)), os.W_OK)


@lru_cache(maxsize=256)
def _content_hash(versions: tuple[tuple[Path, tuple[int, ...]], ...]) -> str:
    digest = hashlib.sha256()
    for file, _version in versions:
        with file.open("rb") as stream:
            hashlib.file_digest(stream, lambda: digest)
    return digest.hexdigest()


@lru_cache(maxsize=2**16)
def _checksum(path: Path, version: tuple[int, ...]) -> str:
    crc = 0
    with path.open("rb", buffering=0) as file:
        while block := file.read(BLOCK_BYTES):
            crc = zlib.crc32(block, crc)
    return f"{crc:08x}"


def _flush(path: Path) -> None:
    """Windows cannot open a folder, and some network drives cannot flush one. Any other failure means lost data."""
    try:
        descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    except PermissionError:
        return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)


def _is_running(pid: int) -> bool:
    try:
        process = psutil.Process(pid)
        # A killed process loses its command line some time before it becomes a zombie.
        return process.status() != psutil.STATUS_ZOMBIE and bool(process.cmdline())
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)
