"""GeoParquet, and Parquet with its own GEOMETRY type."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import geopandas as gpd
import pyarrow as pa
from pyproj import CRS

from popengine.inputs import limits
from popengine.inputs.files.longitudes import Bounds, meeting
from popengine.inputs.files.vectors import batches
from popengine.inputs.files.vectors.batches import Batches, Rows, from_wkb, rows_of
from popengine.inputs.files.vectors.gdal import search_box

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile


@dataclass(frozen=True)
class GeometryColumn:
    name: str
    crs: CRS | None
    is_wkb: bool = True
    extent: Sequence[float] | None = None
    edges: Sequence[Sequence[str]] = ()
    """The fields that list each feature's west, south, east and north, if there are such."""
    others: Sequence[str] = ()
    """Further columns of geometries."""


@dataclass(frozen=True)
class ParquetLayer:
    path: Path

    def whole(self, limit: limits.Limit, max_features: int | None) -> gpd.GeoDataFrame:
        with self._opened() as file:
            rows = file.metadata.num_rows
            limit.enforce(min(rows, max_features or rows), self.path.name)
            is_cut = max_features and rows > max_features
            table = pa.table(next(file.iter_batches(max_features))) if is_cut else file.read()
        geometry, columns = self._geometry, self._attributes(table.column_names)
        if geometry.is_wkb:
            wkb, attributes = rows_of(table, geometry.name, columns)
            return gpd.GeoDataFrame(attributes, geometry=gpd.array.from_shapely(from_wkb(wkb), geometry.crs))
        from pyarrow import parquet

        parquet.write_table(table, copy := pa.BufferOutputStream())  # GeoPandas reads GeoArrow's forms, from a file.
        frame = gpd.read_parquet(pa.BufferReader(copy.getvalue()), [*columns, geometry.name])
        return frame.reset_index(drop=True).set_crs(geometry.crs, allow_override=True)

    def in_batches(self) -> Batches:
        if not self._geometry.is_wkb:
            return Batches.of_frame(self.whole(limits.FEATURES_READ_WHOLE, None))
        with self._opened() as file:
            columns = self._attributes(file.schema_arrow.names)
            return Batches(self._geometry.crs, columns, file.metadata.num_rows, self._read)

    def _read(self, columns: Sequence[str], box: Bounds | None) -> Iterator[Rows]:
        """Only a file that lists its features' boxes can be read in part."""
        geometry, wanted, groups = self._geometry, None, None
        with self._opened() as file:
            if box and geometry.edges:
                from pyarrow import compute, dataset

                edges = [compute.field(*edge) for edge in geometry.edges]
                wanted = meeting(edges, search_box(box, geometry.crs, geometry.extent))
                with pa.OSFile(str(self.path)) as stream:
                    near = dataset.ParquetFileFormat().make_fragment(stream).subset(wanted)
                    groups = [group.id for group in near.row_groups]
            elif box:
                limits.FEATURES.enforce(file.metadata.num_rows, self.path.name)
            names = list({*columns, geometry.name, *(edge[0] for edge in geometry.edges if groups)})
            for batch in file.iter_batches(batches.BATCH_ROWS, groups, names) if groups != [] else ():
                table = pa.table(batch) if wanted is None else pa.table(batch).filter(wanted)
                yield rows_of(table, geometry.name, columns)

    def _opened(self) -> "ParquetFile":
        from pyarrow import parquet

        # With the defaults, all of a column would be held while its batches are read.
        return parquet.ParquetFile(self.path, buffer_size=limits.MEGABYTE, pre_buffer=False)

    def _attributes(self, names: list[str]) -> list[str]:
        geometry = self._geometry
        hidden = {geometry.name, *geometry.others, *(edge[0] for edge in geometry.edges), "__index_level_0__"}
        return [name for name in names if name not in hidden]

    @cached_property
    def _geometry(self) -> GeometryColumn:
        with self._opened() as file:
            metadata = file.metadata.metadata or {}
            return _described(json.loads(metadata[b"geo"])) if b"geo" in metadata else _native(file)


def _described(geo: dict) -> GeometryColumn:
    """By the metadata of GeoParquet."""
    about = geo["columns"][name := geo["primary_column"]]
    covering = about.get("covering", {}).get("bbox")
    edges = [covering[edge] for edge in ("xmin", "ymin", "xmax", "ymax")] if covering else []
    stated, others = about.get("crs", "OGC:CRS84"), [other for other in geo["columns"] if other != name]
    crs = _crs(json.dumps(stated))
    return GeometryColumn(name, crs, about["encoding"] == "WKB", about.get("bbox"), edges, others)


def _native(file: "ParquetFile") -> GeometryColumn:
    types = {column.path: json.loads(column.logical_type.to_json()) for column in file.schema}
    name, *others = (name for name, about in types.items() if about["Type"] in ("Geometry", "Geography"))
    stated = types[name].get("crs") or "OGC:CRS84"
    scheme, _colon, code = str(stated).partition(":")
    if scheme == "projjson":
        stated = file.metadata.metadata[code.encode()].decode()
    elif scheme == "srid":
        stated = int(code)
    return GeometryColumn(name, _crs(json.dumps(stated)), others=others)


@lru_cache
def _crs(as_json: str) -> CRS | None:
    """Through WKT, because PROJ would read the file's own JSON again at every use, and slowly."""
    return CRS(CRS(stated).to_wkt()) if (stated := json.loads(as_json)) else None
