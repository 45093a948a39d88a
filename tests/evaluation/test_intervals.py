import numpy as np
import pandas as pd
from scipy import sparse

from popengine.evaluation.holdout import HoldOut
from popengine.evaluation.intervals import calibrate, interval

CALIBRATION = pd.DataFrame({"power": [0.2], "low": [-0.4], "high": [0.3]})


def test_whole_units_close_to_the_census_even_with_no_calibration():
    part = sparse.csr_array([[100.0, 0], [100, 50], [0, 0], [30, 0]])
    found = interval(None, part, np.array([100.0, 50]))
    np.testing.assert_array_equal(found[["low", "high"]].T, [[100, 150, 0, np.nan]] * 2)


def test_an_interval_widens_as_the_share_shrinks_and_is_then_extrapolated():
    people = np.array([0.5, 10, 100, 500, 900, 1000])
    found = interval(CALIBRATION, sparse.csr_array(people[:, None]), np.array([1000.0]))
    assert (np.diff((found.high - found.low) / people) < 0).all()
    assert ((found.low <= people) & (people <= found.high) & (found.high <= 1000)).all()
    assert found.extrapolated.tolist() == [True] * 5 + [False]


def test_intervals_cover_about_four_in_five_units_of_another_census():
    def census(seed):
        rng = np.random.default_rng(seed)
        group, guess = np.arange(1600) // 8, rng.lognormal(6, 0.7, 1600)
        people = guess * rng.lognormal(0, 0.4, 1600)
        totals = np.bincount(group, people)
        return group, guess * (totals / np.bincount(group, guess))[group], people, totals, rng.random((1600, 2))

    group, estimates, people, totals, xy = census(0)
    calibration = calibrate(HoldOut(group, {"cells": estimates}, True), people, xy, "cells")
    group, estimates, people, totals, xy = census(1)
    found = interval(calibration, sparse.csr_array((estimates, (np.arange(1600), group))), totals)
    assert 0.75 < ((found.low <= people) & (people <= found.high)).mean() < 0.85
