"""A region with all its files as one zip, to be opened on another machine."""

import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from popengine.errors import PopEngineError
from popengine.inputs.files.archives import RASTER_PARTS, VECTOR_PARTS, check_file, unpack
from popengine.messages import _
from popengine.region import Region, read_region, write_region
from popengine.region.file import REGION_FILE
from popengine.region.section import with_paths
from popengine.storage import replacing


def write_archive(region: Region, path: Path) -> None:
    """Pack the region file and the files that it names, wherever they are."""
    folders: dict[Path, str] = {}
    with TemporaryDirectory() as scratch, replacing(path) as partial:
        packed = with_paths(
            region, lambda source: Path(scratch, folders.setdefault(source, f"files/{len(folders)}"), source.name)
        )
        write_region(packed, Path(scratch, REGION_FILE))
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            archive.write(Path(scratch, REGION_FILE), REGION_FILE)
            for source, folder in folders.items():
                check_file(source)
                for file in _files_of(source):
                    archive.write(file, f"{folder}/{file.relative_to(source.parent).as_posix()}")


def open_archive(path: Path, folder: Path) -> Region:
    """Unpack a region into the new or empty `folder`. Its region file may name only files that came with it."""
    with replacing(folder) as partial:
        unpack(path, partial)
        file = min(partial.rglob(REGION_FILE), key=lambda found: len(found.parts), default=None)
        if file is None:
            raise PopEngineError(_("{file} is not a region archive: it has no region.toml.", file=path.name))

        def inside(source: Path) -> Path:
            if not (source.is_relative_to(partial.absolute()) and source.exists()):
                problem = _("{file} names a file that is not in it: {name}.", file=path.name, name=source.name)
                raise PopEngineError(problem)
            return source

        write_region(with_paths(read_region(file), inside), partial / REGION_FILE)
        if folder.exists():
            folder.rmdir()
    return read_region(folder)


def _files_of(source: Path) -> list[Path]:
    """A folder's files, or a file with its sidecars, such as the parts of a shapefile."""
    if source.is_dir():
        return [file for file in source.rglob("*") if file.is_file()]
    sidecars = (*VECTOR_PARTS, *RASTER_PARTS)
    alike = [file for file in source.parent.iterdir() if file.name.startswith(f"{source.stem}.")]
    return [file for file in alike if file == source or file.suffix.lower() in sidecars]
