"""What a layer or reference grid was taken for, beside its preview, with every choice open to correction."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any

import geopandas as gpd
import streamlit as st

from dashboard import maps
from dashboard.maps import ACCENT, raster_layer, shape_layer, show_map
from dashboard.pages.regions.editing import WORDS
from dashboard.pages.regions.layer_draft import Draft
from dashboard.reading import Reading
from dashboard.widgets.display import plain, problem
from popengine.errors import PopEngineError
from popengine.inputs.layers.attributes import is_land_survey
from popengine.inputs.layers.building_uses import HOME_GROUPS, use_groups
from popengine.inputs.layers.detection import classes_of, clipped, column_names, suggest_layer
from popengine.inputs.layers.inspection import WHOLE, Inspection
from popengine.inputs.layers.raster_layers import holds_people, is_raster
from popengine.inputs.questions import Question
from popengine.messages import _
from popengine.outputs.maps.colours import DIVERGING, NOBODY, Scale, quantile_scale
from popengine.region import Layer, Reference
from popengine.region.layers import COLUMN_KEYS, COLUMN_LABELS, RASTER_KINDS, VECTOR_KINDS


def show(draft: Draft, reading: Reading) -> None:
    file, seen, error = draft.as_chosen(), None, None
    try:
        with st.spinner(_("Reading the file")):
            if draft.table == "layers" and not draft.replaces:
                file = _remembered(suggest_layer, draft.path, reading.outline, **draft.chosen)
            seen = reading.inspect(file)
    except PopEngineError as caught:
        error = caught
    form, preview = st.columns(2, gap="large")
    with preview:
        _preview(draft, reading, file, seen, error)
    with form:
        rename = draft.bind("name", lambda name: draft.keep(name=name.strip() or draft.name))
        buttons = st.container(horizontal=True, vertical_alignment="bottom")
        buttons.text_input(_("Name"), draft.name, max_chars=60, **rename)
        # A file that cannot be read has its message beside the form, and shows only the choices that may mend it.
        with suppress(PopEngineError):
            if isinstance(file, Layer) and (seen or "kind" in draft.chosen or file != draft.as_chosen()):
                _layer_choices(draft, reading, file)
        answered = _datum(draft, reading, file) if seen else False
        _further_choices(draft, file, expanded=not (seen or isinstance(error, Question)))
        finish = partial(draft.finish, file, partial(clipped, outline=reading.outline, people=reading.people))
        label = _("Save") if draft.replaces else _("Add to the region")
        buttons.button(label, type="primary", disabled=not answered, on_click=finish)
        buttons.button(_("Cancel"), on_click=draft.discard)


def _remembered(function: Callable[..., Any], *arguments: Any, **keys: Any) -> Any:
    """An upload never changes, so what was read from it need not be read at every click."""
    return _called(partial(function, *arguments, **keys), repr((function.__name__, arguments, keys)))


@st.cache_resource(max_entries=64, show_spinner=False)
def _called(_call: Callable[[], Any], version: str) -> Any:
    return _call()


def _preview(
    draft: Draft, reading: Reading, file: Layer | Reference, seen: Inspection | None, error: PopEngineError | None
) -> None:
    if isinstance(error, Question):
        draft.ask(error)
    elif error:
        problem(error)
    if seen:
        verdict = _("It covers {share:.0%} of the region.", share=seen.covered)
        (st.success if seen.covered >= WHOLE else st.warning)(plain(" ".join([verdict, *seen.notes])))
        outline = shape_layer(gpd.GeoSeries([reading.outline], crs=4326), weight=1.5)
        show_map(f"preview:{draft.slug}", [outline, _picture(draft.name, file, seen)], height=380)


def _picture(name: str, file: Layer | Reference, seen: Inspection) -> maps.Layer:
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


def _layer_choices(draft: Draft, reading: Reading, layer: Layer) -> None:
    if layer.kind == "osm":
        st.caption(_("Buildings, POIs, roads, land use and water are all taken from this OpenStreetMap extract."))
        return
    kinds = RASTER_KINDS if layer.kind in RASTER_KINDS else VECTOR_KINDS
    draft.select(_("What it shows"), "kind", kinds, layer.kind)
    keys = COLUMN_KEYS.get(layer.kind, ())
    for key, column in zip(keys, cycle(st.columns(min(len(keys), 3))) if keys else (), strict=False):
        with column:
            names = ["", *_remembered(column_names, layer)]
            draft.select(_(COLUMN_LABELS[key]), key, names, getattr(layer, key) or "")
    if layer.kind == "classes" or layer.use or (layer.kind == "areas" and layer.category):
        _classes(draft, layer, _remembered(classes_of, layer, reading.outline))


def _classes(draft: Draft, layer: Layer, found: list[Any]) -> None:
    def choose(label: str, key: str, chosen: Iterable[Any], placeholder: str) -> None:
        texts = {str(value) for value in chosen}
        save = draft.bind(key, lambda values: draft.choose(**{key: values or (None if key == "built" else [])}))
        st.multiselect(
            label,
            found,
            [value for value in found if str(value) in texts],
            placeholder=placeholder,
            wrap=True,
            **save,
        )

    if layer.kind == "buildings":
        groups = zip(found, use_groups(found, layer.residential), strict=True)
        choose(
            _("Uses that are homes"), "residential", [use for use, group in groups if group in HOME_GROUPS], _("None")
        )
        return
    if is_land_survey(layer.category):
        st.caption(_("These are the codes of China's third land survey (三调), so the classes below are filled in."))
    choose(_("Classes where people live"), "built", layer.built or (), _("Anywhere"))
    choose(_("Where nobody can live, such as water"), "empty", layer.empty, _("None"))


def _datum(draft: Draft, reading: Reading, file: Layer | Reference) -> bool:
    """Nothing in a file from a Chinese web map shows that it is 500 m off, so an upload there waits for an answer."""
    in_china = {"CHN", "HKG", "MAC"} & set(reading.place.countries)
    if not (isinstance(file, Layer) and file.kind in VECTOR_KINDS and (in_china or file.datum)):
        return True
    datum = file.datum or ("wgs84" if draft.replaces or is_land_survey(file.category) else None)
    options = list(WORDS["datum"])
    index = options.index(datum) if datum else None
    label = _("Where do its coordinates come from?")
    st.radio(label, options, index, format_func=lambda option: _(WORDS["datum"][option]), **draft.bind("datum"))
    if datum is None:
        st.caption(":orange[" + _("Answer this to add the layer.") + "]")
    return datum is not None


def _further_choices(draft: Draft, file: Layer | Reference, expanded: bool) -> None:
    raster = False
    with suppress(PopEngineError):
        raster = _remembered(is_raster, file.path)
    with st.expander(_("Coordinates, year and source"), expanded=expanded):
        draft.crs(file.crs)
        with st.container(horizontal=True):
            st.number_input(_("Year"), None, None, file.year, step=1, **draft.bind("year"))
            if raster:
                st.number_input(_("Mark of a missing value"), None, None, file.nodata, **draft.bind("nodata"))
            if holds_people(file):
                draft.select(_("Its values are"), "density", WORDS["density"], file.density)
        if isinstance(file, Layer) and not raster and file.kind != "osm":
            _positions(draft, file)
        draft.credit(file.credit)


def _positions(draft: Draft, layer: Layer) -> None:
    with st.container(horizontal=True), suppress(PopEngineError):
        draft.select(_("Order of coordinates"), "swap_axes", WORDS["swap_axes"], layer.swap_axes)
        for key, label in (("x", _("Longitude or x")), ("y", _("Latitude or y"))) if layer.x else ():
            draft.select(label, key, _remembered(column_names, layer), getattr(layer, key))
    draft.shift(layer.shift)
