"""Renaming, copying, packing and deleting a region."""

from functools import partial

import streamlit as st

from dashboard import session
from dashboard.pages.regions.forms import Editor
from dashboard.widgets.display import plain
from dashboard.widgets.downloads import download
from popengine.messages import _
from popengine.workspace import write_archive


def show(editor: Editor) -> None:
    region, workspace = editor.region, session.workspace()
    with st.container(horizontal=True):
        rename = editor.bind("title", lambda name: editor.save(name=name.strip() or region.name))
        st.text_input(_("Name"), region.name, max_chars=100, **rename)
        redate = editor.bind("year", lambda year: editor.save(year=year))
        st.number_input(_("Census year"), value=region.year, step=1, width=200, **redate)
    with st.container(horizontal=True):
        download(
            _("Download as one archive"),
            f"{region.name}.zip",
            partial(write_archive, region),
            help=_("The census, layers and decisions, without the runs. Open it elsewhere under Add a region."),
        )
        if st.button(_("Duplicate"), editor.key("duplicate"), icon=":material/content_copy:"):
            session.select(workspace.duplicate_region(editor.slug, _("{name} (copy)", name=region.name)))
            st.rerun()
        if st.button(_("Delete"), editor.key("delete"), icon=":material/delete:"):
            st.dialog(_("Delete this region?"))(_confirm_deletion)(editor)
    for folder, reason in workspace.damaged().items():
        if folder.parent == editor.file.parents[1]:
            st.warning(plain(_("The region in {folder} cannot be opened. {reason}", folder=folder, reason=reason)))


def _confirm_deletion(editor: Editor) -> None:
    runs = len(session.workspace().runs(editor.slug))
    st.write(
        _(
            "**{name}** will be deleted for good, with its files and its runs ({runs}). A run in progress is stopped.",
            name=plain(editor.region.name),
            runs=runs,
        )
    )
    with st.container(horizontal=True):
        if st.button(_("Delete for good"), type="primary"):
            session.workspace().delete_region(editor.slug)
            session.select(None)
            st.rerun()
        if st.button(_("Keep it")):
            st.rerun()
