"""Map tiles and their colours."""

from popengine.outputs.maps.colours import (
    DIVERGING,
    NOBODY,
    Scale,
    density_scale,
    difference_scale,
    quantile_scale,
    reliability_scale,
)
from popengine.outputs.maps.difference import difference_raster
from popengine.outputs.maps.map_tiles import LON_LAT, Bounds, Cell, cell_at, raster_bounds, raster_sample, read_tile

__all__ = [
    "DIVERGING",
    "LON_LAT",
    "NOBODY",
    "Bounds",
    "Cell",
    "Scale",
    "cell_at",
    "density_scale",
    "difference_raster",
    "difference_scale",
    "quantile_scale",
    "raster_bounds",
    "raster_sample",
    "read_tile",
    "reliability_scale",
]
