"""The Open data tab: the sources with their sizes and licences. Nothing is contacted until the planner asks."""

import os
from typing import BinaryIO

import streamlit as st

from dashboard import session
from dashboard.pages.regions.editor import Editor
from dashboard.state import forget, recall, remember
from dashboard.widgets import job_panel
from dashboard.widgets.actions import action
from dashboard.widgets.display import number, plain
from dashboard.widgets.inputs import expander, kept, kept_expander
from dashboard.widgets.uploads import drop_box
from popengine.inputs.open_data import BY_HAND
from popengine.messages import _
from popengine.workspace.editing import Offer, Review, add_uploaded_archive, offers, start_download, without_password

WIDTHS = (5, 1, 2, 4, 2)


def show(editor: Editor) -> None:
    slug, region, workspace = editor.slug, editor.region, session.workspace()
    review, sources = editor.review(), offers(region)
    job_panel.show(slug)
    top = st.container()
    names = _tick_sources(sources)
    mirror, proxy = _mirror_and_proxy()
    _offline(editor, review)
    with kept_expander(_("LandScan and GPW"), "open-data/by-hand"):
        st.write(_("These cannot be fetched for you. Get them yourself, and add them as reference grids under Layers."))
        st.markdown("\n".join(f"- [{name}]({page}): {_(advice)}" for name, (page, advice) in BY_HAND.items()))
    if not names and region.layers and review.census:
        with top:
            editor.offer_run()
        return

    def start() -> None:
        start_download(workspace, slug, region, names, mirror, proxy)
        for name in names:
            if sources[name].fetched:  # Fetching it again on the same day would not untick it.
                forget(f"open-data/{name}/")

    with top.container(horizontal=True, vertical_alignment="center", wrap=False):
        is_busy = any(job.active and not job.out for job in workspace.queue.jobs(slug))
        action(
            _("Get open data"),
            f"open-data:{slug}",
            start,
            type="primary",
            icon=":material/download:",
            disabled=is_busy or not names,
        )
        st.caption(plain(_what_happens(sum(sources[name].megabytes for name in names), mirror, proxy)), width="stretch")


def _what_happens(megabytes: int, mirror: str, proxy: str) -> str:
    sentences = [
        _(
            "Roughly {size} MB in all. The publishers learn the area that you ask for, and nothing of your census.",
            size=number(megabytes),
        )
    ]
    if mirror:
        sentences.append(_("Mirror: {address}", address=without_password(mirror)))
    if proxy:
        sentences.append(_("Proxy: {address}", address=without_password(proxy)))
    return " ".join(sentences)


def _tick_sources(sources: dict[str, Offer]) -> list[str]:
    """A row for each source, and the names of those that are ticked. Fetching a source unticks it."""
    ticked = []
    with st.container(border=True, gap="xxsmall"):
        titles = (_("Source"), _("Year"), _("Rough size"), _("Licence"), _("Fetched on"))
        for column, title in zip(st.columns(WIDTHS), titles, strict=True):
            column.caption(title)
        for name, source in sources.items():
            tick, *cells = st.columns(WIDTHS, vertical_alignment="center")
            with tick:
                if kept(st.checkbox, f"open-data/{name}/{source.fetched}")(source.title, source.suggested):
                    ticked.append(name)
            size = _("{size} MB", size=number(source.megabytes))
            for cell, fact in zip(cells, (source.year, size, source.licence, source.fetched), strict=True):
                cell.text(fact or "–")
    return ticked


def _mirror_and_proxy() -> tuple[str, str]:
    """They are drawn even while hidden, since a closed expander must not lose them."""
    with kept_expander(_("Proxy and mirror"), "open-data/network"):
        with st.container(horizontal=True):
            proxy = _address("proxy", _("Proxy"), _("The system's own"), "`http://HOST:PORT`")
            default = _("As set on the server") if os.environ.get("POPENGINE_MIRROR") else _("None")
            hint = _("A server that has each `https://HOST/PATH` at `MIRROR/HOST/PATH`.")
            mirror = _address("mirror", _("Mirror"), default, hint)
        st.caption(_("A user name and password in an address are never saved. Type them again after a restart."))
    return mirror, proxy


def _address(name: str, label: str, placeholder: str, hint: str) -> str:
    """The whole address stays in the server's memory. The part that is no secret is saved, to outlast a restart."""
    saved = f"open-data/{name}"
    default = st.session_state.setdefault(saved, recall(saved, "", shared=True))
    address = kept(st.text_input, name, secret=True)(label, default, placeholder=placeholder, help=hint).strip()
    remember(saved, without_password(address), shared=True)
    return address


def _offline(editor: Editor, review: Review) -> None:
    def add(files: list[BinaryIO]) -> None:
        add_uploaded_archive(session.workspace(), editor.slug, editor.region, files)
        session.notify(_("The archive's layers are now in the region."))

    if box := expander(_("No internet on this computer?"), "open-data/offline"):
        edges = ",".join(f"{edge:.3f}" for edge in review.outline.bounds)
        year = review.download_area.year
        with box:
            st.write(_("Run this on a computer that has PopEngine and the internet. It needs none of your files."))
            st.code(f"popengine download --bbox={edges} --year {year} --archive open-data.zip", None)
            drop_box(_("Then bring open-data.zip here"), f"archive:{editor.slug}", add, several=False, suffix="zip")
