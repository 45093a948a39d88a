"""The map that all pages share. It needs no internet."""

from dashboard.maps.component import Drawing, MapState, drawn_shapes, map_state, show_map
from dashboard.maps.map_layers import (
    ACCENT,
    MapLayer,
    census_units,
    grid_layer,
    lon_lat_bounds,
    raster_layer,
    shape_layer,
)

__all__ = [
    "ACCENT",
    "Drawing",
    "MapLayer",
    "MapState",
    "census_units",
    "drawn_shapes",
    "grid_layer",
    "lon_lat_bounds",
    "map_state",
    "raster_layer",
    "shape_layer",
    "show_map",
]
