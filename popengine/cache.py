"""The one cache of everything that can be made again: prepared layers, weights, unpacked archives, downloads.

An entry is a folder, named by the hash of whatever it was made from. Each item in it has a checksum, and is made again
when that fails.
"""

import hashlib
import json
import mmap
import os
import pickle
import re
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from filelock import FileLock, Timeout

from popengine.errors import PopEngineError
from popengine.messages import _
from popengine.storage import PRIVATE, cache_folder, checksum, file_version, remove, remove_abandoned, replacing

if TYPE_CHECKING:
    from odc.geo.geobox import GeoBox

MAX_BYTES = 20 * 2**30
IN_USE_S = 6 * 3600
"""An entry used this recently may belong to a run that is still going."""
PRUNE_EVERY_S = 3600
ALIGNMENT = 64
CRC_BYTES = 4
OLD_FOLDERS = ("covariates", "differences", "layers", "locks", "open-data", "previews", "unpacked")
"""Where release 0.1.0 kept its entries."""

Value = TypeVar("Value")

_intact: dict[Path, tuple[int, ...]] = {}
"""The `file_version` of each object that this process has written or checked."""


def entry(*inputs: object, source: Path) -> Path:
    """The folder for what the engine makes from `inputs`, marked as just used.

    `source` is the user's file, or the other entry, that it derives from. It is no part of the key, so several sources
    may share an entry. The entry is deleted once all of them are gone.
    """
    folder = _entry((_engine_hash(), inputs))
    note, text = folder / f"{_key(source.absolute())}.source", bytes(source.absolute())
    if not (note.exists() and note.read_bytes() == text):
        with replacing(note, in_cache=True) as partial:
            partial.write_bytes(text)
    return folder


@contextmanager
def work_in_progress(*inputs: object, source: Path) -> Iterator[Path]:
    """An `entry` for one piece of work alone. It is emptied when that succeeds, and else is there to resume from."""
    for attempt in count():
        folder = entry(*inputs, attempt, source=source)
        with suppress(Timeout):
            held = FileLock(folder / "lock", blocking=False).acquire()
            break
    with held:
        yield folder / "work"
        remove(folder / "work")


def download_entry(url: str) -> Path:
    """The folder for a publisher's file, which outlasts upgrades of the engine."""
    return _entry(url)


def tile_file(folder: Path, tile: "GeoBox", suffix: str = "") -> Path:
    return folder / f"{tile.transform.c:.0f}_{tile.transform.f:.0f}_{tile.width}_{tile.height}{suffix}"


def cached_file(path: Path, write: Callable[[Path], object]) -> Path:
    """A file or folder in an entry. Unless it is there and intact, `write` makes it at the path that it is given."""
    if is_cached(path):
        return path
    with FileLock(path.with_name(f"{path.name}.lock")):
        if not is_cached(path):  # Another process may have made it while this one waited.
            remove(path)
            with replacing(path) as partial:
                write(partial)
            files = [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]
            checksums = {file.relative_to(path.parent).as_posix(): checksum(file) for file in files}
            with replacing(_checksums_file(path)) as partial:
                partial.write_text(json.dumps(checksums), encoding="ascii")
    return path


def is_cached(path: Path) -> bool:
    """Whether what `cached_file` made is there and intact."""
    try:
        checksums = dict(json.loads(_checksums_file(path).read_bytes()))
        return path.exists() and all(checksum(path.parent / name) == crc for name, crc in checksums.items())
    except (OSError, ValueError, TypeError):
        return False


def cached_object(path: Path, compute: Callable[[], Value]) -> Value:
    """A value in an entry, which is computed and saved first unless it is there and intact."""
    if not has_object(path):
        _save_object(path, compute())
    return load_object(path)


def has_object(path: Path) -> bool:
    """Whether what `cached_object` saved is there and intact."""
    try:
        version = file_version(path)
        if _intact.get(path) != version and _has_its_checksum(path):
            _intact[path] = version
        return _intact.get(path) == version
    except (OSError, ValueError):  # An empty file cannot be mapped.
        return False


def load_object(path: Path) -> Any:
    """What `cached_object` saved, with its arrays memory-mapped. joblib takes 4 to 7 times as long for each tile."""
    if not has_object(path):
        raise PopEngineError(_("{file} was damaged or deleted while it was in use. Start again.", file=path))
    with path.open("rb") as file:
        pickled, sizes = pickle.load(file)
        start, buffers = file.tell(), []
        mapped = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    for size in sizes:
        start += -start % ALIGNMENT
        buffers.append(mapped[start : start + size])
        start += size
    return pickle.loads(pickled, buffers=buffers)


def prune() -> None:
    """Delete the entries whose sources are gone, and then those used longest ago, down to the size limit."""
    entries = _entries_folder()
    (entries.parent / "pruned").touch()
    for name in OLD_FOLDERS:
        _remove_old_folder(entries.parent / name)
    with suppress(FileNotFoundError):  # Another process is pruning.
        while orphans := [folder for folder in entries.iterdir() if _is_orphan(folder)]:
            for folder in orphans:
                remove(folder)
            if any(folder.exists() for folder in orphans):  # Windows keeps a file that is open.
                break
        total = 0
        for folder in sorted(entries.iterdir(), key=os.path.getmtime, reverse=True):
            is_idle = time.time() - folder.stat().st_mtime > IN_USE_S
            remove_abandoned(folder.glob(".*"))
            total += sum(file.stat().st_size for file in folder.rglob("*"))
            if total > MAX_BYTES and is_idle:
                remove(folder)


def _entry(identity: object) -> Path:
    folder = _entries_folder() / _key(identity)
    if not folder.exists() and _is_due_for_pruning():
        prune()
    folder.mkdir(exist_ok=True)
    os.utime(folder)
    return folder


def _entries_folder() -> Path:
    folder = cache_folder() / "entries"
    folder.mkdir(PRIVATE, parents=True, exist_ok=True)
    return folder


def _key(identity: object) -> str:
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:24]


@cache
def _engine_hash() -> str:
    """Any change to the engine outdates what it made."""
    return _key([hashlib.sha256(file.read_bytes()).digest() for file in sorted(Path(__file__).parent.rglob("*.py"))])


def _checksums_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.checksums")


def _save_object(path: Path, value: object) -> None:
    """The file holds a pickle, then its arrays, then the CRC-32 of its own name and all that."""
    buffers: list[pickle.PickleBuffer] = []
    pickled = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    header = pickle.dumps((pickled, [buffer.raw().nbytes for buffer in buffers]))
    with replacing(path, in_cache=True) as partial, partial.open("wb") as file:
        file.write(header)
        crc = zlib.crc32(header, _name_crc(path))
        for buffer in buffers:
            for part in (bytes(-file.tell() % ALIGNMENT), buffer.raw()):
                file.write(part)
                crc = zlib.crc32(part, crc)
        file.write(crc.to_bytes(CRC_BYTES))
    _intact[path] = file_version(path)


def _has_its_checksum(path: Path) -> bool:
    with path.open("rb") as file:
        mapped = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    return zlib.crc32(mapped[:-CRC_BYTES], _name_crc(path)) == int.from_bytes(mapped[-CRC_BYTES:])


def _name_crc(path: Path) -> int:
    return zlib.crc32(f"{path.parent.name}/{path.name}".encode())


def _is_orphan(folder: Path) -> bool:
    sources = [note.read_bytes() for note in folder.glob("[!.]*.source")]
    return bool(sources) and not any(os.access(source.replace(b"\0", b""), os.F_OK) for source in sources)


def _is_due_for_pruning() -> bool:
    stamp = cache_folder() / "pruned"
    return not stamp.exists() or time.time() - stamp.stat().st_mtime > PRUNE_EVERY_S


def _remove_old_folder(folder: Path) -> None:
    """Only names that are hashes go, since POPENGINE_CACHE may be a folder that holds other things too."""
    for path in folder.glob("*"):
        if re.fullmatch("[0-9a-f]{16,32}", path.stem):
            remove(path)
    with suppress(OSError):
        folder.rmdir()
