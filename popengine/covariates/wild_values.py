"""Bounds on the few values that lie far above all others of their layer, such as a typo or a gas flare."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

HEADROOM = 2.0
WILD_SHARE, WILD_COUNT = 0.001, 4
"""The largest values, up to this share of all or this number if that is more, have no say in the bound."""
MAX_LISTED = 20


def upper_bound(values: ArrayLike, headroom: float = HEADROOM) -> float:
    """`headroom` times the largest of the positive values that is not among the very largest."""
    values = np.ravel(values)
    if not len(values := values[values > 0]):
        return np.inf
    rank = len(values) - 1 - min(max(WILD_COUNT, int(WILD_SHARE * len(values))), (len(values) - 1) // 2)
    return headroom * float(np.partition(values, rank)[rank])


def tamed(values: NDArray[np.floating], bound: float) -> NDArray[np.floating]:
    """A value some times above the bound ends as many times below it: the wilder it is, the less it is believed."""
    return np.where(values > bound, bound * (bound / np.maximum(values, bound)), values) if bound < np.inf else values


def wildest(values: NDArray[np.floating], bound: float) -> NDArray[np.int64]:
    """The positions of the largest values above a bound, largest first."""
    above = np.flatnonzero(values > bound)
    return above[np.argsort(-values[above], kind="stable")[:MAX_LISTED]]


def listing(measure: str, values: ArrayLike, bound: float, lon_lat: NDArray[np.float64]) -> pd.DataFrame:
    """Rows of a run's table `bounded`."""
    lon, lat = np.reshape(lon_lat, (-1, 2)).T
    return pd.DataFrame(
        {"measure": measure, "value": np.asarray(values, float), "bound": bound, "lon": lon, "lat": lat}
    )
