"""Layers made ready for a grid, and kept in the cache for the workers."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import pandas as pd
import shapely
from odc.geo.geobox import GeoBox
from pyproj import CRS

from popengine.cache import cached_object, entry, load_object
from popengine.covariates import from_vectors
from popengine.covariates.buildings import buildings
from popengine.covariates.covariate import Covariate, Source
from popengine.covariates.from_rasters import raster_source
from popengine.covariates.neighbourhoods import with_neighbourhoods
from popengine.grid.coverage import Shapes
from popengine.inputs.files.transformers import reprojected
from popengine.inputs.layers.vector_layers import read_features
from popengine.region import Layer
from popengine.region.layers import RASTER_KINDS
from popengine.storage import content_hash

VECTOR_KINDS: dict[str, Callable[..., Source]] = {
    "pois": from_vectors.pois,
    "roads": from_vectors.roads,
    "areas": from_vectors.areas,
}
MARGIN_M = 5000
"""Features this far outside the grid still count as neighbours."""


@dataclass(frozen=True)
class StoredLayer:
    """A layer's place in the cache. It is small enough to travel with every task."""

    name: str
    folder: Path
    covariates: tuple[Covariate, ...]

    @property
    def source(self) -> Source:
        return load_object(self.folder / "source")


def store_layer(name: str, layer: Layer, grid: GeoBox, year: int | None, study_folder: Path) -> StoredLayer:
    # The path is part of the key, because a raster's source reads each tile from it later.
    folder = entry(study_folder.name, name, year, layer.model_dump(), content_hash(layer.path), source=study_folder)
    source = cached_object(folder / "source", lambda: _source(name, layer, grid, year))
    return StoredLayer(name, folder, with_neighbourhoods(source, grid.transform.a))


def read_points(layer: Layer, grid: GeoBox) -> pd.DataFrame:
    """A vector layer as points with their attributes, sorted by `y`. See `Study.points`."""
    features = _read(layer, grid)
    x, y = reprojected(
        shapely.get_coordinates(shapely.centroid(features.geometry.values)), features.crs, CRS(grid.crs)
    ).T
    points = pd.DataFrame(features.drop(columns="geometry")).assign(x=x, y=y, drawn_m2=_shapes(features, grid).areas)
    return points.sort_values(["y", "x"], ignore_index=True)


def _source(name: str, layer: Layer, grid: GeoBox, year: int | None) -> Source:
    if layer.kind in RASTER_KINDS:
        return raster_source(name, layer, grid)
    features = _read(layer, grid)
    if layer.kind == "buildings":
        return buildings(name, layer, features, _shapes(features, grid), grid.transform.a, year)
    return VECTOR_KINDS[layer.kind](name, layer, features, _shapes(features, grid), grid.transform.a)


def _read(layer: Layer, grid: GeoBox) -> gpd.GeoDataFrame:
    return read_features(layer, CRS(grid.crs), grid.boundingbox.buffered(MARGIN_M).bbox)


def _shapes(features: gpd.GeoDataFrame, grid: GeoBox) -> Shapes:
    return Shapes.of(features.geometry, lambda xy: reprojected(xy, features.crs, CRS(grid.crs)))
