"""What a layer or reference grid was taken for, beside its preview, with every choice open to correction."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import cycle

import geopandas as gpd
import streamlit as st

from dashboard.maps import ACCENT, MapLayer, raster_layer, shape_layer, show_map
from dashboard.pages.regions.forms import PROMPTS, Form, digest
from dashboard.widgets.actions import action
from dashboard.widgets.display import plain, problem
from dashboard.widgets.inputs import expander
from dashboard.widgets.waiting import busy
from popengine.errors import PopEngineError
from popengine.inputs.files import is_raster
from popengine.inputs.layers import NEARLY_ALL, Inspection, holds_people, is_land_survey
from popengine.inputs.questions import Question
from popengine.messages import _
from popengine.outputs.maps import DIVERGING, NOBODY, Scale, quantile_scale
from popengine.region import COLUMN_KEYS, COLUMN_LABELS, RASTER_KINDS, VECTOR_KINDS, Layer, Reference
from popengine.workspace.editing import (
    LayerDraft,
    LayerEditor,
    Review,
    classes_of,
    column_names,
    has_datum_choice,
    home_uses,
    key_choices,
    value_label,
)


def show(layers: LayerEditor, draft: LayerDraft, review: Review) -> None:
    form = Form(digest(layers.slug, draft.path, draft.replaces), partial(layers.choose, draft.path))
    with busy(_("Reading the file")):
        examination = draft.examine(review)
    file, seen, error = examination.file, examination.inspection, examination.error
    choices, preview = st.columns(2, gap="large")
    with preview:
        if isinstance(error, Question):
            form.ask(error)
        elif error:
            problem(error)
        if seen:
            _preview(draft, review, file, seen)
    with choices:
        top = st.container(horizontal=True, vertical_alignment="bottom")
        rename = form.bind("name", draft.name, partial(layers.rename, draft.path))
        top.text_input(_("Name"), draft.name, max_chars=60, **rename)
        if file.layer:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.write(plain(_("Layer: {name}", name=file.layer)))
                action(
                    _("Choose another"),
                    f"other-layer:{form.subject}",
                    partial(form.choose, layer=None),
                    type="tertiary",
                )
        # A file that cannot be read has its message beside the form, and shows only the choices that may mend it.
        with suppress(PopEngineError):
            if isinstance(file, Layer) and (seen or "kind" in draft.chosen or file != draft.as_chosen()):
                _layer_choices(form, review, file)
        is_settled = error is None and _settle_datum(form, draft, review, file)
        _further_choices(form, file, expanded=not (seen or isinstance(error, Question)))
    with top:
        label = _("Save") if draft.replaces else _("Add to the region")
        finish = partial(layers.finish, draft.path, review)
        action(label, f"finish:{form.subject}", finish, type="primary", disabled=not is_settled)
        action(_("Cancel"), f"cancel:{form.subject}", layers.discard)


def _preview(draft: LayerDraft, review: Review, file: Layer | Reference, seen: Inspection) -> None:
    verdict = _("It covers {share:.0%} of the region.", share=seen.covered)
    (st.success if seen.covered >= NEARLY_ALL else st.warning)(plain(" ".join([verdict, *seen.notes])))
    outline = shape_layer(gpd.GeoSeries([review.outline], crs=4326), weight=1.5)
    show_map(f"preview:{digest(outline.bounds)}", [outline, _picture(draft.name, file, seen)], height=380)


def _picture(name: str, file: Layer | Reference, seen: Inspection) -> MapLayer:
    if not isinstance(file, Layer) or holds_people(file):
        return raster_layer(seen.picture, quantile_scale(_("People per cell"), seen.values))
    if file.kind not in RASTER_KINDS:
        return replace(raster_layer(seen.picture, Scale("", (0,), (ACCENT, ACCENT))), scale=None)
    if file.kind != "classes" or not file.built:
        return raster_layer(seen.picture, quantile_scale(name, seen.values))
    st.caption(_("Red is where people live, and blue is where nobody can."))
    marked = dict.fromkeys(map(float, file.empty or ()), DIVERGING[1]) | dict.fromkeys(
        map(float, file.built), DIVERGING[-1]
    )
    breaks = sorted({*marked, *(value - 0.5 for value in marked)})
    colours = [marked.get(value, NOBODY) for value in (*breaks, math.inf)]
    return replace(raster_layer(seen.picture, Scale("", tuple(breaks), tuple(colours))), scale=None)


def _layer_choices(form: Form, review: Review, layer: Layer) -> None:
    if layer.kind == "osm":
        st.caption(_("Buildings, POIs, roads, land use and water are all taken from this OpenStreetMap extract."))
        return
    form.select("kind", layer.kind, RASTER_KINDS if layer.kind in RASTER_KINDS else VECTOR_KINDS)
    if keys := COLUMN_KEYS.get(layer.kind):
        names = ["", *column_names(layer)]
        for key, column in zip(keys, cycle(st.columns(min(len(keys), 3)))):
            with column:
                form.select(key, getattr(layer, key) or "", names, label=_(COLUMN_LABELS[key]))
    if layer.height_m:
        form.select("height_unit", layer.height_unit, automatic=True)
    if layer.kind == "classes" or layer.use or (layer.kind == "areas" and layer.category):
        _classes(form, layer, classes_of(layer, review.outline))


def _classes(form: Form, layer: Layer, classes: Sequence[int | str]) -> None:
    def choose(label: str, key: str, saved: Iterable[int | str], placeholder: str) -> None:
        by_text = {str(value): value for value in classes}
        chosen = [by_text[str(value)] for value in saved if str(value) in by_text]
        st.multiselect(
            label, classes, chosen, placeholder=placeholder, wrap=True, **form.bind(key, chosen, options=classes)
        )

    if layer.kind == "buildings":
        choose(_("Uses that are homes"), "residential", home_uses(layer, list(map(str, classes))), _("None"))
        return
    if is_land_survey(layer.category):
        st.caption(_("These are the codes of China's third land survey (三调), so the classes below are filled in."))
    choose(
        _("Classes where people live"), "built", layer.built or (), _("Anywhere") if layer.built is None else _("None")
    )
    choose(_("Where nobody can live, such as water"), "empty", layer.empty or (), _("None"))
    if layer.kind == "classes" and layer.built is None and layer.empty is None:
        action(_("None of the classes is built or water"), f"no-classes:{form.subject}", partial(form.choose, built=[]))


def _settle_datum(form: Form, draft: LayerDraft, review: Review, file: Layer | Reference) -> bool:
    """False while the planner has yet to say."""
    if not (isinstance(file, Layer) and has_datum_choice(file, review)):
        return True
    datum = file.datum or ("wgs84" if draft.replaces or is_land_survey(file.category) else None)
    options = key_choices("datum")
    st.radio(
        _(PROMPTS["datum"]),
        options,
        options.index(datum) if datum else None,
        partial(value_label, "datum"),
        **form.bind("datum", datum),
    )
    if datum is None:
        st.caption(":orange[" + _("Answer this to add the layer.") + "]")
    return datum is not None


def _further_choices(form: Form, file: Layer | Reference, expanded: bool) -> None:
    if not (box := expander(_("Coordinates, year and source"), f"regions/layer-details/{expanded}", expanded)):
        return
    raster = False
    with suppress(PopEngineError):
        raster = is_raster(file.path)
    with box:
        form.crs(file.crs)
        with st.container(horizontal=True):
            form.number("year", _("Year"), file.year)
            if raster:
                form.number("nodata", _("Mark of a missing value"), file.nodata, whole=False)
            if holds_people(file):
                form.select("density", file.density)
        if isinstance(file, Layer) and not raster and file.kind != "osm":
            _positions(form, file)
        form.credit(file.credit)


def _positions(form: Form, layer: Layer) -> None:
    with st.container(horizontal=True), suppress(PopEngineError):
        form.select("swap_axes", layer.swap_axes)
        if layer.x:
            form.select("x", layer.x, column_names(layer))
            form.select("y", layer.y, column_names(layer))
    form.shift(layer.shift)
