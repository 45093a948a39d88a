import numpy as np
import pandas as pd
import pytest

from popengine.methods.explanations import explanation_tables


class Blend:
    """Two members whose true explanations are known, combined in a way that is not linear."""

    names = ("line", "product")

    def member_predictions(self, values):
        return np.array([3 * values[0] - values[1], values[0] * values[1]], float)

    def combine(self, predictions):
        return np.logaddexp(*predictions)


ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)).astype("float32"), columns=["a", "b", "unused"])
PREDICTED = Blend().member_predictions(ROWS.to_numpy().T)


@pytest.fixture(scope="module")
def tables():
    return explanation_tables(Blend(), ROWS, urban=ROWS.a.to_numpy() > 0)


def test_shap_values_add_up_to_each_prediction(tables):
    sums = tables["shap"].groupby(["model", "row"]).shap.sum()
    for name, predicted in zip(Blend.names, PREDICTED, strict=True):
        np.testing.assert_allclose(sums[name], predicted - predicted.mean(), atol=1e-9)
    whole = Blend().combine(PREDICTED) - tables["explained"].baseline
    np.testing.assert_allclose(sums["stack"], whole, atol=1e-9)
    np.testing.assert_allclose(tables["meta_shap"].groupby("row").shap.sum(), whole, atol=1e-9)


def test_shap_values_are_near_the_exact_ones(tables):
    shap = tables["shap"].set_index(["model", "covariate", "row"]).shap.sort_index()
    a, b = ROWS.a, ROWS.b
    np.testing.assert_allclose(shap["line", "a"], 3 * (a - a.mean()), atol=1e-5)
    exact = (a * b.mean() - (a * b).mean() + (a - a.mean()) * b) / 2
    assert (shap["product", "a"] - exact).abs().mean() < 0.15 * exact.std()
    assert not shap[:, "unused"].any()


def test_importance_follows_what_a_member_uses(tables):
    importance = tables["importance"].set_index(["setting", "model", "covariate"]).importance.sort_index()
    assert set(importance.index.unique("setting")) == {"all", "urban", "rural"}
    assert importance["all", "line", "a"] == pytest.approx(2 * 9 * ROWS.a.var(), rel=0.25)
    assert importance[:, :, "unused"].abs().max() < 1e-12
