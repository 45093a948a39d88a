import re
import shutil

import geopandas as gpd
import pytest
from playwright.sync_api import expect

import popengine
from popengine.workspace import Workspace
from tests.browser.choosing import pick


@pytest.fixture
def region(served, small_region, small_run, request):
    """A copy of its own, since corrections are kept with the region."""
    slug = re.sub(r"\W+", "-", request.node.name)[5:30]
    shutil.copytree(small_region.parent, served.workspace / "regions" / slug)
    shutil.copytree(small_run.folder, served.workspace / "runs" / slug / "first")
    yield slug
    Workspace(served.workspace).delete_region(slug)


def newest(served, slug):
    return next(iter(Workspace(served.workspace).runs(slug).values()))


def press(page, label):
    page.get_by_role("button", name=label).first.click()


def test_corrections_are_kept_with_the_region_and_undone(served, region, small_run, visit, settle, wander, tmp_path):
    workspace, (factory,) = Workspace(served.workspace), popengine.suggest_checks(small_run, 1).geometry
    gpd.GeoDataFrame({"name": ["**Factory**"]}, geometry=[factory], crs=small_run.record.crs).to_file(
        tmp_path / "f.gpkg"
    )
    page = visit("adjust", region)
    page.locator("input[type=file]").set_input_files(tmp_path / "f.gpkg")
    press(page, "Apply")
    expect(page.get_by_text("**Factory**: A site where nobody lives.")).to_be_visible()

    page.get_by_text("Where to check").click()
    pick(settle(page).get_by_role("combobox", name="Place"), page.get_by_role("option").first)
    press(page, "Enter its count")
    page.get_by_label("People who live here").fill("99999999")
    press(page, "Apply")
    expect(page.get_by_role("button", name="Add them as new residents")).to_be_visible()
    page.get_by_label("Note").fill("Estate")
    wander(page).get_by_label("People who live here").fill("12")
    press(page, "Apply")
    expect(page.get_by_text("Estate: A site where 12 people live.")).to_be_visible()

    run = newest(served, region)
    sites = gpd.GeoSeries.from_wkt([each.shape for each in run.record.region.corrections], crs=4326)
    assert popengine.count_people(run, sites).people.tolist() == pytest.approx([0, 12], abs=1e-6)
    assert len(workspace.runs(region)) == 3 and len(workspace.regions()[region].corrections) == 2
    for left in (1, 0):
        press(settle(page), "Undo")
        expect(page.get_by_role("button", name="Undo")).to_have_count(left)
    assert len(workspace.runs(region)) == 3 and "run=first" in page.url and not workspace.regions()[region].corrections


def test_newer_totals_make_an_estimate_and_map_its_change(served, region, small_run, visit, settle, tmp_path):
    units = small_run.shapes()
    totals = units.assign(population=units.population * 2, id=units.id.mask(units.index == 0, "Mistyped"))
    totals[["id", "population"]].to_csv(tmp_path / "totals.csv", index=False)
    page = visit("adjust", region)
    page.get_by_text("Newer totals").click()
    settle(page).locator("input[type=file]").set_input_files(tmp_path / "totals.csv")
    pick(page.get_by_role("combobox", name="Mistyped"), page.get_by_role("option", name=units.id[0]).first)
    expect(page.get_by_text("The census total goes from")).to_be_visible()
    page.get_by_label("Year of these totals").fill("2026")
    press(page, "Update the grid")
    expect(page.get_by_text(f"The total changed by {small_run.record.people:,.0f}.")).to_be_visible()
    expect(page.get_by_test_id("stSidebar")).to_contain_text("Estimate for 2026")
    assert newest(served, region).record.people == pytest.approx(2 * small_run.record.people)
