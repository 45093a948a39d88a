"""The Regions page: add a region, check its census, and give it layers."""

from functools import partial

import streamlit as st

from dashboard import session
from dashboard.pages.regions import census, layer_list, manage, new_region, open_data_tab
from dashboard.pages.regions.editor import TAB, editor_of
from dashboard.widgets.actions import action
from dashboard.widgets.display import heading
from dashboard.widgets.inputs import show_tabs
from popengine.messages import N_, _

TABS = {N_("Census"): census, N_("Layers"): layer_list, N_("Open data"): open_data_tab, N_("Manage"): manage}


def show() -> None:
    slug = session.current_slug()
    if slug is None or new_region.in_progress():
        new_region.show()
        return
    editor = editor_of(slug)
    with st.container(horizontal=True, vertical_alignment="top"):
        heading(_("Regions"), _("Check this region's census and give it layers, or add a region of your own."))
        action(_("Add a region"), "add-region", new_region.start, icon=":material/add:")
    show_tabs({title: partial(tab.show, editor) for title, tab in TABS.items()}, TAB)
