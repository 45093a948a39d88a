"""The Layers tab: a region's layers and reference grids, with what each covers, and the way to add more."""

from functools import partial

import streamlit as st

from dashboard.pages.regions import layer_form
from dashboard.pages.regions.forms import Editor
from dashboard.pages.regions.next_step import offer_run
from dashboard.reading import reading_of
from dashboard.widgets.display import plain, section
from dashboard.widgets.uploads import drop_box
from popengine.errors import PopEngineError
from popengine.inputs.layers import NEARLY_ALL
from popengine.messages import N_, _
from popengine.region import Layer, Reference
from popengine.region.layers import KINDS
from popengine.workspace.editing import Review, Table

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
    region, review = editor.region, reading_of(editor.region)
    if draft := editor.layers.draft():
        layer_form.show(layer_form.DraftForm(editor.layers, draft), review)
        return
    if region.layers and review.census:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.success(_("Ready. Add more layers, or make the grid with these."), icon=":material/check:")
            offer_run(editor)
    for table, column in zip(TABLES, st.columns(2, gap="large"), strict=True):
        with column:
            title, purpose, invitation = TABLES[table]
            section(_(title), _(purpose))
            drop_box(_(invitation), f"add:{table}:{editor.slug}", partial(editor.layers.start, table))
            for name, file in getattr(region, table).items():
                _entry(editor, review, table, name, file)
            if table == "layers" and not region.layers:
                st.info(_("No files of your own? The Open data tab gets layers for you."), icon=":material/info:")


def _entry(editor: Editor, review: Review, table: Table, name: str, file: Layer | Reference) -> None:
    def remove() -> None:
        editor.save(**{table: {other: kept for other, kept in getattr(editor.region, table).items() if other != name}})
        editor.layers.delete_if_unused(file.path)

    with st.container(border=True, horizontal=True, vertical_alignment="center", key=editor.key(f"{table}:{name}")):
        with st.container(gap=None):
            st.markdown(f"**{plain(name)}**")
            facts = [_(KINDS[file.kind]) if isinstance(file, Layer) else None, file.year, _coverage(review, file)]
            st.caption(" · ".join(str(fact) for fact in facts if fact))
        st.button(
            _("View"),
            key=editor.key(f"view:{table}:{name}"),
            on_click=partial(editor.layers.correct, table, name, file),
        )
        with st.popover(_("Remove")):
            st.button(_("Remove it from the region"), key=editor.key(f"remove:{table}:{name}"), on_click=remove)
            st.caption(_("Earlier runs stay as they are."))


def _coverage(review: Review, file: Layer | Reference) -> str:
    try:
        covered = review.inspect(file).covered
    except PopEngineError:
        return ":red[" + _("Cannot be used: view it to see why") + "]"
    text = _("covers {share:.0%}", share=covered)
    return text if covered >= NEARLY_ALL else f":orange[{text}]"
