"""Checks that a file's coordinates fit its coordinate system."""

import math
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TypeGuard, cast

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS, Geod, Proj
from pyproj.aoi import AreaOfInterest, AreaOfUse
from pyproj.database import CRSInfo, query_crs_info
from pyproj.enums import PJType
from pyproj.exceptions import CRSError, ProjError

from popengine.errors import PopEngineError
from popengine.inputs.files.datum import CHINA, WGS84_RADIUS_M
from popengine.inputs.files.longitudes import Bounds, continuous, split_at_180, wrapped
from popengine.inputs.questions import Question
from popengine.messages import _

MOST_SUGGESTIONS = 8
_LON_LAT = "EPSG:4326"


def checked_crs(
    frame: gpd.GeoDataFrame, path: Path, *, crs: str | None = None, swap_axes: bool = False, near: Bounds | None = None
) -> gpd.GeoDataFrame:
    """The frame in `crs` or its own, with x as easting. Asks when its coordinates cannot be in that system.

    `near` is where it should lie, in longitude and latitude.
    """
    if swap_axes:
        frame = frame.set_geometry(swapped(frame.geometry.to_numpy()), crs=frame.crs)
    frame = frame.set_crs(parse_crs(crs), allow_override=True) if crs else frame
    check_crs(frame.crs, frame.total_bounds, path, stated=bool(crs), near=near)
    shapes = frame.geometry
    return frame if (whole := continuous(shapes)) is shapes else frame.set_geometry(whole)


def swapped(shapes: NDArray[np.object_]) -> NDArray[np.object_]:
    return shapely.transform(shapes, lambda xy: xy[:, ::-1])


def is_usable(crs: CRS | None) -> TypeGuard[CRS]:
    return crs is not None and (crs.is_geographic or crs.is_projected)


def check_crs(crs: CRS | None, bounds: Bounds, path: Path, *, stated: bool, near: Bounds | None) -> None:
    """Asks when coordinates within `bounds` cannot be in a system, which is the file's own unless `stated`."""
    west, south, east, north = bounds
    x, y = max(-west, east), max(-south, north)
    if math.inf in (x, y):
        raise PopEngineError(_("{file} has an infinite coordinate. Export it again from a GIS.", file=path.name))
    in_degrees = x <= 360 and y <= 180
    if not is_usable(crs):
        problem = _("{file} does not say which coordinate system it uses.", file=path.name)
        raise crs_question(problem, bounds, near)
    if crs.is_geographic and in_degrees and y > 90.001:
        raise Question(_("{file} has latitude and longitude the wrong way round.", file=path.name), "swap_axes", [True])
    if not math.isnan(x) and not _fits(crs, x, in_degrees, stated):  # an empty frame has NaN bounds
        problem = _(
            "The coordinates of {file}, such as x = {x}, do not fit {crs}.",
            file=path.name,
            x=f"{east:,.0f}",
            crs=crs.name,
        )
        raise crs_question(problem, bounds, near, crs)


def crs_question(problem: str, bounds: Bounds, near: Bounds | None, stated: CRS | None = None) -> Question:
    if not (codes := _suggested_crs(bounds, near, stated)):
        problem += " " + _("Its coordinates do not show which. Ask its publisher for the EPSG code or the PROJ text.")
    return Question(problem, "crs", codes)


def misses_region(file: str) -> PopEngineError:
    return PopEngineError(
        _(
            "{file} lies outside the region. Check that it is the right file and that its coordinate system is right.",
            file=file,
        )
    )


def _suggested_crs(bounds: Bounds, near: Bounds | None, stated: CRS | None) -> list[str]:
    """Systems in which coordinates within `bounds` would make sense, the likeliest first."""
    x, y = (bounds[0] + bounds[2]) / 2, (bounds[1] + bounds[3]) / 2
    if abs(x) <= 360 and abs(y) <= 180:
        return [_LON_LAT, "EPSG:4490"] if shapely.contains_xy(CHINA, x, y) else [_LON_LAT]
    fitting = (code for code in _candidates(x, near, stated) if _puts_near(code, x, y, near))
    return list(islice(fitting, MOST_SUGGESTIONS))


def local_crs_codes(lon_lat: Bounds) -> list[str]:
    """The EPSG projections made for a place: those on today's ellipsoid first, and among them the most local."""
    west, south, east, north = max(split_at_180(lon_lat), key=lambda box: box[2] - box[0])
    systems = query_crs_info("EPSG", PJType.PROJECTED_CRS, AreaOfInterest(west, south, east, north))

    def rank(system: CRSInfo) -> tuple[bool, float, int]:
        left, bottom, right, top = cast(AreaOfUse, system.area_of_use).bounds
        is_old = abs(cast(Geod, CRS.from_epsg(system.code).get_geod()).a - WGS84_RADIUS_M) > 0.5
        return is_old, ((right - left) % 360 or 360) * (top - bottom), int(system.code)

    return [f"EPSG:{system.code}" for system in sorted(systems, key=rank)]


def parse_crs(text: str) -> CRS:
    """A projected or geographic CRS. Through PROJ, because GDAL would take the text for a path or an address."""
    with suppress(CRSError):
        if is_usable(crs := CRS(text.strip())):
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


def _candidates(x: float, near: Bounds | None, stated: CRS | None) -> list[str]:
    """The systems made for the region. With no region, those of the zone that an easting's millions name."""
    if near:
        return local_crs_codes(near)
    zone = int(x // 1e6)
    datums = ["CGCS2000", "Xian 1980", "Beijing 1954"]
    datums = [datum for datum in datums if stated and stated.name.replace("_", " ").startswith(datum)] or datums
    # China's 3° and 6° zone numbers do not overlap.
    kind = "3-degree Gauss-Kruger" if zone > 24 else "Gauss-Kruger"
    names = [*(f"{datum} / {kind} zone {zone}" for datum in datums), f"ETRS89 / UTM zone {zone}N (zE-N)"]
    codes = {info.name: f"EPSG:{info.code}" for info in query_crs_info("EPSG", PJType.PROJECTED_CRS)}
    return [codes[name] for name in names if name in codes]


def _puts_near(code: str, x: float, y: float, near: Bounds | None) -> bool:
    """Whether a system puts a point in or beside the region, or with no region, in the system's own area of use."""
    try:
        longitude, latitude = Proj(crs := CRS(code))(x, y, inverse=True)
    except ProjError:
        return False
    west, south, east, north = near or cast(AreaOfUse, crs.area_of_use).bounds
    margin = max(east - west, north - south) / 2 if near else 1
    longitude = wrapped(longitude, (west + east) / 2)
    return west - margin <= longitude <= east + margin and south - margin <= latitude <= north + margin
