import numpy as np
import pytest

from benchmarks.lightgbm_trees import as_lightgbm
from popengine.methods.cells.trees import BINS_PER_STEP, Trees, binned


@pytest.mark.parametrize("depth", [1, 3, 6])
def test_stored_trees_predict_as_lightgbm_does(depth):
    rng, shape = np.random.default_rng(depth), (20, 2 ** (depth + 1) - 1)
    trees = Trees(rng.integers(0, 7, shape), rng.integers(0, 41, shape, np.uint8), rng.random(shape, np.float32))
    on_a_cut = rng.integers(0, 41, (7, 2000)) / BINS_PER_STEP
    ranks = np.hstack([on_a_cut, rng.uniform(0, 5, (7, 2500))], dtype=np.float32)
    predicted = Trees.from_table(trees.table()).predict(binned(ranks))
    np.testing.assert_allclose(predicted, as_lightgbm(trees, 7).predict(ranks.T), atol=1e-5)
