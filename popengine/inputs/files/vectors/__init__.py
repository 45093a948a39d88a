"""Vector files of every accepted format, read from the disk alone and with a coordinate system that fits them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import geopandas as gpd
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj.exceptions import CRSError

from popengine.errors import PopEngineError
from popengine.inputs import limits
from popengine.inputs.files.archives import check_file, unpacked
from popengine.inputs.files.crs import checked_crs
from popengine.inputs.files.longitudes import Bounds
from popengine.inputs.files.vectors import gdal, isolated
from popengine.inputs.files.vectors.geoparquet import read_parquet
from popengine.inputs.questions import Question
from popengine.messages import _

_PARQUET = (".parquet", ".geoparquet")
_ZIPPED = (".zip", ".kmz")
_PLAIN = (*gdal.SUFFIXES, *isolated.DRIVERS, *_PARQUET)
VECTOR_SUFFIXES = (*_ZIPPED, *_PLAIN)
_FAULTS = (DataSourceError, DataLayerError, CRSError, ValueError, LookupError, shapely.errors.ShapelyError)

Reader = Callable[[limits.Limit, int | None, Sequence[str] | None, Bounds | None], gpd.GeoDataFrame]
"""Takes the limit, `max_features`, `columns` and `bbox`."""


def read_vector(
    path: Path,
    *,
    layer: str | None = None,
    crs: str | None = None,
    encoding: str | None = None,
    swap_axes: bool = False,
    near: Bounds | None = None,
    limit: limits.Limit = limits.FEATURES,
    max_features: int | None = None,
    columns: Sequence[str] | None = None,
    bbox: Bounds | None = None,
) -> gpd.GeoDataFrame:
    """One layer of a file. `crs` replaces the file's own, and `near` is where it should lie, in longitude and latitude.

    `columns` and `bbox` save time where the format allows. Other columns and features may come too.
    """
    with _reading(path):
        layers = _layers(path, encoding)
        if layer not in layers and (layer or len(layers) > 1):
            raise Question(_("Choose which layer of {file} to use.", file=path.name), "layer", layers)
        frame = layers[layer or next(iter(layers))](limit, max_features, columns, bbox)
    return checked_crs(frame, path, crs=crs, swap_axes=swap_axes, near=near)


def layer_names(path: Path) -> list[str]:
    with _reading(path):
        return list(_layers(path, None))


def _layers(path: Path, encoding: str | None) -> dict[str, Reader]:
    """The layers of a file, or of all the files in a folder or zip."""
    check_file(path)
    source = unpacked(path) if path.suffix.lower() in _ZIPPED else path
    if source.is_dir() and not any(source.glob("*.gdbtable")):
        files = sorted(file for file in source.rglob("*") if file.suffix.lower() in _PLAIN)
    else:
        files = [source]
    layers: dict[str, Reader] = {}
    for file in files:
        # Beside the shapes, these suffixes are often metadata or plain tables.
        with suppress(*_FAULTS if file.suffix.lower() in (".json", ".tab") and len(files) > 1 else ()):
            for name, reader in _readers(file, encoding).items():
                layers[f"{file.relative_to(source).as_posix()}/{name}" if name in layers else name] = reader
    if not layers:
        raise ValueError("no layer has shapes")
    return layers


def _readers(file: Path, encoding: str | None) -> dict[str, Reader]:
    if file.suffix.lower() in _PARQUET:
        return {file.stem: partial(read_parquet, file)}
    if file.suffix.lower() in isolated.DRIVERS:
        return {name: partial(_head, file, frame) for name, frame in isolated.read_layers(file, encoding).items()}
    dataset = gdal.dataset_name(file)
    names = [name for name, geometry in pyogrio.list_layers(dataset) if geometry]
    return {name: partial(gdal.read_layer, file, dataset, name, encoding) for name in names}


def _head(
    file: Path, frame: gpd.GeoDataFrame, limit: limits.Limit, max_features: int | None, *_options: object
) -> gpd.GeoDataFrame:
    limit.enforce(len(frame := frame.iloc[:max_features]), file.name)
    return frame


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        raise PopEngineError(
            _(
                "{file} holds no shapes that can be read. Use a shapefile with its .shx and .dbf, a MapInfo table with "
                "its .dat, .map and .id, GeoPackage, GeoJSON, TopoJSON, KML, GML, GeoParquet or a zipped geodatabase.",
                file=path.name,
            )
        ) from error
