"""The sea around a grid."""

import geopandas as gpd
from odc.geo.geobox import GeoBox

from popengine.inputs.coastline import sea_in
from popengine.inputs.files.polygons import Geometries, polygons_in
from popengine.inputs.files.rasters import LON_LAT, outline_of

_MARGIN_DEGREES = 0.02


def sea_near(grid: GeoBox) -> Geometries:
    """Polygons in the grid's CRS, and none inland."""
    sea = gpd.GeoSeries(sea_in(outline_of(grid).buffer(_MARGIN_DEGREES).bounds), crs=LON_LAT)
    return polygons_in(sea.segmentize(_MARGIN_DEGREES), str(grid.crs)).to_numpy()
