"""The two boxes that take a census table and its boundaries."""

from functools import partial

import streamlit as st

from dashboard.pages.regions.forms import digest
from dashboard.widgets.actions import action
from dashboard.widgets.display import plain
from dashboard.widgets.downloads import download
from dashboard.widgets.uploads import drop_box
from popengine.inputs.census import write_template
from popengine.messages import _
from popengine.workspace.editing import SUFFIXES, CensusUpload, FileKey


def file_boxes(upload: CensusUpload) -> None:
    left, right = st.columns(2, border=True)
    with left:
        hint = _("Excel, ODS or CSV. Leave this empty if the boundary file holds the counts.")
        _box(upload, "table", _("Census table"), hint)
        download(_("Empty table to fill in"), "census.xlsx", write_template)
    with right:
        hint = _("A shapefile (zipped, or all its parts), GeoPackage, GeoJSON, KML, GeoParquet or zipped geodatabase.")
        _box(upload, "boundaries", _("Boundaries"), hint)


def _box(upload: CensusUpload, key: FileKey, label: str, hint: str) -> None:
    """A drop box, and the file last uploaded there, in this visit or before a reload."""
    name = digest(upload.slug, key)
    drop_box(f"**{label}**", f"upload:{name}", partial(upload.take, key), several=key == "boundaries")
    if not upload.has_received(key):
        st.caption(hint)
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        if file := upload.files().get(key):
            st.success(plain(file.name), icon=":material/check:")
        else:
            st.warning(_("This needs one file of these kinds: {kinds}.", kinds=plain(" ".join(SUFFIXES[key]))))
        action(_("Remove"), f"remove:{name}", partial(upload.discard, key))
