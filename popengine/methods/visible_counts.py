"""The counts of a census that a fit may see."""

import geopandas as gpd
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from popengine.grid.neighbours import centres, descendants, neighbour_groups
from popengine.inputs.census.units import Census
from popengine.methods.interface import Counts

MIN_GROUPS = 6
"""A test that hides counts needs this many parents, or else it makes groups."""
MADE_GROUP_UNITS = 8


def made_groups(units: gpd.GeoDataFrame) -> NDArray[np.int64]:
    """Groups of about eight neighbours, which stand in for parents. A small region gets smaller groups."""
    return neighbour_groups(centres(units), np.clip(len(units) / MIN_GROUPS, 2, MADE_GROUP_UNITS))


def visible_counts(census: Census, hidden: NDArray[np.int64] | None = None) -> Counts:
    """Every level of the census. Units that share a number from 0 up in `hidden` show only their total."""
    units = np.arange(len(census.units))
    row = (
        units if hidden is None else np.unique(np.where(hidden < 0, units, len(units) + hidden), return_inverse=True)[1]
    )
    finest = sparse.csr_array((np.ones(len(units)), (row, units)))
    parents = descendants(census)
    # A parent adds something only when it is made of several whole rows.
    shared = (parents @ finest.T).tocoo()
    split = np.bincount(shared.row, shared.data < np.bincount(row)[shared.col], parents.shape[0]) > 0
    parents = parents[np.flatnonzero((np.bincount(shared.row, minlength=parents.shape[0]) > 1) & ~split)]
    members = sparse.vstack([finest, parents], format="csr")
    people = (members @ census.units.population.to_numpy(float)).round(6)
    return Counts(members, people, np.arange(len(people)) < finest.shape[0])
