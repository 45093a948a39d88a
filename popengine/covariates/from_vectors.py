"""Covariates of vector layers: amounts that each feature shares among the cells that it covers."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from popengine.covariates.covariate import Covariate
from popengine.grid.coverage import Shapes
from popengine.messages import N_
from popengine.region import Layer

MAX_CATEGORIES = 16
OTHER, BUILT_SHARE = N_("other"), N_("built share")
NOT_STREETS = r"rail|subway|tram|motorway|expressway|freeway|铁路|鐵路|地铁|高速"

Amounts = dict[Covariate, NDArray[np.float32]]
"""What each feature adds to a cell for each unit of its cover."""


@dataclass(frozen=True)
class Features:
    """The source of a vector layer's covariates."""

    covariates: tuple[Covariate, ...]
    shapes: Shapes
    amounts: tuple[NDArray[np.floating], ...]
    """Each covariate's, by feature."""

    @classmethod
    def of(cls, shapes: Shapes, amounts: Amounts) -> "Features":
        return cls(tuple(amounts), shapes, tuple(amounts.values()))

    def measure(self, tile: GeoBox) -> NDArray[np.float32]:
        near = self.shapes.meeting(tile)
        by_feature = self.shapes.cover(tile, near).astype(np.float64).T
        sums = np.empty((len(self.amounts), *tile.shape), np.float32)
        for plane, amount in zip(sums, self.amounts, strict=True):
            plane[:] = (by_feature @ amount[near]).reshape(plane.shape)
        return sums


def commonest(labels: pd.Series, amount: NDArray[np.floating], most: int) -> pd.Series:
    """The labels with the largest amounts kept, and the rest pooled."""
    sizes = pd.Series(amount, dtype=float).groupby(labels.to_numpy()).sum().round(3)
    return labels.where(labels.isin(sizes[(sizes > 0) & (sizes.index != "")].nlargest(most).index), OTHER)


def pois(name: str, layer: Layer, features: pd.DataFrame, shapes: Shapes, cell_size_m: float) -> Features:
    count = Covariate(name, N_("places"), basic=True, presence=True, smooth=True)
    ones = np.ones(len(features), np.float32)
    parts = {replace(part, smooth=True): amount for part, amount in _by_category(count, ones, features).items()}
    return Features.of(shapes, {count: ones} | parts)


def roads(name: str, layer: Layer, features: pd.DataFrame, shapes: Shapes, cell_size_m: float) -> Features:
    """Railways and expressways, along which nobody lives, have their own classes but stay out of the total."""
    length = Covariate(name, N_("road length"), basic=True, presence=True, smooth=True)
    metres = np.full(len(features), cell_size_m, np.float32)
    fast = _categories(features).str.contains(NOT_STREETS, case=False).to_numpy()
    parts = {
        replace(part, presence=not amount[fast].any()): amount
        for part, amount in _by_category(length, metres, features).items()
    }
    return Features.of(shapes, {length: metres * ~fast} | parts)


def areas(name: str, layer: Layer, features: pd.DataFrame, shapes: Shapes, cell_size_m: float) -> Features:
    categories = _categories(features)
    empty = categories.isin([str(category) for category in layer.empty]).to_numpy()
    built = ~empty if layer.built is None else categories.isin([str(category) for category in layer.built]).to_numpy()
    share = Covariate(name, BUILT_SHARE, basic=True, presence=True, smooth=True)
    amounts = {share: built.astype(np.float32)}
    if empty.any():
        amounts[Covariate(name, N_("empty share"), role="empty")] = empty.astype(np.float32)
    for part, amount in _by_category(Covariate(name, N_("share")), (~empty).astype(np.float32), features).items():
        amounts[land_class(part, built=bool(built[amount > 0].any()))] = amount
    return Features.of(shapes, amounts)


def land_class(share: Covariate, *, built: bool) -> Covariate:
    """The covariate of one class of land cover or land use."""
    return replace(share, basic=True, presence=built, smooth=built, part=True)


def _categories(features: pd.DataFrame) -> pd.Series:
    return features.get("category", pd.Series("", index=features.index, dtype=str))


def _by_category(whole: Covariate, amount: NDArray[np.float32], features: pd.DataFrame) -> Amounts:
    if (categories := _categories(features)).nunique() < 2:
        return {}
    codes, labels = pd.factorize(commonest(categories, amount, MAX_CATEGORIES), sort=True)
    part = replace(whole, basic=False, smooth=False, part=True)
    return {replace(part, detail=str(label)): amount * (codes == code) for code, label in enumerate(labels)}
