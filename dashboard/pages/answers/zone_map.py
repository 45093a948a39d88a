"""The map of a count: the planner's zones, coloured and labelled by their people."""

from collections.abc import Sequence

import geopandas as gpd
import numpy as np
import streamlit as st

from dashboard import session
from dashboard.maps import MapLayer, census_units, raster_layer, shape_layer, show_map
from dashboard.widgets.display import number
from dashboard.widgets.inputs import kept
from popengine.analysis.zonal import Exposure, Hazard, counted_zones
from popengine.messages import N_, _
from popengine.outputs.maps import class_scale, quantile_scale
from popengine.runs import group_label

MEASURES = {
    "people": (N_("People"), 0),
    "people_per_ha": (N_("People per hectare"), 1),
    "region_pct": (N_("% of the region"), 1),
}
"""Each one's title and decimals."""


def show_zones(exposure: Exposure, label: str | None) -> None:
    """`label` is the column that names a row of the file."""
    zones, who = counted_zones(exposure, session.who()), session.who()
    if zones is None or zones.empty:
        return
    measure = kept(st.segmented_control, "answers/measure")(
        _("Colour by"),
        list(MEASURES),
        default="people",
        format_func=lambda key: _(MEASURES[key][0]),
        required=True,
        label_visibility="collapsed",
    )
    title, decimals = MEASURES[measure]
    zones = zones.iloc[np.argsort(-zones.area.to_numpy(), kind="stable")]  # Small zones are drawn over large ones.
    names = _names(zones, label if exposure.rows is not None else "class")
    figures = [number(value, decimals) for value in zones[measure]]
    tooltips = [
        _(
            "{name}\n{people} people, {density} per hectare",
            name=name,
            people=number(people),
            density=number(density, 1),
        )
        for name, people, density in zip(names, zones["people"], zones["people_per_ha"], strict=True)
    ]
    scale = quantile_scale(f"{_(title)} · {group_label(who)}" if who else _(title), zones[measure], digits=2)
    labels = [f"{name}: {figure}" for name, figure in zip(names, figures, strict=True)]
    _show(exposure, shape_layer(zones, tooltips, zones[measure], scale, names=labels, weight=1.5))


def show_hazard(exposure: Exposure, hazard: Hazard, bands: Sequence[float]) -> None:
    limits = sorted(bands) or [0, *sorted(float(code) for code in exposure.tables["class"]["class"])[:-1]]
    _show(exposure, raster_layer(hazard.path, class_scale(hazard.name, limits)))


def _names(zones: gpd.GeoDataFrame, column: str | None) -> list[str]:
    if column in zones:
        return zones[column].astype("str").fillna("").tolist()
    return [_("Area {number}", number=row + 1) for row in zones.index]


def _show(exposure: Exposure, layer: MapLayer) -> None:
    units = shape_layer(census_units(exposure.run), weight=0.1)
    key = f"exposure:{session.need_slug()}:{exposure.source}"
    show_map(key, [layer, units], height=440, opacity=0.6, title=_("People in {zones}", zones=exposure.source))
