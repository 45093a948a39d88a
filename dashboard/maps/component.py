"""The Streamlit end of the map: layers go down to the frame, clicks and drawings come back."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import cast
from uuid import uuid4

import geopandas as gpd
import streamlit as st
from pydantic import JsonValue
from shapely.geometry import shape

from dashboard import session
from dashboard.maps.context_layer import context_layer
from dashboard.maps.iframe import STATIC
from dashboard.maps.map_layers import MapLayer, lon_lat_bounds, mainland_bounds
from dashboard.state import current_visit, recall, remember
from dashboard.widgets.actions import callback
from popengine.analysis.zonal import MAX_DISTANCE_M, around
from popengine.messages import _
from popengine.outputs.maps import LON_LAT, Bounds
from popengine.region import Region
from popengine.runs import Run, byline, facts

BRIDGE = (STATIC / "bridge.js").read_text(encoding="utf-8")


Drawing = dict[str, JsonValue]
"""A GeoJSON geometry. A circle is a point with a `radius_m`."""


@dataclass
class MapState:
    """What a planner has done on one map. It is kept like any other choice."""

    key: str

    @property
    def point(self) -> tuple[float, float] | None:
        """The longitude and latitude last clicked."""
        point: list[float] = recall(f"maps/{self.key}/point", [])
        return (point[0], point[1]) if point else None

    @point.setter
    def point(self, point: tuple[float, float] | None) -> None:
        remember(f"maps/{self.key}/point", [float(degrees) for degrees in point or ()])

    @property
    def drawings(self) -> list[Drawing]:
        return recall(f"maps/{self.key}/drawings", [])

    @drawings.setter
    def drawings(self, drawings: list[Drawing]) -> None:
        remember(f"maps/{self.key}/drawings", drawings)

    def go_to(self, shapes: gpd.GeoSeries) -> None:
        """Move the map to some shapes, once."""
        current_visit().map_moves[self.key] = (uuid4().hex, lon_lat_bounds(shapes))


def map_state(key: str) -> MapState:
    return MapState(key)


def drawn_shapes(drawings: Sequence[Drawing]) -> gpd.GeoSeries:
    """Drawings as polygons, with circles true on the ground."""
    shapes = gpd.GeoSeries([shape(drawing) for drawing in drawings], crs=LON_LAT)
    for index, drawing in enumerate(drawings):
        if "radius_m" in drawing:
            shapes[index] = around(shapes[[index]], cast(float, drawing["radius_m"])).to_crs(LON_LAT).iloc[0]
    return shapes


def show_map(
    key: str,
    layers: Sequence[MapLayer],
    *,
    height: int | str = 480,
    click: bool = False,
    draw: bool = False,
    basemap: Sequence[MapLayer] = (),
    opacity: float = 1,
    focus: Bounds | None = None,
    in_address: bool = False,
    title: str = "",
    source: Run | Region | None = None,
) -> MapState:
    """A map that opens on its first layer, and moves to `focus` when that changes. `height` may be CSS.

    A saved picture has the `title`, or else its legend's, and the byline of its `source`, or else of the open run.
    """
    region, run = session.need_region(), session.current_run()
    if recall("map/context", True, shared=True):
        layers = [*layers, context_layer(region, run)]
    state = map_state(key)
    element = f"map:{key}".replace("__", "_ _")  # Streamlit reserves double underscores

    @callback
    def clicked() -> None:
        state.point = tuple(st.session_state[element]["click"])

    @callback
    def drawn() -> None:
        drawing = st.session_state[element]["drawing"]
        if 0 < drawing.get("radius_m", 1) <= MAX_DISTANCE_M:
            state.drawings = [*state.drawings, drawing]
            state.point = None
        else:
            session.notify(_("A circle's radius can be up to {most:,} m. Draw a polygon instead.", most=MAX_DISTANCE_M))

    scales = dict.fromkeys(layer.scale for layer in layers if layer.scale)
    data = {
        "key": key,
        "height": f"{height}px" if isinstance(height, int) else height,
        "layers": [{**asdict(layer), "pane": layer.side, "scale": None} for layer in layers]
        + [{**asdict(layer), "pane": "basemap"} for layer in basemap],
        "legends": [{"title": scale.title, "ticks": scale.ticks, "colours": scale.colours} for scale in scales],
        "home": next((layer.bounds for layer in layers if layer.bounds), None),
        "mainland": mainland_bounds(run) if run else None,
        "focus": focus,
        "move": current_visit().map_moves.get(key),
        "inAddress": in_address,
        "opacity": opacity,
        "point": state.point,
        "click": click,
        "draw": draw,
        "picture": _picture_texts(region, title or next((scale.title for scale in scales), ""), source),
        "words": _words(),
    }
    component = st.components.v2.component("map", js=BRIDGE)
    component(key=element, data=data, on_click_change=clicked, on_drawing_change=drawn)
    return state


def _picture_texts(region: Region, subject: str, source: Run | Region | None) -> dict[str, str | list[str]]:
    if source is None and current_visit().page != "regions":
        source = session.current_run()
    run = source if isinstance(source, Run) else None
    if run:
        credits = [fact.text for key, fact in facts(run).items() if key == "CREDITS"]
    else:
        credits = [level.credit for level in region.census if level.credit]
    return {
        "title": _("{term}: {meaning}", term=region.name, meaning=subject) if subject else region.name,
        "byline": byline(run) if run else _("Simulated data") if region.simulated else "",
        "credits": [_("Made with PopEngine"), *(credit for text in credits for credit in text.split("; "))],
    }


def _words() -> dict[str, str]:
    return {
        "map": _("Map"),
        "zoomIn": _("Zoom in"),
        "zoomOut": _("Zoom out"),
        "home": _("Show everything"),
        "picture": _("Save as picture"),
        "swipe": _("Drag to compare"),
        "polygon": _("Draw a polygon"),
        "rectangle": _("Draw a rectangle"),
        "circle": _("Draw a circle"),
        "cancel": _("Cancel"),
        "finish": _("Finish"),
        "undo": _("Undo"),
        "radius": _("Radius"),
        "corner": _("Click to add a corner."),
        "close": _("Click the first corner to finish."),
        "crossing": _("Edges must not cross."),
        "drag": _("Press and drag to draw."),
        "release": _("Let go to finish."),
        "tooLarge": _("Too large to draw: {layers}", layers="{}"),
        "offline": _("The basemap cannot be reached."),
    }
