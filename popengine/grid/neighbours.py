"""Groups of census units: parents, and neighbours."""

import geopandas as gpd
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from popengine.inputs.census.units import Census


def descendants(census: Census) -> sparse.csr_array:
    """Parents by units, 1 where the unit lies in the parent, at any remove."""
    shape = (len(census.parents), len(census.units))
    members, parent = sparse.csr_array(shape), census.units.parent.to_numpy(np.int64)
    while len(units := np.flatnonzero(parent >= 0)):
        members += sparse.csr_array((np.ones(len(units)), (parent[units], units)), shape)
        parent = np.append(census.parents.parent.to_numpy(np.int64), -1)[parent]
    return members


def centres(units: gpd.GeoDataFrame) -> NDArray[np.float64]:
    return units.centroid.get_coordinates().to_numpy()


def neighbour_groups(xy: NDArray[np.float64], size: float) -> NDArray[np.int64]:
    """A group number for each point. The points are cut across their longer side until about `size` are left."""
    order = np.arange(len(xy))
    points, groups = np.array([len(xy)]), np.array([max(round(len(xy) / size), 1)])
    while (groups > 1).any():  # Each round halves all the parts, which lie one after another in `order`.
        part, along = np.repeat(np.arange(len(points)), points), xy[order].T
        spreads = [np.bincount(part, (axis - (np.bincount(part, axis) / points)[part]) ** 2) for axis in along]
        is_tall = spreads[1] > spreads[0] * (1 + 1e-9)
        order = order[np.lexsort([np.where(is_tall[part], along[1], along[0]), part])]
        cut = np.round(points * (groups // 2) / groups).astype(int)
        points, groups = np.ravel([cut, points - cut], "F"), np.ravel([groups // 2, groups - groups // 2], "F")
        points, groups = points[groups > 0], groups[groups > 0]
    group = np.empty(len(xy), np.int64)
    group[order] = np.repeat(np.arange(len(points)), points)
    return group
