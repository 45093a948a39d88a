"""A smooth curve for each covariate, which together multiply a cell's weight."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numba import njit
from numpy.typing import NDArray

from popengine.methods.cells.totals import Floats

KNOT_QUANTILES = (0.15, 0.4, 0.65, 0.85, 0.98)
STEPS = len(KNOT_QUANTILES)
TYPICAL_CELLS = 2000

Floats32 = NDArray[np.float32]


@dataclass(frozen=True)
class Scales:
    """Each covariate's knots, and the value that stands in where it is missing."""

    knots: Floats32
    medians: Floats32

    @classmethod
    def of(cls, typical: Floats32) -> "Scales":
        """From covariates by typical cells. The lowest value is a knot by itself, since it is often most of them."""
        knots, medians = np.zeros((len(typical), STEPS + 1), np.float32), np.zeros(len(typical), np.float32)
        for row, values in enumerate(np.sort(typical)):
            if len(values := values[~np.isnan(values)]):
                knots[row], medians[row] = values[0], values[len(values) // 2]
                if len(above := values[values > values[0]]):
                    knots[row, 1:] = above[(np.array(KNOT_QUANTILES) * (len(above) - 1)).astype(int)]
        return cls(knots, medians)

    def ranks(self, values: Floats32) -> Floats32:
        """Covariates by cells of each value's place among the knots, from 0 to `STEPS`. Further rows are ignored."""
        return _ranks(np.ascontiguousarray(values[: len(self.knots)], np.float32), self.knots, self.medians)


@dataclass(frozen=True)
class Curves:
    scales: Scales
    heights: Floats
    """Covariates by knots: the logarithm of the factor there."""

    def log_factor(self, ranks: Floats32) -> Floats:
        """The sum of all the curves in each cell."""
        return self.heights[:, 0].sum() + _curve_sums(ranks, np.diff(self.heights).astype(np.float32)).astype(
            np.float64
        )

    def discounted(self, discounts: Floats) -> "Curves":
        """With a share taken off the weight at each covariate's knots."""
        return Curves(self.scales, self.heights + np.log1p(-discounts))

    def table(self, covariates: list[str]) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "covariate": pd.array(np.repeat(covariates, STEPS + 1), "string"),
                "if_missing": np.repeat(self.scales.medians, STEPS + 1),
                "knot": self.scales.knots.ravel(),
                "log_factor": self.heights.ravel(),
            }
        )

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> "Curves":
        knots, medians = np.array(table.knot, np.float32), np.array(table.if_missing[:: STEPS + 1], np.float32)
        return cls(Scales(knots.reshape(-1, STEPS + 1), medians), table.log_factor.to_numpy().reshape(-1, STEPS + 1))


def weighted_sum(weights: Floats, values: Floats32) -> Floats32:
    """The sum in each cell of some covariates, where most have no weight. A missing value counts as 0."""
    sums = np.zeros(values.shape[1], np.float32)
    for row in np.flatnonzero(weights):
        sums += np.float32(weights[row]) * np.fmax(values[row], 0)
    return sums


@njit(cache=True, nogil=True)
def _ranks(values: Floats32, knots: Floats32, medians: Floats32) -> Floats32:
    ranks = np.zeros(values.shape, np.float32)
    for row in range(len(values)):
        source, target, median = values[row], ranks[row], medians[row]
        for step in range(STEPS if knots[row, STEPS] > knots[row, 0] else 0):
            low = knots[row, step]
            slope = np.float32(1 / max(knots[row, step + 1] - low, 1e-30))
            for cell in range(len(source)):
                value = median if np.isnan(source[cell]) else source[cell]
                target[cell] += _ramp((value - low) * slope)
    return ranks


@njit(cache=True, nogil=True)
def _curve_sums(ranks: Floats32, steps: Floats32) -> Floats32:
    sums = np.zeros(ranks.shape[1], np.float32)
    for row in range(len(ranks)):
        for step in range(STEPS):
            rise, low, source = steps[row, step], np.float32(step), ranks[row]
            for cell in range(len(sums) if rise else 0):
                sums[cell] += rise * _ramp(source[cell] - low)
    return sums


@njit(cache=True, nogil=True, fastmath=True)
def unit_steps(ranks: Floats32, starts: NDArray[np.int64], mass: Floats32) -> tuple[Floats, Floats]:
    """Each unit's mass, and units by covariates by steps of how much of it has climbed that step."""
    sums, climbed = np.zeros(len(starts) - 1), np.zeros((len(starts) - 1, len(ranks), STEPS))
    for unit in range(len(sums)):
        own = mass[starts[unit] : starts[unit + 1]]
        sums[unit] = own.sum()
        for row in range(len(ranks)):
            source = ranks[row, starts[unit] : starts[unit + 1]]
            for step in range(STEPS):
                total, low = np.float32(0), np.float32(step)
                for piece in range(len(own)):
                    total += own[piece] * _ramp(source[piece] - low)
                climbed[unit, row, step] = total
    return sums, climbed


@njit(cache=True, nogil=True, inline="always")
def _ramp(value: np.float32) -> np.float32:
    value = value if value > np.float32(0) else np.float32(0)
    return value if value < np.float32(1) else np.float32(1)
