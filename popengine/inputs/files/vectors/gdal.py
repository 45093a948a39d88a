"""Vector formats that GDAL reads in this process.

GDAL picks a driver by a file's content, and some drivers (VRT, WFS) open whatever path or address a file names. pyogrio
cannot limit the drivers for one call, so a file gets here only if no other driver could claim it: a binary file must
start as its format does, and JSON is opened by its driver's name.
"""

import json
import mmap
import re
from collections.abc import Sequence
from pathlib import Path

import geopandas as gpd
import pyogrio
from pyproj import CRS

from popengine.errors import PopEngineError
from popengine.inputs.files.longitudes import Bounds
from popengine.inputs.files.vectors.text_encodings import recoded, shapefile_encoding
from popengine.inputs.limits import Limit
from popengine.messages import _

JSON_SUFFIXES = (".geojson", ".json", ".topojson")
# Each has a NUL, at which the drivers that search a file's start for their own words stop.
_STARTS = {".shp": rb"\0\0\x27\x0a", ".gpkg": rb"SQLite format 3\0", ".fgb": rb"(?s)fgb.fgb.{0,4}\0"}
SUFFIXES = (*_STARTS, *JSON_SUFFIXES, ".gdb")


def dataset_name(path: Path) -> str:
    """The name under which GDAL may open a file. Raises ValueError if the file is not what its suffix says."""
    path, suffix = path.absolute(), path.suffix.lower()
    if path.is_dir():
        if any(file.suffix.lower() in (".tab", ".mif", ".kml", ".xml") for file in path.iterdir()):
            raise ValueError("another driver would claim this geodatabase")
        return str(path)
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if suffix in JSON_SUFFIXES:
            _refuse_linked_crs(data, path)
            is_topology = data.find(b'"Topology"') >= 0 and re.search(rb'"type"\s*:\s*"Topology"', data)
            return f"{'TopoJSON' if is_topology else 'GeoJSON'}:{path}"
        if not re.match(_STARTS[suffix], data[:16]):
            raise ValueError("the file does not start as its format does")
    return str(path)


def read_layer(
    path: Path,
    name: str,
    layer: str,
    encoding: str | None,
    limit: Limit,
    max_features: int | None,
    columns: Sequence[str] | None,
    bbox: Bounds | None,
) -> gpd.GeoDataFrame:
    """A layer of the file that `dataset_name` calls `name`."""
    true_encoding, is_cut = encoding, False
    if path.suffix.lower() == ".shp" and not encoding:
        true_encoding, is_cut = shapefile_encoding(path)
        encoding, columns = ("ISO-8859-1", None) if is_cut else (true_encoding, columns)
    info = pyogrio.read_info(name, layer=layer, encoding=encoding)
    if bbox:
        bbox = search_box(bbox, info["crs"] and CRS(info["crs"]), info["total_bounds"])
    else:
        limit.enforce(min(info["features"], max_features or info["features"]), path.name)
        if info["driver"] == "GeoJSON":
            _check_none_skipped(path, info["features"])
    options = {"max_features": max_features, "columns": columns, "bbox": bbox}
    frame = pyogrio.read_dataframe(name, layer=layer, encoding=encoding, on_invalid="fix", **options)
    if info["driver"] == "TopoJSON" and not frame.crs and (abs(frame.total_bounds) <= (180, 90, 180, 90)).all():
        frame = frame.set_crs(4326)  # TopoJSON takes its coordinates from GeoJSON.
    return recoded(frame, true_encoding) if is_cut else frame


def search_box(box: Bounds, crs: CRS | None, extent: Sequence[float] | None) -> Bounds:
    """The box, or all its band of latitude where it or the file's `extent` runs past 180°."""
    west, south, east, north = box
    edges = [west, east, *((extent[0], extent[len(extent) // 2]) if extent else ())]
    is_past_180 = 180 < max(map(abs, edges)) <= 360 and (crs is None or crs.is_geographic)
    return (-360, south, 360, north) if is_past_180 else box


def _refuse_linked_crs(data: mmap.mmap, path: Path) -> None:
    """Early GeoJSON may give its CRS as an address, which GDAL would fetch. It is parsed only if it may do so."""

    def is_link(members: list[tuple[str, object]]) -> bool:
        named = [(key.partition("\0")[0].lower(), value) for key, value in members]
        if any(key == "crs" and value is True for key, value in named):
            raise PopEngineError(
                _("{file} links to its coordinate system. Save it again from a GIS, as a GeoPackage.", file=path.name)
            )
        return any(key == "type" and str(value).lower().startswith(("link", "url")) for key, value in named)

    says_link = re.search(rb"(?i)crs", data) and re.search(rb"""(?i)["'](?:link|url)""", data)
    if says_link or re.search(rb"\\u00[4-7]", data):  # or has letters in escapes
        json.loads(data[:].decode("utf-8-sig", "replace"), object_pairs_hook=is_link, strict=False)


def _check_none_skipped(path: Path, count: int) -> None:
    """GDAL passes over a GeoJSON feature whose `type` is misspelt. The file is parsed only if one seems to be."""
    data = path.read_bytes()
    if len(re.findall(rb'"geometry"\s*:', data)) > count:
        for number, feature in enumerate(json.loads(data).get("features", ()), 1):
            if isinstance(feature, dict) and feature.get("type") != "Feature":
                problem = _('Feature {number} of {file} must have "type": "Feature".', number=number, file=path.name)
                raise PopEngineError(problem)
