"""Finding the offset of China's web maps in a file that gives no `datum`, by how it lines up with other layers.

The file's points are looked up in another layer as they are, with the offset undone, and moved as far in other
directions. The offset is there if undoing it fits clearly better than all of those.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS
from scipy.spatial import KDTree
from shapely.geometry.base import BaseGeometry

from popengine.cache import cached_object, entry
from popengine.inputs.census.level_files import level_boundaries
from popengine.inputs.files.datum import CHINA, DATUMS, LonLat, without_offset
from popengine.inputs.files.rasters import LON_LAT, open_raster
from popengine.inputs.files.transformers import reprojected
from popengine.inputs.layers.previews import thinned
from popengine.inputs.layers.vector_layers import read_features
from popengine.inputs.questions import Question
from popengine.messages import _
from popengine.region import Layer, Region
from popengine.region.layers import RASTER_KINDS, Datum
from popengine.storage import content_hash

DEGREE_M = 111_000
NEAR_M = 40
"""Features this close are taken to belong together, as a shop and its street do."""
BLOCK_M = 500
"""Points within a block are not independent, so each block is one observation."""
CLEAR, BETTER = 4.5, 2.0
"""Standard errors by which undoing the offset must beat leaving it, and each other move."""
MOST_TESTED, MOST_INDEXED = 4000, 200_000
_OTHER_MOVES = (*np.exp(1j * np.radians([60, 120, 180, 240, 300])), 2)
"""Of the offset, as complex numbers: five turns, and twice as far."""

Fit = Callable[[LonLat], NDArray[np.float64]]
"""How much another layer has at each point."""


@dataclass(frozen=True)
class _Sample:
    """Points on a layer's features."""

    points: LonLat
    metres_per_degree: tuple[float, float]

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points * self.metres_per_degree, balanced_tree=False, compact_nodes=False)

    def nearness(self, points: LonLat) -> NDArray[np.float64]:
        distances_m = self.tree.query(points * self.metres_per_degree, distance_upper_bound=3 * NEAR_M)[0]
        return np.exp(-((distances_m / NEAR_M) ** 2))


def find_offset(region: Region, layers: Mapping[str, Layer], outline: BaseGeometry) -> tuple[Path, Question] | None:
    """The boundaries or layer that the usable `layers` show to be offset, and the question to ask about it."""
    unsure = [name for name, layer in layers.items() if layer.kind not in RASTER_KINDS and _is_unsure(layer)]
    levels = [level for level in region.census if level.datum is None and not level.shift]
    if not (layers and (unsure or levels) and CHINA.contains(outline.centroid)):
        return None
    files = [*(layer.path for layer in layers.values()), *(level.boundaries for level in levels)]
    folder = entry(layers, levels, outline.wkb, [content_hash(path) for path in files], source=files[-1])

    def find() -> tuple[Path, Datum, str] | None:
        scale = (DEGREE_M * np.cos(np.radians(outline.centroid.y)), DEGREE_M)
        samples = {name: _layer_sample(layer, outline, scale) for name, layer in layers.items()}
        fits = {
            name: sample.nearness if sample else _raster_fit(layers[name], outline) for name, sample in samples.items()
        }
        tested = [(name, layers[name].path, samples[name]) for name in unsure]
        tested += [("", level.boundaries, _sample(level_boundaries(level)[1], scale, edges=True)) for level in levels]
        for name, path, sample in tested:
            for other, fit in fits.items():
                if sample and fit and other != name and (datum := _offset_of(sample, fit)):
                    return path, datum, other
        return None

    if offset := cached_object(folder / "offset", find):
        path, datum, other = offset
        problem = _(
            "{file} lies about {metres} m off the layer {layer}, just as coordinates from {source} do.",
            file=path.name,
            metres=f"{round(_size_m(outline, datum), -2):,.0f}",
            layer=other,
            source=_(DATUMS[datum]),
        )
        return path, Question(problem, "datum", [datum, "wgs84"])
    return None


def _is_unsure(layer: Layer) -> bool:
    return layer.datum is None and not layer.shift and not layer.downloaded


def _size_m(outline: BaseGeometry, datum: Datum) -> float:
    centre = shapely.get_coordinates(outline.centroid)
    east, north = (without_offset(centre, datum) - centre)[0]
    return DEGREE_M * float(np.hypot(east * np.cos(np.radians(centre[0, 1])), north))


def _layer_sample(layer: Layer, outline: BaseGeometry, scale: tuple[float, float]) -> _Sample | None:
    if layer.kind in RASTER_KINDS:
        return None
    shapes = read_features(layer, CRS(LON_LAT), outline.bounds).geometry
    return _sample(shapes, scale, edges=layer.kind in ("roads", "areas"))


def _sample(shapes: gpd.GeoSeries, scale: tuple[float, float], *, edges: bool) -> _Sample:
    """Points along edges and lines, or else each feature's middle."""
    geometries = shapes.to_numpy()
    if edges:
        step = NEAR_M / (DEGREE_M if shapes.crs.is_geographic else shapes.crs.axis_info[0].unit_conversion_factor)
        step = max(step, np.nansum(shapely.length(geometries)) / MOST_INDEXED)
        xy = shapely.get_coordinates(shapely.segmentize(geometries, step))
    else:
        xy = shapely.bounds(geometries).reshape(-1, 2, 2).mean(axis=1)
    points = reprojected(_at_most(xy, MOST_INDEXED), shapes.crs, LON_LAT)
    return _Sample(points[np.isfinite(points).all(axis=1)], scale)


def _at_most(points: LonLat, count: int) -> LonLat:
    """A sample that does not depend on the order of the rows."""
    if len(points) <= count:
        return points
    return points[np.argpartition((points @ (12_345.678_9, 98_765.432_1)) % 1, count)[:count]]


def _raster_fit(layer: Layer, outline: BaseGeometry) -> Fit | None:
    if layer.kind not in ("activity", "population", "classes") or (layer.kind == "classes" and not layer.built):
        return None
    with open_raster(layer.path) as raster:
        (pixels, transform), crs = thinned(raster, outline, 2048), raster.crs.wkt
    if layer.kind == "classes":
        pixels = np.isin(pixels, [int(code) for code in layer.built or ()]).astype(np.float32)
    pixels = np.pad(np.sqrt(np.nan_to_num(pixels).clip(0)), 1)

    def fit(points: LonLat) -> NDArray[np.float64]:
        cols, rows = np.nan_to_num(~transform @ tuple(reprojected(points, LON_LAT, crs).T), posinf=-1, neginf=-1) + 1
        return pixels[rows.clip(0, len(pixels) - 1).astype(int), cols.clip(0, pixels.shape[1] - 1).astype(int)]

    return fit


def _offset_of(sample: _Sample, fit: Fit) -> Datum | None:
    points, scale = _at_most(sample.points, MOST_TESTED), sample.metres_per_degree
    blocks = np.unique((points * scale // BLOCK_M) @ (1, 1j), return_inverse=True)[1]
    weights, as_given = 1 / np.sqrt(np.bincount(blocks)), fit(points)

    def standard_errors(gains: NDArray[np.float64]) -> float:
        by_block = np.bincount(blocks, gains) * weights
        return float(by_block.sum() / (np.linalg.norm(by_block) or 1))

    datums: tuple[Datum, ...] = ("gcj02", "bd09")
    for datum in datums:
        undone = fit(true := without_offset(points, datum))
        if standard_errors(undone - as_given) > CLEAR:
            offset_m = ((true - points) * scale) @ (1, 1j)
            moved = (points + (offset_m * move).view(float).reshape(-1, 2) / scale for move in _OTHER_MOVES)
            if all(standard_errors(undone - fit(other)) > BETTER for other in moved):
                return datum
    return None
