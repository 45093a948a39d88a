"""Layers made ready for a grid, and kept in the cache for the workers."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from odc.geo.geobox import GeoBox

from popengine.cache import cached_object, entry, has_object, load_object
from popengine.covariates import from_vectors
from popengine.covariates.buildings import buildings
from popengine.covariates.covariate import Covariate, Source
from popengine.covariates.from_rasters import raster_source
from popengine.covariates.from_vectors import StoredFeatures
from popengine.covariates.neighbourhoods import with_neighbourhoods
from popengine.grid.feature_blocks import write_blocks
from popengine.inputs.layers.vector_layers import FeatureStream
from popengine.region import Layer
from popengine.region.layers import RASTER_KINDS
from popengine.storage import content_hash, remove

VECTOR_KINDS: dict[str, Callable[[StoredFeatures], Source]] = {
    "buildings": buildings,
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

    @property
    def features(self) -> StoredFeatures:
        """Of a vector layer."""
        return load_object(self.folder / "features")


def store_layer(
    name: str, layer: Layer, grid: GeoBox, parts: list[GeoBox], year: int | None, study_folder: Path
) -> StoredLayer:
    """`parts` are the grid's `far_apart_parts`."""
    # The path is part of the key, because a raster's source reads each tile from it later.
    folder = entry(study_folder.name, name, year, layer.model_dump(), content_hash(layer.path), source=study_folder)

    def source() -> Source:
        if layer.kind in RASTER_KINDS:
            return raster_source(name, layer, parts)
        return VECTOR_KINDS[layer.kind](load_object(folder / "features"))

    if layer.kind not in RASTER_KINDS:
        if has_object(folder / "features") and not load_object(folder / "features").blocks.are_intact_in(folder):
            remove(folder / "source")
            remove(folder / "features")
        cached_object(folder / "features", lambda: _stored_features(name, layer, grid, year, folder))
    return StoredLayer(name, folder, with_neighbourhoods(cached_object(folder / "source", source), grid.transform.a))


def _stored_features(name: str, layer: Layer, grid: GeoBox, year: int | None, folder: Path) -> StoredFeatures:
    stream = FeatureStream(layer, str(grid.crs), grid.boundingbox.buffered(MARGIN_M).bbox)
    blocks, meanings = write_blocks(stream, grid, folder)
    return StoredFeatures(name, layer, grid, year, blocks, meanings.labels)
