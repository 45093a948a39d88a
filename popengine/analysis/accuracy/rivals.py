"""What a test shows of a run against each baseline and reference grid."""

from typing import Literal

import numpy as np

from popengine.analysis.accuracy.comparison import Comparison
from popengine.evaluation.metrics import EVEN_SPREAD, PUBLISHED, RESCALED

Outcome = Literal["won", "level", "lost", "undecided"]
LEVEL_WITHIN = 0.03
"""Scores that differ by less than this share of the larger are level."""
SAME_WITHIN = 0.005
CONFIDENCE = 0.95
RESAMPLES = 1000
MIN_AREAS = 20
"""Fewer finer counts than this decide nothing."""


def outcomes(comparison: Comparison) -> dict[tuple[str, str], Outcome]:
    """By rival, from the most accurate. Reference grids compete as rescaled."""
    rivals = [key for key in comparison.estimates if key != comparison.own and key[1] != PUBLISHED]
    rivals = [key for key in rivals if not repeats_even_spread(comparison, key)]
    rivals.sort(key=lambda key: comparison.score(key).misplaced_pct)
    return {key: _outcome(comparison, key) for key in rivals}


def repeats_even_spread(comparison: Comparison, key: tuple[str, str]) -> bool:
    """A baseline that has no layer to go by is no second rival."""
    even = comparison.estimates.get(EVEN_SPREAD)
    if key == EVEN_SPREAD or even is None:
        return False
    return np.abs(comparison.estimates[key] - even).sum() < SAME_WITHIN * even.sum()


def too_few_areas(comparison: Comparison) -> bool:
    return comparison.survey is not None and len(comparison.areas) < MIN_AREAS


def _outcome(comparison: Comparison, rival: tuple[str, str]) -> Outcome:
    own, other = comparison.score(comparison.own).misplaced_pct, comparison.score(rival).misplaced_pct
    clear = abs(own - other) > LEVEL_WITHIN * max(own, other) and not too_few_areas(comparison)
    if comparison.survey is None:
        clear = clear and _beyond_chance(comparison, rival)
        if rival[1] == RESCALED and not (clear and own < other):
            return "undecided"  # Such grids are made from the very counts that the hold-out hides.
    if not clear:
        return "level"
    return "won" if own < other else "lost"


def _beyond_chance(comparison: Comparison, rival: tuple[str, str]) -> bool:
    """A paired bootstrap over the hidden groups. The units of one group share a total, and so are not independent."""
    own, other = (np.abs(comparison.estimates[key] - comparison.counted) for key in (comparison.own, rival))
    gaps = np.bincount(comparison.areas.group, own - other)
    resampled = np.random.default_rng(0).choice(gaps, (RESAMPLES, len(gaps))).sum(axis=1)
    return np.mean(resampled * gaps.sum() > 0) > (1 + CONFIDENCE) / 2
