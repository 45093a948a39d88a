"""The two ways in which sources are published: rasters in tiles or by country, and Overture's GeoParquet."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import httpx
import pyarrow as pa
import rasterio
from pyarrow import compute, dataset, parquet
from rasterio.io import DatasetReader

from popengine.errors import PopEngineError
from popengine.inputs.layers.mosaic import write_mosaic
from popengine.inputs.layers.vector_layers import Bounds
from popengine.inputs.open_data.network import Connection, Remote
from popengine.messages import _

OVERTURE_CATALOGUE = "https://stac.overturemaps.org/catalog.json"
OVERTURE_INDEX = "https://stac.overturemaps.org/{release}/collections.parquet"
OVERTURE_FILES = "https://overturemaps-us-west-2.s3.us-west-2.amazonaws.com/"


@dataclass(frozen=True)
class Rasters:
    """GeoTIFFs, zipped or not."""

    nodata: float
    tiled: bool = False
    """Tiles that are all sea do not exist. A country's file must."""
    add: bool = False
    """Each country's file counts its own part of a cell on the border."""
    most_pixels: float = float("inf")
    suffix = ".tif"

    def fetch(self, connection: Connection, addresses: list[str], bounds: Bounds, path: Path) -> str:
        """Write the clip, and return an address that it came from."""
        with ExitStack() as stack:
            # With no list of the folder, GDAL looks for no sidecar files.
            stack.enter_context(rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"))
            found = {
                address: stack.enter_context(_opened(file)) for address, file in self._files(connection, addresses)
            }
            if not found:
                raise PopEngineError(_("The publisher has no data for this place."))
            options: dict[str, Any] = {"nodata": self.nodata, "add": self.add, "most_pixels": self.most_pixels}
            write_mosaic(list(found.values()), bounds, path, on_block=connection.on_part, **options)
        return next(iter(found))

    def _files(self, connection: Connection, addresses: list[str]) -> Iterator[tuple[str, Path | Remote]]:
        for address in addresses:
            try:
                yield address, connection.locate(address, whole=address.endswith(".zip"))
            except httpx.HTTPStatusError as error:
                if not (self.tiled and error.response.status_code == httpx.codes.NOT_FOUND):
                    raise


def _opened(file: Path | Remote) -> DatasetReader:
    if isinstance(file, Remote):

        def opener(name: str, mode: str = "rb") -> BinaryIO:
            if name != "remote.tif":
                raise FileNotFoundError(name)
            return file.open()

        return rasterio.open("remote.tif", driver="GTiff", opener=opener)
    if file.suffix != ".zip":
        return rasterio.open(file, driver="GTiff")
    with zipfile.ZipFile(file) as archive:
        name = min(archive.namelist(), key=lambda name: not name.endswith(".tif"))
    return rasterio.open(f"/vsizip/{file.as_posix()}/{name}", driver="GTiff")


@dataclass(frozen=True)
class Overture:
    """One type of feature in the latest release, found through the index that Overture's own client uses."""

    type: str
    columns: tuple[str, ...]
    without: tuple[str, tuple[object, ...]]
    """A column, and its values that mark features of no use."""
    suffix = ".parquet"

    def fetch(self, connection: Connection, addresses: list[str], bounds: Bounds, path: Path) -> str:
        """Write the features in the box, and return the address of their release."""
        release = json.loads(connection.get(OVERTURE_CATALOGUE, httpx.Response.read))["latest"]
        index = connection.get(OVERTURE_INDEX.format(release=release), httpx.Response.read)
        wanted = (compute.field("collection") == self.type) & _meets(bounds)
        assets = parquet.read_table(io.BytesIO(index)).filter(wanted)["assets"].to_pylist()
        # s3://BUCKET/KEY. Plain HTTPS goes through the same mirror and proxy as every other source.
        keys = [asset["aws"]["alternate"]["s3"]["href"].split("/", 3)[3] for asset in assets]
        tables = [table for key in keys for table in self._tables(connection, OVERTURE_FILES + key, bounds)]
        if not sum(map(len, tables)):
            raise PopEngineError(_("The publisher has no data for this place."))
        geo = {"version": "1.0.0", "primary_column": "geometry"}
        geo_metadata = json.dumps({**geo, "columns": {"geometry": {"encoding": "WKB", "geometry_types": []}}})
        features = pa.concat_tables(tables).replace_schema_metadata({"geo": geo_metadata})
        parquet.write_table(features, path, compression="zstd")
        return f"{OVERTURE_FILES}release/{release}/"

    def _tables(self, connection: Connection, address: str, bounds: Bounds) -> Iterator[pa.Table]:
        column, unwanted = self.without
        wanted = _meets(bounds) & ~compute.field(column).isin(unwanted)
        with connection.locate(address).open("rb") as stream:
            file = dataset.ParquetFileFormat().make_fragment(stream)
            groups = file.split_by_row_group(_meets(bounds))
            for done, group in enumerate(groups):
                connection.on_part(done, len(groups))
                yield group.to_table(columns=[*self.columns, "geometry"], filter=wanted)


def _meets(bounds: Bounds) -> compute.Expression:
    west, south, east, north = (compute.field("bbox", edge) for edge in ("xmin", "ymin", "xmax", "ymax"))
    return (west <= bounds[2]) & (east >= bounds[0]) & (south <= bounds[3]) & (north >= bounds[1])
