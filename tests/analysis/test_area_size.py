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


def test_the_expected_error_falls_with_size_and_follows_the_runs_own_intervals(small_run):
    expected = expected_errors(small_run).set_index("side_m")
    corners = small_run.sql(
        """SELECT DISTINCT round(x - 50 - col % 5 * 100) AS west, round(y + 50 + row % 5 * 100) AS north
        FROM cells WHERE people > 0 ORDER BY ALL"""
    )
    squares = shapely.box(corners.west, corners.north - 500, corners.west + 500, corners.north)
    counts = count_people(small_run, gpd.GeoSeries(squares, crs=small_run.record.crs)).query("people > 0")
    scores = np.random.default_rng(0).normal(size=(200, len(counts))) / 1.2816
    drawn = (np.where(scores < 0, counts.low, counts.high) / counts.people.to_numpy()) ** np.abs(scores)
    weights = np.broadcast_to(counts.people, drawn.shape)
    most_pct = 100 * np.quantile(np.abs(drawn - 1), 0.8, weights=weights, method="inverted_cdf")

    assert expected.most_pct.is_monotonic_decreasing
    assert expected.most_pct[500] == pytest.approx(most_pct, rel=0.1)


def test_a_size_is_quotable_only_if_every_larger_one_is():
    errors = pd.DataFrame({"side_m": [100, 200, 500, 1000], "most_pct": [19, 25, 20, 5]})

    assert smallest_quotable(errors).side_m == 500
    assert smallest_quotable(errors[:2]) is None
