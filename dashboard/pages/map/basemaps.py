"""The choice of what lies under the grid. The browser fetches these tiles itself, and none until one is chosen."""

from dataclasses import dataclass
from urllib.parse import quote

import streamlit as st

from dashboard import session
from dashboard.maps import MapLayer
from dashboard.widgets.actions import callback
from dashboard.widgets.display import problem
from dashboard.widgets.inputs import kept
from popengine.errors import PopEngineError
from popengine.messages import N_, _
from popengine.outputs.maps import is_offset, tile_template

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


@dataclass(frozen=True)
class Basemap:
    layers: tuple[MapLayer, ...] = ()
    offset: bool = False
    """True for tiles drawn in GCJ-02 or BD-09."""


def choose() -> Basemap:
    choice = kept(st.selectbox, "map/basemap", shared=True)(
        _("Basemap"), CHOICES, format_func=lambda key: _(CHOICES[key])
    )
    if choice in OPEN:
        return Basemap((MapLayer("tiles", OPEN[choice][0], credit=OPEN[choice][1]),))
    if choice.startswith("tianditu") and (
        key := _saved_text("tianditu_key", _("Tianditu key"), _("A browser key from tianditu.gov.cn"))
    ):
        urls = [TIANDITU.format(layer=layer, key=quote(key)) for layer in choice.split("-")[1:]]
        return Basemap(tuple(MapLayer("tiles", url, credit="© 天地图") for url in urls))
    if choice == "address" and (
        address := _saved_text("address", _("XYZ or WMTS address"), "http://server/{z}/{x}/{y}.png")
    ):
        try:
            return Basemap((MapLayer("tiles", tile_template(address)),), offset=is_offset(address))
        except PopEngineError as error:
            problem(error)
    return Basemap()


def _saved_text(name: str, label: str, placeholder: str) -> str:
    """A text that is saved in the workspace, so that an office types it once."""
    path = session.workspace().folder / f"basemap_{name}.txt"
    saved = path.read_text(encoding="utf-8") if path.exists() else ""
    if session.is_viewer():
        return saved
    key = f"basemap-{name}:{hash(saved)}"
    save = callback(lambda: path.write_text(st.session_state[key].strip(), encoding="utf-8"))
    return st.text_input(label, saved, key=key, on_change=save, placeholder=placeholder).strip()
