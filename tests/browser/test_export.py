import pytest
import rasterio
from playwright.sync_api import expect

from tests.browser.choosing import pick

STARTS = {
    "GeoTIFF": b"II",
    "QGIS style": b"<?xml",
    "Reliability": b"II",
    "Interactive map": b"<!",
    "PDF": b"%PDF",
    "Word": b"PK",
    "Web page": b"<!",
    "Map picture": b"\x89PNG",
    "Excel": b"PK",
    "CSV": b"\xef\xbb\xbf",
    "GeoPackage": b"SQLite",
    "Shapefile": b"PK",
    "Buildings": b"SQLite",
    "Cells as GeoParquet": b"PAR1",
    "DuckDB database": b"DUCK",
    "Tables as Parquet": b"PK",
}


def test_every_download(visit, download):
    page = visit("export")
    for label, start in STARTS.items():
        file = download(page, label)
        assert start in file.read_bytes()[:12] and "simulated" in file.name.lower()


def test_a_clipped_grid_is_as_the_screen_shows_it(visit, settle, wander, download, small_run):
    page = visit("export")
    town = small_run.shapes("parents").iloc[0]
    page.get_by_text("Another", exact=True).click()
    settle(page).get_by_test_id("stRadio").get_by_text("Census units").click()
    pick(page.get_by_role("combobox", name="Units"), page.get_by_role("option", name=f"{town['name']} ("))
    page.keyboard.press("Escape")
    settle(page).get_by_label("Its code").fill("EPSG:99")
    page.get_by_role("button", name="GeoTIFF").first.click()
    expect(page.get_by_role("alert").first).to_contain_text("EPSG:99 is not a known")

    settle(page).get_by_label("Its code").fill("EPSG:32648")
    file = download(page, "GeoTIFF")
    assert "EPSG-32648" in file.name and town["name"].replace(" ", "-") in file.name
    with rasterio.open(file) as grid:
        assert grid.crs.to_epsg() == 32648
        assert grid.read(1, masked=True).sum() == pytest.approx(town.population, rel=1e-5)

    wander(page)
    expect(page.get_by_text(f"{file.name} will hold {town.population:,.0f} people")).to_be_visible()


def test_a_grid_for_publishing_has_no_small_counts(visit, settle, download, small_run):
    page = visit("export")
    page.get_by_text("For publishing").click()
    settle(page).get_by_role("combobox", name="Cell size").scroll_into_view_if_needed()  # Scrolling closes a list.
    pick(settle(page).get_by_role("combobox", name="Cell size"), page.get_by_role("option", name="500 m"))
    settle(page).get_by_role("spinbutton", name="Smallest count").fill("25")
    with rasterio.open(download(page, "GeoTIFF")) as grid:
        people = grid.read(1, masked=True).compressed()
        assert grid.res == (500, 500) and people[people > 0].min() >= 25
        assert people.sum(dtype=float) == pytest.approx(small_run.record.people, rel=1e-5)
