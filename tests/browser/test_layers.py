import json
import shutil

import geopandas as gpd
import numpy as np
import pytest
import rasterio
from playwright.sync_api import expect

from popengine.region import read_region, write_region
from popengine.workspace.store import Workspace
from tests.browser.choosing import pick
from tests.inputs.open_data import publishers

JOB_MS = 240_000
"""Jobs run at low priority, so on a busy machine they take longer than a page does."""


@pytest.fixture
def bare(served, small_region):
    """A region with a census and boundaries alone."""
    folder = shutil.copytree(small_region.parent, served.workspace / "regions" / "bare")
    write_region(read_region(folder).changed(name="Bare", year=2020, layers={}, references={}), folder / "region.toml")
    yield folder
    Workspace(served.workspace).delete_region("bare")


@pytest.fixture
def box(bare):
    return tuple(gpd.read_file(bare / "census.gpkg").to_crs(4326).total_bounds)


def test_a_planner_adds_a_spreadsheet_and_a_national_grid(visit, settle, bare, box, tmp_path):
    points = np.random.default_rng(0).uniform(box[:2], box[2:], (300, 2))
    rows = "".join(f"店{number},餐饮,{x:.6f},{y:.6f}\n" for number, (x, y) in enumerate(points))
    (tmp_path / "shops.csv").write_text("名称,大类,经度,纬度\n" + rows, encoding="gbk")
    wide = np.add(box, (-1, -1, 1, 1))
    (tmp_path / "national.tif").write_bytes(publishers.geotiff(np.ones((1000, 1000), "float32"), wide, None, crs=None))
    page = visit("regions", "bare")
    page.get_by_role("button", name="Add layers").click()
    expect(page.get_by_text("No files of your own?")).to_be_visible()

    settle(page).locator("input[type=file]").first.set_input_files(tmp_path / "shops.csv")
    expect(page.get_by_text("Points of interest:")).to_be_visible()
    page.reload()
    add = page.get_by_role("button", name="Add to the region")
    expect(add).to_be_disabled()
    page.get_by_text("Amap or Tencent").click()
    settle(page).get_by_text("Coordinates, year and source").click()
    page.get_by_label("Year", exact=True).fill("2019")
    page.get_by_label("Source, as the report").fill("A street survey")
    add.click()
    expect(page.get_by_role("button", name="View")).to_be_visible()

    settle(page).locator("input[type=file]").last.set_input_files(tmp_path / "national.tif")
    expect(page.get_by_text("does not say which coordinate system")).to_be_visible()
    settle(page)
    pick(page.get_by_role("combobox", name="Your answer"), page.get_by_role("option", name="4326"))
    expect(page.get_by_text("It covers 100% of the region.")).to_be_visible()
    settle(page)
    add.click()
    expect(page.get_by_role("button", name="View")).to_have_count(2)
    settle(page)

    region = read_region(bare)
    shops = region.layers["shops"]
    assert (shops.kind, shops.category, shops.datum) == ("pois", "大类", "gcj02")
    assert (shops.year, shops.credit) == (2019, "A street survey")
    with rasterio.open(region.references["national"].path) as clip:
        assert clip.crs == "EPSG:4326" and clip.width < 100
    assert len(list(bare.rglob("national.tif"))) == 1


def test_two_like_layers_of_one_geopackage_and_a_form_left_open(visit, settle, served, bare, box, tmp_path):
    x, y = np.linspace(box[:2], box[2:], 12)[1:-1].T
    for name, floors in (("surveyed", [3] * 10), ("guessed", [3] * 4 + [None] * 6)):
        buildings = gpd.GeoDataFrame({"floors": floors}, geometry=gpd.points_from_xy(x, y), crs=4326)
        buildings.to_file(tmp_path / "both.gpkg", layer=name)
    page = visit("regions", "bare")
    page.get_by_role("button", name="Add layers").click()
    expect(page.get_by_text("No files of your own?")).to_be_visible()
    settle(page).locator("input[type=file]").first.set_input_files(tmp_path / "both.gpkg")
    page.get_by_text("surveyed", exact=True).click()
    expect(page.get_by_text("Buildings: 10.")).not_to_contain_text("known for")
    settle(page).get_by_role("button", name="Choose another").click()
    page.get_by_text("guessed", exact=True).click()
    expect(page.get_by_text("Floors: known for 40%")).to_be_visible()
    settle(page).get_by_text("A survey, GPS").click()
    page.get_by_role("button", name="Add to the region").click()
    page.get_by_role("button", name="View").click()
    expect(page.get_by_label("Name", exact=True)).to_have_value("guessed")

    Workspace(served.workspace).change_region("bare", lambda region: region.changed(layers={}))
    settle(page).get_by_role("button", name="Save").click()
    expect(page.get_by_text("No files of your own?")).to_be_visible()
    assert not read_region(bare).layers


def test_the_regions_button_ignores_an_experiment_on_train(visit, settle, go_to, served, bare, small_region):
    layers = read_region(small_region).layers
    first, *others = layers
    write_region(read_region(bare).changed(layers=layers).with_settings(layers=list(layers)), bare / "region.toml")
    page = visit("train", "bare")
    page.get_by_text("Choose other settings").click()
    page.get_by_role("radio", name="1,000 m").click()
    expect(page.get_by_text("1,000 m cells")).to_be_visible()

    go_to(page, "Regions").get_by_role("tab", name="Layers").click()
    settle(page).get_by_role("button", name="Remove").first.click()
    page.get_by_role("button", name="Remove it from the region").click()
    expect(page.get_by_text(f"100 m cells · the whole region · every layer ({len(others)})")).to_be_visible()
    assert list(read_region(bare).used_layers()) == others and layers[first].path.exists()


def test_from_a_census_alone_to_a_grid_compared_with_references(visit, settle, wander, served, bare, box):
    with publishers.publishing() as server:
        server.files = publishers.everything(box, "chn", "R5_C26")
        server.faults = {"GHS_BUILT_H": ["login"]}
        page = visit("regions", "bare")
        page.get_by_role("tab", name="Open data").click()
        expect(page.get_by_text("CC BY 4.0").first).to_be_visible()
        settle(page)
        page.get_by_text("Proxy and mirror").click()
        page.get_by_role("textbox", name="Mirror").fill(server.url.replace("//", "//planner:hunter2@"))
        page.get_by_text("Roads (Overture)").click()
        settle(page).get_by_role("tab", name="Census").click()
        wander(page).get_by_role("tab", name="Open data").click()
        expect(page.get_by_text("Mirror: http")).to_be_visible()
        assert settle(page) and not server.requests
        page.get_by_role("button", name="Get open data").click()
        expect(page.get_by_text("Building height (GHSL) was not fetched")).to_be_visible(timeout=JOB_MS)
        assert "\u2060" not in page.get_by_role("link", name="GHS_BUILT_H").first.inner_text()
        server.faults = {}
        settle(page).get_by_role("button", name="Get open data").click()
        expect(page.get_by_role("button", name="Make the grid")).to_be_visible(timeout=JOB_MS)
        expect(page.get_by_text("was not fetched")).to_have_count(0)
        settle(page)

    assert {"buildings", "building_height", "roads"} & set(read_region(bare).layers) == {"buildings", "building_height"}
    assert not [file for file in served.workspace.rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()]
    page.get_by_role("button", name="Make the grid").click()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    expect(page.get_by_role("button", name="Cancel")).to_be_hidden(timeout=JOB_MS)
    queue = Workspace(served.workspace).queue
    assert [queue.log(job.id) for job in queue.jobs("bare") if job.out and job.state != "done"] == []
    [run] = Workspace(served.workspace).runs("bare").values()
    metrics = json.loads((run.folder / "metrics.json").read_text(encoding="utf-8"))
    assert {"WorldPop-1km", "GHS-POP"} <= {score["estimator"] for score in metrics["scores"]}
