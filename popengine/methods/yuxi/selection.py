"""Which categories of POI to keep, how to weigh them, and how far their kernels reach."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popengine.methods.trees.random_forest import grow_forest

RANKED = 15
MAX_CORRELATION = 0.95
KEPT = 10
TREES = 100


@dataclass(frozen=True)
class Selection:
    radius_m: int
    mix: NDArray[np.float64]
    """The weight of every category in the merged density; 0 for those that were not kept."""
    tables: dict[str, pd.DataFrame]


def select_places(
    names: tuple[str, ...], counts: NDArray, densities: dict[int, NDArray], target: NDArray, seed: int
) -> Selection:
    """`counts`, and the mean `densities` at each radius, are categories by rows."""
    importance = grow_forest(counts, target, TREES, seed).gains
    top = np.argsort(-importance, kind="stable")[:RANKED]
    correlations = _correlations(counts[top])
    places: list[int] = []
    for place in range(len(top)):
        if len(places) < KEPT and (np.abs(correlations[place, places]) <= MAX_CORRELATION).all():
            places.append(place)
    kept = top[places]
    mixes = {radius: _mix(density, kept, target, seed) for radius, density in densities.items()}
    fits = {radius: _correlations(np.array([mixes[radius] @ densities[radius], target]))[0, 1] for radius in mixes}
    radius = max(fits, key=fits.__getitem__)
    labels = np.array(names)[top]
    ranking = {
        "category": labels,
        "importance": importance[top],
        "kept": np.isin(top, kept),
        "weight": mixes[radius][top],
    }
    pairs = {"category": labels.repeat(len(top)), "other": np.tile(labels, len(top)), "r": correlations.ravel()}
    curve = {"radius_m": list(fits), "r": list(fits.values()), "best": [tried == radius for tried in fits]}
    tables = {"poi_ranking": ranking, "poi_correlation": pairs, "poi_radius": curve}
    return Selection(radius, mixes[radius], {name: pd.DataFrame(columns) for name, columns in tables.items()})


def _mix(density: NDArray, kept: NDArray, target: NDArray, seed: int) -> NDArray[np.float64]:
    """Weights in proportion to %IncMSE, or equal ones where no category helps."""
    increases = grow_forest(density[kept], target, TREES, seed, out_of_bag=True).error_increases.clip(min=0)
    mix = np.zeros(len(density))
    mix[kept] = increases if increases.any() else 1
    return mix / mix.sum()


def _correlations(values: NDArray) -> NDArray[np.float64]:
    """Pearson's r between rows, and 0 for a row that never varies."""
    deviations = values - values.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(deviations, axis=1, keepdims=True)
    directions = deviations / np.where(lengths > 0, lengths, 1)
    return directions @ directions.T
