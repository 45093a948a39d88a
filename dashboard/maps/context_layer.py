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
from popengine.runs import Run

MAX_ZOOM = 19

_regions = Published[tuple[Region, Run | None]](size=32)


@cached(LRUCache(4), key=context_version, condition=Condition())
def _context(region: Region) -> Context:
    try:
        return context_of(region)
    except PopEngineError:  # The census cannot be read yet.
        return Context({}, ())


def context_layer(region: Region, run: Run | None) -> MapLayer:
    key = _regions.add((region, run), context_version(region), run and run.original.record.created)
    return MapLayer("context", f"context/{key}", first_zoom=FIRST_ZOOM)


def _send_notes(request: Request) -> Response:
    """Browsers ask for this before any tile, so that only one request waits while the layers are read."""
    region, run = _regions.find(request)
    context = _context(region)
    return JSONResponse({"credits": context.credits, "tooLarge": context.left_out(run)})


def _send_tile(request: Request) -> Response:
    x, y, zoom = (request.path_params[name] for name in "xyz")
    region, run = _regions.find(request)
    tile = context_tile(_context(region), x, y, min(zoom, MAX_ZOOM), run)
    return Response(tile, media_type="image/png", headers=KEEP)


ROUTES = [
    Route("/maps/context/{id}", _send_notes),
    Route("/maps/context/{id}/{z:int}/{x:int}/{y:int}.png", _send_tile),
]
