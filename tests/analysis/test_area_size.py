import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from popengine.analysis.accuracy.area_size import expected_errors, measured_errors, smallest_quotable
from popengine.analysis.zonal.counts import count_people


def test_independent_errors_halve_when_the_side_doubles():
    x, y = np.indices((100, 100)).reshape(2, -1) * 100
    counted = np.random.default_rng(0).normal(100, 10, len(x))
    areas = gpd.GeoDataFrame({"population": counted}, geometry=shapely.box(x, y, x + 100, y + 100))
    errors = measured_errors(areas, np.full(len(x), 100.0), 100).set_index("side_m")

    assert list(errors.index) == [100, 200, 500, 1000, 2000]
    assert errors.typical_pct[[100, 200]].tolist() == pytest.approx([6.74, 3.37], rel=0.06)
    assert errors.most_pct[[100, 200]].tolist() == pytest.approx([12.8, 6.4], rel=0.06)


def test_the_expected_errors_are_near_those_against_the_simulated_truth(small_run, small_region):
    truth = gpd.read_parquet(small_region.with_name("truth.parquet")).to_crs(small_run.record.crs)
    estimated = count_people(small_run, truth.geometry).people.to_numpy()
    measured = measured_errors(truth.rename(columns={"pop": "population"}), estimated, 100).set_index("side_m")
    expected = expected_errors(small_run).set_index("side_m")
    both = expected.merge(measured, on="side_m", suffixes=("", "_measured"))

    assert expected.most_pct.is_monotonic_decreasing
    assert len(both) >= 2
    assert both.most_pct.tolist() == pytest.approx(both.most_pct_measured.tolist(), rel=0.6, abs=10)


def test_a_size_is_quotable_only_if_every_larger_one_is():
    errors = pd.DataFrame({"side_m": [100, 200, 500, 1000], "most_pct": [19, 25, 20, 5]})

    assert smallest_quotable(errors).side_m == 500
    assert smallest_quotable(errors[:2]) is None
