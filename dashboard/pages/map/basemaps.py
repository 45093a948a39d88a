"""The choice of what lies under the grid. The browser fetches these tiles itself, and none until one is chosen."""

import re
from dataclasses import dataclass
from urllib.parse import quote

import streamlit as st

from dashboard import session
from dashboard.maps import MapLayer
from dashboard.widgets.display import problem
from popengine.errors import PopEngineError
from popengine.messages import N_, _
from popengine.storage import replacing

CHOICES = {
    "none": N_("None (works offline)"),
    "street": N_("Street map"),
    "satellite": N_("Satellite"),
    "tianditu-vec-cva": N_("Tianditu map"),
    "tianditu-img-cia": N_("Tianditu satellite"),
    "address": N_("Your own tile server"),
}
OPEN = {
    "street": ("https://tile.openstreetmap.org/{z}/{x}/{y}.png", "© OpenStreetMap contributors"),
    "satellite": (
        "https://server.arcgisonline.com/ArcGIS/rest/services/World_Imagery/MapServer/tile/{z}/{y}/{x}",
        "Esri, Maxar, Earthstar Geographics, and the GIS User Community",
    ),
}
TIANDITU = "https://t0.tianditu.gov.cn/DataServer?T={layer}_w&x={{x}}&y={{y}}&l={{z}}&tk={key}"
PLACEHOLDERS = {"z": "z|tilematrix|level|zoom", "y": "y|tilerow|row", "x": "x|tilecol|col"}
OFFSET = re.compile(r"autonavi|\bamap|gaode|baidu|bdimg|gtimg|map\.qq|google\.cn|gl=cn|gcj-?02|bd-?09", re.IGNORECASE)


@dataclass(frozen=True)
class Basemap:
    layers: tuple[MapLayer, ...] = ()
    offset: bool = False
    """True for tiles drawn in GCJ-02 or BD-09."""


def choose() -> Basemap:
    choice = st.selectbox(
        _("Basemap"), CHOICES, format_func=lambda key: _(CHOICES[key]), key="basemap", persist_state="session"
    )
    if choice in OPEN:
        return Basemap((MapLayer("tiles", OPEN[choice][0], credit=OPEN[choice][1]),))
    if choice.startswith("tianditu") and (
        key := _kept("tianditu_key", _("Tianditu key"), _("A browser key from tianditu.gov.cn"))
    ):
        urls = [TIANDITU.format(layer=layer, key=quote(key)) for layer in choice.split("-")[1:]]
        return Basemap(tuple(MapLayer("tiles", url, credit="© 天地图") for url in urls))
    if choice == "address" and (address := _kept("address", _("XYZ or WMTS address"), "http://server/{z}/{x}/{y}.png")):
        try:
            return Basemap((MapLayer("tiles", tile_template(address)),), offset=bool(OFFSET.search(address)))
        except PopEngineError as error:
            problem(error)
    return Basemap()


def tile_template(address: str) -> str:
    """An XYZ or Web Mercator WMTS address, with the placeholders that Leaflet knows."""
    if "{" not in address and re.search(r"[?&]layer=", address, re.IGNORECASE):
        address = re.sub(r"(?<=[?&])tile(matrix|row|col)=[^&]*&?", "", address, flags=re.IGNORECASE).rstrip("&")
        address += "&TILEMATRIX={z}&TILEROW={y}&TILECOL={x}"
    for short, spellings in PLACEHOLDERS.items():
        address = re.sub(rf"\$?\{{({spellings})\}}", f"{{{short}}}", address, flags=re.IGNORECASE)
    found = set(re.findall(r"\{(.*?)\}", address.replace("{-y}", "{y}"))) - {"s", "r"}
    if not re.match("https?://", address, re.IGNORECASE) or found != set(PLACEHOLDERS):
        raise PopEngineError(
            _(
                "The address must start with http and hold {xyz} or {wmts}, with nothing else in braces.",
                xyz="{z}/{x}/{y}",
                wmts="{TileMatrix}/{TileRow}/{TileCol}",
            )
        )
    return address


def _kept(name: str, label: str, placeholder: str) -> str:
    """A text that is saved in the workspace, so that an office types it once."""
    path = session.workspace().folder / f"basemap_{name}.txt"
    saved = path.read_text(encoding="utf-8") if path.exists() else ""
    if (text := st.text_input(label, saved, placeholder=placeholder).strip()) != saved:
        with replacing(path) as partial:
            partial.write_text(text, encoding="utf-8")
    return text
