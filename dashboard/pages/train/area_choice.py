"""Choosing the part of a region to map."""

import geopandas as gpd
import pandas as pd
import shapely
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dashboard.maps import ACCENT, drawn_shapes, map_state, shape_layer, show_map
from dashboard.pages.train.draft import Draft
from popengine.inputs.census import Census
from popengine.messages import N_, _
from popengine.region import Area

WHOLE, DISTRICTS, DRAWN = N_("The whole region"), N_("Some districts"), N_("A drawn shape")


def choose_area(draft: Draft, census: Census, map_place: DeltaGenerator) -> Area | None:
    """The area, or None while the planner has yet to pick or draw it."""
    last = draft.region.model.area
    kind = st.segmented_control(
        _("Area"),
        [WHOLE, DISTRICTS, DRAWN],
        default=DRAWN if last.shape else DISTRICTS if last.units else WHOLE,
        format_func=_,
        required=True,
        help=_("The model always learns from the whole region. A unit that a shape cuts keeps its share of people."),
        **draft.widget("area"),
    )
    if kind == DRAWN:
        with map_place:
            return _draw(draft, census)
    return _pick_districts(draft, census) if kind == DISTRICTS else Area()


def _pick_districts(draft: Draft, census: Census) -> Area | None:
    places = pd.concat([frame[["id", "name"]] for frame in (census.parents, census.units)])
    labels = {code: name if name == code else f"{name} ({code})" for code, name in places.itertuples(index=False)}
    chosen = st.multiselect(
        _("Districts"),
        labels,
        [code for code in draft.region.model.area.units if code in labels],
        format_func=labels.__getitem__,
        placeholder=_("Type a name or a code"),
        **draft.widget("districts"),
    )
    return Area(units=tuple(chosen)) if chosen else None


def _draw(draft: Draft, census: Census) -> Area | None:
    """The newest drawing counts, and until there is one the draft's own shape."""
    key = f"area-{draft.token}"
    drawings, shape = map_state(key).drawings, draft.region.model.area.shape
    if drawings:
        shape = shapely.to_wkt(drawn_shapes(drawings[-1:]).iloc[0], 6)
    layers = [shape_layer(census.units, census.units["name"], weight=0.6)]
    if shape:
        layers.append(shape_layer(gpd.GeoSeries.from_wkt([shape], crs=4326), colour=ACCENT, weight=2.5))
    st.caption(_("Draw again to replace the shape.") if shape else _("Draw the area with the tools on the map."))
    show_map(key, layers, height=380, draw=True)
    return Area(shape=shape) if shape else None
