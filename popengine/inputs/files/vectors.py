"""Vector files of every accepted format, read from the disk alone and with a coordinate system that fits them."""

import json
import mmap
import re
import warnings
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from popengine.errors import PopEngineError
from popengine.inputs import limits
from popengine.inputs.files.archives import check_file, unpacked
from popengine.inputs.files.crs import checked_crs
from popengine.inputs.files.polygons import polygons_only as polygons_only
from popengine.inputs.files.tables import encoding_of
from popengine.inputs.questions import Question
from popengine.messages import _

_PARQUET = (".parquet", ".geoparquet")
_ZIPPED = (".zip", ".kmz")
_PLAIN = (".shp", ".gpkg", ".geojson", ".json", ".kml", ".gdb", ".fgb", *_PARQUET)
VECTOR_SUFFIXES = (*_ZIPPED, *_PLAIN)

# GDAL picks a driver by a file's content, and some of them (VRT, WFS, GML) open whatever path or address it names.
_DRIVERS = {"ESRI Shapefile", "GPKG", "GeoJSON", "TopoJSON", "LIBKML", "KML", "OpenFileGDB", "FlatGeobuf", "OSM", "MEM"}
pyogrio.set_gdal_config_options({"GDAL_SKIP": ",".join(set(pyogrio.list_drivers()) - _DRIVERS)})
pyogrio._ogr._register_drivers()


def read_vector(
    path: Path,
    *,
    layer: str | None = None,
    crs: str | None = None,
    encoding: str | None = None,
    swap_axes: bool = False,
    limit: limits.Limit = limits.FEATURES,
    **options: Any,
) -> gpd.GeoDataFrame:
    """One layer of a file. `crs` replaces the file's own, and `options` go to pyogrio."""
    try:
        layers = _layers(path)
        if layer not in layers and (layer or len(layers) > 1):
            raise Question(_("Choose which layer of {file} to use.", file=path.name), "layer", layers)
        frames = [_read(*source, encoding, limit, options) for source in layers[layer or next(iter(layers))]]
    except (DataSourceError, DataLayerError, ValueError, LookupError, shapely.errors.ShapelyError) as error:
        raise _unreadable(path) from error
    frame = frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)
    return checked_crs(frame, path, crs=crs, swap_axes=swap_axes)


def layer_names(path: Path) -> list[str]:
    try:
        return list(_layers(path))
    except DataSourceError as error:
        raise _unreadable(path) from error


def _layers(path: Path) -> dict[str, list[tuple[Path, str | None]]]:
    """The file and the layers in it that each choice stands for. The folders of a KML file count as one layer."""
    check_file(path)
    source = unpacked(path) if path.suffix.lower() in _ZIPPED else path
    if source.is_dir() and not any(source.glob("*.gdbtable")):
        files = sorted(file for file in source.rglob("*") if file.suffix.lower() in _PLAIN)
    else:
        files = [source]
    layers: dict[str, list[tuple[Path, str | None]]] = {}
    for file in files:
        suffix = file.suffix.lower()
        if suffix in _PARQUET:
            layers[file.stem] = [(file, None)]
            continue
        _check_self_contained(file)
        names = [name for name, geometry in pyogrio.list_layers(file) if geometry]
        for name in names:
            label = file.stem if suffix == ".kml" else name
            label = f"{file.relative_to(source).as_posix()}/{name}" if label in layers and suffix != ".kml" else label
            layers.setdefault(label, []).append((file, name))
    if not layers:
        raise _unreadable(path)
    return layers


def _read(
    file: Path, layer: str | None, encoding: str | None, limit: limits.Limit, options: dict[str, Any]
) -> gpd.GeoDataFrame:
    if layer is None:
        return _read_parquet(file, limit, **options)
    if file.suffix.lower() == ".shp":
        encoding = encoding or _shapefile_encoding(file)
    if not options.get("bbox"):
        info = pyogrio.read_info(file, layer=layer, encoding=encoding)
        limit.enforce(info["features"], file.name)
        if info["driver"] == "GeoJSON":
            _check_none_skipped(file, info["features"])
    with warnings.catch_warnings(action="ignore"):  # about measures, ring order and the like, which are put right
        return pyogrio.read_dataframe(file, layer=layer, encoding=encoding, on_invalid="fix", **options)


def _read_parquet(
    file: Path,
    limit: limits.Limit,
    max_features: int | None = None,
    columns: list[str] | None = None,
    bbox: tuple[float, ...] | None = None,
) -> gpd.GeoDataFrame:
    """With pyogrio's options. Only a file that lists its features' boxes can be read by `bbox`."""
    from pyarrow import BufferOutputStream, BufferReader, parquet

    with parquet.ParquetFile(file) as source:
        geo, rows, part = json.loads((source.metadata.metadata or {})[b"geo"]), source.metadata.num_rows, file
        if max_features and rows > max_features:
            with parquet.ParquetWriter(head := BufferOutputStream(), source.schema_arrow) as writer:
                writer.write_batch(next(source.iter_batches(max_features)))
            part, rows = BufferReader(head.getvalue()), max_features
    shape = geo["primary_column"]
    if not (bbox := bbox if "covering" in geo["columns"][shape] else None):
        limit.enforce(rows, file.name)
    frame = gpd.read_parquet(part, None if columns is None else [*dict.fromkeys(columns), shape], bbox=bbox)
    # PROJ reads the file's own JSON again at every use, and slowly.
    return frame.reset_index(drop=True).set_crs(frame.crs and frame.crs.to_wkt(), allow_override=True)


def _shapefile_encoding(file: Path) -> str | None:
    parts = {part.suffix.lower(): part for part in file.parent.iterdir() if part.stem == file.stem}
    if ".cpg" in parts or ".dbf" not in parts:
        return None
    with parts[".dbf"].open("rb") as table:
        data = table.read(4 * limits.MEGABYTE)
    header_size = int.from_bytes(data[8:10], "little")
    field_names = [data[start : start + 11].split(b"\0")[0] for start in range(32, header_size - 1, 32)]
    words = [word for word in field_names + data[header_size:].split() if not word.isascii()]
    return encoding_of(b" ".join(words)) if words else None


def _check_self_contained(file: Path) -> None:
    """Early GeoJSON may give its coordinate system as an address, which GDAL would fetch."""
    if file.is_dir() or not file.stat().st_size:
        return
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        is_json = file.suffix.lower() not in (".shp", ".gpkg", ".fgb") or b"\0" not in data[:16]
        linked = rb'(?i)"type"\s*:\s*"(?:link|url)', rb'(?i)"(?:href|url)"\s*:'
        if is_json and (all(re.search(mark, data) for mark in linked) or re.search(rb"\\u00[4-7]", data)):
            raise PopEngineError(
                _("{file} links to its coordinate system. Save it again from a GIS, as a GeoPackage.", file=file.name)
            )


def _check_none_skipped(file: Path, count: int) -> None:
    """GDAL passes over a GeoJSON feature whose `type` is misspelt. The file is parsed only if one seems to be."""
    data = file.read_bytes()
    if len(re.findall(rb'"geometry"\s*:', data)) > count:
        for number, feature in enumerate(json.loads(data).get("features", ()), 1):
            if isinstance(feature, dict) and feature.get("type") != "Feature":
                problem = _('Feature {number} of {file} must have "type": "Feature".', number=number, file=file.name)
                raise PopEngineError(problem)


def _unreadable(path: Path) -> PopEngineError:
    return PopEngineError(
        _(
            "{file} holds no shapes that can be read. Use a shapefile with its .shx and .dbf, GeoPackage, GeoJSON, "
            "KML, GeoParquet or a zipped file geodatabase.",
            file=path.name,
        )
    )
