import shutil

import pytest
from playwright.sync_api import expect

from popengine.pipeline import run
from popengine.region import read_region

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


def test_a_yuxi_run_shows_the_papers_figures(explain):
    page = explain(YUXI)
    expect(page.get_by_text("Those weights are nearly equal")).to_be_visible()
    for tab, text in {
        "What matters": "Which layers",
        "In detail": "Density of points of interest",
        "One place": "people in a typical unit",
        "Learners": "LightGBM",
        "Points of interest": "Kernel radius, m",
        "Search": "Trees",
        "The paper's tests": "Simulated 1 km grid",
    }.items():
        page.get_by_role("tab", name=tab).click()
        expect(page.get_by_role("tabpanel").get_by_text(text).filter(visible=True).first).to_be_visible()


def test_the_default_method_explains_a_clicked_cell(visit, settle):
    page = visit("explain")
    expect(page.get_by_text("Which layers the estimate rests on")).to_be_visible()
    for tab, text in {"In detail": "nearby", "Rates": "People per 100 m² of floor"}.items():
        settle(page).get_by_role("tab", name=tab).click()
        expect(page.get_by_text(text).first).to_be_visible()
    page.get_by_role("tab", name="One place").click()
    expect(page.get_by_text("Why this cell got")).to_be_visible()
    outside_the_census = {"x": 420, "y": 10}
    settle(page).frame_locator("iframe").locator(".leaflet-container").click(position=outside_the_census)
    expect(page.get_by_text("gave no weight to this place")).to_be_visible()


@pytest.mark.parametrize(("method", "text"), [("area", "no model to explain"), ("forest", "has no explanations")])
def test_a_run_with_nothing_to_explain_says_what_to_do(explain, method, text):
    page = explain({"method": method}, validate=False)
    expect(page.get_by_text(text)).to_be_visible()
    expect(page.get_by_role("button", name="Go to Train")).to_be_visible()
