import geopandas as gpd
import pandas as pd
import pytest
import shapely
from playwright.sync_api import expect

from popengine.analysis.zonal import count_people
from tests.browser.choosing import pick


def test_questions_and_sql(visit, settle, download, small_run):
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


def test_typed_sql_and_an_upload_are_kept(visit, settle, go_to, wander, small_run, tmp_path):
    page = visit("answers")
    west, south, east, north = small_run.shapes().total_bounds
    halves = [[(west, south), (east, south), (east, north)], [(west, south), (west, north), (east, north)]]
    people = []
    for name, corners in zip(("south-east", "north-west"), halves, strict=True):
        half = gpd.GeoDataFrame(geometry=[shapely.Polygon(corners)], crs=small_run.record.crs)
        half.to_file(tmp_path / "halves.gpkg", layer=name)
        people.append(f"{count_people(small_run, half.geometry).people[0]:,.0f}")
    page.locator("input[type=file]").set_input_files(tmp_path / "halves.gpkg")
    for name, expected in zip(("south-east", "north-west"), people, strict=True):
        pick(page.get_by_role("combobox", name="Choose which layer"), page.get_by_role("option", name=name))
        expect(page.get_by_test_id("stMetricValue").first).to_have_text(expected)

    go_to(page, "Query").get_by_role("tab", name="SQL console").click()
    page.get_by_label("Your SQL").fill("SELECT 2021 AS year, 0.0004 AS share")
    wander(page)
    expect(page.get_by_label("Your SQL")).to_have_value("SELECT 2021 AS year, 0.0004 AS share")
    page.get_by_role("button", name="Run the query").click()
    expect(page.get_by_test_id("stDataFrame").nth(1).locator("[role=gridcell]")).to_have_text(["2021", "0.0004"])
    go_to(page, "Answers")
    expect(page.get_by_test_id("stMetricValue").first).to_have_text(people[1])


def test_a_number_typed_just_before_the_download_is_used(visit, settle, download):
    page = visit("query")
    pick(page.get_by_role("combobox", name="Question"), page.get_by_role("option", name="The densest places"))
    settle(page).get_by_label("Number of cells").fill("7")
    assert len(pd.read_csv(download(page, "Download the answer"))) == 7
    page.get_by_label("Number of cells").fill("-3")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Number of cells: give a number from 1")
