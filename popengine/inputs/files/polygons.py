"""Valid polygons, from whatever shapes a file or a projection gives."""

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS

from popengine.inputs.files.longitudes import continuous

Geometries = NDArray[np.object_]


def repaired(shapes: Geometries) -> Geometries:
    """A copy in which every geometry is valid. Overlapping rings are joined, and collapsed parts are dropped."""
    shapes, invalid = shapes.copy(), ~shapely.is_valid(shapes)
    shapes[invalid] = shapely.make_valid(shapes[invalid], method="structure", keep_collapsed=False)
    return shapes


def enclosed(shapes: Geometries) -> Geometries:
    """A copy in which lines are replaced by the area that they enclose, which may be empty."""
    shapes, lines = shapes.copy(), shapely.get_dimensions(shapes) == 1
    shapes[lines] = shapely.build_area(shapely.node(shapes[lines]))
    return shapes


def polygons_in(shapes: gpd.GeoSeries, crs: CRS | str | int, centre: float | None = None) -> gpd.GeoSeries:
    """Valid polygons in another CRS, where rounding may have made an edge cross its neighbour."""
    return polygons_only(continuous(shapes.to_crs(crs), centre))


def polygons_only(shapes: gpd.GeoSeries) -> gpd.GeoSeries:
    """Valid, flat polygons. An outline becomes what it encloses, and what has no area an empty polygon."""
    polygons = repaired(enclosed(shapes.force_2d().fillna(shapely.Polygon()).to_numpy()))
    polygonal = (shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON)
    for number in np.flatnonzero(~np.isin(shapely.get_type_id(polygons), polygonal)):
        parts = shapely.get_parts(polygons[number])
        polygons[number] = shapely.union_all([shapely.Polygon(), *parts[shapely.area(parts) > 0]])
    return gpd.GeoSeries(polygons, index=shapes.index, crs=shapes.crs, name=shapes.name)
