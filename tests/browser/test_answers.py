import shutil

import geopandas as gpd
import pandas as pd
import pytest
from playwright.sync_api import expect

import popengine
from popengine.workspace import Workspace


@pytest.fixture
def region(served, small_region, small_run):
    """A copy of its own, since zones are saved with the region."""
    shutil.copytree(small_region.parent, served.workspace / "regions" / "answers")
    shutil.copytree(small_run.folder, served.workspace / "runs" / "answers" / "first")
    yield "answers"
    Workspace(served.workspace).delete_region("answers")


def test_saved_zones_are_counted_exported_and_used_for_walks(
    served, region, small_run, visit, settle, wander, download, tmp_path
):
    zones = small_run.shapes("parents")[["name", "population", "geometry"]].head(2)
    zones.to_file(tmp_path / "zones.gpkg")
    page = visit("answers", region)
    page.locator("input[type=file]").set_input_files(tmp_path / "zones.gpkg")
    page.get_by_label("Keep it with the region, as").fill("School districts")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("button", name="Delete from the region")).to_be_visible()
    assert list(Workspace(served.workspace).regions()[region].zones) == ["School districts"]
    expect(wander(page).get_by_test_id("stMetricValue").first).to_have_text(f"{zones.population.sum():,.0f}")
    assert gpd.read_file(download(page, "GeoPackage")).people.tolist() == pytest.approx(zones.population.tolist())

    clinics = popengine.suggest_checks(small_run, 2).centroid.to_crs(4326)
    clinics.get_coordinates().to_csv(tmp_path / "clinics.csv", index=False)
    page.get_by_role("tab", name="Within a walk").click()
    settle(page).locator("input[type=file]").set_input_files(tmp_path / "clinics.csv")
    served_people = popengine.within_walk(small_run, clinics).tables["total"].people[0]
    expect(page.get_by_text(f"{served_people:,.0f} people").first).to_be_visible()
    page.get_by_text("By zone", exact=True).click()
    settle(page).get_by_label("New sites to suggest").fill("2")
    sheets = pd.read_excel(download(page, "Download as Excel"), sheet_name=None, engine="openpyxl")
    assert sheets["By zone"]["Residents"][::3].tolist() == pytest.approx(zones.population.tolist(), rel=2e-3)
    assert sheets["By district"].groupby("Minutes' walk")["Served"].sum()[15] == pytest.approx(served_people)
    assert len(sheets["New sites"]) == 2
