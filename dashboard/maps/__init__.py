"""The map that all pages share. It needs no internet."""

from dashboard.maps.component import Drawing, MapState, drawn_shapes, map_state, show_map
from dashboard.maps.map_layers import ACCENT, MapLayer, grid_layer, raster_layer, shape_layer

Layer = MapLayer

__all__ = [
    "ACCENT",
    "Drawing",
    "Layer",
    "MapLayer",
    "MapState",
    "drawn_shapes",
    "grid_layer",
    "map_state",
    "raster_layer",
    "shape_layer",
    "show_map",
]
