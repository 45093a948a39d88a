import numpy as np

from popengine.analysis.explain import drivers
from popengine.analysis.explain.drivers import by_layer, nearby_together
from popengine.analysis.explain.learned_rates import building_rates
from popengine.methods import WHOLE


def test_covariates_taken_together_still_add_up_to_each_estimate(small_run):
    values = drivers.shap(small_run, WHOLE, "all")
    together = nearby_together(small_run, values)
    assert together.label.nunique() < values.label.nunique()
    np.testing.assert_allclose(together.groupby("row").shap.sum(), values.groupby("row").shap.sum(), atol=1e-5)
    shares = by_layer(small_run, values)
    assert np.isclose(shares.sum(), 100)
    assert shares.index[0] == "Buildings" and not shares.index.str.contains("rates").any()


def test_building_rates_are_people_and_favour_homes(small_run):
    rates = building_rates(small_run).mean(axis=1)
    assert 0.5 < rates.iloc[0] < 10
    assert rates.iloc[0] > 3 * rates["industrial"]
