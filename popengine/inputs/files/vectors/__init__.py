"""Vector files of every accepted format, read from the disk alone and with a coordinate system that fits them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

import geopandas as gpd
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj.exceptions import CRSError

from popengine.errors import PopEngineError
from popengine.inputs import limits
from popengine.inputs.files.archives import check_file, unpacked
from popengine.inputs.files.crs import checked_crs, parse_crs, swapped
from popengine.inputs.files.longitudes import Bounds
from popengine.inputs.files.vectors import gdal, isolated
from popengine.inputs.files.vectors.batches import Batches, Rows, as_wkb, from_wkb
from popengine.inputs.files.vectors.geoparquet import ParquetLayer
from popengine.inputs.questions import Question
from popengine.messages import N_, _
from popengine.progress import report_progress

_PARQUET = (".parquet", ".geoparquet")
_ZIPPED = (".zip", ".kmz")
_PLAIN = (*gdal.SUFFIXES, *isolated.DRIVERS, *_PARQUET)
_STREAMED = (*_PARQUET, ".gpkg", ".fgb")
VECTOR_SUFFIXES = (*_ZIPPED, *_PLAIN)
_READING = N_("Reading the file")
_FAULTS = (DataSourceError, DataLayerError, CRSError, ValueError, LookupError, shapely.errors.ShapelyError)


class VectorLayer(Protocol):
    def whole(self, limit: limits.Limit, max_features: int | None) -> gpd.GeoDataFrame: ...

    def in_batches(self) -> Batches: ...


def read_vector(
    path: Path,
    *,
    layer: str | None = None,
    crs: str | None = None,
    encoding: str | None = None,
    swap_axes: bool = False,
    near: Bounds | None = None,
    limit: limits.Limit = limits.FEATURES_READ_WHOLE,
    max_features: int | None = None,
) -> gpd.GeoDataFrame:
    """One layer of a file. `crs` replaces its own, and `near` is where it should lie, in longitude and latitude."""
    with _reading(path):
        frame = _chosen(path, layer, encoding).whole(limit, max_features)
    return checked_crs(frame, path, crs=crs, swap_axes=swap_axes, near=near)


def open_vector(
    path: Path,
    *,
    layer: str | None = None,
    crs: str | None = None,
    encoding: str | None = None,
    swap_axes: bool = False,
) -> Batches:
    """As `read_vector`, but it is left to the caller to check that the coordinates fit the CRS."""
    with _reading(path):
        file = _chosen(path, layer, encoding).in_batches()

    def read(columns: Sequence[str], box: Bounds | None) -> Iterator[Rows]:
        done = 0
        with _reading(path):
            for wkb, attributes in file.read(columns, None if swap_axes else box):
                report_progress(_READING, done, file.rows)
                done += len(wkb)
                yield as_wkb(swapped(from_wkb(wkb))) if swap_axes else wkb, attributes
        report_progress(_READING, file.rows, file.rows)

    return Batches(parse_crs(crs) if crs else file.crs, file.columns, file.rows, read)


def layer_names(path: Path) -> list[str]:
    with _reading(path):
        return list(_layers(path, None))


def _chosen(path: Path, layer: str | None, encoding: str | None) -> VectorLayer:
    layers = _layers(path, encoding)
    if layer not in layers and (layer or len(layers) > 1):
        raise Question(_("Choose which layer of {file} to use.", file=path.name), "layer", layers)
    return layers[layer or next(iter(layers))]


def _layers(path: Path, encoding: str | None) -> dict[str, VectorLayer]:
    """The layers of a file, or of all the files in a folder or zip."""
    check_file(path, limits.STREAMED_FILE_MB if path.suffix.lower() in _STREAMED else limits.FILE_MB)
    source = unpacked(path) if path.suffix.lower() in _ZIPPED else path
    if source.is_dir() and not any(source.glob("*.gdbtable")):
        files = sorted(file for file in source.rglob("*") if file.suffix.lower() in _PLAIN)
    else:
        files = [source]
    layers: dict[str, VectorLayer] = {}
    for file in files:
        # Beside the shapes, these suffixes are often metadata or plain tables.
        with suppress(*_FAULTS if file.suffix.lower() in (".json", ".tab") and len(files) > 1 else ()):
            for name, layer in _file_layers(file, encoding).items():
                layers[f"{file.relative_to(source).as_posix()}/{name}" if name in layers else name] = layer
    if not layers:
        raise ValueError("no layer has shapes")
    return layers


def _file_layers(file: Path, encoding: str | None) -> dict[str, VectorLayer]:
    if file.suffix.lower() in _PARQUET:
        return {file.stem: ParquetLayer(file)}
    if file.suffix.lower() in isolated.DRIVERS:
        frames = isolated.read_layers(file, encoding)
        return {name: isolated.IsolatedLayer(file, frame) for name, frame in frames.items()}
    dataset = gdal.dataset_name(file)
    names = [name for name, geometry in pyogrio.list_layers(dataset) if geometry]
    return {name: gdal.GdalLayer(file, dataset, name, encoding) for name in names}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (*_FAULTS, OSError) as error:
        if getattr(error, "errno", None):  # Arrow reports damage as an OSError with no number.
            raise
        raise PopEngineError(
            _(
                "{file} holds no shapes that can be read. Use a shapefile with its .shx and .dbf, a MapInfo table with "
                "its .dat, .map and .id, GeoPackage, GeoJSON, TopoJSON, KML, GML, GeoParquet or a zipped geodatabase.",
                file=path.name,
            )
        ) from error
