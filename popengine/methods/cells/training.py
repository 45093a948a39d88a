"""The sample and the counts of one fit, brought together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from popengine.methods.cells.rates import fit_rates
from popengine.methods.cells.sample import Sample
from popengine.methods.cells.totals import NOISE, Floats, Totals
from popengine.methods.interface import Counts

SPARSE_BUILDINGS = 8.0
"""A unit with this many times the usual people per amount of building is missing most of its buildings."""
MAX_UNMAPPED_SHARE = 0.05
"""A building layer is not full when such units hold this share of the people."""
GAPS_ERROR_RATIO = 0.9
"""Nor is it when people in the cells with no building cut the units' errors to this part."""
MAX_OUTDOORS = {25: 0.7, 50: 0.45, 100: 0.25}
"""Nor when this share of the POIs and of the built land lies in such cells, by their size in metres."""
TYPICAL_CELLS = 2000
TYPICAL_BY_PEOPLE = 0.25


@dataclass(frozen=True)
class Training:
    """The finest counts that may be seen, each with its sampled pieces. Coarser levels would add nothing to them."""

    totals: Totals
    amounts: sparse.csr_array
    """Counts by the terms that can have a rate."""
    pieces: NDArray[np.int64]
    """Positions in the sample, sorted by count."""
    starts: NDArray[np.int64]
    """Where each count's pieces begin."""
    area: Floats
    only_buildings: bool
    unmapped: NDArray[np.int64]

    @classmethod
    def of(cls, sample: Sample, counts: Counts, terms: pd.DataFrame, cell_size_m: float) -> "Training | None":
        """None when no sampled cell lies in a unit with people."""
        members, people = counts.members[counts.finest], counts.people[counts.finest]
        units = members.shape[1]
        bare, built = members @ sample.unit_amounts[:units], members @ sample.unit_amounts[units:]
        missing = _missing_buildings(built @ terms.group.notna().to_numpy(), people)
        direct = (built * terms.direct.to_numpy()).tocsr()
        only_buildings = bool(people[missing].sum() < MAX_UNMAPPED_SHARE * people.sum())
        only_buildings = only_buildings and not _is_thin(terms, built, bare, people, cell_size_m)
        only_buildings = only_buildings and not _has_gaps(terms, direct, bare, Totals.of(people, ~missing))
        row = (members.T @ np.arange(len(people))).astype(np.int64)
        pieces = np.flatnonzero(sample.built | (not only_buildings))
        pieces = pieces[np.argsort(row[sample.unit[pieces]], kind="stable")]
        starts = np.searchsorted(row[sample.unit[pieces]], np.arange(len(people) + 1))
        used = (np.diff(starts) > 0) & (members @ ~sample.drawn == 0) & ~(missing & only_buildings)
        if not people[used].any():
            return None
        amounts = direct if only_buildings else built + bare
        return cls(
            Totals.of(people, used),
            amounts,
            pieces,
            starts,
            sample.area[pieces],
            only_buildings,
            np.flatnonzero(missing[row] & only_buildings),
        )

    @property
    def row(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def sums(self, values: Floats) -> Floats:
        return np.bincount(self.row, values, len(self.starts) - 1).astype(np.float64)

    def typical(self, count: int = TYPICAL_CELLS, mass: Floats | None = None) -> NDArray[np.int64]:
        """Positions among the pieces, spread partly by the units' weights and partly by area, or by `mass`."""
        mass = self.area if mass is None else mass
        by_unit = mass * (self.totals.weight / np.maximum(self.sums(mass), 1e-30))[self.row]
        share = TYPICAL_BY_PEOPLE * by_unit / by_unit.sum() + (1 - TYPICAL_BY_PEOPLE) * mass / mass.sum()
        return np.searchsorted(np.cumsum(share), (np.arange(count) + 0.5) / count)


def _is_thin(
    terms: pd.DataFrame, built: sparse.csr_array, bare: sparse.csr_array, people: Floats, cell_size_m: float
) -> bool:
    """Whether every other layer that implies buildings finds most missing. The census cannot see even gaps."""
    layers = pd.get_dummies(terms.layer.where(terms.indoors)).to_numpy(float)
    outdoors, whole = bare @ layers, (bare + built) @ layers
    share = pd.DataFrame(outdoors) / whole
    shares = (share.mul(people, axis=0).sum() / share.notna().mul(people, axis=0).sum()).dropna()
    return bool(len(shares) and shares.min() > np.interp(cell_size_m, list(MAX_OUTDOORS), list(MAX_OUTDOORS.values())))


def _has_gaps(terms: pd.DataFrame, direct: sparse.csr_array, bare: sparse.csr_array, totals: Totals) -> bool:
    """Whether the census is clearly better explained when the other layers may fill in between the buildings."""
    alone, filled = (
        np.minimum(np.abs(totals.errors(amounts @ fit_rates(terms, amounts, totals))), 1) @ totals.weight
        for amounts in (direct, direct + bare)
    )
    return bool(filled < GAPS_ERROR_RATIO * alone - NOISE)


def _missing_buildings(amount: Floats, people: Floats) -> NDArray[np.bool_]:
    """The counts with people and too few buildings for them. The rate of the well-mapped ones sets the bar."""
    known = (amount > 0) & (people > 0)
    if not known.any():
        return people > 0
    usual = np.quantile(people[known] / amount[known], 0.5, weights=amount[known], method="inverted_cdf")
    return people > SPARSE_BUILDINGS * usual * amount
