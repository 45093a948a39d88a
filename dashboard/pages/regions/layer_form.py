"""What a layer or reference grid was taken for, beside its preview, with every choice open to correction."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from typing import Any

import geopandas as gpd
import streamlit as st

from dashboard import maps
from dashboard.maps import ACCENT, raster_layer, shape_layer, show_map
from dashboard.pages.regions.forms import WORDS, Form
from dashboard.widgets.display import plain, problem
from popengine.errors import PopEngineError
from popengine.inputs.layers import NEARLY_ALL, Inspection, holds_people, is_land_survey
from popengine.inputs.questions import Question
from popengine.messages import _
from popengine.outputs.maps import DIVERGING, NOBODY, Scale, quantile_scale
from popengine.region import Layer, Reference
from popengine.region.layers import COLUMN_KEYS, COLUMN_LABELS, RASTER_KINDS, VECTOR_KINDS
from popengine.workspace.editing import (
    LayerDraft,
    LayerEditor,
    Review,
    classes_of,
    column_names,
    has_datum_choice,
    home_uses,
)


@dataclass(frozen=True)
class DraftForm(Form):
    layers: LayerEditor
    draft: LayerDraft

    def choose(self, **keys: Any) -> None:
        self.layers.keep(self.draft.choosing(**keys))

    def rename(self, name: str) -> None:
        self.layers.keep(self.draft.model_copy(update={"name": name.strip() or self.draft.name}))


def show(form: DraftForm, review: Review) -> None:
    draft = form.draft
    file, seen, error = draft.as_chosen(), None, None
    try:
        with st.spinner(_("Reading the file")):
            file = draft.as_suggested(review)
            seen = review.inspect(file)
    except PopEngineError as caught:
        error = caught
    choices, preview = st.columns(2, gap="large")
    with preview:
        _preview(form, review, file, seen, error)
    with choices:
        buttons = st.container(horizontal=True, vertical_alignment="bottom")
        buttons.text_input(_("Name"), draft.name, max_chars=60, **form.bind("name", form.rename))
        # A file that cannot be read has its message beside the form, and shows only the choices that may mend it.
        with suppress(PopEngineError):
            if isinstance(file, Layer) and (seen or "kind" in draft.chosen or file != draft.as_chosen()):
                _layer_choices(form, review, file)
        answered = _datum(form, review, file) if seen else False
        _further_choices(form, file, expanded=not (seen or isinstance(error, Question)))
        label = _("Save") if draft.replaces else _("Add to the region")
        buttons.button(
            label, type="primary", disabled=not answered, on_click=partial(form.layers.finish, draft, review)
        )
        buttons.button(_("Cancel"), on_click=partial(form.layers.discard, draft))


def _preview(
    form: DraftForm, review: Review, file: Layer | Reference, seen: Inspection | None, error: PopEngineError | None
) -> None:
    if isinstance(error, Question):
        form.ask(error)
    elif error:
        problem(error)
    if seen:
        verdict = _("It covers {share:.0%} of the region.", share=seen.covered)
        (st.success if seen.covered >= NEARLY_ALL else st.warning)(plain(" ".join([verdict, *seen.notes])))
        outline = shape_layer(gpd.GeoSeries([review.outline], crs=4326), weight=1.5)
        show_map(f"preview:{form.layers.slug}", [outline, _picture(form.draft.name, file, seen)], height=380)


def _picture(name: str, file: Layer | Reference, seen: Inspection) -> maps.MapLayer:
    if not isinstance(file, Layer) or holds_people(file):
        return raster_layer(seen.picture, quantile_scale(_("People per cell"), seen.values))
    if file.kind not in RASTER_KINDS:
        return replace(raster_layer(seen.picture, Scale("", (0,), (ACCENT, ACCENT))), scale=None)
    if file.kind != "classes" or not file.built:
        return raster_layer(seen.picture, quantile_scale(name, seen.values))
    st.caption(_("Red is where people live, and blue is where nobody can."))
    marked = dict.fromkeys(map(float, file.empty), DIVERGING[1]) | dict.fromkeys(map(float, file.built), DIVERGING[-1])
    breaks = sorted({*marked, *(value - 0.5 for value in marked)})
    colours = [marked.get(value, NOBODY) for value in (*breaks, math.inf)]
    return replace(raster_layer(seen.picture, Scale("", tuple(breaks), tuple(colours))), scale=None)


def _layer_choices(form: DraftForm, review: Review, layer: Layer) -> None:
    if layer.kind == "osm":
        st.caption(_("Buildings, POIs, roads, land use and water are all taken from this OpenStreetMap extract."))
        return
    kinds = RASTER_KINDS if layer.kind in RASTER_KINDS else VECTOR_KINDS
    form.select(_("What it shows"), "kind", kinds, layer.kind)
    keys = COLUMN_KEYS.get(layer.kind, ())
    for key, column in zip(keys, cycle(st.columns(min(len(keys), 3))) if keys else (), strict=False):
        with column:
            names = ["", *column_names(layer)]
            form.select(_(COLUMN_LABELS[key]), key, names, getattr(layer, key) or "")
    if layer.kind == "classes" or layer.use or (layer.kind == "areas" and layer.category):
        _classes(form, layer, classes_of(layer, review))


def _classes(form: DraftForm, layer: Layer, found: list[Any]) -> None:
    def choose(label: str, key: str, chosen: Iterable[Any], placeholder: str) -> None:
        texts = {str(value) for value in chosen}
        save = form.bind(key, lambda values: form.choose(**{key: values or (None if key == "built" else [])}))
        st.multiselect(
            label,
            found,
            [value for value in found if str(value) in texts],
            placeholder=placeholder,
            wrap=True,
            **save,
        )

    if layer.kind == "buildings":
        choose(_("Uses that are homes"), "residential", home_uses(layer, found), _("None"))
        return
    if is_land_survey(layer.category):
        st.caption(_("These are the codes of China's third land survey (三调), so the classes below are filled in."))
    choose(_("Classes where people live"), "built", layer.built or (), _("Anywhere"))
    choose(_("Where nobody can live, such as water"), "empty", layer.empty, _("None"))


def _datum(form: DraftForm, review: Review, file: Layer | Reference) -> bool:
    """Whether the datum is settled."""
    if not (isinstance(file, Layer) and has_datum_choice(file, review)):
        return True
    datum = form.draft.datum(file)
    options = list(WORDS["datum"])
    index = options.index(datum) if datum else None
    label = _("Where do its coordinates come from?")
    st.radio(label, options, index, format_func=lambda option: _(WORDS["datum"][option]), **form.bind("datum"))
    if datum is None:
        st.caption(":orange[" + _("Answer this to add the layer.") + "]")
    return datum is not None


def _further_choices(form: DraftForm, file: Layer | Reference, expanded: bool) -> None:
    raster = False
    with suppress(PopEngineError):
        raster = form.draft.is_raster()
    with st.expander(_("Coordinates, year and source"), expanded=expanded):
        form.crs(file.crs)
        with st.container(horizontal=True):
            st.number_input(_("Year"), None, None, file.year, step=1, **form.bind("year"))
            if raster:
                st.number_input(_("Mark of a missing value"), None, None, file.nodata, **form.bind("nodata"))
            if holds_people(file):
                form.select(_("Its values are"), "density", WORDS["density"], file.density)
        if isinstance(file, Layer) and not raster and file.kind != "osm":
            _positions(form, file)
        form.credit(file.credit)


def _positions(form: DraftForm, layer: Layer) -> None:
    with st.container(horizontal=True), suppress(PopEngineError):
        form.select(_("Order of coordinates"), "swap_axes", WORDS["swap_axes"], layer.swap_axes)
        for key, label in (("x", _("Longitude or x")), ("y", _("Latitude or y"))) if layer.x else ():
            form.select(label, key, column_names(layer), getattr(layer, key))
    form.shift(layer.shift)
