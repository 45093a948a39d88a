"""A vector layer's file as it stands, whatever its format."""

import geopandas as gpd

from popengine.inputs.files.longitudes import Bounds
from popengine.inputs.files.tables import TABLE_SUFFIXES
from popengine.inputs.files.vectors import open_vector, read_vector
from popengine.inputs.files.vectors.batches import Batches
from popengine.inputs.files.vectors.point_tables import read_point_table
from popengine.region import Layer
from popengine.region.layers import Datum

_FILE_KEYS = {"layer", "crs", "encoding", "swap_axes"}


def read_layer(layer: Layer, max_features: int | None = None, *, near: Bounds | None = None) -> gpd.GeoDataFrame:
    """All its columns. The options are those of `read_vector`."""
    if layer.path.suffix.lower() in TABLE_SUFFIXES:
        return read_point_table(layer, near)
    return read_vector(layer.path, max_features=max_features, near=near, **layer.model_dump(include=_FILE_KEYS))


def open_layer(layer: Layer, near: Bounds | None = None) -> tuple[Batches, Datum | None]:
    """Its rows in batches, and its datum: as stated, or as the names of a table's columns imply."""
    if layer.path.suffix.lower() in TABLE_SUFFIXES:
        table = read_point_table(layer, near)
        return Batches.of_frame(table), layer.datum or table.attrs["datum"]
    return open_vector(layer.path, **layer.model_dump(include=_FILE_KEYS)), layer.datum
