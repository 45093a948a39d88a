"""Coordinates that are not where they claim to be: from China's web maps, or in a datum with no known shift."""

from collections.abc import Callable, Sequence
from functools import partial

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS, Transformer
from pyproj.crs import BoundCRS
from pyproj.crs.coordinate_operation import ToWGS84Transformation

from popengine.inputs.files.longitudes import continuous
from popengine.inputs.files.transformers import reprojected
from popengine.messages import N_
from popengine.region.layers import Datum

DATUMS: dict[Datum, str] = {
    "wgs84": N_("A survey, GPS, Tianditu or OpenStreetMap (no offset)"),
    "gcj02": N_("Amap or Tencent Maps (GCJ-02)"),
    "bd09": N_("Baidu Maps (BD-09)"),
}
CHINA = shapely.box(72.0, 0.8, 137.9, 55.9)
"""The box in which the web maps offset coordinates."""
WGS84_RADIUS_M = 6_378_137

LonLat = NDArray[np.float64]


def corrected(shapes: gpd.GeoSeries, datum: Datum | None = None, shift: Sequence[float] | None = None) -> gpd.GeoSeries:
    """The shapes in WGS 84 if they need a correction, and otherwise as they are."""
    if not (move := correction(shapes.crs, datum, shift)):
        return shapes
    return continuous(gpd.GeoSeries(shapely.transform(shapes.to_numpy(), move), shapes.index, 4326, name=shapes.name))


def correction(crs: CRS, datum: Datum | None, shift: Sequence[float] | None) -> Callable[[LonLat], LonLat] | None:
    """What takes points to WGS 84, if they need a correction."""
    if shift:
        crs = BoundCRS(crs, 4326, ToWGS84Transformation(crs.geodetic_crs, *shift))
    if datum in ("gcj02", "bd09"):
        return lambda xy: without_offset(reprojected(xy, crs, "EPSG:4326"), datum)
    return partial(reprojected, source=crs, target="EPSG:4326") if shift else None


def is_ballpark(crs: CRS) -> bool:
    """Whether PROJ would treat an old datum, such as Xi'an 1980, as WGS 84. That puts it about 100 m off."""
    earth = crs.get_geod()
    if crs.is_bound or not earth or earth.sphere or abs(earth.a - WGS84_RADIUS_M) < 0.5:
        return False
    # The shifts that PROJ knows for Beijing 1954 are for single oil fields.
    return "beijing" in crs.to_wkt().lower() or "Ballpark" in Transformer.from_crs(crs, 4326).description


def _with_offset(points: LonLat, datum: Datum) -> LonLat:
    """WGS 84 points as a web map gives them."""
    return _gcj02(points) if datum == "gcj02" else _bd09(_gcj02(points))


def without_offset(points: LonLat, datum: Datum) -> LonLat:
    """The offsets have no closed inverse, but vary so slowly that each round gains two digits."""
    true = points.copy()
    for _round in range(4):
        true -= _with_offset(true, datum) - points
    return true


def _gcj02(points: LonLat) -> LonLat:
    x, y = (points - (105, 35)).T

    def waves(angle: LonLat, *terms: tuple[float, float]) -> LonLat:
        return np.sum([height * np.sin(np.pi * angle / period) for height, period in terms], axis=0) * 2 / 3

    ripple = waves(x, (20, 1 / 6), (20, 1 / 2)) + 0.1 * x * y
    east_m = 300 + x + 2 * y + 0.1 * x**2 + 0.1 * np.sqrt(abs(x)) + ripple
    east_m += waves(x, (20, 1), (40, 3), (150, 12), (300, 30))
    north_m = -100 + 2 * x + 3 * y + 0.2 * y**2 + 0.2 * np.sqrt(abs(x)) + ripple
    north_m += waves(y, (20, 1), (40, 3), (160, 12), (320, 30))
    radius_m, squared_eccentricity = 6_378_245.0, 0.006693421622965943  # Krasovsky's ellipsoid
    latitude = np.radians(points[:, 1])
    w = np.sqrt(1 - squared_eccentricity * np.sin(latitude) ** 2)
    radians = np.column_stack([east_m * w / np.cos(latitude), north_m * w**3 / (1 - squared_eccentricity)]) / radius_m
    return points + np.degrees(radians) * shapely.contains_xy(CHINA, points)[:, None]


def _bd09(gcj02: LonLat) -> LonLat:
    x, y = gcj02.T
    radius = np.hypot(x, y) + 2e-5 * np.sin(np.radians(3000 * y))
    angle = np.arctan2(y, x) + 3e-6 * np.cos(np.radians(3000 * x))
    return np.column_stack([radius * np.cos(angle) + 0.0065, radius * np.sin(angle) + 0.006])
