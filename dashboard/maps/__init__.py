"""The map that all pages share. It needs no internet."""

from dashboard.maps.component import MapState, map_state, show_map
from dashboard.maps.layers import Layer, grid_layer, raster_layer, shape_layer

__all__ = ["Layer", "MapState", "grid_layer", "map_state", "raster_layer", "shape_layer", "show_map"]
