"""The trees of `cells` as a LightGBM model, so that a library can predict the same values."""

import numpy as np
from lightgbm import Booster

from popengine.methods.cells.trees import BINS_PER_STEP, Trees


def as_lightgbm(trees: Trees, covariates: int) -> Booster:
    splits = trees.cut.shape[1] // 2
    children = np.arange(1, 2 * splits + 1)
    children = np.where(children < splits, children, splits - 1 - children)  # LightGBM counts its leaves down from -1.
    head = {
        "version": "v4",
        "num_class": 1,
        "label_index": 0,
        "max_feature_idx": covariates - 1,
        "objective": "regression",
        "feature_names": [f"c{number}" for number in range(covariates)],
        "feature_infos": ["none"] * covariates,
    }
    parts = [
        {
            "Tree": number,
            "num_leaves": splits + 1,
            "num_cat": 0,
            "split_feature": covariate[:splits],
            "threshold": cut[:splits] / BINS_PER_STEP,
            "left_child": children[::2],
            "right_child": children[1::2],
            "leaf_value": value[splits:].astype(float),
        }
        for number, (covariate, cut, value) in enumerate(zip(trees.covariate, trees.cut, trees.value, strict=True))
    ]
    blocks = (
        "".join(f"{key}={' '.join(map(str, np.ravel(values)))}\n" for key, values in part.items())
        for part in (head, *parts)
    )
    return Booster(model_str="tree\n" + "\n".join(blocks) + "\nend of trees\n")
