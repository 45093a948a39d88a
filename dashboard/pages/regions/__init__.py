"""The Regions page: add a region, check its census, and give it layers."""

from functools import partial

import streamlit as st

from dashboard import session
from dashboard.pages.regions import census, layer_list, manage, open_data_tab
from dashboard.pages.regions.census import adding
from dashboard.pages.regions.forms import Editor
from dashboard.widgets.display import heading, show_tabs
from popengine.messages import _


def show() -> None:
    slug = session.current_slug()
    if slug is None or adding.in_progress():
        adding.show()
        return
    editor = Editor(slug, session.need_region())
    with st.container(horizontal=True, vertical_alignment="top"):
        heading(_("Regions"), _("Check this region's census and give it layers, or add a region of your own."))
        st.button(_("Add a region"), icon=":material/add:", on_click=adding.start)
    tabs = {_("Census"): census, _("Layers"): layer_list, _("Open data"): open_data_tab, _("Manage"): manage}
    if f"tab:{slug}" not in st.session_state and editor.layers.draft():
        st.session_state[f"tab:{slug}"] = _("Layers")
    show_tabs({title: partial(tab.show, editor) for title, tab in tabs.items()}, key=f"tab:{slug}")
