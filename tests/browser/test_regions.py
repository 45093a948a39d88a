import re
import shutil

import geopandas as gpd
import pytest
from playwright.sync_api import expect
from shapely import box

from popengine.region import CensusLevel, Region, write_region
from popengine.workspace import Workspace

NAME = "河口 / *east*"
TABLE = "河口区人口\n地区,常住人口\n河口区,12345\n青山镇,4000\n白水镇,3000\n金沙街道,5345\n"


@pytest.fixture
def files(tmp_path):
    """A table with a title and a total, and a zipped shapefile in GBK that spells one town another way."""
    (folder := tmp_path / "乡镇").mkdir()
    shapes = [box(102 + at / 100, 24, 102.01 + at / 100, 24.01) for at in range(3)]
    towns = gpd.GeoDataFrame({"名称": ["青山镇", "白水镇", "金沙社区"]}, geometry=shapes, crs=4326)
    towns.to_file(folder / "边界.shp", encoding="gbk")
    (folder / "边界.cpg").unlink(missing_ok=True)
    (table := tmp_path / "towns_2020.csv").write_bytes(TABLE.encode("gbk"))
    return table, shutil.make_archive(tmp_path / "towns", "zip", tmp_path, "乡镇")


@pytest.fixture
def workspace(served):
    """The server's workspace, rid of this test's regions afterwards."""
    before = set((workspace := Workspace(served.workspace)).regions())
    yield workspace
    for slug in set(workspace.regions()) - before:
        workspace.delete_region(slug)


def test_from_a_planners_files_to_a_map(visit, settle, files, workspace):
    page = visit("regions")
    page.get_by_role("button", name="Add a region").click()
    expect(page.get_by_role("button", name="Add this region")).to_be_disabled()
    settle(page).locator("input[type=file]").nth(0).set_input_files(files[0])
    expect(page.get_by_label("Census year")).to_have_value("2020")
    settle(page).reload()
    expect(page.get_by_text("Already uploaded")).to_be_visible()
    settle(page).locator("input[type=file]").nth(1).set_input_files(files[1])
    expect(page.get_by_role("button", name="Add this region")).to_be_enabled()
    page.get_by_label("Name", exact=True).fill(NAME)
    page.get_by_role("button", name="Add this region").click()

    expect(page.get_by_text("5,345 people have no boundary yet")).to_be_visible()
    expect(page.get_by_role("button", name="Make the map")).to_have_count(0)
    page.get_by_role("button", name="Accept these suggestions").click()
    page.get_by_role("button", name="Make the map").click()
    expect(page).not_to_have_url(re.compile("regions"))
    expect(settle(page).get_by_text("12,345").first).to_be_visible()
    (region,) = (region for region in workspace.regions().values() if region.name == NAME)
    assert region.census[0].matches == {"金沙街道": ("金沙社区",)}


def test_two_planners_an_archive_and_a_deletion(visit, settle, download, files, workspace):
    slug = workspace.new_region(NAME)
    level = CensusLevel(table=files[0], boundaries=files[1])
    write_region(Region(name=NAME, census=(level,)), workspace.region_file(slug))
    page = visit("regions", slug)
    theirs = level.model_copy(update={"leave_out": ("金沙街道",)})
    workspace.change_region(slug, lambda region: region.changed(census=[theirs]))
    page.get_by_role("button", name="Accept these suggestions").click()
    expect(page.get_by_text("Someone else has just changed this region")).to_be_visible()
    expect(page.get_by_text("Ready: 7,000 people in 2 units")).to_be_visible()

    page.get_by_role("tab", name="Manage").click()
    archive = download(page, "Download as one archive")
    page.get_by_role("button", name="Delete").click()
    assert slug in workspace.regions()
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert slug not in workspace.regions()

    settle(page).get_by_role("button", name="Add a region").click()
    page.get_by_text("Open a region archive").click()
    settle(page).locator("input[type=file]").nth(2).set_input_files(archive)
    expect(page.get_by_text("Ready: 7,000 people in 2 units")).to_be_visible()
