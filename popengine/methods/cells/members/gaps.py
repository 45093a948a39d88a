"""How complete the buildings are, and how many people live where they are missing.

A void is land that the other layers settle and that has next to no buildings, nor many around it. It may be a gap in
the map or an industrial estate. A hole is a void that looks like a gap: its streets or built land are as dense as
where people live, and buildings begin again just beyond it. The census says what share of each is lived in, first
over the region and then unit by unit.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from popengine.covariates.buildings import FLOOR_AREA, FOOTPRINT, OCCUPIED
from popengine.covariates.covariate import Covariate
from popengine.covariates.neighbourhoods import RADII_CELLS
from popengine.methods.cells.members.curves import Floats32, weighted_sum
from popengine.methods.cells.sample import TrainingData
from popengine.methods.cells.totals import NOISE, Floats

SIGNS = ["size_m2", "settled", "built_near", "built_far"]
"""A cell's floor area; then, beside 1 where people usually live, the other layers' presence around it, and the share
of cells with buildings around it and further out."""
NEAR_M, FAR_M = 75.0, 250.0
USUAL_BUILT = 0.85
"""The share of the land near a home that counts as built on."""
MAX_SIGN = 1.3
"""Streets or buildings much denser than usual make a gap no likelier."""
HALF_HOLE, HOLE_STEEPNESS, EMPTY_POWER = 0.4, 4, 1.3
"""A void is half a hole where the product of `settled`, `built_far` and the empty share near it comes to this."""
CROWDING = 1.3
"""A unit may hold this many times the usual people for its buildings before any are taken to be missing."""
VOID_SHARE = 0.09
"""A void fades as a cell's buildings come to house this share of those whom the other layers expect."""
RATE_NAMES = ["hole_rate", "void_rate", "thin_rate"]
FIRST_RATES, RATES_PER_MISSING = np.array([0.25, 0.003, 0.0002]), np.array([0.0, 1.5, 3.0])
"""`Gaps.rates` as first believed: for a full layer, and further for the missing share to the fourth power."""
MAX_GAP_RATE = 3.0
"""A hole also stands for its rim, where a few buildings are left, so it may hold more than the other layers expect."""
FIT_POWERS = np.array([1.3, 1.0, 1.0])
"""The buildings' curves take up a part of what holes do to the totals, so the fit moves their rate too little."""
HALF_LIVED_IN = 0.25
"""Half the voids are first taken for gaps when this share of built land and streets lies in them."""
GAP_SD, UNIT_GAP_SD = 1.5, 0.5
"""How far the log rates may be from that, and how far a unit's from the region's."""


@dataclass(frozen=True)
class Gaps:
    signs: Floats
    """`SIGNS` by covariates: each is a weighted sum of a few."""
    m2_per_person: float
    """A void has faded to 1/e where the buildings have this size for each person whom the other layers expect."""
    rates: Floats
    """The share of the other layers' estimate that is kept: in holes, in voids, and everywhere as the layer is thin."""
    unit_factors: Floats

    def candidates(self, values: Floats32, by_land: Floats) -> Floats:
        """The other layers' estimate in holes, in voids, and everywhere."""
        size_m2, settled, built_near, built_far = (weighted_sum(weights, values) for weights in self.signs)
        unbuilt = by_land * np.exp(
            -np.square(np.minimum(size_m2 / (self.m2_per_person * by_land), 9), dtype=np.float32)
        )
        empty = np.maximum(1 - USUAL_BUILT * built_near, 1e-3)
        likeness = np.minimum(settled, MAX_SIGN) * np.minimum(built_far, MAX_SIGN) * empty**EMPTY_POWER
        odds = (np.maximum(likeness, 1e-3) / HALF_HOLE) ** HOLE_STEEPNESS
        return np.stack([unbuilt * (odds / (1 + odds)), unbuilt * empty**2, by_land])

    def scaled(self, factors: Floats) -> "Gaps":
        return replace(self, rates=np.minimum(self.rates * factors**FIT_POWERS, MAX_GAP_RATE))

    def by_unit(self, training: TrainingData, housed: Floats, unmapped: Floats) -> "Gaps":
        """People whom a unit's buildings do not explain are likelier to be in its gaps, so far as it has any."""
        totals, draws = training.totals, np.linspace(-3, 3, 25)[:, None]
        factors = np.exp(UNIT_GAP_SD * draws)
        squares = (totals.errors(housed + unmapped * factors) / NOISE) ** 2
        expected = (softmax(-(draws**2 + squares) / 2, axis=0) * factors).sum(axis=0)
        return replace(self, unit_factors=np.where(totals.weight > 0, expected, 1)[training.count_of_unit])


def first_gaps(
    training: TrainingData, signs: Floats, by_land: Floats, on_sharp: Floats, housed: Floats
) -> tuple[Gaps, float]:
    """The gaps before any fit, and the share of people that the buildings could house at the usual rate.

    The census cannot show gaps that are spread evenly through every unit. Built land and streets can: `on_sharp` is
    their part of the other layers' estimate `by_land`. `housed` is each count's people at the buildings' usual rate.
    """
    totals, values = training.totals, training.sample.values
    people_per_m2 = float(totals.mean(housed) / totals.mean(training.sums(weighted_sum(signs[0], values))))
    people = totals.people * (totals.weight > 0)
    mapped_share = np.minimum(people, CROWDING * housed).sum() / people.sum()
    rates = FIRST_RATES + RATES_PER_MISSING * (1 - mapped_share) ** 4
    gaps = Gaps(signs, VOID_SHARE / people_per_m2, rates, np.ones(len(training.count_of_unit)))
    in_voids = gaps.candidates(values, by_land)[1] * on_sharp / by_land
    void_share = np.average(in_voids / by_land, weights=training.people(by_land))
    lived_in = void_share**4 / (void_share**4 + HALF_LIVED_IN**4)
    # Only a layer that is otherwise full can have holes.
    return replace(gaps, rates=(rates + np.array([0, lived_in, 0])) * [mapped_share**2, 1, 1]), mapped_share


def gap_signs(
    covariates: Sequence[Covariate],
    building_layers: Collection[str],
    layer_shares: Mapping[str, float],
    usual: Floats,
    cell_size_m: float,
) -> Floats:
    """`Gaps.signs`, from each other layer's share in settling land, and each covariate's mean where people live."""
    rows = {(each.layer, each.measure, each.radius_m): row for row, each in enumerate(covariates) if not each.part}
    radii_m = [0, *(round(radius * cell_size_m) for radius in RADII_CELLS)]

    def around(layers: Collection[str], measure: str, wanted_m: float) -> Floats:
        """A neighbourhood of any radius lies between two of those that are measured."""
        weights = np.zeros(len(covariates))
        for radius_m, alone in zip(radii_m, np.eye(len(radii_m)), strict=True):
            weights[[rows[layer, measure, radius_m] for layer in layers]] = np.interp(wanted_m, radii_m, alone)
        return weights / (weights @ usual + 1e-30)

    size, settled = np.zeros((2, len(covariates)))
    size[[rows.get((layer, FLOOR_AREA, 0), rows[layer, FOOTPRINT, 0]) for layer in building_layers]] = 1
    for each in covariates:
        if each.presence and each.smooth and not each.part and (share := layer_shares[each.layer]):
            settled += share * around([each.layer], each.measure, NEAR_M)
    return np.stack([size, settled, *(around(building_layers, OCCUPIED, radius_m) for radius_m in (NEAR_M, FAR_M))])
