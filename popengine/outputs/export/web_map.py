"""A run as an interactive map: one HTML file that needs no internet, or a leafmap map in a notebook."""

import base64
import html
import io
import json
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, cast

import folium
import geopandas as gpd
import numpy as np
import rasterio
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from PIL import Image
from rasterio.enums import Resampling
from rasterio.warp import reproject

from popengine.analysis.zonal.overlay import mapped_units
from popengine.inputs.files.longitudes import Bounds
from popengine.inputs.files.polygons import polygons_in
from popengine.inputs.files.rasters import LON_LAT, geobox_of, outline_of, pixel_coordinates
from popengine.inputs.files.transformers import bounds_in
from popengine.messages import _, language
from popengine.outputs.export.grids import (
    GridOptions,
    cell_size_m,
    clipped_pieces,
    exported_people,
    scale_of,
    write_grid,
)
from popengine.outputs.maps.colours import Scale
from popengine.outputs.maps.outlines import simplified
from popengine.runs.groups import band_of
from popengine.runs.provenance import facts
from popengine.runs.run import Run

if TYPE_CHECKING:
    from leafmap.foliumap import Map

LEAFLET = Path(__file__).parents[1] / "maps" / "leaflet"
MOST_PIXELS, PIXELS_PER_CELL = 3000, 12
"""Along a side of the grid's picture, and of a cell in it."""
MOST_UNITS = 5000
_NODES = 65
_STYLE, _SCRIPT = Path(__file__).with_suffix(".css"), Path(__file__).with_suffix(".js")


class _Verbatim(folium.Element):
    """folium's own elements would run their text as a template."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text

    def render(self, **_options: object) -> str:
        return self.text


def write_web_map(run: Run, path: Path, options: GridOptions) -> None:
    web_map = folium.Map(
        control_scale=True, attribution_control=False, tiles=None, zoom_snap=0.25, zoom_control="bottomright"
    )
    web_map.default_js, web_map.default_css, web_map.glyphicons_css = [], [], ""
    _draw(web_map, run, options)
    page = web_map.get_root().render().replace("<html>", f'<html lang="{language.get()}">', 1)
    path.write_text(page, encoding="utf-8")


def explore(run: Run, who: str | None = None) -> "Map":
    """A leafmap map of the grid, to which a basemap or other layers can be added."""
    from leafmap.foliumap import Map

    web_map = Map(
        fullscreen_control=False, layers_control=False, tiles=None, zoom_snap=0.25, zoom_control="bottomright"
    )
    web_map.options["layersControl"] = False
    web_map.default_js = [(name, url) for name, url in web_map.default_js if name != "leaflet"]
    _draw(web_map, run, GridOptions(who=who))
    return web_map


def _draw(web_map: folium.Map, run: Run, options: GridOptions) -> None:
    scale, cells = scale_of(run, options.who), _read_cells(run, options)
    picture, box = _picture(cells, cell_size_m(run, options), scale)
    west, south, east, north = box
    corners = [[south, west], [north, east]]
    folium.raster_layers.ImageOverlay(picture, corners, name=_text(scale.title), opacity=0.9).add_to(web_map)
    if len(units := _units(run, options, (west + east) / 2)):
        folium.GeoJson(
            units,
            name=_("Census units"),
            style_function=lambda _unit: {
                "color": "#465462",
                "weight": 0.7 if len(units) < 300 else 0.3,
                "fillOpacity": 0,
            },
            highlight_function=lambda _unit: {"color": "#0b6bcb", "weight": 3},
            on_each_feature=folium.JsCode("(unit, layer) => layer.bindTooltip(unit.properties.label, {sticky: true})"),
        ).add_to(web_map)
    web_map.fit_bounds(corners, padding_top_left=(20, 70), padding_bottom_right=(180, 20))
    script, styles = (LEAFLET / "leaflet.js").read_text("utf-8"), [LEAFLET / "leaflet.css", _STYLE]
    css = "".join(file.read_text("utf-8") for file in styles)
    page = cast(folium.Figure, web_map.get_root())
    title = f"<title>{_text(run.record.region.name)}</title>"
    page.header.add_child(_Verbatim(f"{title}<script>{script}</script><style>{css}</style>"))
    page.html.add_child(_Verbatim(_panels(run, options, scale, exported_people(run, options))))
    if not cells.is_thinned:
        page.html.add_child(_Verbatim(_cell_script(web_map.get_name(), cells, box)))


@dataclass(frozen=True)
class _Cells:
    """The band to draw. Its `people` are means where `is_thinned`."""

    people: NDArray[np.float32]
    grid: GeoBox
    is_thinned: bool


def _read_cells(run: Run, options: GridOptions) -> _Cells:
    with TemporaryDirectory() as folder:
        path, options = Path(folder, "grid.tif"), replace(options, crs=None)
        if options.changes_cells:
            write_grid(run, path, options)
        with rasterio.open(path if options.changes_cells else run.grid) as grid:
            band = 1 if options.changes_cells else band_of(run, options.who)
            thinning = max(max(grid.shape) / MOST_PIXELS, 1)
            shape = tuple(max(round(side / thinning), 1) for side in grid.shape)
            people = grid.read(band, out_shape=shape, resampling=Resampling.average, masked=True).filled(np.nan)
            return _Cells(people, geobox_of(grid).zoom_to(people.shape), thinning > 1)


def _picture(cells: _Cells, size_m: int, scale: Scale) -> tuple[str, Bounds]:
    """The grid in Web Mercator as the address of an embedded PNG, and its box in longitude and latitude."""
    lon_lat = outline_of(cells.grid).bounds
    # Centred on the region, so that one across the 180th meridian is in one piece.
    mercator = f"+proj=merc +a=6378137 +b=6378137 +nadgrids=@null +lon_0={(lon_lat[0] + lon_lat[2]) / 2}"
    side = min(MOST_PIXELS, PIXELS_PER_CELL * max(cells.grid.shape))
    target = GeoBox.from_bbox(bounds_in(lon_lat, LON_LAT, mercator), mercator, shape=side, tight=True)
    classes = np.full(target.shape.yx, len(scale.colours), np.uint8)
    source = scale.classes(cells.people * 1e4 / size_m**2)
    grids = {"src_transform": cells.grid.transform, "src_crs": str(cells.grid.crs), "dst_transform": target.transform}
    reproject(source, classes, **grids, dst_crs=mercator, init_dest_nodata=False)
    picture = Image.fromarray(classes)
    picture.putpalette(scale.palette.tobytes(), "RGBA")
    picture.save(png := io.BytesIO(), "PNG")
    west, south, east, north = bounds_in(target.boundingbox.bbox, mercator, LON_LAT)
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}", (west, south, east, north)


def _cell_script(map_name: str, cells: _Cells, box: Bounds) -> str:
    """Each cell's people, with a lattice by which the page finds the cell at a longitude and latitude."""
    lon, lat = np.meshgrid(np.linspace(box[0], box[2], _NODES), np.linspace(box[1], box[3], _NODES))
    cols, rows = np.round(pixel_coordinates(cells.grid, np.column_stack([lon.ravel(), lat.ravel()]), LON_LAT), 3)
    tenths = np.nan_to_num(np.round(cells.people * 10), nan=-1).astype("<i4")
    grid = {
        "box": box,
        "width": cells.grid.width,
        "cols": cols.reshape(lon.shape).tolist(),
        "rows": rows.reshape(lon.shape).tolist(),
        "tenths": base64.b64encode(zlib.compress(tenths.tobytes(), 3)).decode(),
        "line": _text(_("In this cell: {people}", people="#PEOPLE#")),
    }
    start = f"addEventListener('DOMContentLoaded', () => showCells({map_name}, {json.dumps(grid)}));"
    return f"<script>{_SCRIPT.read_text('utf-8')}{start}</script>"


def _units(run: Run, options: GridOptions, centre: float) -> gpd.GeoDataFrame:
    """The mapped units with a label each, or if they are too many, their parents, or else none."""
    units = run.shapes()
    units["count"] = units[options.who or "population"]
    shown = units.iloc[
        mapped_units(run) if options.clip is None else np.unique(clipped_pieces(run, options.clip)["unit"])
    ]
    if len(shown) > MOST_UNITS:
        parents = run.shapes("parents").set_index("parent").assign(count=units.groupby("parent")["count"].sum())
        shown = parents[parents.index.isin(shown["parent"])]
        shown = shown if len(shown) <= MOST_UNITS else shown.iloc[:0]
    labels = [_label(name, count, options) for name, count in zip(shown["name"], shown["count"], strict=True)]
    rounded = polygons_in(simplified(shown.geometry), LON_LAT, centre).transform(lambda xy: xy.round(5))
    return gpd.GeoDataFrame({"label": labels}, geometry=rounded.to_numpy(), crs=LON_LAT)


def _label(name: str, count: float, options: GridOptions) -> str:
    figure = f"< {options.min_people:,}" if 0 < count < (options.min_people or 0) else f"{count:,.0f}"
    line = _("{term}: {meaning}", term=name, meaning=figure)
    return f"<b>{_text(line)}</b>"


def _panels(run: Run, options: GridOptions, scale: Scale, total: float) -> str:
    known = facts(run)
    known["METHOD"] = known["METHOD"]._replace(in_byline=_("{size:,} m cells", size=cell_size_m(run, options)))
    people = _("{term}: {meaning}", term=options.who or _("People"), meaning=f"{total:,.0f}")
    byline = " · ".join([people, *(fact.in_byline for fact in known.values() if fact.in_byline)])
    title = " · ".join(filter(None, [run.record.region.name, options.who]))
    notes = "".join(f"<p>{_text(note)}</p>" for note in [byline, *options.notes])
    keys = "".join(
        f'<li><i style="background:{colour}"></i>{_text(label)}</li>'
        for colour, label in reversed(list(zip(scale.colours, scale.labels, strict=True)))
    )
    credits = "; ".join(["PopEngine", *([known["CREDITS"].text] if "CREDITS" in known else [])])
    return (
        f'<header class="panel"><h1>{_text(title)}</h1>{notes}</header>'
        f'<aside class="panel"><h2>{_text(scale.title)}</h2><ul>{keys}</ul></aside>'
        f"<footer>{_text(credits)}</footer>"
    )


def _text(text: str) -> str:
    """As HTML, with no brace that folium's templates could take for their own."""
    return html.escape(str(text)).replace("{", "&#123;")
