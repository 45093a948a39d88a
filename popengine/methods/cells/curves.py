"""A smooth curve for each covariate, which together multiply a cell's weight."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from popengine.methods.cells.totals import LEVEL_SD, Floats, Totals, fit_totals

KNOT_QUANTILES = (0.15, 0.4, 0.65, 0.85, 0.98)
STEPS = len(KNOT_QUANTILES)
TREND = 0.5
"""How much a covariate's steps share, so that a curve tends to keep its direction."""


@dataclass(frozen=True)
class Scales:
    """Each covariate's knots, and the value that stands in where it is missing."""

    knots: NDArray[np.float32]
    medians: NDArray[np.float32]

    @classmethod
    def of(cls, typical: NDArray[np.float32]) -> "Scales":
        """From covariates by typical cells. The lowest value is a knot by itself, since it is often most of them."""
        knots, medians = np.zeros((len(typical), STEPS + 1), np.float32), np.zeros(len(typical), np.float32)
        for row, values in enumerate(typical):
            if len(values := values[~np.isnan(values)]):
                knots[row], medians[row] = values.min(), np.median(values)
                if len(above := values[values > values.min()]):
                    knots[row, 1:] = np.quantile(above, KNOT_QUANTILES, method="lower")
        return cls(knots, medians)

    def ranks(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """Covariates by cells of each value's place among the knots, from 0 to `STEPS`."""
        return _ranks(np.ascontiguousarray(values, np.float32), self.knots, self.medians)


def curve_sums(ranks: NDArray[np.float32], steps: Floats) -> Floats:
    """The sum of all the curves in each cell. `steps` is each curve's rise from one knot to the next."""
    return _curve_sums(ranks, steps.astype(np.float32)).astype(np.float64)


def fit_curves(
    ranks: NDArray[np.float32], sd: Floats, starts: NDArray[np.int64], mass: Floats, totals: Totals
) -> tuple[Floats, float]:
    """The steps and the level that bring the `mass` of the pieces, which begin each unit at `starts`, to the totals."""
    sd = np.where(np.ptp(ranks, axis=1) > 0, sd, 0)
    mass = mass * (scale := totals.scale(_unit_steps(ranks[:0], starts, mass.astype(np.float32))[0]))
    sums, derivatives = _unit_steps(ranks, starts, mass.astype(np.float32))
    centre = np.tensordot(totals.weight, derivatives, 1) / (totals.weight @ sums)
    shape = np.column_stack([np.eye(STEPS), np.full(STEPS, TREND)])

    def curves(parameters: Floats) -> tuple[Floats, float]:
        steps = parameters[1:].reshape(len(sd), STEPS + 1) @ shape.T * sd[:, None]
        return steps, LEVEL_SD * parameters[0] - (steps * centre).sum()

    def unit_sums(parameters: Floats) -> tuple[Floats, Floats]:
        steps, level = curves(parameters)
        sums, by_step = _unit_steps(ranks, starts, (mass * np.exp(curve_sums(ranks, steps) + level)).astype(np.float32))
        by_parameter = (by_step - centre * sums[:, None, None]) @ shape * sd[:, None]
        return sums, np.column_stack([LEVEL_SD * sums, by_parameter.reshape(len(sums), -1)])

    steps, level = curves(fit_totals(unit_sums, 1 + len(sd) * (STEPS + 1), totals))
    return steps, level + np.log(scale)


@njit(cache=True, nogil=True)
def _ranks(values: Any, knots: Any, medians: Any) -> Any:
    ranks = np.zeros(values.shape, np.float32)
    for row in range(len(values)):
        source, target, median = values[row], ranks[row], medians[row]
        for step in range(STEPS):
            low = knots[row, step]
            slope = np.float32(1 / max(knots[row, step + 1] - low, 1e-30))
            for cell in range(len(source)):
                value = median if np.isnan(source[cell]) else source[cell]
                target[cell] += _ramp((value - low) * slope)
    return ranks


@njit(cache=True, nogil=True)
def _curve_sums(ranks: Any, steps: Any) -> Any:
    sums = np.zeros(ranks.shape[1], np.float32)
    for row in range(len(ranks)):
        for step in range(STEPS):
            rise, low, source = steps[row, step], np.float32(step), ranks[row]
            for cell in range(len(sums) if rise else 0):
                sums[cell] += rise * _ramp(source[cell] - low)
    return sums


@njit(cache=True, nogil=True, fastmath=True)
def _unit_steps(ranks: Any, starts: Any, mass: Any) -> Any:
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
