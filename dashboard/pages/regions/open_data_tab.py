"""The Open data tab: the sources with their sizes and licences. Nothing is contacted until the planner asks."""

import os
from functools import partial
from typing import BinaryIO

import streamlit as st

from dashboard import session
from dashboard.pages.regions.forms import Editor
from dashboard.pages.regions.next_step import offer_run
from dashboard.reading import reading_of
from dashboard.widgets import job_panel
from dashboard.widgets.display import number
from dashboard.widgets.uploads import drop_box
from popengine.inputs.open_data import BY_HAND
from popengine.messages import _
from popengine.workspace.editing import Offer, add_uploaded_archive, offers, start_download

WIDTHS = (5, 1, 2, 4, 2)


def show(editor: Editor) -> None:
    slug, region, workspace = editor.slug, editor.region, session.workspace()
    review, sources = reading_of(region), offers(region)
    job_panel.show(slug)
    action = st.container(horizontal=True, vertical_alignment="center")
    names = _sources(slug, sources)
    mirror, proxy = _network()
    _offline(editor)
    with st.expander(_("LandScan and GPW")):
        st.write(_("These cannot be fetched for you. Get them yourself, and add them as reference grids under Layers."))
        st.markdown("\n".join(f"- [{name}]({page}): {_(advice)}" for name, (page, advice) in BY_HAND.items()))

    busy = any(job.active and not job.out for job in workspace.queue.jobs(slug))
    action.button(
        _("Get open data"),
        f"open-data:{slug}",
        type="primary",
        icon=":material/download:",
        disabled=busy or not names,
        on_click=partial(start_download, workspace, slug, region, names, mirror, proxy),
    )
    if not names and region.layers and review.census:
        with action:
            offer_run(editor)
        return
    total = number(sum(sources[name].megabytes for name in names))
    action.caption(
        _(
            "Roughly {size} MB in all. The publishers learn the area that you ask for, and nothing of your census.",
            size=total,
        )
    )


def _sources(slug: str, sources: dict[str, Offer]) -> list[str]:
    """A row for each source, and the names of those that are ticked."""
    ticked = []
    with st.container(border=True, gap="xxsmall"):
        titles = (_("Source"), _("Year"), _("Rough size"), _("Licence"), _("Fetched on"))
        for column, title in zip(st.columns(WIDTHS), titles, strict=True):
            column.caption(title)
        for name, source in sources.items():
            tick, *cells = st.columns(WIDTHS, vertical_alignment="center")
            if tick.checkbox(source.title, source.suggested, key=f"source:{slug}:{name}:{source.fetched}"):
                ticked.append(name)
            size = _("{size} MB", size=number(source.megabytes))
            for cell, fact in zip(cells, (source.year, size, source.licence, source.fetched), strict=True):
                cell.text(fact or "–")
    return ticked


def _network() -> tuple[str, str]:
    with st.expander(_("Proxy and mirror")), st.container(horizontal=True):
        proxy = st.text_input(_("Proxy"), placeholder=_("The system's own"), key="proxy", help="`http://HOST:PORT`")
        mirror = st.text_input(
            _("Mirror"),
            placeholder=_("As set on the server") if os.environ.get("POPENGINE_MIRROR") else _("None"),
            key="mirror",
            help=_("A server that has each `https://HOST/PATH` at `MIRROR/HOST/PATH`."),
        )
    return mirror.strip(), proxy.strip()


def _offline(editor: Editor) -> None:
    def add(files: list[BinaryIO]) -> None:
        add_uploaded_archive(session.workspace(), editor.slug, editor.region, files)
        st.toast(_("The archive's layers are now in the region."))

    review = reading_of(editor.region)
    box = ",".join(f"{edge:.3f}" for edge in review.outline.bounds)
    with st.expander(_("No internet on this computer?")):
        st.write(_("Run this on a computer that has PopEngine and the internet. It needs none of your files."))
        st.code(f"popengine download --bbox={box} --year {review.download_area.year} --archive open-data.zip", None)
        drop_box(_("Then bring open-data.zip here"), f"archive:{editor.slug}", add, several=False, suffix="zip")
