"""Each library's fitted model as an `Ensemble`. The models are only read, so no library is imported here."""

import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from popengine.methods.trees.ensemble import Ensemble, tree_nodes

if TYPE_CHECKING:
    from catboost import CatBoostRegressor
    from lightgbm import Booster, LGBMRegressor
    from sklearn.ensemble import AdaBoostRegressor, GradientBoostingRegressor, RandomForestRegressor
    from sklearn.tree import DecisionTreeRegressor
    from xgboost import XGBRegressor


def from_random_forest(model: "RandomForestRegressor") -> Ensemble:
    return replace(Ensemble.of([_sklearn_tree(tree) for tree in model.estimators_]), rule="mean")


def from_gradient_boosting(model: "GradientBoostingRegressor") -> Ensemble:
    trees = [_sklearn_tree(tree, model.learning_rate) for tree in model.estimators_[:, 0]]
    return Ensemble.of(trees, model.init_.constant_.item())


def from_adaboost(model: "AdaBoostRegressor") -> Ensemble:
    trees = [_sklearn_tree(tree) for tree in model.estimators_]
    return replace(Ensemble.of(trees), rule="median", votes=model.estimator_weights_[: len(trees)])


def _sklearn_tree(estimator: "DecisionTreeRegressor", scale: float = 1.0) -> NDArray:
    tree = estimator.tree_
    sides = tree.missing_go_to_left, tree.children_left, tree.children_right
    return tree_nodes(tree.feature, tree.threshold, *sides, scale * tree.value[:, 0, 0])


def from_xgboost(model: "XGBRegressor") -> Ensemble:
    learner = json.loads(model.get_booster().save_raw("json"))["learner"]
    trees = []
    for tree in learner["gradient_booster"]["model"]["trees"]:
        # One field holds thresholds and leaf values alike, and a value equal to the threshold goes right.
        numbers = np.array(tree["split_conditions"], np.float32)
        sides = tree["default_left"], tree["left_children"], tree["right_children"]
        trees.append(tree_nodes(tree["split_indices"], np.nextafter(numbers, np.float32(-np.inf)), *sides, numbers))
    return Ensemble.of(trees, float(learner["learner_model_param"]["base_score"].strip("[]")))


def from_lightgbm(model: "Booster | LGBMRegressor") -> Ensemble:
    """The raw score of a `Booster` or an `LGBMRegressor` whose covariates are all numeric."""
    booster = model.booster_ if hasattr(model, "booster_") else model
    text = booster.model_to_string().partition("end of trees")[0]
    return Ensemble.of([_lightgbm_tree(part) for part in text.split("\nTree=")[1:]])


def _lightgbm_tree(text: str) -> NDArray:
    fields = dict(line.split("=") for line in text.splitlines() if "=" in line)
    leaves = np.array(fields["leaf_value"].split(), float)
    keys = "split_feature", "threshold", "decision_type", "left_child", "right_child"
    splits = np.array([fields[key].split() for key in keys], float)
    # Splits and leaves are numbered apart, leaf i as -1 - i. Here the leaves follow the splits.
    count = splits.shape[1]
    splits[3:] = np.where(splits[3:] < 0, count - 1 - splits[3:], splits[3:])
    covariate, threshold, decision, left, right = np.hstack([splits, np.full((5, len(leaves)), -1)])
    flags = decision.astype(int)
    # A covariate that had no missing values in training reads them as zero.
    missing_left = np.where(flags & 8, flags & 2, threshold >= 0)
    return tree_nodes(covariate, threshold, missing_left, left, right, np.r_[np.zeros(count), leaves])


def from_catboost(model: "CatBoostRegressor") -> Ensemble:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model.json"
        model.save_model(str(path), format="json")
        saved = json.loads(path.read_bytes())
    return Ensemble.of([_catboost_tree(tree) for tree in saved["oblivious_trees"]], saved["scale_and_bias"][1][0])


def _catboost_tree(tree: dict[str, list]) -> NDArray:
    """All nodes of a level share one split. The last split is the highest bit of a leaf's number, so it is the root."""
    levels = [(split["float_feature_index"], split["border"]) for split in reversed(tree["splits"] or [])]
    covariate, threshold = np.repeat([*levels, (0, 0.0)], 2 ** np.arange(len(levels) + 1), axis=0).T
    left = 2 * np.arange(len(covariate)) + 1
    left[len(left) // 2 :] = -1
    value = np.r_[np.zeros(len(left) // 2), tree["leaf_values"]]
    return tree_nodes(covariate, threshold.astype(np.float32), True, left, left + 1, value)
