"""The region's roads, water and footprints over every map, and the routes from which browsers fetch them."""

from threading import Condition

from cachetools import LRUCache, cached
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from dashboard.maps.map_layers import KEEP, MapLayer
from dashboard.published import Published
from popengine.errors import PopEngineError
from popengine.outputs.maps import FIRST_ZOOM, Context, context_of, context_tile, context_version
from popengine.region import Region

MAX_ZOOM = 19

_regions = Published[Region](size=32)


@cached(LRUCache(4), key=context_version, condition=Condition())
def _context(region: Region) -> Context:
    try:
        return context_of(region)
    except PopEngineError:  # The census cannot be read yet.
        return Context({}, ())


def context_layer(region: Region) -> MapLayer:
    return MapLayer("context", f"context/{_regions.add(region, context_version(region))}", first_zoom=FIRST_ZOOM)


def _send_notes(request: Request) -> Response:
    """Browsers ask for this before any tile, so that only one request waits while the layers are read."""
    context = _context(_regions.find(request))
    return JSONResponse({"credits": context.credits, "tooLarge": context.too_large})


def _send_tile(request: Request) -> Response:
    x, y, zoom = (request.path_params[name] for name in "xyz")
    tile = context_tile(_context(_regions.find(request)), x, y, min(zoom, MAX_ZOOM))
    return Response(tile, media_type="image/png", headers=KEEP)


ROUTES = [
    Route("/maps/context/{id}", _send_notes),
    Route("/maps/context/{id}/{z:int}/{x:int}/{y:int}.png", _send_tile),
]
