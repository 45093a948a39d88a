"""The grid's CRS, and the snapped grid in it."""

import math
from dataclasses import replace

import geopandas as gpd
from odc.geo import BoundingBox
from odc.geo.geobox import GeoBox
from pyproj import CRS, Proj

from popengine.errors import PopEngineError
from popengine.inputs.census.units import Census
from popengine.inputs.files.crs import parse_crs
from popengine.inputs.files.longitudes import continuous, wrapped
from popengine.inputs.files.polygons import polygons_in
from popengine.messages import _

MAX_CELLS = 10_000_000_000
"""In the rectangle around a region. China's has about 2,000,000,000 at 100 m."""
MAX_AREA_DISTORTION = 0.05


def projected(census: Census, chosen: str | None) -> Census:
    crs = grid_crs(census.units, chosen)
    units, parents = (frame.set_geometry(polygons_in(frame.geometry, crs)) for frame in (census.units, census.parents))
    return replace(census, units=units, parents=parents)


def grid_crs(units: gpd.GeoDataFrame, chosen: str | None) -> CRS:
    """The user's CRS if it keeps areas well enough, else the region's own Albers projection."""
    longitude, south, north = _position(units)
    if chosen is None:
        return _albers(longitude, south, north)
    crs, centre = parse_crs(chosen), (longitude, (south + north) / 2)
    in_metres = crs.is_projected and crs.axis_info[0].unit_conversion_factor == 1
    if not in_metres or abs(Proj(crs).get_factors(*centre).areal_scale - 1) > MAX_AREA_DISTORTION:
        raise PopEngineError(
            _("crs = {crs} does not measure this region in true metres. Pick a local one, or leave it out.", crs=chosen)
        )
    return crs


def gauss_kruger(units: gpd.GeoDataFrame) -> str | None:
    """The CGCS2000 3-degree Gauss-Krüger zone of a region, if it lies within China's zones."""
    longitude, south, north = _position(units)
    zone = round((longitude - 75) / 3)
    return f"EPSG:{4534 + zone}" if 0 <= zone <= 20 and 16 < (south + north) / 2 < 54 else None


def snapped_grid(bounds: tuple[float, float, float, float], crs: CRS, cell_size_m: int) -> GeoBox:
    """The grid over `bounds` whose lines are multiples of the cell size, so that 50 m cells nest in 100 m cells."""
    left, bottom, right, top = bounds
    grid = GeoBox.from_bbox(BoundingBox(left, bottom, right, top, crs), resolution=cell_size_m, tol=1e-9)
    if (cells := grid.width * grid.height) > MAX_CELLS:
        raise PopEngineError(
            _(
                "The grid would have {cells:,} cells, past the limit of {limit:,}. Use larger cells.",
                cells=cells,
                limit=MAX_CELLS,
            )
        )
    return grid


def _position(units: gpd.GeoDataFrame) -> tuple[float, float, float]:
    """The central longitude, also across the 180th meridian, and the southern and northern latitudes."""
    west, south, east, north = continuous(units.envelope.to_crs(4326)).total_bounds
    return float(wrapped((west + east) / 2)), south, north


def _albers(longitude: float, south: float, north: float) -> CRS:
    # Whole degrees, so that a corrected boundary seldom moves the grid.
    margin = (north - south) / 6
    first, second = math.floor(south + margin), math.ceil(north - margin)
    if first + second == 0:  # Parallels mirrored in the equator define no cone.
        second += 1
    parameters = {"lat_1": first, "lat_2": second, "lat_0": first, "lon_0": round(longitude)}
    # PROJ reads a CRS again for every transformer, and reads WKT ten times faster than other forms.
    return CRS(CRS(proj="aea", datum="WGS84", units="m", **parameters).to_wkt())
