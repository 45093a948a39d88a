"""Renaming, copying, packing and deleting a region."""

from functools import partial

import streamlit as st

from dashboard import session
from dashboard.pages.regions.editor import TAB, Editor
from dashboard.pages.regions.forms import Form
from dashboard.state import remember
from dashboard.widgets.actions import action, in_language
from dashboard.widgets.display import plain
from dashboard.widgets.downloads import download
from popengine.messages import _
from popengine.workspace import write_archive


def show(editor: Editor) -> None:
    slug, region, workspace = editor.slug, editor.region, session.workspace()
    form = Form(slug, editor.save)

    def duplicate() -> None:
        name = _("{name} (copy)", name=region.name)
        session.select(workspace.duplicate_region(slug, name))
        remember(TAB, "Manage")
        session.notify(_("You are now in {name}.", name=plain(name)))

    with st.container(horizontal=True):
        rename = form.bind("name", region.name, lambda name: editor.save(name=name.strip() or region.name))
        st.text_input(_("Name"), region.name, max_chars=100, **rename)
        with st.container(width=200):
            form.number("year", _("Census year"), region.year)
    with st.container(horizontal=True):
        download(
            _("Download as one archive"),
            f"{region.name}.zip",
            partial(write_archive, region),
            help=_("The census, layers and decisions, without the runs. Open it elsewhere under Add a region."),
        )
        action(_("Duplicate"), f"duplicate:{slug}", duplicate, icon=":material/content_copy:")
        if st.button(_("Delete"), f"delete:{slug}", icon=":material/delete:"):
            st.dialog(_("Delete this region?"))(in_language(_confirm_deletion))(slug, region.name)
    for folder, reason in workspace.damaged().items():
        if folder.parent == workspace.region_file(slug).parents[1]:
            st.warning(plain(_("The region in {folder} cannot be opened. {reason}", folder=folder, reason=reason)))


def _confirm_deletion(slug: str, name: str) -> None:
    def delete() -> None:
        session.workspace().delete_region(slug)
        session.select(None)

    st.write(
        _(
            "**{name}** will be deleted for good, with its files and its runs ({runs}). A run in progress is stopped.",
            name=plain(name),
            runs=len(session.workspace().runs(slug)),
        )
    )
    with st.container(horizontal=True):
        action(_("Delete for good"), f"delete-for-good:{slug}", delete, type="primary")
        if st.button(_("Keep it")):
            st.rerun()
