"""Vector layers, read into the columns that their kind names."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS

from popengine.inputs.files.crs import misses_region
from popengine.inputs.files.datum import corrected
from popengine.inputs.files.longitudes import Bounds, continuous
from popengine.inputs.files.polygons import Geometries, enclosed, repaired
from popengine.inputs.files.rasters import LON_LAT
from popengine.inputs.files.tables import TABLE_SUFFIXES, find_column
from popengine.inputs.files.transformers import bounds_in
from popengine.inputs.files.vectors import read_vector
from popengine.inputs.files.vectors.point_tables import read_point_table
from popengine.inputs.layers.attributes import cleaned, heights_in_feet, one_spelling
from popengine.inputs.questions import Question
from popengine.messages import _
from popengine.region import Layer
from popengine.region.layers import COLUMN_LABELS, KINDS

_DIMENSIONS = {"buildings": (0, 2), "pois": (0, 1, 2), "roads": (1,), "areas": (2,)}
_INDEXED = (".shp", ".gpkg", ".fgb", ".gdb", ".zip")
_LARGE_PARQUET_BYTES = 50 * 2**20
_SAMPLE = 1000
_CHUNK = 20_000


def read_features(layer: Layer, crs: CRS, bounds: Bounds) -> gpd.GeoDataFrame:
    """The features of a layer that meet `bounds`, which are in `crs`, with only the columns that the layer names.

    Columns take the region file's key as their name. Missing text is "", and a missing number is NaN. Shapes are
    repaired and of the kind's own sort, and stay in their own CRS. A layer with no feature in `bounds` is refused.
    """
    keys = [key for key in COLUMN_LABELS if getattr(layer, key)]
    frame = _read_near(layer, keys, crs, bounds)
    columns = {key: find_column(frame, getattr(layer, key), layer.path, key) for key in keys}
    datum = layer.datum or frame.attrs.get("datum")
    source = corrected(frame.geometry, datum, layer.shift)
    window = bounds_in(bounds, crs, source.crs)
    shapes = continuous(source, (window[0] + window[2]) / 2).to_numpy()
    boxes = shapely.bounds(shapes)
    rows = np.flatnonzero(_meet(boxes, window))
    if not len(rows):
        if _meet(shapely.bounds(source.to_numpy())[:, [1, 0, 3, 2]], window).any():
            problem = _("{file} has its two coordinates the wrong way round.", file=layer.path.name)
            raise Question(problem, "swap_axes", [not layer.swap_axes])
        raise misses_region(layer.path.name)
    shapes = shapes[rows]
    if layer.kind in ("buildings", "areas") and shapely.get_dimensions(shapes).max() == 1:  # as drawn in CAD
        shapes = enclosed(shapes)
    shapes = _in_threads(lambda part: _usable(part, layer.kind), shapes)
    if layer.kind in ("roads", "areas"):
        shapes = _cut_down(shapes, boxes[rows], window)
    kept = np.isin(shapely.get_dimensions(shapes), _DIMENSIONS[layer.kind]) & ~shapely.is_empty(shapes)
    if not kept.any():
        problem = _("The shapes in {file} cannot be used as: {kind}.", file=layer.path.name, kind=_(KINDS[layer.kind]))
        raise Question(problem, "kind")
    raw = {key: frame[name].iloc[rows[kept]] for key, name in columns.items()}
    in_feet = "height_m" in raw and heights_in_feet(layer, raw["height_m"], raw.get("floors"), frame.crs)
    values = {key: cleaned(column, key, in_feet=in_feet and key == "height_m").array for key, column in raw.items()}
    features = gpd.GeoDataFrame(values, geometry=gpd.array.GeometryArray(shapes[kept], crs=source.crs))
    if layer.category and layer.kind != "areas":  # whose categories the region file names exactly
        features["category"] = one_spelling(features.category)
    features.attrs = {"datum": datum, "in_feet": in_feet, "unplaced": int(np.isnan(boxes[:, 0]).sum())}
    return features


def read_layer(
    layer: Layer,
    max_features: int | None = None,
    *,
    near: Bounds | None = None,
    columns: list[str] | None = None,
    bbox: Bounds | None = None,
) -> gpd.GeoDataFrame:
    """A layer's file as it stands, whatever its format. The options are those of `read_vector`."""
    if layer.path.suffix.lower() in TABLE_SUFFIXES:
        return read_point_table(layer, near)
    keys = layer.model_dump(include={"layer", "crs", "encoding", "swap_axes"})
    return read_vector(layer.path, max_features=max_features, near=near, columns=columns, bbox=bbox, **keys)


def _read_near(layer: Layer, keys: list[str], crs: CRS, bounds: Bounds) -> gpd.GeoDataFrame:
    """Only the columns and the part of a national file that are needed, where its format can skip the rest."""
    suffix = layer.path.suffix.lower()
    large = suffix.endswith("parquet") and layer.path.is_file() and layer.path.stat().st_size > _LARGE_PARQUET_BYTES
    lon_lat = bounds_in(bounds, crs, LON_LAT)
    if not (suffix in _INDEXED or large) or layer.swap_axes:
        return read_layer(layer, near=lon_lat)
    first = read_layer(layer, _SAMPLE, near=lon_lat)
    if len(first) < _SAMPLE:
        return first
    columns = [find_column(first, getattr(layer, key), layer.path, key) for key in keys]
    window = bounds_in(bounds, crs, first.crs)
    near = read_layer(layer, columns=columns, bbox=window if -np.inf < window[0] < window[2] < np.inf else None)
    return near if len(near) else first  # which shows why nothing is near


def _meet(boxes: NDArray[np.float64], window: Bounds) -> NDArray[np.bool_]:
    west, south, east, north = boxes.T
    return (west <= window[2]) & (east >= window[0]) & (south <= window[3]) & (north >= window[1])


def _cut_down(shapes: Geometries, boxes: NDArray[np.float64], window: Bounds) -> Geometries:
    """Shapes far larger than the window, such as an ocean, may reach where the grid's projection does not hold."""
    size = np.subtract(window[2:], window[:2])
    if (size > 0).all() and (vast := (boxes[:, 2:] - boxes[:, :2] > 3 * size).any(axis=1)).any():
        shapes[vast] = shapely.segmentize(shapely.clip_by_rect(shapes[vast], *window), size.min() / 50)
    return shapes


def _in_threads(function: Callable[[Geometries], Geometries], shapes: Geometries) -> Geometries:
    """GEOS releases the interpreter's lock."""
    with ThreadPoolExecutor() as pool:
        return np.concatenate(list(pool.map(function, np.split(shapes, range(_CHUNK, len(shapes), _CHUNK)))))


def _usable(shapes: Geometries, kind: str) -> Geometries:
    shapes, types = shapes.copy(), shapely.get_type_id(shapes)
    as_centroid = types != shapely.GeometryType.POINT if kind == "pois" else types == shapely.GeometryType.MULTIPOINT
    shapes[as_centroid] = shapely.centroid(shapes[as_centroid])
    suspect = np.ones(len(shapes), bool)
    if kind == "buildings":  # The test is slow, and a twisted footprint does harm only if its halves nearly cancel.
        west, south, east, north = shapely.bounds(shapes).T
        suspect = shapely.area(shapes) < (east - west) * (north - south) / 4
    shapes[suspect] = repaired(shapes[suspect])
    for number in np.flatnonzero(shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION):
        parts = shapely.get_parts(shapes[number])
        shapes[number] = shapely.union_all(parts[shapely.get_dimensions(parts) == _DIMENSIONS[kind][-1]])
    return shapes
