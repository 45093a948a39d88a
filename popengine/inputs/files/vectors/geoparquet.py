"""GeoParquet, and Parquet with its own GEOMETRY type."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import geopandas as gpd
from pyproj import CRS

from popengine.inputs.files.longitudes import Bounds
from popengine.inputs.files.vectors.gdal import search_box
from popengine.inputs.limits import Limit

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile


def read_parquet(
    path: Path, limit: Limit, max_features: int | None, columns: Sequence[str] | None, bbox: Bounds | None
) -> gpd.GeoDataFrame:
    """Only a file that lists its features' boxes can be read by `bbox`."""
    from pyarrow import BufferOutputStream, BufferReader, parquet

    with parquet.ParquetFile(path) as file:
        metadata, rows, part = file.metadata.metadata or {}, file.metadata.num_rows, path
        if b"geo" not in metadata:
            limit.enforce(min(rows, max_features or rows), path.name)
            return _read_native(file, max_features, columns)
        if max_features and rows > max_features:
            with parquet.ParquetWriter(head := BufferOutputStream(), file.schema_arrow) as writer:
                writer.write_batch(next(file.iter_batches(max_features)))
            part, rows = BufferReader(head.getvalue()), max_features
    geo = json.loads(metadata[b"geo"])
    name = geo["primary_column"]
    about = geo["columns"][name]
    if bbox and "covering" in about:
        crs = CRS(about.get("crs") or "OGC:CRS84")
        bbox = search_box(bbox, crs, about.get("bbox"))
    else:
        bbox = None
        limit.enforce(rows, path.name)
    frame = gpd.read_parquet(part, None if columns is None else [*dict.fromkeys(columns), name], bbox=bbox)
    # PROJ reads the file's own JSON again at every use, and slowly.
    return frame.reset_index(drop=True).set_crs(frame.crs and frame.crs.to_wkt(), allow_override=True)


def _read_native(file: "ParquetFile", max_features: int | None, columns: Sequence[str] | None) -> gpd.GeoDataFrame:
    types = {column.path: json.loads(column.logical_type.to_json()) for column in file.schema}
    name, *_others = (name for name, about in types.items() if about["Type"] in ("Geometry", "Geography"))
    names = None if columns is None else [*dict.fromkeys(columns), name]
    is_cut = max_features and file.metadata.num_rows > max_features
    table = next(file.iter_batches(max_features, columns=names)) if is_cut else file.read(names)
    stated = types[name].get("crs") or "OGC:CRS84"
    scheme, _colon, code = str(stated).partition(":")
    if scheme == "projjson":
        stated = file.metadata.metadata[code.encode()].decode()
    elif scheme == "srid":
        stated = int(code) or None
    shapes = gpd.GeoSeries.from_wkb(table[name].to_pylist(), on_invalid="fix", crs=stated and CRS(stated).to_wkt())
    return gpd.GeoDataFrame(table.drop_columns(name).to_pandas(ignore_metadata=True), geometry=shapes)
