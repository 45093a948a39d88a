"""Finding the offset of China's web maps in a file that gives no `datum`, by how it lines up with other layers.

The file's points are looked up in another layer as they are, with the offset undone, and moved as far in other
directions. The offset is there if undoing it fits clearly better than all of those.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS
from scipy.spatial import KDTree
from shapely.geometry.base import BaseGeometry

from popengine.cache import cached_object, entry
from popengine.inputs.census.level_files import level_boundaries
from popengine.inputs.files.datum import DATUMS, LonLat, without_offset
from popengine.inputs.files.rasters import LON_LAT, open_raster, thinned
from popengine.inputs.files.transformers import reprojected
from popengine.inputs.files.vectors.flat import FlatGeometries, Floats, starts_of
from popengine.inputs.layers.vector_layers import FeatureStream
from popengine.inputs.layers.vector_layers.frames import sample_of, sampled
from popengine.inputs.questions import Question
from popengine.messages import _
from popengine.region import CensusLevel, Layer, Region
from popengine.region.layers import COLUMN_LABELS, RASTER_KINDS, Datum
from popengine.storage import content_hash

DEGREE_M = 111_000
NEAR_M, AROUND_M = 40, 150
"""How close features are that belong together: a shop and its street, or the shops of one centre."""
BLOCK_M = 500
"""Points within a block are not independent, so each block is one observation."""
CLEAR = 3
"""Standard errors by which undoing the offset must beat each other move."""
MOST_TESTED, MOST_INDEXED = 8000, 200_000
_OTHER_MOVES = (0, *np.exp(1j * np.radians([60, 120, 180, 240, 300])), 2)
"""Of the offset, as complex numbers: none, five turns, and twice as far."""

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
        distances_m = self.tree.query(points * self.metres_per_degree, distance_upper_bound=2 * AROUND_M)[0]
        return np.exp(-((distances_m / NEAR_M) ** 2)) + np.exp(-((distances_m / AROUND_M) ** 2))


def find_offset(region: Region, layers: Mapping[str, Layer], outline: BaseGeometry) -> tuple[Path, Question] | None:
    """The boundaries or layer that the usable `layers` show to be offset, and the question to ask about it."""
    unsure = [name for name, layer in layers.items() if layer.kind not in RASTER_KINDS and _is_unsure(layer)]
    has_roads = any(layer.kind == "roads" for layer in layers.values())  # which boundaries often follow
    levels = [level for level in region.census if has_roads and level.datum is None and not level.shift]
    if not ((unsure and len(layers) > 1) or levels):
        return None
    files = [*(layer.path for layer in layers.values()), *(level.boundaries for level in levels)]
    folder = entry(
        layers, levels, outline.wkb, [content_hash(path) for path in files], source=region.census[0].boundaries
    )

    if offset := cached_object(folder / "offset", lambda: _search(layers, levels, outline)):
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


def _layer_sample(layer: Layer, outline: BaseGeometry, scale: tuple[float, float]) -> _Sample:
    """Points along edges and lines, or else each feature's middle."""
    stream = FeatureStream(layer.model_copy(update=dict.fromkeys(COLUMN_LABELS)), CRS(LON_LAT), outline.bounds)
    shapes = FlatGeometries.unpacked(sample_of(stream, MOST_INDEXED))
    xy = _along_edges(shapes, stream.crs) if layer.kind in ("roads", "areas") else shapes.centres
    return _sample(xy, stream.crs, scale)


def _along_edges(shapes: FlatGeometries, crs: CRS) -> Floats:
    """Every point of the paths, and more between those that are far apart."""
    steps = np.diff(shapes.xy, axis=0, append=shapes.xy[-1:])
    steps[shapes.path_start[1:] - 1] = 0
    lengths = np.nan_to_num(np.hypot(*steps.T))
    spacing = NEAR_M / (DEGREE_M if crs.is_geographic else crs.axis_info[0].unit_conversion_factor)
    parts = np.ceil(lengths / max(spacing, lengths.sum() / MOST_INDEXED)).clip(1).astype(np.int64)
    point = np.arange(len(parts)).repeat(parts)
    along = (np.arange(len(point)) - starts_of(parts)[point]) / parts[point]
    return shapes.xy.take(point, axis=0) + steps.take(point, axis=0) * along[:, None]


def _sample(xy: Floats, crs: CRS, scale: tuple[float, float]) -> _Sample:
    points = reprojected(sampled(xy, MOST_INDEXED), crs, LON_LAT)
    return _Sample(points[np.isfinite(points).all(axis=1)], scale)


def _shows_settlement(layer: Layer) -> bool:
    return layer.kind in ("activity", "population") or (layer.kind == "classes" and bool(layer.built))


def _raster_fit(layer: Layer, outline: BaseGeometry) -> Fit:
    with open_raster(layer.path) as raster:
        (pixels, transform), crs = thinned(raster, outline, 2048), raster.crs.wkt
    if layer.kind == "classes":
        pixels = np.isin(pixels, [int(code) for code in layer.built or ()]).astype(np.float32)
    pixels = np.pad(np.sqrt(np.nan_to_num(pixels).clip(0)), 1)

    def fit(points: LonLat) -> NDArray[np.float64]:
        cols, rows = np.nan_to_num(~transform @ tuple(reprojected(points, LON_LAT, crs).T), posinf=-1, neginf=-1) + 1
        return pixels[rows.clip(0, len(pixels) - 1).astype(int), cols.clip(0, pixels.shape[1] - 1).astype(int)]

    return fit


def _offset_of(sample: _Sample, fits: Mapping[str, Fit]) -> tuple[Datum, str] | None:
    """The datum, and the layer that shows it."""
    points, scale = sampled(sample.points, MOST_TESTED), sample.metres_per_degree
    blocks = np.unique((points * scale // BLOCK_M) @ (1, 1j), return_inverse=True)[1]
    weights = 1 / np.sqrt(np.bincount(blocks))

    def is_clear(gains: NDArray[np.float64]) -> bool:
        by_block = np.bincount(blocks, gains) * weights
        return bool(by_block.sum() > CLEAR * np.linalg.norm(by_block))

    datums: tuple[Datum, ...] = ("gcj02", "bd09")
    for datum in datums:
        true = without_offset(points, datum)
        offset_m = ((true - points) * scale) @ (1, 1j)
        moved = [points + (offset_m * move).view(float).reshape(-1, 2) / scale for move in _OTHER_MOVES]
        for name, fit in fits.items():
            undone = fit(true)
            if all(is_clear(undone - fit(other)) for other in moved):
                return datum, name
    return None


def _search(
    layers: Mapping[str, Layer], levels: list[CensusLevel], outline: BaseGeometry
) -> tuple[Path, Datum, str] | None:
    scale = (DEGREE_M * np.cos(np.radians(outline.centroid.y)), DEGREE_M)
    vectors = {name: layer for name, layer in layers.items() if layer.kind not in RASTER_KINDS}
    samples = {name: _layer_sample(layer, outline, scale) for name, layer in vectors.items()}
    fits: dict[str, Fit] = {name: sample.nearness for name, sample in samples.items()}
    fits |= {name: _raster_fit(layer, outline) for name, layer in layers.items() if _shows_settlement(layer)}
    for name, layer in vectors.items():
        others = {other: fit for other, fit in fits.items() if other != name}
        if _is_unsure(layer) and (offset := _offset_of(samples[name], others)):
            return layer.path, *offset
    roads = {name: fits[name] for name, layer in vectors.items() if layer.kind == "roads"}
    for level in levels:
        boundaries = level_boundaries(level)[1]
        edges = _along_edges(FlatGeometries.of(boundaries), boundaries.crs)
        if offset := _offset_of(_sample(edges, boundaries.crs, scale), roads):
            return level.boundaries, *offset
    return None
