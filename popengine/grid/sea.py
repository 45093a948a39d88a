"""The sea around a grid."""

from collections.abc import Sequence

import geopandas as gpd
import shapely
from odc.geo.geobox import GeoBox

from popengine.inputs.coastline import sea_in
from popengine.inputs.files.longitudes import continuous
from popengine.inputs.files.polygons import Geometries, polygons_in
from popengine.inputs.files.rasters import LON_LAT, outline_of

_MARGIN_DEGREES = 0.02


def sea_near(grid: GeoBox, tiles: Sequence[GeoBox] = ()) -> Geometries:
    """Polygons in the grid's CRS, and none inland. With `tiles`, only around those."""
    outlines = continuous(gpd.GeoSeries([outline_of(part) for part in tiles or [grid]], crs=LON_LAT))
    area = shapely.union_all(shapely.buffer(outlines.to_numpy(), _MARGIN_DEGREES, join_style="mitre"))
    sea = gpd.GeoSeries(sea_in(area), crs=LON_LAT)
    return polygons_in(sea.segmentize(_MARGIN_DEGREES), str(grid.crs)).to_numpy()
