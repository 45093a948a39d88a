"""A stream's features, or a sample of them, as one table."""

from collections.abc import Iterable

import geopandas as gpd
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyproj import CRS

from popengine.inputs import limits
from popengine.inputs.files.longitudes import Bounds
from popengine.inputs.files.vectors.flat import FlatGeometries, Floats
from popengine.inputs.files.vectors.wkb import geometries
from popengine.inputs.layers.attributes import plausible
from popengine.inputs.layers.vector_layers.stream import FeatureStream
from popengine.region import Layer


def read_features(layer: Layer, crs: CRS, bounds: Bounds) -> gpd.GeoDataFrame:
    """All of a `FeatureStream`, as in `as_frame`."""
    stream, batches = FeatureStream(layer, crs, bounds), []
    for batch in stream:
        limits.FEATURES_READ_WHOLE.enforce(stream.count, layer.path.name)
        batches.append(batch)
    return as_frame(pa.concat_tables(batches), stream)


def as_frame(features: pa.Table, stream: FeatureStream) -> gpd.GeoDataFrame:
    """Features of a stream that has ended, in its CRS.

    Columns take the region file's key as their name. Missing text is "", and a missing number is NaN.
    """
    meanings = stream.columns.meanings()
    columns = {}
    for key in stream.columns.names:
        values = meanings.values(key, features[key].to_numpy())
        columns[key] = meanings.labels[key].index.take(values) if key in meanings.labels else plausible(values, key)
    shapes = gpd.array.GeometryArray(geometries(FlatGeometries.unpacked(features)), crs=stream.crs)
    return gpd.GeoDataFrame(columns, geometry=shapes)


def sample_of(batches: Iterable[pa.Table], count: int) -> pa.Table:
    """The features whose centres `sampled` would pick, with about twice as many held at most."""
    held: list[pa.Table] = []
    ranks, cutoff = np.empty(0), np.inf

    def trimmed() -> tuple[pa.Table, Floats]:
        chosen = _lowest(ranks, count)
        return pa.concat_tables(held).take(chosen), ranks[chosen]

    for batch in batches:
        new_ranks = _ranks(FlatGeometries.unpacked(batch).centres)
        held.append(batch.take(np.flatnonzero(new_ranks < cutoff)) if cutoff < np.inf else batch)
        if len(ranks := np.append(ranks, new_ranks[new_ranks < cutoff])) > 2 * count:
            features, ranks = trimmed()
            held, cutoff = [features], ranks.max()
    return trimmed()[0]


def sampled(points: Floats, count: int) -> Floats:
    """At most `count` points. Which they are does not depend on their order."""
    return points[_lowest(_ranks(points), count)]


def _ranks(points: Floats) -> Floats:
    """As good as random, from 0 to 1."""
    return np.nan_to_num(points @ (12_345.678_9, 98_765.432_1)) % 1


def _lowest(ranks: Floats, count: int) -> NDArray[np.int64]:
    return np.argpartition(ranks, count)[:count] if len(ranks) > count else np.arange(len(ranks))
