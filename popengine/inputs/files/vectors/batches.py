"""A layer's rows in batches, so that memory does not follow the size of its file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import geopandas as gpd
import pandas as pd
import pyarrow as pa
import shapely
from pyproj import CRS

from popengine.inputs.files.longitudes import Bounds
from popengine.inputs.files.polygons import Geometries

BATCH_ROWS = 65_536

Rows = tuple[pa.Array, pd.DataFrame]
"""Geometries as WKB, and their attributes."""


@dataclass(frozen=True)
class Batches:
    """A layer that is ready to be read."""

    crs: CRS | None
    columns: list[str]
    rows: int
    read: Callable[[Sequence[str], Bounds | None], Iterator[Rows]]
    """Takes the columns, and a box outside which rows may be left out."""

    @classmethod
    def of_frame(cls, frame: gpd.GeoDataFrame) -> "Batches":
        """For a format that can only be read whole."""

        def read(columns: Sequence[str], _box: Bounds | None) -> Iterator[Rows]:
            for start in range(0, len(frame), BATCH_ROWS):
                rows = frame.iloc[start : start + BATCH_ROWS]
                yield as_wkb(rows.geometry.to_numpy()), pd.DataFrame(rows[list(columns)])

        return cls(frame.crs, [name for name in frame if name != frame.geometry.name], len(frame), read)


def rows_of(table: pa.Table, geometry: str, columns: Sequence[str]) -> Rows:
    wkb, attributes = table[geometry].combine_chunks(), table.select(columns)
    attributes.validate(full=True)  # Arrow takes any bytes for UTF-8.
    return getattr(wkb, "storage", wkb).cast(pa.large_binary()), attributes.to_pandas(ignore_metadata=True)


def as_wkb(shapes: Geometries) -> pa.Array:
    return pa.array(shapely.to_wkb(shapes, output_dimension=2), pa.large_binary())


def from_wkb(wkb: pa.Array) -> Geometries:
    """Rings are closed, and what is beyond repair is None."""
    return shapely.from_wkb(wkb.to_numpy(zero_copy_only=False), on_invalid="fix")
