import numpy as np
import pytest
from sklearn.ensemble import StackingRegressor
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import GridSearchCV

from popengine.methods.stacking.fitting import fit_stack, without_search
from popengine.methods.stacking.learners import LEARNERS, estimator, parameter_names
from popengine.methods.stacking.tuning import best_of, optimise, random_folds, search_learner
from popengine.region.settings import Search, Settings

ROWS = 60
RANDOM = np.random.default_rng(0)
VALUES, CELLS = (RANDOM.normal(3, 2, size=(3, rows)).astype("float32") for rows in (ROWS, 500))
TARGET = VALUES[0] + np.abs(VALUES[1]) + RANDOM.normal(size=ROWS)
FEW_TREES = {name: {"trees": 6} for name in LEARNERS}


@pytest.mark.parametrize(
    ("choices", "names", "meta"),
    [
        ({"method": "popse"}, ["random_forest", "xgboost", "lightgbm"], LinearRegression),
        ({"method": "yuxi"}, list(LEARNERS), RidgeCV),
        ({"method": "popse", "learners": ["adaboost"], "meta_model": "ridge"}, ["adaboost"], RidgeCV),
    ],
)
def test_the_stack_agrees_with_stacking_regressor(choices, names, meta):
    stack = fit_stack(VALUES, TARGET, Settings(**choices, parameters=FEW_TREES, seed=3))
    learners = [(name, estimator(name, FEW_TREES[name], 3, ROWS)) for name in names]
    plain = StackingRegressor(learners, meta(), cv=random_folds(ROWS, 5, 3)).fit(VALUES.T, TARGET)
    assert stack.names == names
    np.testing.assert_allclose(stack.predict(CELLS), plain.predict(CELLS.T), atol=1e-4)


@pytest.mark.parametrize("name", LEARNERS)
def test_the_quick_search_agrees_with_grid_search_cv(name):
    trials = search_learner(name, {}, VALUES, TARGET, Search(kind="grid", trees=(3, 5), depth=(2, 3)), 0)
    keys = parameter_names(name)
    grid = {keys["trees"]: [3, 4, 5], keys["depth"]: [2, 3]}
    options = {"scoring": "neg_mean_squared_error", "cv": random_folds(ROWS, 5, 0), "refit": False}
    plain = GridSearchCV(estimator(name, {}, 0, ROWS), grid, **options).fit(VALUES.T, TARGET)
    np.testing.assert_allclose(trials.rmse**2, -plain.cv_results_["mean_test_score"], rtol=1e-5)
    assert {keys[key]: value for key, value in best_of(trials).items()} == plain.best_params_


def test_a_budget_search_repeats_and_leaves_given_parameters_alone():
    search = Search(kind="budget", seconds=1, trees=(2, 9))
    settings = Settings(method="popse", learners=["lightgbm"], parameters={"lightgbm": {"depth": 3}}, search=search)
    first, second = (fit_stack(VALUES, TARGET, settings) for _ in range(2))
    assert first.search.equals(second.search)
    assert first.parameters["lightgbm"]["depth"] == 3
    assert first.parameters["lightgbm"]["learning_rate"] == first.search.learning_rate[first.search.rmse.idxmin()]
    repeated = fit_stack(VALUES, TARGET, without_search(settings, first))
    np.testing.assert_array_equal(repeated.predict(CELLS), first.predict(CELLS))


def test_optimise_finds_a_minimum():
    trials = optimise(lambda p: abs(p["x"] - 0.3) + abs(p["n"] - 2), {"x": (0.0, 1.0), "n": (1, 4)}, 30, 0)
    assert best_of(trials) == {"x": pytest.approx(0.3, abs=0.1), "n": 2}


@pytest.mark.parametrize("rows", [2, 3])
def test_the_fewest_rows_still_give_a_stack(rows):
    stack = fit_stack(VALUES[:, :rows], TARGET[:rows], Settings(method="yuxi", parameters=FEW_TREES), standardise=True)
    assert np.isfinite(stack.predict(CELLS)).all()
