"""Rasters and shapes as map layers, and the routes from which browsers fetch them."""

import asyncio
import hashlib
import io
import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from threading import Condition
from typing import Literal

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from cachetools import LRUCache, cached
from numpy.typing import ArrayLike
from PIL import Image
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from dashboard.published import Published
from popengine.analysis.run_cache import once_per_run
from popengine.inputs.files import continuous
from popengine.outputs.maps import LON_LAT, Bounds, Scale, grid_scale, raster_bounds, read_tile, simplified
from popengine.runs import Run

ACCENT = "#0b6e8a"
KEPT_GEOJSON_BYTES = 100_000_000
SCATTERED_RATIO = 200
"""Of a region's bounding box to its land."""
MAINLAND_SIDES = 3
"""How far the mainland reaches from its most populous part, in sides of a square as large as all the land."""
KEEP = {"Cache-Control": "private, max-age=86400, immutable"}


@dataclass(frozen=True)
class MapLayer:
    """What the browser is told of a layer. The address changes whenever the content does."""

    kind: Literal["tiles", "shapes", "context"]
    url: str
    bounds: Bounds | None = None
    scale: Scale | None = None
    side: Literal["left", "right"] | None = None
    """Layers on both sides give a swipe."""
    label: str | None = None
    colour: str | None = None
    weight: float = 1
    credit: str | None = None
    first_zoom: int = 0
    in_picture: bool = True


_rasters = Published[tuple[Path, Scale, bool]](size=512)
_shapes = Published[gpd.GeoDataFrame](size=128)
# A new thread spends longer opening PROJ's database than on a tile, so these two are kept.
_painters = ThreadPoolExecutor(2)


@once_per_run
def census_units(run: Run) -> gpd.GeoDataFrame:
    """To draw, and not to change."""
    return run.shapes()


@once_per_run
def mainland_bounds(run: Run) -> Bounds | None:
    """Where a map should open, if far islands would leave the whole grid as a few dots."""
    units = census_units(run)
    land_m2, (west, south, east, north) = units.area.sum(), units.total_bounds
    if (east - west) * (north - south) < SCATTERED_RATIO * land_m2:
        return None
    parts = units[["people", "geometry"]].explode(ignore_index=True)
    boxes = parts.envelope
    heart = boxes.iloc[np.lexsort((parts.area, parts["people"]))[-1]]
    return lon_lat_bounds(boxes[boxes.distance(heart) < MAINLAND_SIDES * land_m2**0.5])


def grid_layer(path: Path) -> MapLayer:
    """A grid of people per cell, shown in people per hectare."""
    return raster_layer(path, grid_scale(path), per_ha=True)


def raster_layer(path: Path, scale: Scale, *, per_ha: bool = False) -> MapLayer:
    key = _rasters.add((path, scale, per_ha), path, path.stat().st_mtime_ns, scale.breaks, scale.colours, per_ha)
    return MapLayer("tiles", f"tiles/{key}/{{z}}/{{x}}/{{y}}.png", raster_bounds(path), scale)


def shape_layer(
    shapes: gpd.GeoDataFrame | gpd.GeoSeries,
    tooltips: Iterable[str] | None = None,
    values: ArrayLike | None = None,
    scale: Scale | None = None,
    *,
    names: Iterable[str] | None = None,
    colour: str = "#33475b",
    weight: float = 1,
) -> MapLayer:
    """Outlines, or shapes filled by their values. Names are written on the map where they fit."""
    features = gpd.GeoDataFrame(geometry=shapes.geometry.values)
    for column, texts in (("tooltip", tooltips), ("name", names)):
        if texts is not None:
            features[column] = [str(text) for text in texts]
    if scale and values is not None:
        features["fill"] = [f"#{colour.tobytes().hex()}" for colour in scale.rgba(values)]
    features = features[~(features.geometry.isna() | features.is_empty)]
    # A country's coordinates take too long to hash at every click, and these tell shapes apart as well.
    measures = np.column_stack([shapely.bounds(features.geometry), shapely.length(features.geometry)])
    content = hashlib.sha256(measures.tobytes())
    content.update(pd.util.hash_pandas_object(features.drop(columns="geometry").reset_index()).to_numpy())
    key = _shapes.add(features, content.digest(), features.crs.srs)
    bounds = lon_lat_bounds(features.geometry) if len(features) else None
    return MapLayer("shapes", f"shapes/{key}", bounds, scale, colour=colour, weight=weight)


def lon_lat_bounds(shapes: gpd.GeoSeries) -> Bounds:
    """Across the 180th meridian, the east is past 180."""
    west, south, east, north = _in_lon_lat(shapes.envelope).total_bounds.tolist()
    return west, south, east, north


def _in_lon_lat(shapes: gpd.GeoSeries) -> gpd.GeoSeries:
    shapes = continuous(shapes.to_crs(LON_LAT))
    return shapes.translate(360) if shapes.total_bounds[0] < -180 else shapes


async def _send_tile(request: Request) -> Response:
    return await asyncio.wrap_future(_painters.submit(_paint_tile, request))


def _paint_tile(request: Request) -> Response:
    path, scale, per_ha = _rasters.find(request)
    x, y, zoom = (request.path_params[name] for name in "xyz")
    try:
        values = read_tile(path, x, y, zoom, per_ha=per_ha)
    except OSError as error:  # its run was deleted, or has just been finished and renamed
        raise HTTPException(404) from error
    picture = io.BytesIO()
    Image.fromarray(scale.rgba(values)).save(picture, "PNG", compress_level=1)
    return Response(picture.getvalue(), media_type="image/png", headers=KEEP)


def _send_shapes(request: Request) -> Response:
    return Response(
        _geojson(request.path_params["id"], _shapes.find(request)), media_type="application/json", headers=KEEP
    )


@cached(LRUCache(KEPT_GEOJSON_BYTES, len), key=lambda key, features: key, condition=Condition())
def _geojson(key: str, features: gpd.GeoDataFrame) -> str:
    shapes = _in_lon_lat(simplified(features.geometry))
    features = features.set_geometry(shapes.transform(lambda points: np.round(points, 6)))
    if "name" in features:
        features["centre"] = shapely.get_coordinates(features.representative_point().values)[:, ::-1].tolist()
    properties = features.drop(columns="geometry").to_dict("index").values()
    # GEOS writes the coordinates many times faster than `to_json`.
    rows = (
        f'{{"type":"Feature","properties":{json.dumps(own)},"geometry":{geometry}}}'
        for own, geometry in zip(properties, shapely.to_geojson(features.geometry.values), strict=True)
    )
    return '{"features":[' + ",".join(rows) + "]}"


ROUTES = [
    Route("/maps/tiles/{id}/{z:int}/{x:int}/{y:int}.png", _send_tile),
    Route("/maps/shapes/{id}", _send_shapes),
]
