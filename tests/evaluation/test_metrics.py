import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from popengine.evaluation.metrics import rescale, scores_by_density
from popengine.methods.scores import fit_scores, score_table


def measured(estimate, counted):
    return fit_scores(np.array(counted, float), np.array(estimate, float))


def test_measures_of_a_case_worked_by_hand():
    scores = measured([110, 160, 330, 0], [100, 200, 300, 0])

    assert scores["misplaced_pct"] == pytest.approx(100 * 40 / 600)
    assert scores["median_error_pct"] == pytest.approx(10)
    assert measured([100, 240, 5], [100, 200, 0])["median_error_pct"] == pytest.approx(20)
    assert scores["mae"] == 20


@pytest.mark.parametrize("seed", range(3))
def test_measures_agree_with_scikit_learn_and_scipy(seed):
    rng = np.random.default_rng(seed)
    counted = rng.lognormal(6, 1, 50).round()
    estimate = counted * rng.lognormal(0, 0.3, 50)
    scores, line = measured(estimate, counted), stats.linregress(counted, estimate)

    assert scores["rmse"] == pytest.approx(metrics.root_mean_squared_error(counted, estimate))
    assert scores["r2"] == pytest.approx(metrics.r2_score(counted, estimate))
    assert (scores["slope"], scores["intercept"]) == pytest.approx((line.slope, line.intercept))
    assert scores["log_r2"] == pytest.approx(stats.linregress(np.log1p(counted), np.log1p(estimate)).rvalue ** 2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("counted", [[], [0, 0], [5, 5]])
def test_measures_that_are_undefined_are_missing(counted):
    pair = np.array(counted, float), np.arange(len(counted), dtype=float)
    scores = score_table({("x",): pair}, ["estimator"], ["r2", "slope"]).iloc[0]

    assert np.isnan([scores["r2"], scores["slope"]]).all()
    assert scores["units"] == len(counted)


def test_rescaling_gives_each_group_its_total_even_where_the_grid_is_empty():
    people, area, group = np.array([1.0, 3, 0, 0]), np.array([1.0, 1, 1, 4]), np.array([0, 0, 1, 1])

    assert rescale(people, area, group, np.array([100.0, 50])) == pytest.approx([25, 75, 10, 40])


def test_density_groups_are_the_outer_quarters_and_the_middle_half():
    counted, area_km2 = np.full(8, 100.0), np.arange(1.0, 9)
    estimate = counted + np.array([40, 40, 0, 0, 0, 0, 10, 10])
    scores = scores_by_density({("x", "holdout"): estimate}, counted, area_km2).set_index("density")

    assert scores.units.to_dict() == {"all": 8, "low": 2, "middle": 4, "high": 2}
    assert scores.mae.to_dict() == {"all": 12.5, "low": 10, "middle": 0, "high": 40}


def test_every_contestant_but_the_published_grid_has_the_same_group_totals(small_run):
    gaps = small_run.sql("""
        SELECT basis, max(gap) AS gap FROM (
            SELECT basis, abs(sum(holdout.people - population)) AS gap
            FROM holdout JOIN units USING (unit) GROUP BY estimator, basis, holdout_group
        ) GROUP BY basis""").set_index("basis")["gap"]

    assert gaps[["holdout", "rescaled"]].max() < 1e-6 < gaps["published"]


def test_the_file_and_the_database_hold_the_scores_of_the_stored_estimates(small_run):
    expected = small_run.sql("""
        SELECT estimator, basis, 50 * sum(abs(holdout.people - population)) / sum(population) AS misplaced_pct
        FROM holdout JOIN units USING (unit) GROUP BY ALL""")
    in_file = [row for row in small_run.metrics["scores"] if row["density"] == "all"]
    in_database = small_run.sql("FROM metrics WHERE density = 'all'").to_dict("records")

    def by_key(rows):
        return {(row["estimator"], row["basis"]): row["misplaced_pct"] for row in rows}

    assert len(expected) == 6
    assert by_key(in_file) == pytest.approx(by_key(expected.to_dict("records")))
    assert by_key(in_database) == pytest.approx(by_key(in_file))
