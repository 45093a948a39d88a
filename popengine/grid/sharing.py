"""Sharing each group's total among its members, by weight."""

import numpy as np
from numpy.typing import NDArray


def share_by_weight(
    weight: NDArray[np.floating], group: NDArray[np.integer], totals: NDArray[np.floating] | None = None
) -> NDArray[np.float64]:
    """Each member's part of its group's total, which is 1 unless given. A group with no weight gets nothing."""
    group_weight = np.bincount(group, weight)[group]
    share = np.divide(weight, group_weight, out=np.zeros(len(group)), where=group_weight > 0)
    return share if totals is None else share * totals[group]
