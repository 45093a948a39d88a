"""Repair of invalid geometries."""

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray

Geometries = NDArray[np.object_]


def repaired(shapes: Geometries) -> Geometries:
    """A copy in which every geometry is valid. Overlapping rings are joined, and collapsed parts are dropped."""
    shapes, invalid = shapes.copy(), ~shapely.is_valid(shapes)
    shapes[invalid] = shapely.make_valid(shapes[invalid], method="structure", keep_collapsed=False)
    return shapes


def polygons_only(shapes: gpd.GeoSeries) -> gpd.GeoSeries:
    """Valid, flat polygons. What has no area becomes an empty polygon."""
    polygons = repaired(shapes.force_2d().fillna(shapely.Polygon()).to_numpy())
    polygonal = (shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON)
    for number in np.flatnonzero(~np.isin(shapely.get_type_id(polygons), polygonal)):
        parts = shapely.get_parts(polygons[number])
        polygons[number] = shapely.union_all([shapely.Polygon(), *parts[shapely.area(parts) > 0]])
    return gpd.GeoSeries(polygons, index=shapes.index, crs=shapes.crs, name=shapes.name)
