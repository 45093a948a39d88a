"""The areas that users upload or draw: reading, buffering and projecting them."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from pyproj import Geod

from popengine.errors import PopEngineError
from popengine.inputs.files.datum import corrected
from popengine.inputs.files.longitudes import continuous, wrapped
from popengine.inputs.files.polygons import polygons_only, repaired
from popengine.inputs.files.transformers import bounds_in
from popengine.inputs.layers.vector_layers import read_layer
from popengine.inputs.limits import Limit
from popengine.inputs.questions import Question, some_of
from popengine.messages import N_, _
from popengine.region import Layer

SHAPES = Limit(200_000, N_("shapes"))
MAX_DISTANCE_M = 200_000
CIRCLE_POINTS = 128
DEGREE_M = 111_000
EDGE_M = 10_000
"""Longer edges are divided, so that they run as they did in their own CRS."""


def read_areas(path: Path, near: GeoBox | None = None, **answers: object) -> gpd.GeoDataFrame:
    """Every row of a vector file or a table of points, in order. `answers` are keys of a layer, such as `crs`.

    If the shapes miss the grid that they should be `near`, and would meet it with their axes swapped, this asks.
    """
    layer = Layer.model_validate({"kind": "pois", "path": path, **answers})
    features = read_layer(layer, SHAPES.most + 1)
    SHAPES.enforce(len(features), path.name)
    if features.empty:
        raise PopEngineError(_("{file} has no shapes in it.", file=path.name))
    shapes = features.geometry.where(np.isfinite(features.bounds).all(axis=1), None)
    if near is not None and not layer.swap_axes and _looks_swapped(shapes, near):
        raise Question(_("{file} has its two coordinates the wrong way round.", file=path.name), "swap_axes", [True])
    features[shapes.name] = corrected(shapes, layer.datum or features.attrs.get("datum"))
    return features.reset_index(drop=True)


def countable(features: gpd.GeoDataFrame, buffered: bool) -> NDArray[np.bool_]:
    """The rows that can hold people: polygons, or once `buffered`, points and lines too."""
    return shapely.get_dimensions(features.geometry) >= (0 if buffered else 2)


def uncounted(features: gpd.GeoDataFrame, buffered: bool) -> list[str]:
    """A caution for each reason why some rows cannot be counted."""
    missing = features.geometry.isna().to_numpy()
    reasons = {
        N_("Rows left out because they have no position: {count:,} of {total:,} (row {rows})."): missing,
        N_(
            "Rows left out because they are points or lines, which hold nobody: {count:,} of {total:,} (row {rows})."
            " Give a distance to count the people near them."
        ): ~missing & ~countable(features, buffered),
    }
    return [
        _(message, count=rows.sum(), total=len(rows), rows=some_of(np.flatnonzero(rows) + 1))
        for message, rows in reasons.items()
        if rows.any()
    ]


def projected_onto(areas: gpd.GeoSeries, grid: GeoBox) -> tuple[NDArray[np.object_], NDArray[np.float64]]:
    """Valid polygons in the grid's CRS, and the square metres that each had.

    What lies far from the grid is cut off first, because the grid's projection may not hold there.
    """
    metres = DEGREE_M if areas.crs.is_geographic else areas.crs.axis_info[0].unit_conversion_factor
    west, south, east, north = bounds = bounds_in(grid.boundingbox.bbox, str(grid.crs), areas.crs)
    areas = polygons_only(continuous(areas.reset_index(drop=True), (west + east) / 2))
    near = areas.to_numpy().copy()
    if west < east and np.isfinite(bounds).all():
        box = shapely.box(west, south, east, north).buffer(2 * MAX_DISTANCE_M / metres).envelope
        far = ~shapely.covers(box, shapely.envelope(near))
        near[far] = polygons_only(gpd.GeoSeries(shapely.intersection(near[far], box))).to_numpy()
    shapes = polygons_only(
        gpd.GeoSeries(shapely.segmentize(near, EDGE_M / metres), crs=areas.crs).to_crs(str(grid.crs))
    )
    kept = shapely.area(near)
    scale = np.divide(shapes.area.to_numpy(), kept, out=np.full(len(near), metres**2, float), where=kept > 0)
    return shapes.to_numpy(), shapely.area(areas.to_numpy()) * scale


def around(features: gpd.GeoSeries, distance_m: float) -> gpd.GeoSeries:
    """All that lies within a distance of each feature, as the crow flies, in longitude and latitude."""
    if not 0 < distance_m <= MAX_DISTANCE_M:
        raise PopEngineError(_("Give a distance in metres, above 0 and up to {most:,}.", most=MAX_DISTANCE_M))
    areas = features.to_crs(4326)
    present = ~(areas.is_empty | areas.isna())
    points = present & (areas.geom_type == "Point")
    if (others := present & ~points).any():
        flat = areas[others].to_crs(areas[others].estimate_utm_crs())
        flat = gpd.GeoSeries(repaired(flat.to_numpy()), flat.index, flat.crs)
        areas[others] = flat.buffer(distance_m, CIRCLE_POINTS // 4).to_crs(4326)
    lon, lat = areas[points].get_coordinates().to_numpy().T[..., None]
    bearings = np.linspace(0, 360, CIRCLE_POINTS, endpoint=False)
    lon, lat, bearings, distances_m = np.broadcast_arrays(lon, lat, bearings, distance_m)
    ring_lon, ring_lat, _back = Geod(ellps="WGS84").fwd(lon, lat, bearings, distances_m)
    areas[points] = shapely.polygons(np.stack([wrapped(ring_lon - lon) + lon, ring_lat], axis=-1))
    return areas


def _looks_swapped(shapes: gpd.GeoSeries, grid: GeoBox) -> bool:
    west, south, east, north = bounds_in(grid.boundingbox.bbox, str(grid.crs), shapes.crs)
    if not (west < east and np.isfinite([west, south, east, north]).all()):
        return False
    boxes = continuous(shapes, (west + east) / 2).envelope
    as_given, swapped = shapely.box(west, south, east, north), shapely.box(south, west, north, east)
    return bool(shapes.envelope.intersects(swapped).any() and not boxes.intersects(as_given).any())
