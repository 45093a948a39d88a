"""Taking in the files of a new region or census level. They wait on disk, so that a reload loses nothing."""

from functools import partial
from typing import BinaryIO

import streamlit as st

from dashboard import session
from dashboard.pages.regions.forms import Editor
from dashboard.widgets.display import heading, plain
from dashboard.widgets.downloads import download
from dashboard.widgets.uploads import drop_box, waiting_room
from popengine.inputs.census import write_template
from popengine.messages import _
from popengine.workspace.editing import SUFFIXES, CensusUpload


def start() -> None:
    st.query_params["add"] = "region"
    st.session_state.update(name="", year=None)  # or the address would bring back the last region's


def in_progress() -> bool:
    return "add" in st.query_params


def show() -> None:
    upload = CensusUpload(waiting_room("new"))
    heading(
        _("Add a region"), _("Bring the files as you have them. You can check how they were read in the next step.")
    )
    _census_files(upload)
    name, year = _name_and_year(*upload.name_and_year())
    with st.container(horizontal=True):
        if st.button(_("Add this region"), type="primary", disabled=not upload.file("boundaries")):
            _finish(upload, upload.as_region(session.workspace(), name, year))
            st.rerun()
        if slug := session.current_slug():
            st.button(_("Cancel"), on_click=_finish, args=(upload, slug))
    with st.expander(_("Open a region archive from another computer")):
        drop_box(_("Region archive"), "region-archive", partial(_open, upload), several=False, suffix="zip")


def _name_and_year(suggested: str, suggested_year: int | None) -> tuple[str, int | None]:
    """As typed, or else as suggested. The address carries what was typed over a reload."""
    with st.container(horizontal=True):
        name = st.text_input(_("Name"), max_chars=100, placeholder=suggested, key="name", bind="query-params")
        year = st.number_input(
            _("Census year"),
            1790,
            2100,
            None,
            placeholder=str(suggested_year or ""),
            width=200,
            key="year",
            bind="query-params",
        )
    return name.strip() or suggested, year or suggested_year


def change_files(editor: Editor) -> None:
    """Replace a level's files, or add a level."""
    upload = CensusUpload(waiting_room(f"for-{editor.slug}"))
    _census_files(upload)
    table, boundaries = upload.file("table"), upload.file("boundaries")

    def insert(position: int, replace: bool = False) -> None:
        levels = list(editor.region.census)
        replaced = levels.pop(position) if replace else None
        levels.insert(position, upload.as_level(editor.file.parent, replaced))
        editor.save(census=levels)
        upload.discard()

    def remove() -> None:
        editor.save(census=[level for level in editor.region.census if level is not editor.level])

    with st.container(horizontal=True):
        st.button(
            _("Replace with these files"),
            disabled=not (table or boundaries),
            on_click=insert,
            args=(editor.number, True),
        )
        st.button(_("Add as a finer level"), disabled=not boundaries, on_click=insert, args=(editor.number + 1,))
        st.button(_("Add as a coarser level"), disabled=not boundaries, on_click=insert, args=(editor.number,))
        if len(editor.region.census) > 1:
            with st.popover(_("Remove this level")):
                st.button(_("Remove it, with its decisions"), on_click=remove, key=editor.key("remove"))
    st.caption(_("Earlier runs stay as they are."))


def _census_files(upload: CensusUpload) -> None:
    left, right = st.columns(2, border=True)
    with left:
        hint = _("Excel, ODS or CSV. Leave this empty if the boundary file holds the counts.")
        _file(upload, "table", _("Census table"), hint)
        download(_("Empty table to fill in"), "census.xlsx", write_template)
    with right:
        hint = _("A shapefile (zipped, or all its parts), GeoPackage, GeoJSON, KML, GeoParquet or zipped geodatabase.")
        _file(upload, "boundaries", _("Boundaries"), hint)


def _file(upload: CensusUpload, role: str, label: str, hint: str) -> None:
    """A drop box, and the file last uploaded there, in this visit or before a reload."""
    key = f"{upload.folder}:{role}"
    drop_box(f"**{label}**", f"upload:{key}", partial(upload.take, role), several=role == "boundaries")
    if not upload.received(role):
        st.caption(hint)
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        if file := upload.file(role):
            st.success(plain(file.name), icon=":material/check:")
        else:
            st.warning(_("This needs one file of these kinds: {kinds}.", kinds=plain(" ".join(SUFFIXES[role]))))
        st.button(_("Remove"), f"remove:{key}", on_click=upload.discard, args=(role,))


def _open(upload: CensusUpload, files: list[BinaryIO]) -> None:
    _finish(upload, upload.open_archive(session.workspace(), files))


def _finish(upload: CensusUpload, slug: str) -> None:
    upload.discard()
    st.query_params.pop("add", None)
    session.select(slug)
