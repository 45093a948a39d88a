"""The Layers tab: a region's layers and reference grids, with what each covers, and the way to add more."""

from functools import partial

import streamlit as st

from dashboard import session
from dashboard.pages.regions import layer_form
from dashboard.pages.regions.editor import Editor
from dashboard.pages.regions.forms import digest
from dashboard.state import current_visit
from dashboard.widgets.actions import action
from dashboard.widgets.display import plain, section
from dashboard.widgets.uploads import drop_box
from dashboard.widgets.waiting import busy
from popengine.errors import PopEngineError
from popengine.inputs.layers import NEARLY_ALL
from popengine.messages import N_, _
from popengine.region import KINDS, Layer, Reference
from popengine.workspace.editing import LayerEditor, Review, Table

TABLES: dict[Table, tuple[str, str, str]] = {
    "layers": (
        N_("Layers"),
        N_("What shows where people live: buildings, POIs, roads, land use, night lights or an OpenStreetMap extract."),
        N_("Add a layer: one file, the parts of a shapefile, or the tiles of a raster"),
    ),
    "references": (
        N_("Reference grids"),
        N_("Other population grids, such as WorldPop or LandScan. They are compared with yours, and never shape it."),
        N_("Add a reference grid: a national or global file is cut down to the region"),
    ),
}


def show(editor: Editor) -> None:
    region, review = editor.region, editor.review()
    layers = LayerEditor(session.workspace(), editor.slug, current_visit().visitor.folder_of(editor.slug) / "layer")
    if draft := layers.draft():
        layer_form.show(layers, draft, review)
        return
    if region.layers and review.census:
        editor.offer_run()
    for table, column in zip(TABLES, st.columns(2, gap="large"), strict=True):
        with column:
            title, purpose, invitation = TABLES[table]
            section(_(title), _(purpose))
            drop_box(_(invitation), f"add:{table}:{editor.slug}", partial(layers.start, table))
            for name, file in getattr(region, table).items():
                _entry(layers, review, table, name, file)
            if table == "layers" and not region.layers:
                st.info(_("No files of your own? The Open data tab gets layers for you."), icon=":material/info:")


def _entry(layers: LayerEditor, review: Review, table: Table, name: str, file: Layer | Reference) -> None:
    key = digest(layers.slug, table, name, file.path)
    with st.container(border=True, horizontal=True, vertical_alignment="center", key=f"entry-{key}"):
        with st.container(gap=None):
            st.markdown(f"**{plain(name)}**")
            facts = [_(KINDS[file.kind]) if isinstance(file, Layer) else None, file.year, _coverage(review, file)]
            st.caption(" · ".join(str(fact) for fact in facts if fact))
        action(_("View"), f"view:{key}", partial(layers.correct, table, name, file))
        with st.popover(_("Remove"), key=f"removing:{key}"):
            action(_("Remove it from the region"), f"remove:{key}", partial(layers.remove, table, name, file))
            st.caption(_("Earlier runs stay as they are."))


def _coverage(review: Review, file: Layer | Reference) -> str:
    try:
        with busy(_("Reading the file")):
            covered = review.inspect(file).covered
    except PopEngineError:
        return ":red[" + _("Cannot be used: view it to see why") + "]"
    text = _("covers {share:.0%}", share=covered)
    return text if covered >= NEARLY_ALL else f":orange[{text}]"
