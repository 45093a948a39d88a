"""Checks that a file's coordinates fit its coordinate system."""

import math
from contextlib import suppress
from pathlib import Path

import geopandas as gpd
import shapely
from pyproj import CRS
from pyproj.exceptions import CRSError

from popengine.errors import PopEngineError
from popengine.inputs.questions import Question
from popengine.messages import _

_LON_LAT = ("EPSG:4326", "EPSG:4490")


def checked_crs(
    frame: gpd.GeoDataFrame, path: Path, *, crs: str | None = None, swap_axes: bool = False
) -> gpd.GeoDataFrame:
    """The frame in `crs` or its own, with x as easting. Asks when its coordinates cannot be in that system."""
    if swap_axes:
        frame = frame.set_geometry(shapely.transform(frame.geometry.values, lambda xy: xy[:, ::-1]), crs=frame.crs)
    frame = frame.set_crs(parse_crs(crs), allow_override=True) if crs else frame
    west, south, east, north = frame.total_bounds
    x, y = max(-west, east), max(-south, north)
    if math.inf in (x, y):
        raise PopEngineError(_("{file} has an infinite coordinate. Export it again from a GIS.", file=path.name))
    in_degrees = x <= 360 and y <= 180
    if frame.crs is None or not (frame.crs.is_geographic or frame.crs.is_projected):
        problem = _("{file} does not say which coordinate system it uses.", file=path.name)
        raise Question(problem, "crs", _LON_LAT if in_degrees else _zones(x, None))
    if frame.crs.is_geographic and in_degrees and y > 90.001:
        raise Question(_("{file} has latitude and longitude the wrong way round.", file=path.name), "swap_axes", [True])
    if not math.isnan(x) and not _fits(frame.crs, x, in_degrees, stated=bool(crs)):  # an empty frame has NaN bounds
        problem = _(
            "The coordinates of {file}, such as x = {x}, do not fit {crs}.",
            file=path.name,
            x=f"{east:,.0f}",
            crs=frame.crs.name,
        )
        raise Question(problem, "crs", _LON_LAT if in_degrees else _zones(x, frame.crs))
    return frame


def parse_crs(text: str) -> CRS:
    """A projected or geographic CRS. Through PROJ, because GDAL would take the text for a path or an address."""
    with suppress(CRSError):
        if (crs := CRS(text.strip())).is_projected or crs.is_geographic:
            return crs
    raise Question(_("{crs} is not a known coordinate system. Give a code such as EPSG:4490.", crs=text), "crs")


def crs_label(code: str) -> str:
    try:
        return f"{parse_crs(code).name} ({code})"
    except Question:
        return code


def _fits(crs: CRS, easting: float, in_degrees: bool, stated: bool) -> bool:
    if crs.is_geographic:
        return in_degrees
    projection = crs.coordinate_operation
    if projection is None or projection.method_name != "Transverse Mercator":
        return stated or not in_degrees
    metres = crs.axis_info[0].unit_conversion_factor
    origin_m = next(
        float(part.value) * part.unit_conversion_factor for part in projection.params if "easting" in part.name
    )
    return (stated or not in_degrees) and abs(easting * metres - origin_m) < (5e5 if origin_m > 1e7 else 3e6)


def _zones(easting: float, crs: CRS | None) -> list[str]:
    """The Gauss-Krüger zone that an easting's millions name. China's 3° and 6° zone numbers do not overlap."""
    if not 13e6 <= easting < 46e6 or (zone := int(easting // 1e6)) == 24:
        return []
    datums = ["CGCS2000", "Xian 1980", "Beijing 1954"]
    datums = [datum for datum in datums if crs and crs.name.replace("_", " ").startswith(datum)] or datums
    names = [f"{datum} / {'3-degree ' * (zone > 24)}Gauss-Kruger zone {zone}" for datum in datums]
    return [CRS(name).to_string() for name in names]
