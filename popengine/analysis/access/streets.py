"""The streets of a run's region, as a network to walk on."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import shapely
from odc.geo.geobox import GeoBox
from pyproj import CRS

from popengine.analysis.access.routing import Router
from popengine.analysis.access.street_network import Floats, Network, build_network
from popengine.analysis.zonal.overlay import grid_of
from popengine.cache import cached_object, entry, load_object
from popengine.errors import PopEngineError
from popengine.inputs.files.rasters import outline_of
from popengine.inputs.files.transformers import reprojected
from popengine.inputs.layers.attributes import is_street
from popengine.inputs.layers.usable import usable_parts
from popengine.inputs.layers.vector_layers import read_features
from popengine.messages import _
from popengine.region import Layer, Region
from popengine.runs.run import Run
from popengine.storage import content_hash

MARGIN_M = 5000
"""Streets this far outside the grid may still be the shortest way."""


def router_for(run: Run, region: Region | None = None) -> Router:
    """On the roads and OSM layers of `region`, or else of the run's own, whether or not the model used them."""
    layers = {
        name: layer for name, layer in (region or run.record.region).layers.items() if layer.kind in ("roads", "osm")
    }
    for name, layer in layers.items():
        if not layer.path.exists():
            raise PopEngineError(_("The layer {name} has moved since this run, and walking needs it.", name=name))
    if not layers:
        return Router(None)
    grid, first = grid_of(run), next(iter(layers.values()))
    keys = [(layer.model_dump(), content_hash(layer.path)) for layer in layers.values()]
    path = entry("streets", keys, grid, source=first.path) / "network"
    cached_object(path, lambda: _network(list(layers.values()), grid))
    return _router(path)


@lru_cache(maxsize=2)
def _router(path: Path) -> Router:
    """Its search trees take longer to build than most questions take to answer."""
    return Router(load_object(path))


def _network(layers: list[Layer], grid: GeoBox) -> Network | None:
    parts = [part for layer in layers for part in usable_parts(layer, outline_of(grid)).values()]
    segments = [_segments(part, grid) for part in parts if part.kind == "roads"]
    ends = np.concatenate([np.empty((2, 0, 2)), *segments], axis=1)
    return build_network(*ends) if ends.size else None


def _segments(layer: Layer, grid: GeoBox) -> Floats:
    """The starts and the ends of a layer's segments, without motorways and railways."""
    roads = read_features(layer, CRS(grid.crs), grid.boundingbox.buffered(MARGIN_M).bbox)
    if "category" in roads:
        roads = roads[is_street(roads["category"])]
    xy, line = shapely.get_coordinates(shapely.get_parts(roads.geometry.to_numpy()), return_index=True)
    xy = reprojected(xy, roads.crs, CRS(grid.crs))
    ends = np.stack([xy[:-1], xy[1:]])[:, np.diff(line) == 0]
    return ends[:, np.isfinite(ends).all(axis=(0, 2)) & (ends[0] != ends[1]).any(axis=1)]
