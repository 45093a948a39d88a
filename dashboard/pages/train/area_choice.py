"""Choosing the part of a region to map."""

import geopandas as gpd
import pandas as pd
import shapely
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dashboard import session
from dashboard.maps import ACCENT, drawn_shapes, map_state, shape_layer, show_map
from dashboard.widgets.inputs import kept
from popengine.inputs.census import Census
from popengine.messages import N_, _
from popengine.outputs.maps import LON_LAT
from popengine.region import Area

WHOLE, DISTRICTS, DRAWN = N_("The whole region"), N_("Some districts"), N_("A drawn shape")
AREA_MAP = "area-to-map:"


def choose_area(start: Area, census: Census, map_place: DeltaGenerator) -> Area | None:
    """The area, or None while the planner has yet to pick or draw it."""
    kind = kept(st.segmented_control, "train/area")(
        _("Area"),
        [WHOLE, DISTRICTS, DRAWN],
        default=DRAWN if start.shape else DISTRICTS if start.units else WHOLE,
        format_func=_,
        required=True,
        help=_("The model always learns from the whole region. A unit that a shape cuts keeps its share of people."),
    )
    if kind == DRAWN:
        with map_place:
            return _draw(start.shape, census)
    return _pick_districts(start.units, census) if kind == DISTRICTS else Area()


def _pick_districts(start: tuple[str, ...], census: Census) -> Area | None:
    units = pd.concat([frame[["id", "name"]] for frame in (census.parents, census.units)])
    labels = {code: name if name == code else f"{name} ({code})" for code, name in units.itertuples(index=False)}
    chosen = kept(st.multiselect, "train/districts")(
        _("Districts"),
        labels,
        [code for code in start if code in labels],
        format_func=labels.__getitem__,
        placeholder=_("Type a name or a code"),
    )
    return Area(units=tuple(chosen)) if chosen else None


def _draw(shape: str | None, census: Census) -> Area | None:
    """The newest drawing counts, and until there is one the shape that is given."""
    key = AREA_MAP + session.need_slug()
    if drawings := map_state(key).drawings:
        shape = shapely.to_wkt(drawn_shapes(drawings[-1:]).iloc[0], 6)
    layers = [shape_layer(census.units, census.units["name"], weight=0.6)]
    if shape:
        layers.append(shape_layer(gpd.GeoSeries.from_wkt([shape], crs=LON_LAT), colour=ACCENT, weight=2.5))
    st.caption(_("Draw again to replace the shape.") if shape else _("Draw the area with the tools on the map."))
    show_map(key, layers, height=380, draw=True, source=session.need_region())
    return Area(shape=shape) if shape else None
