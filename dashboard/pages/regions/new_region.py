"""Adding a region from its census files, or from an archive."""

from functools import partial
from typing import BinaryIO

import streamlit as st

from dashboard import session
from dashboard.pages.regions.census.file_boxes import file_boxes
from dashboard.state import current_visit, forget, recall, remember
from dashboard.widgets.actions import action
from dashboard.widgets.display import heading
from dashboard.widgets.inputs import expander, kept
from dashboard.widgets.uploads import drop_box
from popengine.messages import _
from popengine.workspace.editing import CensusUpload

ADDING = "regions/adding"


def start() -> None:
    remember(ADDING, True)


def in_progress() -> bool:
    return recall(ADDING, False)


def show() -> None:
    upload = CensusUpload(current_visit().visitor, None)
    heading(
        _("Add a region"), _("Bring the files as you have them. You can check how they were read in the next step.")
    )
    file_boxes(upload)
    name, year = _name_and_year(*upload.name_and_year())

    def add() -> None:
        _finish(upload, upload.as_region(session.workspace(), name, year))

    def open_archive(files: list[BinaryIO]) -> None:
        _finish(upload, upload.open_archive(session.workspace(), files))

    with st.container(horizontal=True):
        is_ready = upload.is_usable() and "boundaries" in upload.files()
        action(_("Add this region"), "add-this-region", add, type="primary", disabled=not is_ready)
        if slug := session.current_slug():
            action(_("Cancel"), "cancel-new-region", partial(_finish, upload, slug))
    if box := expander(_("Open a region archive from another computer"), f"{ADDING}/archive"):
        with box:
            drop_box(_("Region archive"), "region-archive", open_archive, several=False, suffix="zip")


def _name_and_year(suggested_name: str, suggested_year: int | None) -> tuple[str, int | None]:
    """As typed, or else as suggested."""
    with st.container(horizontal=True):
        name = kept(st.text_input, "new-region/name", shared=True)(_("Name"), max_chars=100, placeholder=suggested_name)
        year = kept(st.number_input, "new-region/year", shared=True)(
            _("Census year"), 1790, 2100, None, placeholder=str(suggested_year or ""), width=200
        )
    return name.strip() or suggested_name, year or suggested_year


def _finish(upload: CensusUpload, slug: str) -> None:
    upload.discard()
    forget(ADDING)
    forget("new-region/", shared=True)
    session.select(slug)
