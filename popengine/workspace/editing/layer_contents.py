"""What a layer's file offers to choose from. An upload never changes, so each answer is read once."""

from collections.abc import Mapping
from pathlib import Path
from threading import Condition

from cachetools import LRUCache, cached
from shapely.geometry.base import BaseGeometry

from popengine.inputs import layers
from popengine.region import VECTOR_KINDS, Layer
from popengine.workspace.editing.review import Review

_CHINA = {"CHN", "HKG", "MAC"}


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


def has_datum_choice(layer: Layer, review: Review) -> bool:
    """Nothing in a file from a Chinese web map shows that it is 500 m off, so a planner there must say."""
    return layer.kind in VECTOR_KINDS and bool(layer.datum or _CHINA & set(review.download_area.countries))
