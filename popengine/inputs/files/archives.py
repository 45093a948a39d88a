"""Uploads and zip archives, which never reach outside the folder that they are put in."""

import shutil
import uuid
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from popengine.cache import cached_file, entry
from popengine.errors import PopEngineError
from popengine.inputs import limits
from popengine.inputs.files.file_names import portable_name
from popengine.messages import _
from popengine.storage import content_hash, replacing

_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg", ".sbn", ".sbx", ".qix", ".qmd", ".xml")
VECTOR_PARTS = (*_SHAPEFILE_PARTS, ".dat", ".map", ".id", ".ind", ".mid", ".xsd", ".gfs")
"""The files that come with a shapefile, a MapInfo table or GML."""
RASTER_PARTS = (".tfw", ".tifw", ".hdr", ".ovr", ".msk", ".aux", ".rrd", ".ige")
_UTF8_NAME_FLAG = 0x800


def check_file(path: Path, limit: limits.Limit = limits.FILE_MB) -> None:
    """Refuse a file that is missing or too large."""
    if not path.exists():
        raise PopEngineError(_("{file} does not exist. Correct its path, or upload it again.", file=path))
    limit.enforce(path.stat().st_size / limits.MEGABYTE, path.name)


def save_uploads(uploads: Iterable[BinaryIO], folder: Path) -> list[Path]:
    """Save named streams in a new subfolder, so that nothing is overwritten. Sidecar files are not listed."""
    target = folder / "files" / uuid.uuid4().hex[:8]
    with replacing(target) as partial:
        partial.mkdir()
        for upload in uploads:
            upload.seek(0)
            path = partial / portable_name(PureWindowsPath(upload.name).name)
            with path.open("wb") as file:
                shutil.copyfileobj(upload, file)
            check_file(path)
    return sorted(path for path in target.iterdir() if path.suffix not in VECTOR_PARTS)


def unpacked(path: Path) -> Path:
    """A folder in the cache with the contents of a zip."""
    check_file(path)
    return cached_file(entry(content_hash(path), source=path) / "unpacked", lambda folder: unpack(path, folder))


def unpack(path: Path, folder: Path) -> None:
    """Write the files of a zip into `folder`. Links become plain files."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.filename.startswith("__MACOSX")]
            limits.ARCHIVE_FILES.enforce(len(members), path.name)
            limits.UNPACKED_MB.enforce(sum(member.file_size for member in members) / limits.MEGABYTE, path.name)
            targets = {member: folder / _member_path(member, path) for member in members if not member.is_dir()}
            folder.mkdir(parents=True, exist_ok=True)
            for member, target in targets.items():
                target.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as packed, target.open("wb") as file:
                    shutil.copyfileobj(packed, file)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, FileExistsError, NotADirectoryError) as error:
        raise PopEngineError(
            _("{file} is damaged or has a password. Zip the files again, with no password.", file=path.name)
        ) from error


def _member_path(member: zipfile.ZipInfo, archive: Path) -> Path:
    name = member.filename
    if not member.flag_bits & _UTF8_NAME_FLAG:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode("gb18030")  # as Windows zips names in China
    relative = PureWindowsPath(name)
    if relative.anchor or ".." in relative.parts or not relative.parts:
        raise PopEngineError(
            _(
                "{file} holds a path that leads outside it: {path}. Zip the files again from their own folder.",
                file=archive.name,
                path=name,
            )
        )
    return Path(*map(portable_name, relative.parts))
