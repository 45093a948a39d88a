"""How complete the buildings are, and how many people live where they are missing.

A void is a place that the other layers settle and that has next to no buildings. It may be a gap in the map or an
industrial estate. The census says what share of the voids is lived in, first over the region and then unit by unit.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from popengine.covariates.buildings import FLOOR_AREA, FOOTPRINT
from popengine.covariates.covariate import Covariate
from popengine.covariates.neighbourhoods import RADII_CELLS
from popengine.methods.cells.members.curves import Floats32
from popengine.methods.cells.sample import TrainingData
from popengine.methods.cells.totals import NOISE, Floats

CROWDING = 1.3
"""A unit may hold this many times the usual people for its buildings before any are taken to be missing."""
VOID_SHARE = 0.09
"""A void fades as the buildings around a cell come to house this share of those whom the other layers expect."""
MAX_SMALL_CELL_M = 70
"""A larger cell is judged by its own buildings alone, and a smaller one by those around it too."""
FIRST_RATES, RATES_PER_MISSING = np.array([0.04, 0.002]), np.array([1.0, 2.0])
"""`Gaps.rates` as first believed: for a full layer, and further for the cube of the share that looks missing."""
HALF_LIVED_IN = 0.25
"""Half the voids are first taken for gaps when this share of built land and streets lies in them."""
GAP_SD, UNIT_GAP_SD = 1.5, 1.0
"""How far the log rates may be from that, and how far a unit's from the region's."""


@dataclass(frozen=True)
class Gaps:
    size_rows: list[int]
    """The covariates that hold the buildings' size around a cell."""
    m2_per_person: float
    """A void has faded to 1/e where the buildings have this size for each person whom the other layers expect."""
    rates: Floats
    """The share of the other layers' estimate that is kept: in voids, and everywhere since the layer is thin."""
    unit_factors: Floats

    def candidates(self, values: Floats32, by_land: Floats) -> Floats:
        """The other layers' estimate in voids, and everywhere."""
        size_m2 = values[self.size_rows].sum(axis=0)
        return np.stack([by_land * np.exp(-((size_m2 / (self.m2_per_person * by_land)) ** 2)), by_land])

    def by_unit(self, training: TrainingData, housed: Floats, unmapped: Floats) -> "Gaps":
        """People whom a unit's buildings do not explain are likelier to be in its gaps, so far as it has any."""
        totals, draws = training.totals, np.linspace(-3, 3, 25)[:, None]
        in_gaps = unmapped * np.exp(UNIT_GAP_SD * draws)
        squares = (totals.errors(housed + in_gaps) / NOISE) ** 2
        posterior = softmax(-(draws**2 + squares) / 2, axis=0) / (housed + in_gaps + 1e-30)
        factors = (posterior * np.exp(UNIT_GAP_SD * draws)).sum(axis=0) / posterior.sum(axis=0)
        return replace(self, unit_factors=np.where(totals.weight > 0, factors, 1)[training.count_of_unit])


def first_gaps(
    training: TrainingData, rows: list[list[int]], by_land: Floats, on_sharp: Floats, housed: Floats
) -> tuple[Gaps, float]:
    """The gaps before any fit, and the share of people that the buildings could house at the usual rate.

    The census cannot show gaps that are spread evenly through every unit. Built land and streets can: `on_sharp` is
    their part of the other layers' estimate `by_land`. `housed` is each count's people at the buildings' usual rate.
    """
    (here, around), values = rows, training.sample.values
    totals, size_m2 = training.totals, training.sums(values[here].sum(axis=0))
    people, people_per_m2 = totals.people * (totals.weight > 0), float(totals.mean(housed) / totals.mean(size_m2))
    mapped_share = np.minimum(people, CROWDING * housed).sum() / people.sum()
    rates = FIRST_RATES + RATES_PER_MISSING * (1 - mapped_share) ** 3
    gaps = Gaps(
        around,
        VOID_SHARE / people_per_m2,
        rates,
        np.ones(len(training.count_of_unit)),
    )
    in_voids = training.sums(gaps.candidates(values, by_land)[0] * on_sharp / by_land)
    void_share = people @ (in_voids / np.maximum(training.sums(by_land), 1e-30)) / people.sum()
    lived_in = void_share**4 / (void_share**4 + HALF_LIVED_IN**4)
    return replace(gaps, rates=rates + np.array([lived_in, 0])), mapped_share


def size_rows(covariates: Sequence[Covariate], layers: Collection[str], cell_size_m: float) -> list[list[int]]:
    """The rows of each building layer's floor area, or else its footprint: in a cell, and around it."""
    rows = {(each.layer, each.measure, each.radius_m): row for row, each in enumerate(covariates)}
    return [
        [rows.get((layer, FLOOR_AREA, radius_m), rows[layer, FOOTPRINT, radius_m]) for layer in sorted(layers)]
        for radius_m in (0, round(RADII_CELLS[0] * cell_size_m) * (cell_size_m <= MAX_SMALL_CELL_M))
    ]
