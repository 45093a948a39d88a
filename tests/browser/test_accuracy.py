import geopandas as gpd
from playwright.sync_api import expect

from popengine.analysis.zonal.counts import count_people


def test_the_verdict_comes_first_and_the_evidence_follows(visit, small_run, download):
    page = visit("accuracy")
    own = small_run.metrics["scores"][0]
    expect(page.get_by_test_id("stMetricValue").nth(1)).to_have_text(f"{own['misplaced_pct']:.1f}%")
    expect(page.get_by_text("Simulated 1 km grid (2020):")).to_be_visible()

    page.get_by_role("tab", name="Estimates against counts").click()
    expect(page.locator(".scatterlayer .point")).to_have_count(5 * own["units"])
    page.get_by_role("tab", name="Where the errors are").click()
    expect(page.frame_locator("iframe[title=Map]").get_by_text("Error, %")).to_be_visible()
    page.get_by_role("tab", name="Check of totals").click()
    expect(page.get_by_text("ArcGIS")).to_be_visible()
    assert download(page, "Report as PDF").read_bytes().startswith(b"%PDF")


def test_finer_counts_are_scored_once_their_column_is_chosen(visit, small_run, small_region, tmp_path):
    blocks = gpd.read_parquet(small_region.with_name("truth.parquet"))
    blocks[["geometry"]].assign(spring=blocks["pop"] * 2, autumn=blocks["pop"]).to_file(tmp_path / "survey.gpkg")
    error = (count_people(small_run, blocks.geometry)["people"] - blocks["pop"]).abs().sum()

    page = visit("accuracy")
    page.get_by_role("radio", name="My own finer counts").click()
    page.locator("input[type=file]").first.set_input_files(tmp_path / "survey.gpkg")
    page.get_by_role("combobox", name="holds the population").click()
    page.get_by_role("option", name="autumn").click()
    expect(page.get_by_test_id("stMetricValue").nth(1)).to_have_text(f"{50 * error / blocks['pop'].sum():.1f}%")
    expect(page.get_by_text(f"summed over {len(blocks)} areas of survey.gpkg")).to_be_visible()
