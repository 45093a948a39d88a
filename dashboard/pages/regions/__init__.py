"""The Regions page: add a region, check its census, and give it layers."""

from functools import partial

import streamlit as st

from dashboard import session
from dashboard.pages.regions import census, layers, manage, open_data, upload
from dashboard.pages.regions.editing import Editor
from dashboard.pages.regions.layer_draft import current_draft
from dashboard.widgets.display import heading, show_tabs
from popengine.messages import _


def show() -> None:
    slug = session.current_slug()
    if slug is None or upload.in_progress():
        upload.show()
        return
    editor = Editor(slug, session.need_region())
    with st.container(horizontal=True, vertical_alignment="top"):
        heading(_("Regions"), _("Check this region's census and give it layers, or add a region of your own."))
        st.button(_("Add a region"), icon=":material/add:", on_click=upload.start)
    tabs = {_("Census"): census, _("Layers"): layers, _("Open data"): open_data, _("Manage"): manage}
    if f"tab:{slug}" not in st.session_state and current_draft(slug):
        st.session_state[f"tab:{slug}"] = _("Layers")
    show_tabs({title: partial(tab.show, editor) for title, tab in tabs.items()}, key=f"tab:{slug}")
