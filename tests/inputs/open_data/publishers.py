"""A loopback stand-in for the publishers: simulated data in their formats and layouts, and their faults on request."""

import io
import json
import os
import re
import threading
import zipfile
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pyarrow as pa
import rasterio
import shapely
from pyarrow import parquet
from rasterio.warp import transform_bounds

os.environ |= {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}  # The machine's own proxy must not stand between.

RELEASE = "2026-01-21.0"
RETRY_AFTER_S = 7
BUCKET = "overturemaps-us-west-2"


class Publishers(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.faults = {}
        """For part of an address, the faults of its next requests. The last one goes on for ever."""
        self.requests = []
        self.closing = threading.Event()

    def sent(self, part):
        return sum(size for address, size in self.requests if part in address)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path).path[1:]  # a proxy is asked for a whole URL
        faults = next((faults for part, faults in self.server.faults.items() if part in self.path), [None])
        fault = faults.pop(0) if len(faults) > 1 else faults[0]
        body = b"<html>Sign in to use the internet</html>" if fault == "login" else self.server.files.get(address)
        if "list-type" in self.path:
            body = self.listing(parse_qs(urlsplit(self.path).query))
        if fault == 429:
            self.send_response(429)
            self.send_header("Retry-After", RETRY_AFTER_S)
            self.end_headers()
            return
        if fault == "stall":
            self.server.closing.wait(5)
            return
        if body is None or fault == 503:
            self.server.requests.append((address, 0))
            self.send_error(fault or 404)
            return
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        in_part = asked and "worldpop" not in address and fault not in ("no ranges", "login")
        self.send_response(206 if in_part else 200)
        if in_part:
            self.send_header("Content-Range", f"bytes {asked[1]}-{asked[2]}/{len(body)}")
            body = body[int(asked[1]) : int(asked[2]) + 1]
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.server.requests.append((address, len(body)))
        with suppress(ConnectionError):
            self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def listing(self, query):
        """S3's ListObjectsV2, with an empty first page."""
        prefix, items = query["prefix"][0], "<NextContinuationToken>a+b</NextContinuationToken>"
        if query.get("continuation-token") == ["a+b"]:
            keys = (address.partition("/")[2] for address in self.server.files if address.startswith(BUCKET))
            names = {re.match(f"{re.escape(prefix)}[^/]*/?", key)[0] for key in keys if key.startswith(prefix)}
            folder, file = "<CommonPrefixes><Prefix>{}</Prefix></CommonPrefixes>", "<Contents><Key>{}</Key></Contents>"
            items = "".join((folder if name.endswith("/") else file).format(name) for name in names)
        return f'<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">{items}</ListBucketResult>'.encode()

    def log_message(self, *arguments):
        pass


@contextmanager
def publishing():
    with Publishers() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


def geotiff(values, bounds, nodata, crs="EPSG:4326", driver="GTiff", **options):
    transform = rasterio.transform.from_bounds(*bounds, *values.shape[::-1])
    profile = {"dtype": values.dtype, "nodata": nodata, "crs": crs, "transform": transform, **options}
    with rasterio.MemoryFile() as memory:
        with memory.open(driver=driver, width=values.shape[1], height=values.shape[0], count=1, **profile) as raster:
            raster.write(values, 1)
        return memory.read()


def elevation(south, west, values):
    """Copernicus declares no nodata, and centres its pixels on the whole degrees."""
    name = f"Copernicus_DSM_COG_10_{'NS'[south < 0]}{abs(south):02}_00_{'EW'[west < 0]}{abs(west):03}_00_DEM"
    down, across = 0.5 / np.array(values.shape)
    bounds = (west - across, south + down, west + 1 - across, south + 1 + down)
    body = geotiff(values.astype("float32"), bounds, None, driver="COG", blocksize=256, compress="none")
    return {f"copernicus-dem-30m.s3.amazonaws.com/{name}/{name}.tif": body}


def land_cover(south, west, values):
    name = f"v100/2020/map/ESA_WorldCover_10m_2020_v100_N{south:02}E{west:03}_Map.tif"
    body = geotiff(values.astype("uint8"), (west, south, west + 3, south + 3), 0, driver="COG")
    return {f"esa-worldcover.s3.eu-central-1.amazonaws.com/{name}": body}


def worldpop(iso, values, bounds):
    """Its population at 100 m and 1 km, and its night lights, all with the same values."""
    body = geotiff(values.astype("float32"), bounds, -99999, compress="lzw")
    population = f"Population/Global_2015_2030/R2025A/2020/{iso.upper()}/v1"
    paths = [
        f"{population}/100m/constrained/{iso}_pop_2020_CN_100m_R2025A_v1.tif",
        f"{population}/1km_ua/constrained/{iso}_pop_2020_CN_1km_R2025A_UA_v1.tif",
        f"Covariates/Global_2015_2030/{iso.upper()}/VIIRS/v1/fvf/{iso}_viirs_fvf_2020_100m_v1.tif",
    ]
    return {f"data.worldpop.org/GIS/{path}": body for path in paths}


def ghsl(tile, lon_lat):
    """A part of one tile of each product: 2 people and 9 m in every cell."""
    west, south, east, north = (round(edge, -3) for edge in transform_bounds("EPSG:4326", "ESRI:54009", *lon_lat))
    shape, files = (int(north - south) // 100, int(east - west) // 100), {}
    for folder, edition, values, nodata in (
        ("GHS_POP", "GHS_POP_E2020", np.full(shape, 2.0), -200),
        ("GHS_BUILT_H", "GHS_BUILT_H_ANBH_E2018", np.full(shape, 9, "float32"), 255),
    ):
        stem = f"{edition}_GLOBE_R2023A_54009_100"
        with zipfile.ZipFile(body := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("GHSL_Data_Package_2023_light.pdf", b"%PDF")
            archive.writestr(
                f"{stem}_V1_0_{tile}.tif", geotiff(values, (west, south, east, north), nodata, "ESRI:54009")
            )
        path = f"{folder}_GLOBE_R2023A/{stem}/V1-0/tiles/{stem}_V1_0_{tile}.zip"
        files[f"jeodpp.jrc.ec.europa.eu/ftp/jrc-opendata/GHSL/{path}"] = body.getvalue()
    return files


def overture(points):
    """At each point a building, a place and a road; at the first, ones to leave out. Far more lie 10° to the east."""
    far = points[0] + (10, 0) + np.random.default_rng(0).random((6000, 2))
    xy = np.r_[points, far]
    first = np.arange(len(xy)) == 0
    themes = {
        ("buildings", "building"): (
            shapely.box(*xy.T, *(xy + 1e-4).T),
            {"class": "house", "num_floors": np.int32(2), "height": 6.5, "is_underground": first},
        ),
        ("places", "place"): (
            shapely.points(xy),
            {"basic_category": "school", "operating_status": np.where(first, "permanently_closed", None)},
        ),
        ("transportation", "segment"): (
            shapely.linestrings(np.stack([xy, xy + 1e-3], axis=1)),
            {"class": "residential", "subtype": np.where(first, "rail", "road")},
        ),
    }
    files, index = {}, []
    for (theme, kind), (shapes, columns) in themes.items():
        edges = dict(zip(("xmin", "ymin", "xmax", "ymax"), shapely.bounds(shapes).T, strict=True))
        bbox = pa.StructArray.from_arrays([values.astype("float32") for values in edges.values()], names=list(edges))
        columns = {name: np.broadcast_to(values, len(xy)).tolist() for name, values in columns.items()}
        table = pa.table({"geometry": shapely.to_wkb(shapes).tolist(), "bbox": bbox, **columns})
        key = f"release/{RELEASE}/theme={theme}/type={kind}/part-00000.zstd.parquet"
        files[f"{BUCKET}.s3.us-west-2.amazonaws.com/{key}"] = _parquet(table, compression="none", row_group_size=250)
        near = {name: getattr(values, name[1:])() for name, values in edges.items()}
        for box, file in ((near, key), (dict.fromkeys(near, -60.0), "release/elsewhere.parquet")):
            assets = {"aws": {"alternate": {"s3": {"href": f"s3://{BUCKET}/{file}"}}}}
            index.append({"type": "Feature", "collection": kind, "bbox": box, "assets": assets})
    return files | {
        "stac.overturemaps.org/catalog.json": json.dumps({"type": "Catalog", "latest": RELEASE}).encode(),
        f"stac.overturemaps.org/{RELEASE}/collections.parquet": _parquet(pa.Table.from_pylist(index)),
    }


def everything(lon_lat, iso, ghsl_tile):
    """Every source for a small box in the north and east, inside one country. People live in its western half."""
    west, south, east, north = lon_lat
    around = (west - 0.1, south - 0.1, east + 0.1, north + 0.1)
    rng = np.random.default_rng(0)
    points = rng.uniform((west, south), ((west + east) / 2, north), (400, 2))
    files = overture(points) | ghsl(ghsl_tile, around) | worldpop(iso, rng.uniform(1, 3, (240, 240)), around)
    for row in range(int(around[1]), int(around[3]) + 1):
        for column in range(int(around[0]), int(around[2]) + 1):
            files |= elevation(row, column, rng.uniform(500, 510, (240, 240)))
            files |= land_cover(row // 3 * 3, column // 3 * 3, rng.choice([40, 50], (600, 600)))
    return files


def _parquet(table, **options):
    parquet.write_table(table, body := io.BytesIO(), **options)
    return body.getvalue()
