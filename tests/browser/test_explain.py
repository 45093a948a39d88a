import shutil

import pytest
from playwright.sync_api import expect

from popengine.pipeline import run
from popengine.region import read_region
from tests.browser.choosing import pick

YUXI = {
    "method": "yuxi",
    "learners": ["lightgbm", "xgboost"],
    "search": {"kind": "grid", "trees": [3, 8], "depth": [2, 3]},
    "poi_radii_m": [200, 500],
}


@pytest.fixture
def explain(served, small_region, visit):
    """Opens the page on a run with some settings, in a region that is removed afterwards."""
    folders = [served.workspace / part / "explained" for part in ("regions", "runs")]

    def explain(model, validate=True):
        shutil.copytree(small_region.parent, folders[0])
        run(read_region(folders[0]).changed(model=model), folders[1] / "only", validate=validate)
        return visit("explain", "explained")

    yield explain
    for folder in folders:
        shutil.rmtree(folder)


def test_a_yuxi_run_shows_the_papers_figures(explain, settle, wander, go_to):
    page = explain(YUXI)
    expect(page.get_by_text("Those weights are nearly equal")).to_be_visible()
    for tab, text in {
        "What matters": "Which layers",
        "In detail": "Floor area of",
        "Learners": "on units that they never saw",
        "Points of interest": "Kernel radius, m",
        "Search": "Trees",
    }.items():
        settle(page).get_by_role("tab", name=tab).click()
        expect(page.get_by_role("tabpanel").get_by_text(text).filter(visible=True).first).to_be_visible()

    page.get_by_role("tab", name="In detail").click()
    pick(settle(page).get_by_role("combobox", name="Model"), page.get_by_role("option", name="XGBoost"))
    expect(wander(page).get_by_role("combobox", name="Model")).to_have_value("XGBoost")
    go_to(page, "Accuracy").get_by_role("tab", name="The paper's own tests").click()
    expect(page.get_by_text("The Yuxi paper's comparison")).to_be_visible()


def test_the_default_method_explains_a_clicked_cell(visit, settle, small_run):
    page = visit("explain")
    people = f"{small_run.sql('SELECT max(people) FROM cells').iat[0, 0]:,.0f}"
    expect(page.get_by_text(f"Why this cell got {people} people")).to_be_visible()
    expect(page.get_by_test_id("stTable").locator("td").last).to_have_text(people)
    outside_the_census = {"x": 330, "y": 10}
    settle(page).frame_locator("iframe").locator(".leaflet-container").click(position=outside_the_census)
    expect(page.get_by_text("lies outside the census boundaries")).to_be_visible()
    for tab, text in {"What matters": "Which layers", "In detail": "nearby", "Rates": "People per 100 m²"}.items():
        settle(page).get_by_role("tab", name=tab).click()
        expect(page.get_by_text(text).first).to_be_visible()


@pytest.mark.parametrize(("method", "text"), [("area", "Shared evenly"), ("forest", "Repeat this run with validation")])
def test_a_run_with_no_stored_model_still_explains_its_cells(explain, method, text):
    page = explain({"method": method}, validate=False)
    expect(page.get_by_text("Why this cell got")).to_be_visible()
    expect(page.get_by_text(text)).to_be_visible()
