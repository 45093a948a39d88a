"""80% intervals for the people in any area.

A unit's total is known, so all doubt is about the share of it that lies in the area. The hold-out shows how far the
log-odds of a share are off, and how that grows as the share shrinks. Cells' errors are never added up.
"""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from popengine.grid.neighbours import neighbour_groups
from popengine.grid.sharing import share_by_weight

if TYPE_CHECKING:
    from popengine.evaluation.holdout import HoldOut

LEVELS = (0.1, 0.9)
GROUP_SIZES = (2, 4, 8, 16, 32)
MIN_PAIRS = 4
POWER = 0.75
"""Errors that were independent at each halving of an area would give 0.5, and errors that were the same at each, 1.
A hold-out spans too few halvings to tell, and fitting this made intervals cover anything from 45% to 92%."""
WHOLE = 1e-4
"""A share this close to all or none of a unit is taken for it."""

Floats = NDArray[np.float64]


def calibrate(holdout: "HoldOut", people: Floats, xy: Floats, method: str) -> pd.DataFrame | None:
    """One row: the log-odds of a share `p` below a half are off by `low` to `high` times `ln(1 / p) ** power`."""
    estimated, counted = _shares(holdout, people, xy, method)
    if len(estimated) < MIN_PAIRS:
        return None
    # A share above a half is its remainder's mirror image.
    error = (_log_odds(counted) - _log_odds(estimated)) * np.where(estimated > 0.5, -1, 1)
    low, high = np.quantile(error / _spread(np.minimum(estimated, 1 - estimated), POWER), LEVELS)
    return pd.DataFrame({"power": [POWER], "low": min(low, 0), "high": max(high, 0), "pairs": len(error)})


def interval(calibration: pd.DataFrame | None, part: sparse.sparray, whole: Floats) -> pd.DataFrame:
    """`low`, `high` and `extrapolated` for each area, from its estimated `part` of each unit's `whole`."""
    part = sparse.coo_array(part)
    part.sum_duplicates()
    area, total, areas = part.row, np.asarray(whole, float)[part.col], part.shape[0]
    share = np.divide(part.data, total, out=np.zeros(len(total)), where=total > 0)
    cut = (share > 0) & (share < 1 - WHOLE) & ((share > WHOLE) | (np.bincount(area, share, areas)[area] < 1 - WHOLE))
    bounds = np.full((2, cut.sum()), np.nan) if calibration is None else share_bounds(calibration, share[cut])
    # Each unit's error is about its own total, so those of different units are taken as independent.
    below, above = (np.sqrt(np.bincount(area[cut], gap**2, areas)) for gap in (bounds - share[cut]) * total[cut])
    people = np.bincount(area, part.data, areas)
    extrapolated = (np.bincount(area, share, areas) < 1 - WHOLE) & (np.bincount(area, cut, areas) > 0)
    return pd.DataFrame({"low": np.maximum(people - below, 0), "high": people + above, "extrapolated": extrapolated})


def share_bounds(calibration: pd.DataFrame, share: Floats) -> Floats:
    """The low and the high end for shares of a unit that lie between 0 and 1."""
    power, low, high = calibration[["power", "low", "high"]].iloc[0]
    smaller = np.minimum(share, 1 - share)
    ends = 1 / (1 + np.exp(-np.clip(_log_odds(smaller) + np.outer([low, high], _spread(smaller, power)), -50, 50)))
    return np.where(share > 0.5, 1 - ends[::-1], ends)


def _shares(holdout: "HoldOut", people: Floats, xy: Floats, method: str) -> tuple[Floats, Floats]:
    """Each populated unit's estimated and counted share, within groups of several sizes inside its hidden parent."""
    estimates, pairs = holdout.estimates[method], []
    for parent, units in pd.Series(holdout.group).groupby(holdout.group).indices.items():
        if parent < 0:
            continue
        for size in sorted({min(size, len(units)) for size in GROUP_SIZES}):
            group = neighbour_groups(xy[units], size)
            pairs.append([share_by_weight(amount[units], group) for amount in (estimates, people)])
    shares = np.hstack(pairs)
    estimated, counted = shares[:, ((shares > 0) & (shares < 1)).all(axis=0)]
    return estimated, counted


def _spread(share: Floats, power: float) -> Floats:
    return (-np.log(share)) ** power


def _log_odds(share: Floats) -> Floats:
    return np.log(share / (1 - share))
