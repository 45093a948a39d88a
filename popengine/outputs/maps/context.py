"""A region's own water, building footprints and roads as map tiles, to find one's way by with no internet."""

import io
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TypeGuard

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from PIL import Image, ImageDraw
from pyproj import CRS

from popengine.analysis.zonal.residents import footprints_near
from popengine.cache import cached_object, entry
from popengine.errors import PopEngineError
from popengine.grid.coverage import Shapes
from popengine.inputs import coastline
from popengine.inputs.census.units import census_outline
from popengine.inputs.files.longitudes import wrapped
from popengine.inputs.files.transformers import bounds_in, reprojected
from popengine.inputs.files.vectors.flat import HOLE, LINE, OUTLINE
from popengine.inputs.layers.attributes import LAND_SURVEY_WATER, is_land_survey
from popengine.inputs.layers.usable import usable_parts
from popengine.inputs.layers.vector_layers import read_features
from popengine.outputs.maps.map_tiles import HALF_WORLD_M, LON_LAT, TILE_PX, WEB_MERCATOR, tile_grid
from popengine.region import Layer, Region
from popengine.runs.run import Run

MAX_FILE_BYTES = 100e6
"""A larger layer is left out, since the dashboard's own process reads it. An OSM extract counts by its parts."""
SEA_MARGIN_DEGREES = 0.1
SUPERSAMPLING = 2
WATER = re.compile(r"\b(water|river|lake|reservoir|pond|canal|sea)s?\b|水[域面体库系]|河流|湖泊|坑塘", re.IGNORECASE)

Colour = tuple[int, int, int, int]
CLEAR: Colour = (0, 0, 0, 0)


@dataclass(frozen=True)
class Style:
    first_zoom: int
    fill: Colour
    edge: Colour


STYLES = {
    "water": Style(13, fill=(130, 185, 225, 215), edge=(130, 185, 225, 215)),
    "buildings": Style(16, fill=(255, 255, 255, 60), edge=(30, 40, 55, 170)),
    "roads": Style(14, fill=(255, 255, 255, 215), edge=(60, 70, 85, 90)),
}
"""In the order of drawing. Each has a pale and a dark part, so that it shows on both ends of a colour scale."""
FIRST_ZOOM = min(style.first_zoom for style in STYLES.values())


@dataclass(frozen=True)
class Context:
    shapes: dict[str, list[Shapes]]
    """By the keys of `STYLES`, in Web Mercator, which runs on past the 180th meridian."""
    credits: tuple[str, ...]
    too_large: dict[str, str] = field(default_factory=dict)
    """The kind of each layer that was not read for its size, by name."""

    def draws_buildings_of(self, run: Run | None) -> TypeGuard[Run]:
        """A run's own footprints stand in for a layer that is too large, since they can be read a tile at a time."""
        return "buildings" in self.too_large.values() and run is not None and "buildings" in run.tables

    def left_out(self, run: Run | None) -> list[str]:
        drawn = "buildings" if self.draws_buildings_of(run) else None
        return [name for name, kind in self.too_large.items() if kind != drawn]


def context_version(region: Region) -> str:
    """It changes whenever the context does."""
    layers = _drawable(region)
    return repr((region.census[0].boundaries, region.census[0].only, layers, list(map(_changed, layers.values()))))


def context_of(region: Region) -> Context:
    folder = entry(context_version(region), source=region.census[0].boundaries)
    return cached_object(folder / "context", partial(_read, region))


def context_tile(context: Context, x: int, y: int, zoom: int, run: Run | None = None) -> bytes:
    """A PNG that is clear where there is nothing."""
    picture = Image.new("RGBA", (TILE_PX * SUPERSAMPLING,) * 2)
    pen = ImageDraw.Draw(picture)
    road_px = round(SUPERSAMPLING * 0.6 * 1.6 ** (zoom - STYLES["roads"].first_zoom))
    for kind, style in STYLES.items():
        if zoom < style.first_zoom:
            continue
        layers = context.shapes.get(kind, [])
        if kind == "buildings" and context.draws_buildings_of(run):
            layers = [_footprints_on(run, tile_grid(x, y, zoom))]
        paths = [path for shapes in layers for path in _paths(shapes, x, y, zoom)]
        lines = [points for role, points in paths if role == LINE]
        for colour, width in ((style.edge, road_px + SUPERSAMPLING), (style.fill, road_px)):
            for points in lines:
                pen.line(points, colour, width)
        for role, points in paths:
            if role in (OUTLINE, HOLE):
                pen.polygon(points, style.fill if role == OUTLINE else CLEAR, style.edge)
    picture.reduce(SUPERSAMPLING).save(png := io.BytesIO(), "PNG", compress_level=1)
    return png.getvalue()


def _footprints_on(run: Run, tile: GeoBox) -> Shapes:
    box = bounds_in(tile.boundingbox.bbox, WEB_MERCATOR, run.record.crs)
    footprints = footprints_near(run, box)["footprint"]
    return _flat(gpd.GeoSeries(footprints, crs=run.record.crs), tile.transform.c / HALF_WORLD_M * 180)


def _paths(shapes: Shapes, x: int, y: int, zoom: int) -> list[tuple[int, list[float]]]:
    """The role and the pixel coordinates of each line and ring on a tile."""
    paths = []
    for turn in (-1, 0, 1):  # The browser asks for a tile past 180° by the number of its twin.
        tile = tile_grid(x + turn * 2**zoom, y, zoom)
        corner, pixel_m = (tile.transform.c, tile.transform.f), tile.transform.a / SUPERSAMPLING
        for shape in shapes.meeting(tile.pad(8)):
            for path in range(shapes.shape_start[shape], shapes.shape_start[shape + 1]):
                xy = shapes.xy[shapes.path_start[path] : shapes.path_start[path + 1]]
                paths.append((shapes.path_kind[path], ((xy - corner) / (pixel_m, -pixel_m)).ravel().tolist()))
    return paths


def _drawable(region: Region) -> dict[str, Layer]:
    kinds = ("buildings", "roads", "areas", "osm")
    return {name: layer for name, layer in region.layers.items() if layer.kind in kinds and layer.path.exists()}


def _changed(layer: Layer) -> int:
    return layer.path.stat().st_mtime_ns


def _read(region: Region) -> Context:
    """A layer that cannot be read is left out. The Regions page says why."""
    outline = census_outline(region).envelope
    found: dict[str, list[Shapes]] = defaultdict(list)
    credits, too_large = [], dict[str, str]()
    if not region.simulated and len(sea := coastline.sea_in(outline.buffer(SEA_MARGIN_DEGREES).envelope)):
        found["water"].append(_flat(gpd.GeoSeries(sea, crs=LON_LAT), outline.centroid.x))
        credits.append(coastline.CREDIT)
    for name, layer in _drawable(region).items():
        with suppress(PopEngineError):
            for part in usable_parts(layer, outline).values():
                if part.kind == "pois" or (part.kind == "areas" and not part.category):
                    continue
                if part.path.stat().st_size > MAX_FILE_BYTES:
                    too_large[name] = part.kind
                    credits.append(part.credit or "")
                elif len(shapes := _shapes_to_draw(part, outline)):
                    found["water" if part.kind == "areas" else part.kind].append(_flat(shapes, outline.centroid.x))
                    credits.append(part.credit or "")
    return Context(dict(found), tuple(filter(None, dict.fromkeys(credits))), too_large)


def _shapes_to_draw(layer: Layer, outline: shapely.Geometry) -> gpd.GeoSeries:
    features = read_features(layer, CRS(LON_LAT), outline.bounds)
    if layer.kind != "areas":
        return features.geometry[shapely.get_dimensions(features.geometry) > 0]
    codes = LAND_SURVEY_WATER if is_land_survey(layer.category) else ()
    water = [name for name in features["category"].unique() if name in codes or WATER.search(name.replace("_", " "))]
    return features.geometry[features["category"].isin(water)]


def _flat(shapes: gpd.GeoSeries, centre_lon: float) -> Shapes:
    def in_mercator(xy: NDArray[np.float64]) -> NDArray[np.float64]:
        lon, lat = reprojected(xy, shapes.crs, LON_LAT).T
        north = np.arcsinh(np.tan(np.radians(lat))) / np.pi
        return HALF_WORLD_M * np.column_stack([wrapped(lon, centre_lon) / 180, north])

    return Shapes.of(shapes.to_numpy(), in_mercator)
