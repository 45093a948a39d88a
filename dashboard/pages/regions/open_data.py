"""The Open data tab: the sources with their sizes and licences. Nothing is contacted until the planner asks."""

import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from dashboard import session
from dashboard.pages.regions.editing import Editor
from dashboard.pages.regions.next_step import offer_run
from dashboard.reading import Reading, reading_of
from dashboard.widgets import job_panel
from dashboard.widgets.display import number
from dashboard.widgets.uploads import drop_box
from popengine.inputs.files.archives import save_uploads
from popengine.inputs.open_data.download import add_archive, download_into_region
from popengine.inputs.open_data.download_area import Place
from popengine.inputs.open_data.network import Network
from popengine.inputs.open_data.sources import BY_HAND, SOURCES, rough_megabytes, suggested_sources
from popengine.messages import _
from popengine.region import Region

WIDTHS = (5, 1, 2, 4, 2)


def show(editor: Editor) -> None:
    slug, region, folder = editor.slug, editor.region, editor.file.parent
    reading, workspace = reading_of(region), session.workspace()
    job_panel.show(slug)
    action = st.container(horizontal=True, vertical_alignment="center")
    names = _sources(slug, region, reading.place)
    network = _network()
    _offline(slug, reading, folder)
    with st.expander(_("LandScan and GPW")):
        st.write(_("These cannot be fetched for you. Get them yourself, and add them as reference grids under Layers."))
        st.markdown("\n".join(f"- [{name}]({page}): {_(advice)}" for name, (page, advice) in BY_HAND.items()))

    def start() -> None:
        change = partial(workspace.change_region, slug)
        task = partial(download_into_region, reading.place, names, network, folder, change)
        workspace.queue.submit(slug, _("Getting open data"), task)

    busy = any(job.active and not job.out for job in workspace.queue.jobs(slug))
    action.button(
        _("Get open data"),
        f"open-data:{slug}",
        type="primary",
        icon=":material/download:",
        disabled=busy or not names,
        on_click=start,
    )
    if not names and region.layers and reading.census:
        with action:
            offer_run(editor)
        return
    total = number(sum(rough_megabytes(SOURCES[name], reading.place) for name in names))
    action.caption(
        _(
            "Roughly {size} MB in all. The publishers learn the area that you ask for, and nothing of your census.",
            size=total,
        )
    )


def _sources(slug: str, region: Region, place: Place) -> list[str]:
    """A row for each source, and the names of those that are ticked."""
    files = (*region.layers.values(), *region.references.values())
    fetched = {file.path.stem: file.downloaded for file in files if file.downloaded}
    suggested, ticked = suggested_sources(place), []
    with st.container(border=True, gap="xxsmall"):
        titles = (_("Source"), _("Year"), _("Rough size"), _("Licence"), _("Fetched on"))
        for column, title in zip(st.columns(WIDTHS), titles, strict=True):
            column.caption(title)
        for name, source in SOURCES.items():
            tick, *cells = st.columns(WIDTHS, vertical_alignment="center")
            day = fetched.get(name)
            if tick.checkbox(_(source.title), name in suggested and not day, key=f"source:{slug}:{name}:{day}"):
                ticked.append(name)
            size = _("{size} MB", size=number(rough_megabytes(source, place)))
            for cell, fact in zip(cells, (source.year(place), size, source.licence, day), strict=True):
                cell.text(fact or "–")
    return ticked


def _network() -> Network:
    with st.expander(_("Proxy and mirror")), st.container(horizontal=True):
        proxy = st.text_input(_("Proxy"), placeholder=_("The system's own"), key="proxy", help="`http://HOST:PORT`")
        mirror = st.text_input(
            _("Mirror"),
            placeholder=_("As set on the server") if os.environ.get("POPENGINE_MIRROR") else _("None"),
            key="mirror",
            help=_("A server that has each `https://HOST/PATH` at `MIRROR/HOST/PATH`."),
        )
    return Network(mirror.strip() or None, proxy.strip() or None)


def _offline(slug: str, reading: Reading, folder: Path) -> None:
    def add(files: list[Any]) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            for archive in save_uploads(files, Path(scratch)):
                add_archive(archive, reading.outline, folder, partial(session.workspace().change_region, slug))
        st.toast(_("The archive's layers are now in the region."))

    box = ",".join(f"{edge:.3f}" for edge in reading.outline.bounds)
    with st.expander(_("No internet on this computer?")):
        st.write(_("Run this on a computer that has PopEngine and the internet. It needs none of your files."))
        st.code(f"popengine download --bbox={box} --year {reading.place.year} --archive open-data.zip", None)
        drop_box(_("Then bring open-data.zip here"), f"archive:{slug}", add, several=False, suffix="zip")
