import subprocess
import sys

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from popengine.methods.stacking.learners import LEARNERS, estimator, fit_learner
from popengine.methods.trees.ensemble import filled
from popengine.methods.trees.random_forest import grow_forest


def table(rows, seed, missing=0.0):
    """Covariates by rows, with counts that tie, and a target that the last covariate has no part in."""
    random = np.random.default_rng(seed)
    values = np.array([random.lognormal(size=rows), random.poisson(2, rows), *random.normal(size=(2, rows))], "float32")
    target = 2 * np.log(values[0]) + values[1] * (values[2] > 0) + random.normal(5, 0.1, rows)
    values[2, random.random(rows) < missing] = np.nan
    return values, target


@pytest.mark.parametrize("name", LEARNERS)
def test_predictions_equal_the_librarys_own(name):
    values, target = table(120, 0, missing=0.1)
    cells = np.hstack([values, 3 * table(2011, 1, missing=0.1)[0]])
    cells[0, ::50] = np.nan  # missing in cells, though never in training
    trees = fit_learner(name, {"trees": 20}, values, target, 0, 120)
    seen, asked = values, cells
    if not LEARNERS[name].takes_missing:
        seen, medians = filled(values)
        asked = np.where(np.isnan(cells), medians[:, None], cells)
    model = estimator(name, {"trees": 20}, 0, 120).fit(seen.T, target)
    np.testing.assert_allclose(trees.predict(cells), model.predict(asked.T), atol=1e-4)


@pytest.mark.parametrize("name", ["random_forest", "adaboost"])
def test_a_cells_prediction_does_not_depend_on_its_company(name):
    trees = fit_learner(name, {"trees": 15}, *table(100, 0), 0, 100)
    cells = table(3000, 1)[0]
    parts = np.split(cells, [0, 1, 65, 129, 1500], axis=1)
    np.testing.assert_array_equal(np.concatenate([trees.predict(part) for part in parts]), trees.predict(cells))


@pytest.mark.parametrize("name", LEARNERS)
def test_with_nothing_to_learn_the_prediction_is_the_mean(name):
    values, target = table(6, 0)
    assert fit_learner(name, {}, values, np.full(6, 2.0), 0, 6).predict(values) == pytest.approx(2)
    assert fit_learner(name, {}, values * 0, target, 0, 6).predict(values) == pytest.approx(target.mean())


def test_prediction_loads_none_of_the_learners_libraries():
    program = "import sys, popengine.methods.stacking.stack, popengine.methods.trees.random_forest; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sklearn", "xgboost", "lightgbm", "catboost"} & set(loaded)


def test_our_forest_is_as_good_as_scikit_learns():
    (values, target), (cells, truth) = table(200, 0), table(2000, 1)
    ours, theirs = (
        grow_forest(values, target, 150, 0, out_of_bag=True),
        RandomForestRegressor(150, random_state=0).fit(values.T, target),
    )
    predicted, expected = ours.trees.predict(cells), theirs.predict(cells.T)
    assert np.std(predicted - expected) < 0.05 * truth.std()
    assert np.std(predicted - truth) == pytest.approx(np.std(expected - truth), rel=0.05)
    np.testing.assert_allclose(ours.gains, theirs.feature_importances_, atol=0.02)
    assert ours.error_increases[:3].min() > 30 > 10 > abs(ours.error_increases[3])
