"""What a layer's file offers to choose from. An upload never changes, so each answer is read once."""

from collections.abc import Mapping
from pathlib import Path
from threading import Condition

from cachetools import LRUCache, cached
from shapely.geometry.base import BaseGeometry

from popengine.inputs import layers
from popengine.inputs.layers.raster_layers import opened_tiles
from popengine.inputs.layers.raster_layers.population_units import is_density
from popengine.region import Layer, Reference


@cached(LRUCache(64), lambda path, outline, chosen: (path, outline.wkb, repr(chosen)), condition=Condition())
def suggested_layer(path: Path, outline: BaseGeometry, chosen: Mapping[str, object]) -> Layer:
    return layers.suggest_layer(path, outline, **chosen)


@cached(LRUCache(64), repr, condition=Condition())
def column_names(layer: Layer) -> list[str]:
    return layers.column_names(layer)


@cached(LRUCache(64), lambda layer, outline: (repr(layer), outline.wkb), condition=Condition())
def classes_of(layer: Layer, outline: BaseGeometry) -> list[int] | list[str]:
    return layers.classes_of(layer, outline)


def home_uses(layer: Layer, uses: list[str]) -> list[str]:
    groups = layers.use_groups(uses, layer.residential)
    return [use for use, group in zip(uses, groups, strict=True) if group in layers.HOME_GROUPS]


@cached(LRUCache(64), lambda file, outline, people: (repr(file), outline.wkb, people), condition=Condition())
def settle_density(file: Layer | Reference, outline: BaseGeometry, people: float | None) -> None:
    """Raise the question that adding a population grid would: whether it counts per cell or per km²."""
    with opened_tiles(file, outline) as tiles:
        is_density(file, tiles, outline, people, is_upload=True)
