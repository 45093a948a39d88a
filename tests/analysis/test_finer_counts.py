import shutil

import geopandas as gpd
import numpy as np
import pytest

from popengine import open_run, pipeline, write_report
from popengine.analysis.accuracy import DoubtfulTotalError, forget_finer_counts, kept_finer_counts, score_finer_counts
from popengine.analysis.zonal.counts import count_people
from popengine.errors import PopEngineError
from popengine.region import CensusLevel


@pytest.fixture
def run(plain_run, tmp_path):
    """A copy, since a score is kept with its run."""
    return open_run(shutil.copytree(plain_run.folder, tmp_path / "run"))


@pytest.fixture
def survey(boxes, tmp_path):
    def survey(bounds, population=None, **columns):
        names = {"name": ["Hill", "Market", "Shore"][: len(bounds)]}
        gpd.GeoDataFrame(names | columns, geometry=boxes(*bounds)).to_file(tmp_path / "areas.gpkg")
        return CensusLevel(boundaries=tmp_path / "areas.gpkg", population=population)

    return survey


def report_of(run, tmp_path):
    write_report(run, tmp_path / "report.html")
    return (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_spreadsheet_is_joined_and_what_cannot_be_scored_is_named(run, survey, tmp_path):
    areas = survey([(0, 0, 500, 1000), (1200, 0, 1300, 500), (2400, 0, 3000, 1000)])
    table = tmp_path / "survey.csv"
    table.write_text("Name;Population\nMarket;600\nHill;400\nShore;10\nNowhere;7\n", encoding="utf-8")
    comparison = score_finer_counts(run, CensusLevel(boundaries=areas.boundaries, table=table))

    assert list(comparison.areas["name"]) == ["Hill", "Market"]
    assert comparison.estimates[comparison.own] == pytest.approx([500, 500])
    assert comparison.score(comparison.own).misplaced_pct == pytest.approx(10)
    assert (comparison.survey.column, comparison.survey.outside) == ("Population", 1)
    assert comparison.survey.unplaced == ["Nowhere"]


def test_a_score_is_kept_with_its_run_and_leads_its_report_with_its_cautions(run, survey, tmp_path):
    counts = {"people": [520], "homes": [200]}
    score_finer_counts(run, survey([(0, 0, 500, 1000)], "people", **counts))
    homes = survey([(0, 0, 500, 1000)], "homes", **counts)
    with pytest.raises(DoubtfulTotalError, match="homes adds up to 200, where the grid has 500"):
        score_finer_counts(run, homes)
    assert kept_finer_counts(run).counted.tolist() == [520]
    score_finer_counts(run, homes, any_total=True)
    report = report_of(open_run(run.folder), tmp_path)

    assert kept_finer_counts(run).counted.tolist() == [200]
    assert "against finer counts, there are too few areas to rank it" in report
    assert "the column homes differs from the census&#39;s in these areas by -60%" in report
    assert "accurate in this test" not in report
    forget_finer_counts(run)
    assert "has not been measured" in report_of(run, tmp_path)


def test_every_rival_shares_out_the_census_as_its_own_run_would(small_run, small_region, tmp_path):
    run = open_run(shutil.copytree(small_run.folder, tmp_path / "run"))
    comparison = score_finer_counts(run, CensusLevel(boundaries=small_region.with_name("truth.parquet")))
    totals = [people.sum() for key, people in comparison.estimates.items() if key[1] != "published"]
    by_hand = pipeline.run(run.record.region.with_settings(method="by_hand"), tmp_path / "by-hand", validate=False)

    assert len(comparison.areas) == 6 * 43
    assert totals == pytest.approx([run.record.people] * 5, rel=1e-4)
    expected = count_people(by_hand, comparison.areas.geometry).people
    np.testing.assert_allclose(comparison.estimates["by_hand", "holdout"], expected, rtol=1e-3, atol=0.1)


def test_the_census_itself_is_no_test_but_its_smallest_parts_are(run, plain_region, survey):
    with pytest.raises(PopEngineError, match="whole census units"):
        score_finer_counts(run, CensusLevel(boundaries=plain_region.census[1].boundaries, population="pop"))
    assert len(score_finer_counts(run, survey([(0, 0, 50, 50)], "pop", pop=[3])).areas) == 1


def test_counts_from_elsewhere_are_refused(run, survey):
    with pytest.raises(PopEngineError, match="nobody inside this grid"):
        score_finer_counts(run, survey([(9000, 0, 9500, 500)], "pop", pop=[5]))


def test_a_blank_count_is_not_passed_over(run, survey):
    with pytest.raises(PopEngineError, match=r"no count for Market.*delete"):
        score_finer_counts(run, survey([(0, 0, 500, 1000), (1200, 0, 1300, 500)], "pop", pop=[5, None]))
