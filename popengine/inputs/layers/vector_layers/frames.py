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
    values = {key: meanings.values(key, features[key].to_numpy()) for key in stream.columns.names}
    labelled = {key: counts.index.take(values[key]) for key, counts in meanings.labels.items()}
    shapes = gpd.array.GeometryArray(geometries(FlatGeometries.unpacked(features)), crs=stream.crs)
    return gpd.GeoDataFrame(values | labelled, geometry=shapes)


def sample_of(batches: Iterable[pa.Table], count: int) -> pa.Table:
    """At most `count` features, as `sampled` picks them, with no more than three times as many held at once."""

    def thinned(held: list[pa.Table]) -> pa.Table:
        features = pa.concat_tables(held).combine_chunks()
        return features.take(sampled(FlatGeometries.unpacked(features).centres, count))

    held: list[pa.Table] = []
    for batch in batches:
        held = [thinned(held), batch] if sum(map(len, held)) > 2 * count else [*held, batch]
    return thinned(held)


def sampled(points: Floats, count: int) -> NDArray[np.int64]:
    """The positions of at most `count` points. Which they are does not depend on their order."""
    if len(points) <= count:
        return np.arange(len(points))
    return np.argpartition((points @ (12_345.678_9, 98_765.432_1)) % 1, count)[:count]
