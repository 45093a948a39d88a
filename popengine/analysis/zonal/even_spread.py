"""Areal weighting: a rough count from the census alone, for use before there is a grid."""

import geopandas as gpd

from popengine.inputs.files.polygons import polygons_only


def people_if_even(units: gpd.GeoDataFrame, areas: gpd.GeoSeries) -> float:
    """The people in some areas if each projected unit's `population` is spread evenly over it."""
    area = polygons_only(areas.to_crs(units.crs)).union_all()
    near = units.iloc[units.sindex.query(area, "intersects")]
    return float((near["population"] * near.intersection(area).area / near.area).sum())
