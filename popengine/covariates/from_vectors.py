"""Covariates of vector layers: amounts that each feature shares among the cells that it covers."""

from dataclasses import dataclass, field, replace

import geopandas as gpd
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from popengine.covariates.covariate import Covariate
from popengine.covariates.wild_values import listing, tamed, upper_bound, wildest
from popengine.grid.coverage import Shapes
from popengine.inputs.layers.attributes import is_street
from popengine.messages import N_
from popengine.region import Layer

MAX_CATEGORIES = 16
ORDINARY = 20
"""So many floors in a building, or places on one spot, are never wild."""
OTHER, OTHER_BUILT = N_("other"), N_("other built")
BUILT_SHARE, ROAD_LENGTH, PLACES = N_("built share"), N_("road length"), N_("places")
STREET_WEIGHTS = {
    r"residential|living|居住|小区|支路|街巷": 1.0,
    r"foot|path|track|trail|cycle|steps|bridle|raceway|construction|proposed|trunk|link|小路|步行|自行车": 0.05,
    r"service": 0.15,
}
"""How many homes line a metre of road, relative to a residential street. The first pattern that fits decides."""
OTHER_STREET_WEIGHT = 0.5

Amounts = dict[Covariate, NDArray[np.float32]]
"""What each feature adds to a cell for each unit of its cover."""


@dataclass(frozen=True)
class Features:
    """The source of a vector layer's covariates."""

    covariates: tuple[Covariate, ...]
    shapes: Shapes
    amounts: tuple[NDArray[np.floating], ...]
    """Each covariate's, by feature."""
    bounded: pd.DataFrame | None = field(default=None, kw_only=True)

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


def commonest(labels: pd.Series, amount: NDArray[np.floating], most: int, rest: str = OTHER) -> pd.Series:
    """The labels with the largest amounts kept, and the rest pooled."""
    sizes = pd.Series(amount, dtype=float).groupby(labels.to_numpy()).sum().round(3)
    return labels.where(labels.isin(sizes[(sizes > 0) & (sizes.index != "")].nlargest(most).index), rest)


def bounded_values(measure: str, values: pd.Series, features: gpd.GeoDataFrame) -> tuple[pd.Series, pd.DataFrame]:
    """Some features' values with the wild ones cut down, and a listing of those."""
    bound = max(upper_bound(values), ORDINARY)
    wild = values.iloc[wildest(values.to_numpy(), bound)]
    lon_lat = features.geometry.loc[wild.index].representative_point().to_crs(4326).get_coordinates().to_numpy()
    return pd.Series(tamed(values.to_numpy(), bound), values.index), listing(measure, wild, bound, lon_lat)


def pois(name: str, layer: Layer, features: gpd.GeoDataFrame, shapes: Shapes, cell_size_m: float) -> Features:
    """A geocoder puts every address that it cannot find on one spot, so the number on a spot is bounded."""
    count = Covariate(name, PLACES, basic=True, presence=True, smooth=True)
    x, y = np.asarray(shapes.bounds).T[:2]
    _spots, first, spot, on_spot = np.unique(x + 1j * y, return_index=True, return_inverse=True, return_counts=True)
    kept, bounded = bounded_values(N_("places on one spot"), pd.Series(on_spot, features.index[first], float), features)
    weights = (kept.to_numpy() / on_spot)[spot].astype(np.float32)
    parts = {replace(part, smooth=True): amount for part, amount in _by_category(count, weights, features).items()}
    return replace(Features.of(shapes, {count: weights} | parts), bounded=bounded)


def roads(name: str, layer: Layer, features: pd.DataFrame, shapes: Shapes, cell_size_m: float) -> Features:
    """Railways and expressways, along which nobody lives, have their own classes but stay out of the total."""
    length = Covariate(name, ROAD_LENGTH, basic=True, presence=True)
    streets = Covariate(name, N_("street length"), presence=True, smooth=True, role="streets")
    metres, weights = np.full(len(features), cell_size_m, np.float32), street_weights(_categories(features))
    parts = {
        replace(part, presence=bool(weights[amount > 0].all())): amount
        for part, amount in _by_category(length, metres, features).items()
    }
    return Features.of(shapes, {length: metres * (weights > 0), streets: metres * weights} | parts)


def street_weights(categories: pd.Series) -> NDArray[np.float32]:
    codes, labels = pd.factorize(categories)
    fits = [
        pd.Series(labels, dtype=str).str.contains(pattern, case=False).to_numpy(bool)[codes]
        for pattern in STREET_WEIGHTS
    ]
    return (np.select(fits, list(STREET_WEIGHTS.values()), OTHER_STREET_WEIGHT) * is_street(categories)).astype(
        np.float32
    )


def areas(name: str, layer: Layer, features: pd.DataFrame, shapes: Shapes, cell_size_m: float) -> Features:
    """Without a `built` list, a layer of one kind of area is all built, and a layer of many kinds has none built."""
    categories = _categories(features)
    empty = categories.isin([str(category) for category in layer.empty or ()]).to_numpy()
    built = categories.isin([str(category) for category in layer.built or ()]).to_numpy()
    if layer.built is None and categories[~empty].nunique() < 2:
        built = ~empty
    amounts = {}
    if built.any():
        share = Covariate(name, BUILT_SHARE, basic=True, presence=True, smooth=True, role="built")
        amounts[share] = built.astype(np.float32)
    if empty.any():
        amounts[Covariate(name, N_("empty share"), role="empty")] = empty.astype(np.float32)
    for is_built, rest in ((True, OTHER_BUILT), (False, OTHER)):
        chosen = ((built == is_built) & ~empty).astype(np.float32)
        parts = _by_category(Covariate(name, N_("share")), chosen, features, rest)
        amounts |= {land_class(part, built=is_built): amount for part, amount in parts.items() if amount.any()}
    return Features.of(shapes, amounts)


def land_class(share: Covariate, *, built: bool) -> Covariate:
    """The covariate of one class of land cover or land use."""
    return replace(share, basic=True, presence=built, smooth=built, part=True)


def _categories(features: pd.DataFrame) -> pd.Series:
    return features.get("category", pd.Series("", index=features.index, dtype=str))


def _by_category(whole: Covariate, amount: NDArray[np.float32], features: pd.DataFrame, rest: str = OTHER) -> Amounts:
    if (categories := _categories(features)).nunique() < 2:
        return {}
    codes, labels = pd.factorize(commonest(categories, amount, MAX_CATEGORIES, rest), sort=True)
    part = replace(whole, basic=False, smooth=False, part=True)
    return {replace(part, detail=str(label)): amount * (codes == code) for code, label in enumerate(labels)}
