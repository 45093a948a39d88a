"""Fetching sources into a region, or into an archive to carry to a computer with no internet."""

import tempfile
import uuid
import zipfile
from collections.abc import Callable, Iterable
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import pyarrow as pa
import shapely
from pydantic import BaseModel, ValidationError
from rasterio.errors import RasterioError
from shapely.geometry.base import BaseGeometry

from popengine.errors import PopEngineError
from popengine.inputs.files.archives import unpack
from popengine.inputs.files.crs import misses_region
from popengine.inputs.files.longitudes import Bounds, split_at_180
from popengine.inputs.files.rasters import UnreadableRasterError
from popengine.inputs.open_data.download_area import DownloadArea
from popengine.inputs.open_data.network import Network
from popengine.inputs.open_data.overture import Overture
from popengine.inputs.open_data.sources import SOURCES, Source
from popengine.messages import _
from popengine.progress import Progress, silent
from popengine.region import Layer, Reference, Region
from popengine.storage import replacing

FOLDER = "open-data"
MANIFEST = "open-data.json"

ChangeRegion = Callable[[Callable[[Region], Region]], object]
"""Applies a change to the region as it then is on disk."""

_DAMAGE = (UnreadableRasterError, RasterioError, zipfile.BadZipFile, pa.ArrowException, LookupError, ValueError)


class OpenData(BaseModel, frozen=True):
    """Fetched files, as they go into a region file."""

    bounds: Bounds
    layers: dict[str, Layer] = {}
    references: dict[str, Reference] = {}

    def added_to(self, region: Region) -> Region:
        """Earlier downloads are replaced. A file of the planner's own keeps its name."""
        tables = {}
        for table in ("layers", "references"):
            tables[table] = files = dict(getattr(region, table))
            for name, file in getattr(self, table).items():
                while name in files and not files[name].downloaded:
                    name += "_open"
                files[name] = file
        return region.changed(**tables)


def download_into_region(
    area: DownloadArea,
    names: Iterable[str],
    network: Network,
    folder: Path,
    change: ChangeRegion,
    progress: Progress = silent,
) -> None:
    """Each source joins the region as soon as it is whole. Those that failed are raised together at the end."""
    _fetch_each(area, names, network, folder / FOLDER, lambda fetched: change(fetched.added_to), progress)


def download_archive(
    area: DownloadArea, names: Iterable[str], network: Network, path: Path, progress: Progress = silent
) -> None:
    """Write a zip for `add_archive`. If some sources fail it holds the others, and the failures are raised."""
    fetched: list[OpenData] = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        try:
            _fetch_each(area, names, network, folder, fetched.append, progress)
        finally:
            if fetched:
                _write_archive(fetched, folder, path)


def add_archive(archive: Path, outline: BaseGeometry, folder: Path, change: ChangeRegion) -> None:
    """Put what another computer downloaded into the region in `folder`."""
    target = folder.absolute() / FOLDER / uuid.uuid4().hex[:8]
    not_ours = PopEngineError(_("{file} was not made by `popengine download --archive`.", file=archive.name))
    with replacing(target) as unpacked:
        unpack(archive, unpacked)
        try:
            fetched = OpenData.model_validate_json((unpacked / MANIFEST).read_bytes(), context={"folder": target})
        except (FileNotFoundError, ValidationError) as error:
            raise not_ours from error
        inside = {target / file.name for file in unpacked.iterdir()}
        if any(file.path not in inside for file in (*fetched.layers.values(), *fetched.references.values())):
            raise not_ours
        if not any(
            shapely.box(*theirs).intersects(shapely.box(*ours))
            for theirs in split_at_180(fetched.bounds)
            for ours in split_at_180(outline.bounds)
        ):
            raise misses_region(archive.name)
    change(fetched.added_to)


def _write_archive(fetched: list[OpenData], folder: Path, path: Path) -> None:
    layers = {name: file for part in fetched for name, file in part.layers.items()}
    references = {name: file for part in fetched for name, file in part.references.items()}
    manifest = OpenData(bounds=fetched[0].bounds, layers=layers, references=references)
    with replacing(path) as unfinished, zipfile.ZipFile(unfinished, "w") as archive:
        archive.writestr(MANIFEST, manifest.model_dump_json(exclude_defaults=True, context={"folder": folder}))
        for file in folder.iterdir():
            archive.write(file, file.name)


def _fetch_each(
    area: DownloadArea,
    names: Iterable[str],
    network: Network,
    folder: Path,
    keep: Callable[[OpenData], object],
    progress: Progress,
) -> None:
    failures = []
    for name in names:
        source = SOURCES[name]
        on_part = partial(progress, source.title)
        on_part(0, 1)
        try:
            keep(_fetch(name, area, network, folder, on_part))
        except (httpx.HTTPError, httpx.InvalidURL, OSError, PopEngineError, *_DAMAGE) as error:
            failures.append(_failure(source, area, error))
        on_part(1, 1)
    if failures:
        raise PopEngineError("\n\n".join(failures))


def _fetch(
    name: str, area: DownloadArea, network: Network, folder: Path, on_part: Callable[[int, int], None]
) -> OpenData:
    source = SOURCES[name]
    path = folder.absolute() / f"{name}{source.reader.suffix}"
    with replacing(path) as unfinished, network.connect(on_part) as connection:
        try:
            used = source.reader.fetch(connection, source.addresses_for(area), area.bounds, unfinished)
        except _DAMAGE:
            # A login page or a file cut short must not stay in the cache as if it were the data.
            for file in connection.cached if not connection.fault else ():
                file.unlink(missing_ok=True)
            raise
    keys: dict[str, Any] = {"path": path, "year": source.year(area), "source": used[0], "downloaded": date.today()}
    keys["credit"] = f"{source.credit_for(area, used)} ({source.licence})"
    if source.layer:
        return OpenData(bounds=area.bounds, layers={name: Layer.model_validate({**keys, **source.layer})})
    return OpenData(bounds=area.bounds, references={name: Reference(**keys, density=False)})


def _failure(source: Source, area: DownloadArea, error: Exception) -> str:
    if isinstance(error, httpx.HTTPStatusError) and error.response.status_code == httpx.codes.TOO_MANY_REQUESTS:
        cause = _("The server is busy, and asks to be tried later.")
    elif isinstance(error, httpx.HTTPStatusError):
        cause = _("The server answered with error {code}.", code=error.response.status_code)
    elif isinstance(error, httpx.TimeoutException):
        cause = _("The server stopped answering.")
    elif isinstance(error, httpx.HTTPError | httpx.InvalidURL):
        cause = _("The connection failed: {cause}", cause=error)
    elif isinstance(error, _DAMAGE):
        cause = _("What arrived is damaged or is not the expected file.")
    else:
        cause = str(error)
    failed = _("{source} was not fetched. {cause}", source=_(source.title), cause=cause)
    if isinstance(source.reader, Overture):
        advice = _("Try again, or get it with Overture's own client and upload the file:")
        return "\n".join([failed, advice, *source.reader.commands(area.bounds)])
    addresses = source.addresses_for(area)
    advice = _("Try again, or download this by hand and upload it:")
    return "\n".join([failed, advice, *addresses]) if addresses else failed
