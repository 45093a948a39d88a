"""The open data on offer for a region, and the jobs that fetch it."""

import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from typing import BinaryIO

from popengine.inputs.files.archives import save_uploads
from popengine.inputs.open_data.download import add_archive, download_into_region
from popengine.inputs.open_data.network import Network
from popengine.inputs.open_data.sources import SOURCES, rough_megabytes, suggested_sources
from popengine.messages import _
from popengine.region import Region
from popengine.workspace.editing.review import review_of
from popengine.workspace.store import Workspace


@dataclass(frozen=True)
class Offer:
    title: str
    year: int | None
    megabytes: int
    licence: str
    fetched: date | None
    suggested: bool


def offers(region: Region) -> dict[str, Offer]:
    """Each source by name. Nothing is contacted."""
    area = review_of(region).download_area
    fetched = {
        file.path.stem: file.downloaded
        for file in (*region.layers.values(), *region.references.values())
        if file.downloaded
    }
    suggested = set(suggested_sources(area)) - fetched.keys()
    return {
        name: Offer(
            _(source.title),
            source.year(area),
            rough_megabytes(source, area),
            source.licence,
            fetched.get(name),
            name in suggested,
        )
        for name, source in SOURCES.items()
    }


def without_password(address: str) -> str:
    """An address less everything before its last @, which may be a user name and a password."""
    return re.sub(r"^(\w+://)?.*@", r"\1", address)


def start_download(workspace: Workspace, slug: str, region: Region, names: list[str], mirror: str, proxy: str) -> None:
    folder, change = workspace.region_file(slug).parent, partial(workspace.change_region, slug)
    network = Network(mirror or None, proxy or None)
    task = partial(download_into_region, review_of(region).download_area, names, network, folder, change)
    _dismiss_failures(workspace, slug)
    workspace.queue.submit(slug, _("Getting open data"), task)


def add_uploaded_archive(workspace: Workspace, slug: str, region: Region, files: Iterable[BinaryIO]) -> None:
    folder, change = workspace.region_file(slug).parent, partial(workspace.change_region, slug)
    with tempfile.TemporaryDirectory() as scratch:
        add_archive(save_uploads(files, Path(scratch))[0], review_of(region).outline, folder, change)
    _dismiss_failures(workspace, slug)


def _dismiss_failures(workspace: Workspace, slug: str) -> None:
    """A new try supersedes the messages of earlier downloads."""
    for job in workspace.queue.jobs(slug):
        if job.state == "failed" and not job.out:
            workspace.queue.dismiss(job.id)
