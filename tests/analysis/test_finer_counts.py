import geopandas as gpd
import pytest

from popengine.analysis.accuracy.finer_counts import survey_comparison
from popengine.errors import PopEngineError
from popengine.region import CensusLevel


def test_a_spreadsheet_is_joined_and_what_cannot_be_scored_is_named(plain_run, boxes, tmp_path):
    shapes = boxes((0, 0, 500, 1000), (1200, 0, 1300, 500), (2400, 0, 3000, 1000))
    gpd.GeoDataFrame({"name": ["Hill", "Market", "Shore"]}, geometry=shapes).to_file(tmp_path / "areas.gpkg")
    (tmp_path / "survey.csv").write_text(
        "Name;Population\nMarket;600\nHill;400\nShore;10\nNowhere;7\n", encoding="utf-8"
    )
    comparison = survey_comparison(
        plain_run, CensusLevel(boundaries=tmp_path / "areas.gpkg", table=tmp_path / "survey.csv")
    )

    assert list(comparison.areas["name"]) == ["Hill", "Market"]
    assert comparison.estimates[comparison.own] == pytest.approx([500, 500])
    assert comparison.score(comparison.own).misplaced_pct == pytest.approx(10)
    assert "outside the grid: 1" in comparison.setting[1]
    assert "Nowhere" in " ".join(comparison.setting)


def test_every_contestant_is_given_the_census_totals(small_run, small_region):
    blocks = CensusLevel(boundaries=small_region.with_name("truth.parquet"))
    comparison = survey_comparison(small_run, blocks)
    totals = {key: people.sum() for key, people in comparison.estimates.items() if key[1] != "published"}

    assert len(comparison.areas) == 6 * 43
    assert list(totals.values()) == pytest.approx([small_run.record.people] * 3, rel=1e-4)
    assert comparison.score(comparison.own).misplaced_pct < comparison.score(("area", "holdout")).misplaced_pct


def test_the_census_itself_is_no_test(plain_run, plain_region):
    with pytest.raises(PopEngineError, match="whole census units"):
        survey_comparison(plain_run, CensusLevel(boundaries=plain_region.census[1].boundaries))


def test_counts_from_elsewhere_are_refused(plain_run, boxes, tmp_path):
    gpd.GeoDataFrame({"name": ["Far"], "pop": [5]}, geometry=boxes((9000, 0, 9500, 500))).to_file(tmp_path / "far.gpkg")
    with pytest.raises(PopEngineError, match="nobody inside this grid"):
        survey_comparison(plain_run, CensusLevel(boundaries=tmp_path / "far.gpkg"))


def test_a_blank_count_is_not_passed_over(plain_run, boxes, tmp_path):
    shapes = boxes((0, 0, 500, 1000), (1200, 0, 1300, 500))
    gpd.GeoDataFrame({"name": ["Hill", "Market"], "pop": [5, None]}, geometry=shapes).to_file(tmp_path / "areas.gpkg")
    with pytest.raises(PopEngineError, match=r"no count for Market.*delete"):
        survey_comparison(plain_run, CensusLevel(boundaries=tmp_path / "areas.gpkg"))
