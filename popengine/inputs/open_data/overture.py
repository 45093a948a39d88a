"""Overture's GeoParquet, read only where it meets a box."""

import io
import json
import operator
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from urllib.parse import urlencode
from xml.etree import ElementTree

import httpx
import pyarrow as pa
from pyarrow import compute, dataset, parquet

from popengine.errors import PopEngineError
from popengine.inputs.files.longitudes import Bounds, meeting, split_at_180
from popengine.inputs.open_data.network import Connection
from popengine.messages import _

CATALOGUE = "https://stac.overturemaps.org/catalog.json"
INDEX = "https://stac.overturemaps.org/{release}/collections.parquet"
BUCKET = "https://overturemaps-us-west-2.s3.us-west-2.amazonaws.com/"

_GEO = {
    "version": "1.0.0",
    "primary_column": "geometry",
    "columns": {"geometry": {"encoding": "WKB", "geometry_types": []}},
}
_FAILURES = (httpx.HTTPError, pa.ArrowException, ElementTree.ParseError, LookupError, TypeError, ValueError)


@dataclass(frozen=True)
class Overture:
    """One type of feature in the latest release, found through the index that Overture's own client uses."""

    theme: str
    type: str
    columns: tuple[str, ...]
    without: tuple[str, tuple[object, ...]]
    """A column, and its values that mark features of no use."""
    suffix = ".parquet"

    def fetch(self, connection: Connection, addresses: list[str], bounds: Bounds, path: Path) -> list[str]:
        """Write the features in the box, and return the address of their release."""
        release, keys = self._files(connection, bounds)
        with ExitStack() as stack:
            writer = None
            for done, key in enumerate(keys):
                connection.on_part(done, len(keys))
                for table in filter(len, self._tables(connection, BUCKET + key, bounds)):
                    schema = table.schema.with_metadata({"geo": json.dumps(_GEO)})
                    writer = writer or stack.enter_context(parquet.ParquetWriter(path, schema, compression="zstd"))
                    writer.write_table(table)
        if writer is None:
            raise PopEngineError(_("The publisher has no data for this place."))
        return [f"{BUCKET}release/{release}/"]

    def commands(self, bounds: Bounds) -> list[str]:
        """How to get the same with Overture's own client."""
        boxes = [",".join(f"{edge:.3f}" for edge in box) for box in split_at_180(bounds)]
        command = "overturemaps download --bbox={box} -f geoparquet --type={type} -o {type}-{number}.parquet"
        downloads = [command.format(box=box, type=self.type, number=number) for number, box in enumerate(boxes, 1)]
        return ["pip install overturemaps", *downloads]

    def _files(self, connection: Connection, bounds: Bounds) -> tuple[str, list[str]]:
        """The release, and its files that may meet the box. If the index fails, that is all that the bucket lists."""
        release = None
        try:
            release = json.loads(connection.get(CATALOGUE, httpx.Response.read))["latest"]
            return release, self._indexed(connection, release, bounds)
        except _FAILURES as failure:
            try:
                folders = [f"release/{release}/"] if release else sorted(_listed(connection, "release/"), reverse=True)
                for folder in folders:
                    names = _listed(connection, f"{folder}theme={self.theme}/type={self.type}/")
                    if keys := [name for name in names if name.endswith(".parquet")]:
                        return folder.split("/")[1], keys
            except _FAILURES:
                raise failure from None
            raise

    def _indexed(self, connection: Connection, release: str, bounds: Bounds) -> list[str]:
        index = parquet.read_table(io.BytesIO(connection.get(INDEX.format(release=release), httpx.Response.read)))
        if not len(files := index.filter(compute.field("collection") == self.type)):
            raise LookupError("the index lists no file of this type")
        # s3://BUCKET/KEY. Plain HTTPS goes through the same mirror and proxy as every other source.
        assets = files.filter(_meets(bounds))["assets"].to_pylist()
        return [asset["aws"]["alternate"]["s3"]["href"].split("/", 3)[3] for asset in assets]

    def _tables(self, connection: Connection, address: str, bounds: Bounds) -> Iterator[pa.Table]:
        column, unwanted = self.without
        wanted = _meets(bounds) & ~compute.field(column).isin(unwanted)
        with connection.locate(address).open("rb") as stream:
            for group in dataset.ParquetFileFormat().make_fragment(stream).split_by_row_group(_meets(bounds)):
                yield group.to_table(columns=[*self.columns, "geometry"], filter=wanted)


def _listed(connection: Connection, prefix: str) -> Iterator[str]:
    """The files and folders directly under a prefix of the bucket, by S3's ListObjectsV2."""
    query = {"list-type": "2", "delimiter": "/", "prefix": prefix}
    while True:
        page = ElementTree.fromstring(connection.get(f"{BUCKET}?{urlencode(query)}", httpx.Response.read))
        for path in ("{*}Contents/{*}Key", "{*}CommonPrefixes/{*}Prefix"):
            yield from (name.text for name in page.iterfind(path) if name.text)
        if not (token := page.findtext("{*}NextContinuationToken")):
            return
        query["continuation-token"] = token


def _meets(bounds: Bounds) -> compute.Expression:
    edges = [compute.field("bbox", edge) for edge in ("xmin", "ymin", "xmax", "ymax")]
    return reduce(operator.or_, (meeting(edges, box) for box in split_at_180(bounds)))
