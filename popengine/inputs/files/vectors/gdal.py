"""Vector formats that GDAL reads in this process.

GDAL picks a driver by a file's content, and some drivers (VRT, WFS) open whatever path or address a file names. pyogrio
cannot limit the drivers for one call, so a file gets here only if no other driver could claim it: a binary file must
start as its format does, and JSON is opened by its driver's name.
"""

import json
import mmap
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pyarrow as pa
import pyogrio
import shapely
from pyarrow import compute
from pyproj import CRS

from popengine.errors import PopEngineError
from popengine.inputs import limits
from popengine.inputs.files.longitudes import Bounds
from popengine.inputs.files.vectors import batches
from popengine.inputs.files.vectors.batches import Batches, Rows, rows_of
from popengine.inputs.files.vectors.shapefiles import is_cut_off, shapefile_encoding
from popengine.inputs.files.vectors.text_encodings import Frame, recoded
from popengine.inputs.files.vectors.wkb import WKB_MULTIPOLYGON, type_codes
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
    if suffix == ".shp" and is_cut_off(path):  # GDAL would read what there is, and say nothing.
        raise ValueError("a part of the shapefile is shorter than it should be")
    return str(path)


@dataclass(frozen=True)
class GdalLayer:
    path: Path
    dataset: str
    """The file's `dataset_name`."""
    name: str
    stated_encoding: str | None

    def whole(self, limit: limits.Limit, max_features: int | None) -> gpd.GeoDataFrame:
        count, driver = self._info["features"], self._info["driver"]
        limit.enforce(min(count, max_features or count), self.path.name)
        if driver == "GeoJSON":
            _check_none_skipped(self.path, count)
        frame = pyogrio.read_dataframe(self.dataset, **self._options, on_invalid="fix", max_features=max_features)
        if driver == "TopoJSON" and not frame.crs and (abs(frame.total_bounds) <= (180, 90, 180, 90)).all():
            frame = frame.set_crs(4326)  # TopoJSON takes its coordinates from GeoJSON.
        return self._recoded(frame)

    def in_batches(self) -> Batches:
        suffix = self.path.suffix.lower()
        if suffix in JSON_SUFFIXES or (self.stated_encoding and suffix != ".shp"):  # Arrow could not decode that.
            return Batches.of_frame(self.whole(limits.FEATURES_READ_WHOLE, None))
        return Batches(self._crs, list(self._fields), self._info["features"], self._read)

    def _read(self, columns: Sequence[str], box: Bounds | None) -> Iterator[Rows]:
        bbox, fields = box and self._worth_searching(box), [self._fields[name] for name in columns]
        count = 0
        options = {"columns": fields, "bbox": bbox, "batch_size": batches.BATCH_ROWS, "return_fids": True}
        with pyogrio.open_arrow(self.dataset, **self._options, **options, use_pyarrow=True) as (about, reader):
            for batch in reader:
                wkb, attributes = rows_of(pa.table(batch), about["geometry_name"] or "wkb_geometry", fields)
                count += len(wkb)
                yield self._straightened(wkb, batch[0]), self._recoded(attributes)
        # Arrow ends with no error at a GeoPackage's damaged page. But the count that a file states may be out of date.
        if not bbox and count < self._info["features"] and count < self._counted():
            raise ValueError("the file ends before its last feature")

    def _counted(self) -> int:
        ids = pyogrio.raw.read(self.dataset, layer=self.name, columns=[], read_geometry=False, return_fids=True)[1]
        return len(ids)

    def _worth_searching(self, box: Bounds) -> Bounds | None:
        """The box to search, or None if it holds so much of the layer that its index would only be slower."""
        box = search_box(box, self._crs, extent := self._info["total_bounds"])
        if not extent:
            return box
        wanted, whole = shapely.box(*box), shapely.box(*extent)
        if wanted.covers(whole):
            limits.FEATURES.enforce(self._info["features"], self.path.name)
        return box if 2 * wanted.intersection(whole).area < whole.area else None

    def _straightened(self, wkb: pa.Array, ids: pa.Array) -> pa.Array:
        """Arrow hands over curves and surfaces as they are, so those are read again in the way that converts them."""
        if not (curved := type_codes(wkb) > WKB_MULTIPOLYGON).any():
            return wkb
        straight = pyogrio.raw.read(self.dataset, layer=self.name, columns=[], fids=ids.to_numpy()[curved])[2]
        return compute.replace_with_mask(wkb, curved, pa.array(straight, wkb.type))

    def _recoded(self, frame: Frame) -> Frame:
        encoding, is_cut = self._encoding
        return recoded(frame, encoding) if is_cut else frame

    @cached_property
    def _encoding(self) -> tuple[str | None, bool]:
        is_unstated = self.path.suffix.lower() == ".shp" and not self.stated_encoding
        return shapefile_encoding(self.path) if is_unstated else (self.stated_encoding, False)

    @property
    def _options(self) -> dict[str, str | None]:
        encoding, is_cut = self._encoding
        return {"layer": self.name, "encoding": "ISO-8859-1" if is_cut else encoding}

    @cached_property
    def _info(self) -> dict:
        return pyogrio.read_info(self.dataset, **self._options)

    @cached_property
    def _crs(self) -> CRS | None:
        return self._info["crs"] and CRS(self._info["crs"])

    @cached_property
    def _fields(self) -> dict[str, str]:
        """GDAL's names for the columns, by their true ones."""
        fields = self._info["fields"].tolist()
        return dict(zip(self._recoded(pd.DataFrame(columns=fields)), fields, strict=True))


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
