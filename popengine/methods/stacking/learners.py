"""The six learners, behind one set of parameter names."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from popengine.methods.trees import conversion
from popengine.methods.trees.ensemble import Ensemble, constant, filled, with_medians
from popengine.region.settings import LearnerName

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

MAX_CATBOOST_DEPTH = 10

Values = dict[str, float]
"""Values for some of the keys of `Parameters`."""


@dataclass(frozen=True)
class Learner:
    estimator: str
    convert: Callable[["BaseEstimator"], Ensemble]
    keys: dict[str, str]
    """The library's name for each further parameter that it has."""
    cost_s: tuple[float, float]
    """The time to fit a tree, and the further time for each thousand values, from which a budget is planned."""
    fixed: Values = field(default_factory=dict)
    takes_missing: bool = True


_BOOSTING = {"learning_rate": "learning_rate", "row_share": "subsample"}
_SKLEARN = {"min_leaf_rows": "min_samples_leaf", "covariate_share": "max_features"}
LEARNERS: dict[LearnerName, Learner] = {
    "random_forest": Learner(
        "sklearn.ensemble:RandomForestRegressor",
        conversion.from_random_forest,
        {**_SKLEARN, "row_share": "max_samples"},
        (8e-4, 3e-4),
    ),
    "xgboost": Learner(
        "xgboost:XGBRegressor",
        conversion.from_xgboost,
        {**_BOOSTING, "min_leaf_rows": "min_child_weight", "covariate_share": "colsample_bytree"},
        (4e-4, 1e-4),
        {"n_jobs": 1},
    ),
    "lightgbm": Learner(
        "lightgbm:LGBMRegressor",
        conversion.from_lightgbm,
        {**_BOOSTING, "min_leaf_rows": "min_child_samples", "covariate_share": "colsample_bytree"},
        (2e-4, 5e-5),
        {"n_jobs": 1, "verbose": -1, "force_col_wise": True},
    ),
    "gradient_boosting": Learner(
        "sklearn.ensemble:GradientBoostingRegressor",
        conversion.from_gradient_boosting,
        {**_BOOSTING, **_SKLEARN},
        (3e-4, 2e-4),
        takes_missing=False,
    ),
    "adaboost": Learner(
        "sklearn.ensemble:AdaBoostRegressor",
        conversion.from_adaboost,
        {"learning_rate": "learning_rate", "depth": "estimator__max_depth"},
        (8e-4, 1e-4),
        takes_missing=False,
    ),
    "catboost": Learner(
        "catboost:CatBoostRegressor",
        conversion.from_catboost,
        {"learning_rate": "learning_rate", "covariate_share": "rsm"},
        (8e-4, 3e-5),
        # The library's 1,000 trees with 254 borders take longer than the other five learners together.
        {"n_estimators": 150, "learning_rate": 0.1, "border_count": 32}
        | {"thread_count": 1, "verbose": False, "allow_writing_files": False},
    ),
}


def parameter_names(name: LearnerName) -> dict[str, str]:
    """The keys of `Parameters` that a learner has, with its library's names for them."""
    return {"trees": "n_estimators", "depth": "max_depth", **LEARNERS[name].keys}


def estimator(name: LearnerName, parameters: Values, seed: int, rows: int) -> "BaseEstimator":
    """The library's own scikit-learn estimator, unfitted, for a region with so many rows."""
    learner, names = LEARNERS[name], parameter_names(name)
    model = resolve_name(learner.estimator)(random_state=seed, **learner.fixed)
    if name == "adaboost":
        model.set_params(estimator=resolve_name("sklearn.tree:DecisionTreeRegressor")(max_depth=3))
    if name == "lightgbm":
        # Its usual 20 rows a leaf would leave a small region's units unsplit, and it fails on an empty sample.
        sampling = rows * parameters.get("row_share", 1) >= 5
        model.set_params(min_child_samples=int(np.clip(rows // 10, 2, 20)), subsample_freq=int(sampling))
    if name == "catboost" and "depth" in parameters:
        # Its trees are always full, so each level doubles their size.
        parameters = parameters | {"depth": min(parameters["depth"], MAX_CATBOOST_DEPTH)}
    return model.set_params(**{names[key]: value for key, value in parameters.items() if key in names})


def fit_learner(
    name: LearnerName, parameters: Values, values: NDArray, target: NDArray, seed: int, rows: int
) -> Ensemble:
    """The trees that a learner grows on `values`, which are covariates by all of the `rows` or by a fold of them."""
    if np.ptp(target) == 0 or not (np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)).any():
        # With nothing to learn, some libraries refuse to fit.
        return constant(float(target.mean()))
    learner, model = LEARNERS[name], estimator(name, parameters, seed, rows)
    if learner.takes_missing:
        return learner.convert(model.fit(values.T, target))
    values, medians = filled(values)
    return with_medians(learner.convert(model.fit(values.T, target)), medians)


def tree_seconds(name: LearnerName, values: int) -> float:
    """About how long one core takes to fit one tree on a table of so many values."""
    each, per_thousand = LEARNERS[name].cost_s
    return each + per_thousand * values / 1000
