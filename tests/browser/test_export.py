import pytest
import rasterio

STARTS = {
    "GeoTIFF": b"II",
    "QGIS style": b"<?xml",
    "Reliability": b"II",
    "PDF": b"%PDF",
    "Word": b"PK",
    "Web page": b"<!",
    "Map picture": b"\x89PNG",
    "Excel": b"PK",
    "CSV": b"\xef\xbb\xbf",
    "GeoPackage": b"SQLite",
    "Shapefile": b"PK",
    "Cells as GeoParquet": b"PAR1",
    "DuckDB database": b"DUCK",
    "Tables as Parquet": b"PK",
}


def test_every_download_and_a_clipped_grid(visit, settle, download, small_run):
    page = visit("export")
    for label, start in STARTS.items():
        file = download(page, label)
        assert start in file.read_bytes()[:12] and "simulated" in file.name

    town = small_run.shapes("parents").iloc[0]
    page.get_by_text("WGS84 longitude").click()
    settle(page).get_by_test_id("stRadio").get_by_text("Census units").click()
    page.get_by_role("combobox", name="Units").click()
    page.get_by_role("option", name=f"{town['name']} (").click()
    page.keyboard.press("Escape")
    with rasterio.open(download(settle(page), "GeoTIFF")) as grid:
        assert grid.crs.to_epsg() == 4326
        assert grid.read(1, masked=True).sum() == pytest.approx(town.population, rel=1e-5)
