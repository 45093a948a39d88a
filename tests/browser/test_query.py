import geopandas as gpd
import openpyxl
import pandas as pd
import pytest
from playwright.sync_api import expect


def test_questions_sql_and_exposure(visit, settle, download, small_run, tmp_path):
    page = visit("query")
    page.get_by_text("The SQL behind it").click()
    expect(page.get_by_role("code")).to_contain_text("FROM units")
    assert pd.read_csv(download(page, "Download the answer")).people.sum() == pytest.approx(small_run.record.people)
    with page.expect_response("**/maps/shapes/*") as shapes:
        page.get_by_role("radio", name="Map").click()
    assert len(shapes.value.json()["features"]) == (small_run.shapes().population > 0).sum()

    def ask(sql):
        page.get_by_label("Your SQL").fill(sql)
        page.get_by_role("button", name="Run the query").click()

    page.get_by_role("tab", name="SQL console").click()
    ask("DROP TABLE cells")
    expect(page.get_by_text("Queries can only read")).to_be_visible()
    ask("SELECT '<b>x</b>' AS name, range AS n FROM range(6000), (FROM run_1.units LIMIT 1)")
    expect(page.get_by_text("The first 5,000 rows")).to_be_visible()
    assert pd.read_csv(download(settle(page), "Download the answer")).n.tolist() == list(range(6000))
    page.get_by_role("radio", name="Chart").click()
    expect(page.locator(".xtick").first).to_have_text("<b>x</b>")

    town = small_run.shapes("parents").iloc[[0, 0]]
    gpd.GeoDataFrame({"name": ["=1+1", "again"]}, geometry=town.geometry.values).to_file(tmp_path / "zones.gpkg")
    page.get_by_role("tab", name="People in your areas").click()
    page.locator("input[type=file]").set_input_files(tmp_path / "zones.gpkg")
    expect(page.get_by_test_id("stMetricValue").first).to_have_text(f"{town.population.iloc[0]:,.0f}")
    book = openpyxl.load_workbook(download(settle(page), "Download as Excel"))
    assert book["Total"]["A2"].value == pytest.approx(town.population.iloc[0])
    assert book["By row of the file"]["A2"].data_type == "s"
