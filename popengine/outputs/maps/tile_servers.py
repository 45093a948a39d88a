"""The addresses of other servers' map tiles, as users paste them."""

import re
from urllib.parse import unquote

from popengine.errors import PopEngineError
from popengine.messages import _

PLACEHOLDERS = {"z": "z|tilematrix|level|zoom", "y": "y|tilerow|row", "x": "x|tilecol|col"}
OFFSET = re.compile(r"autonavi|\bamap|gaode|baidu|bdimg|gtimg|map\.qq|google\.cn|gl=cn|gcj-?02|bd-?09", re.I)
IN_DEGREES = re.compile(
    r"[/=](vec|cva|eva|img|cia|eia|ter|cta|ibo)_c\b"  # Tianditu's layers
    r"|tilematrixset=(c|WorldCRS84Quad)(&|$)|/WorldCRS84Quad/|EPSG:(4326|4490)\b",
    re.I,
)


def tile_template(address: str) -> str:
    """An XYZ or Web Mercator WMTS address, with the placeholders that Leaflet knows."""
    address = re.sub(r"%7B(\w+)%7D", r"{\1}", address, flags=re.I)
    if IN_DEGREES.search(unquote(address)):
        raise PopEngineError(
            _(
                "These tiles are cut by longitude and latitude, and would not line up with the map. Use the server's"
                " Web Mercator set: on Tianditu the one that ends in _w, on GeoServer EPSG:900913."
            )
        )
    address = _with_first_subdomain(_with_matrix_set(_with_placeholders(address)))
    for short, spellings in PLACEHOLDERS.items():
        address = re.sub(rf"\$?\{{({spellings})\}}", f"{{{short}}}", address, flags=re.I)
    found = set(re.findall(r"\{(.*?)\}", address.replace("{-y}", "{y}"))) - {"s", "r"}
    if not re.match("https?://", address, re.I) or found != set(PLACEHOLDERS):
        raise PopEngineError(
            _(
                "The address must start with http and hold {xyz} or {wmts}, with nothing else in braces.",
                xyz="{z}/{x}/{y}",
                wmts="{TileMatrix}/{TileRow}/{TileCol}",
            )
        )
    return address


def is_offset(address: str) -> bool:
    """Whether the tiles are drawn in GCJ-02 or BD-09, several hundred metres from WGS 84."""
    return bool(OFFSET.search(address))


def _with_placeholders(address: str) -> str:
    """From a WMTS request for one tile, or for none. What stands before the matrix's number is kept."""
    if re.search(r"\{(tilerow|row|-?y)\}", address, re.I) or not re.search(r"[?&]layer=", address, re.I):
        return address
    matrix = re.search(r"[?&]tilematrix=([^&]*?(:|%3A))\d+(&|$)", address, re.I)
    address = re.sub(r"(?<=[?&])tile(matrix|row|col)=[^&]*&?", "", address, flags=re.I).rstrip("&")
    return f"{address}&TILEMATRIX={matrix[1] if matrix else ''}{{TileMatrix}}&TILEROW={{y}}&TILECOL={{x}}"


def _with_matrix_set(address: str) -> str:
    """GeoServer starts the name of each matrix of its EPSG sets with the name of the set."""
    matrix_set = re.search(r"EPSG(:|%3A)\d+(x2)?", address, re.I)
    if matrix_set and re.search(r"/gwc/|geoserver|geowebcache", address, re.I):
        return re.sub(
            r"(?<=[/=])(?=\{TileMatrix\})|(?<=TileMatrix=)(?=\{z\})", f"{matrix_set[0]}:", address, flags=re.I
        )
    return address


def _with_first_subdomain(address: str) -> str:
    """Leaflet fills `{s}` with a, b or c, but Tianditu's hosts are numbered. `{0-7}` is another way to write them."""
    address = re.sub(r"//t\{s\}\.tianditu", "//t0.tianditu", address, flags=re.I)
    return re.sub(r"\{(\w)-\w\}", r"\1", address)
