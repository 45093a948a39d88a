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
    group = np.empty(len(xy), np.int64)
    pending = [(np.arange(len(xy)), 0, max(round(len(xy) / size), 1))]
    while pending:
        points, first, groups = pending.pop()
        if groups == 1:
            group[points] = first
            continue
        points = points[np.argsort(xy[points, xy[points].std(axis=0).argmax()], kind="stable")]
        half = groups // 2
        cut = round(len(points) * half / groups)
        pending += [(points[:cut], first, half), (points[cut:], first + half, groups - half)]
    return group
