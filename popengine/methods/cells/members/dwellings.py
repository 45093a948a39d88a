"""The model of a region with buildings: people in the mapped ones, and people where buildings look missing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from popengine.covariates.buildings import LATER, UNRECOGNISED
from popengine.covariates.covariate import Covariate
from popengine.inputs.layers.building_uses import HOME_GROUPS
from popengine.methods.cells.members.curves import TYPICAL_CELLS, Curves, Floats32, Scales
from popengine.methods.cells.members.gaps import GAP_SD, Gaps, first_gaps, gap_signs
from popengine.methods.cells.members.land import LandEstimate, LandFit
from popengine.methods.cells.members.regression import CurvePrior, RatePrior, regress
from popengine.methods.cells.members.trust import curve_shares
from popengine.methods.cells.sample import TrainingData
from popengine.methods.cells.totals import Floats, Totals

USE_RATES = {"mixed": 0.7, "unknown": 0.7, "other": 0.1, LATER: 0.1}
"""The people first expected in a building, beside 1 in a home of its size."""
LARGE_FOOTPRINT_M2 = 1200.0
"""A building that covers this much is first taken to be half as likely a home as a small one."""
MAX_RATE = 0.6
"""People for each m² of a small home, beyond which no crowding explains a census and buildings must be missing."""
LEVEL_SD, GROUP_SD, USE_SD, SIZE_STEP_SD = 1.0, 0.4, 0.9, 0.5
"""How far the log rate of all buildings, a group of uses, one use and one step in size may be from that."""
SIZE_KNOTS = {"footprint_m2": np.arange(4.0, 13), "floors": np.arange(0, 5.6, 0.5)}
"""In powers of two."""
CURVE_SD = 0.45
RATED_ROW, GAP_FACTOR_ROW = -4, -3
"""Where a model's values hold the people by the buildings' rates, and the unit's factor on its gaps."""


@dataclass(frozen=True)
class HousingMembers:
    """A cell's people are its buildings times their rates, times the curves, plus what its gaps hold."""

    land: LandEstimate
    rates: Floats
    """One for each building type."""
    curves: Curves
    gaps: Gaps

    def predictions(self, values: Floats32, ranks: Floats32) -> list[Floats]:
        """The log people of each cell, and the same without the buildings' curves."""
        unmapped = self.unmapped(values, ranks)
        return [np.log(self.housed(values) + unmapped), np.log(values[RATED_ROW] + unmapped)]

    def housed(self, values: Floats32) -> Floats:
        built, people = np.flatnonzero(values[RATED_ROW]), np.zeros(values.shape[1])
        ranks = self.curves.scales.ranks(values.take(built, axis=1))
        people[built] = values[RATED_ROW, built] * np.exp(self.curves.log_factor(ranks))
        return people

    def unmapped(self, values: Floats32, ranks: Floats32) -> Floats:
        """The people of each cell whose buildings look missing."""
        return self.gaps.rates @ self.gaps.candidates(values, self.land.people(values, ranks)) * values[GAP_FACTOR_ROW]

    def by_unit(self, training: TrainingData, values: Floats32, ranks: Floats32) -> "HousingMembers":
        """With each unit's own factor on its gaps, given the sampled pieces' values and ranks."""
        housed, unmapped = training.sums(self.housed(values)), training.sums(self.unmapped(values, ranks))
        return replace(self, gaps=self.gaps.by_unit(training, housed, unmapped))


def fit_housing(
    land_fit: LandFit, covariates: Sequence[Covariate], types: pd.DataFrame, cell_size_m: float
) -> HousingMembers:
    training, land = land_fit.training, land_fit.estimate()
    values, totals = training.sample.values, training.totals
    built = training.where(np.diff(training.sample.buildings.indptr) > 0)
    amounts = built.sample.buildings
    rates = _relative_rates(types, built.sample.area @ amounts)
    rates = rates * min(_usual_rate(totals, built.sums(amounts @ rates)), MAX_RATE)

    by_land, on_sharp = land.people(values, land_fit.ranks), land_fit.people_on(land, land_fit.terms.sharp)
    signs = _signs(land_fit, land, training.people(by_land), covariates, set(types.layer), cell_size_m)
    gaps, mapped_share = first_gaps(training, signs, by_land, on_sharp, built.sums(amounts @ rates))
    candidates = training.summing() @ gaps.candidates(values, by_land).T

    rates = rates * mapped_share**2
    scales = Scales.of(built.sample.values[:, built.typical(TYPICAL_CELLS)])
    ranks = scales.ranks(built.sample.values)
    shares = curve_shares(covariates, ranks, land_fit.evidence.trust)
    curves = CurvePrior(scales, ranks, CURVE_SD * shares, straightness=0)
    terms = RatePrior(amounts, rates, _design(types, amounts, rates))
    fit = regress(built, terms, curves, beside=candidates * gaps.rates, beside_sd=GAP_SD)

    return HousingMembers(land, fit.rates, fit.curves, gaps.scaled(fit.beside))


def _signs(
    land_fit: LandFit,
    land: LandEstimate,
    people: Floats,
    covariates: Sequence[Covariate],
    building_layers: Collection[str],
    cell_size_m: float,
) -> Floats:
    """A layer shows settled land as far as it is trusted, and by its share of the people in the land estimate."""
    sample = land_fit.training.sample
    amounts = np.fmax(sample.values, 0)
    on_each = land.rates * (amounts @ sample.area)
    shares = pd.Series(land_fit.evidence.trust * on_each / (on_each.sum() + 1e-30))
    by_layer = shares.groupby([each.layer for each in covariates]).sum().to_dict()
    return gap_signs(covariates, building_layers, by_layer, amounts @ people / people.sum(), cell_size_m)


def _usual_rate(totals: Totals, amount: Floats) -> float:
    """People per amount in the median unit. Units count by their amount, so that the well-mapped ones decide."""
    known = (amount > 0) & (totals.people > 0) & (totals.weight > 0)
    return float(np.quantile(totals.people[known] / amount[known], 0.5, weights=amount[known], method="inverted_cdf"))


def _relative_rates(types: pd.DataFrame, amount: Floats) -> Floats:
    """The more of a layer is recognised as homes, the less likely are its other labels to mean homes too."""
    homes, unrecognised = amount[types.group.isin(HOME_GROUPS)].sum(), amount[types.group == UNRECOGNISED].sum()
    rate = np.average([USE_RATES["other"], USE_RATES["unknown"]], weights=[homes + 1e-30, unrecognised + 1e-30])
    by_use = types.group.map(USE_RATES | {UNRECOGNISED: rate}).fillna(1.0)
    return (by_use / (1 + types.footprint_m2 / LARGE_FOOTPRINT_M2)).to_numpy(float)


def _design(types: pd.DataFrame, amounts: sparse.csr_array, rates: Floats) -> Floats:
    """Types by parameters. A rare use keeps close to its group, and a rare size to the next."""
    people = rates * amounts.sum(axis=0) + 1e-30
    groups = {LEVEL_SD: types.layer, GROUP_SD: types.layer + types.group, USE_SD: types.layer + types.group + types.use}
    columns = [pd.get_dummies(labels).to_numpy(float) * sd for sd, labels in groups.items()]
    for key, knots in SIZE_KNOTS.items():
        steps = np.clip((np.log2(types[key].to_numpy(float))[:, None] - knots[:-1]) / np.diff(knots), 0, 1)
        columns.append((steps - np.average(steps, axis=0, weights=people)) * SIZE_STEP_SD)
    return np.hstack(columns)
