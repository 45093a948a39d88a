"""The Regions page: add a region, check its census, and give it layers."""

import streamlit as st

from dashboard import session
from dashboard.display import heading
from dashboard.pages.regions import census, manage, upload
from dashboard.pages.regions.editing import Editor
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
    labels = [_("Census"), _("Layers"), _("Open data"), _("Manage")]
    census_tab, layers_tab, open_data_tab, manage_tab = st.tabs(labels, key=f"tab:{slug}", on_change="rerun")
    if census_tab.open:
        with census_tab:
            census.show(editor)
    if layers_tab.open:
        from dashboard.pages.regions.layers import show as show_layers

        with layers_tab:
            show_layers(editor.region, editor.file)
    if open_data_tab.open:
        from dashboard.pages.regions.open_data import show as show_open_data

        with open_data_tab:
            show_open_data(editor.region, editor.file)
    if manage_tab.open:
        with manage_tab:
            manage.show(editor)
