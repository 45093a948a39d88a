import json
import zipfile
from datetime import date

import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
from typer.testing import CliRunner

from popengine.cli import app
from popengine.errors import PopEngineError
from popengine.inputs.layers.inspection import check_layers
from popengine.inputs.open_data.download import download_into_region
from popengine.inputs.open_data.download_area import DownloadArea
from popengine.inputs.open_data.network import Network
from popengine.inputs.open_data.sources import SOURCES, suggested_sources
from popengine.region import read_region
from tests.inputs.open_data import publishers

BOX = (102.5, 24.3, 102.6, 24.4)
REGION = """# Typed by hand
name = "Simulated"
year = 2020
simulated = true

[[census]]
boundaries = "census.gpkg"

[layers.buildings]  # my own
kind = "buildings"
path = "census.gpkg"
"""


@pytest.fixture(scope="module")
def files():
    return publishers.everything(BOX, "chn", "R7_C28")


@pytest.fixture
def server(files, tmp_path, monkeypatch):
    monkeypatch.setenv("POPENGINE_CACHE", str(tmp_path / "cache"))
    with publishers.publishing() as server:
        server.files |= files
        yield server


@pytest.fixture
def region_file(tmp_path):
    (folder := tmp_path / "region").mkdir()
    census = gpd.GeoDataFrame({"code": ["1"], "population": [9000]}, geometry=[shapely.box(*BOX)], crs=4326)
    census.to_file(folder / "census.gpkg")
    (folder / "region.toml").write_text(REGION, encoding="utf-8")
    return folder / "region.toml"


@pytest.fixture
def fetch(server, region_file):
    """Gives the region afterwards, and the failures."""

    def fetch(*names, box=BOX, network=None):
        regions, failures = [read_region(region_file)], ""
        area, network = DownloadArea.of(shapely.box(*box), 2020), network or Network(server.url, timeout_s=1)
        try:
            download_into_region(area, names, network, region_file.parent, lambda f: regions.append(f(regions[-1])))
        except PopEngineError as error:
            failures = str(error)
        return regions[-1], failures

    return fetch


def command(*arguments):
    return CliRunner().invoke(app, ["download", *map(str, arguments)], catch_exceptions=False).stdout


def pixels(file):
    with rasterio.open(file.path) as raster:
        return raster.read(1)


def test_every_source_joins_the_region_with_its_credit(server, region_file):
    command(region_file, "--mirror", server.url)
    assert "night_lights" not in read_region(region_file).layers  # which is 900 MB for China
    command(region_file, "--mirror", server.url, "--source", "night_lights")

    region = read_region(region_file)
    assert "# Typed by hand" in region_file.read_text(encoding="utf-8")
    assert region.layers.pop("buildings").path.name == "census.gpkg"
    fetched = region.layers | region.references
    assert set(fetched) == set(SOURCES) - {"buildings", "WorldPop"} | {"buildings_open"}
    assert all(f.credit and f.source.startswith("https://") and f.downloaded == date.today() for f in fetched.values())
    assert [check.error for check in check_layers(region, shapely.box(*BOX))] == [None] * len(fetched)
    for name in ("buildings_open", "places", "roads"):
        assert len(gpd.read_parquet(fetched[name].path)) == 399
    assert set(pixels(fetched["land_cover"]).ravel()) == {40, 50}
    assert set(pixels(fetched["GHS-POP"]).ravel()) == {2}


def test_a_dry_run_lists_addresses_and_contacts_nobody(server, region_file):
    listed = command(region_file, "--dry-run", "--mirror", server.url)

    rasters = [line.strip().removeprefix(f"{server.url}/") for line in listed.splitlines() if "_" in line[20:]]
    assert len(rasters) == 5 and set(rasters) <= set(server.files)
    assert "CC BY 4.0" in listed and "landscan.ornl.gov" in listed
    assert not server.requests and region_file.read_text(encoding="utf-8") == REGION


def test_only_the_window_is_read_where_ranges_work(server, fetch):
    server.files |= (tile := publishers.elevation(24, 102, np.arange(1024**2).reshape(1024, 1024) % 5000))
    buildings = next(body for address, body in server.files.items() if "type=building" in address)

    region, failures = fetch("elevation", "buildings")

    assert not failures and not np.isnan(pixels(region.layers["elevation"])).any()
    assert server.sent("copernicus") < len(*tile.values()) / 2
    assert server.sent("type=building") < len(buildings) * 0.6


def test_a_server_that_ignores_ranges_gives_the_same_and_is_asked_once(server, fetch):
    windowed = pixels(fetch("elevation")[0].layers["elevation"])
    server.faults = {"amazonaws": ["no ranges"]}
    server.requests.clear()

    for _again in range(2):
        region, failures = fetch("elevation", "WorldPop", "places")
        assert not failures
        np.testing.assert_array_equal(pixels(region.layers["elevation"]), windowed)

    assert len([address for address, _size in server.requests if "stac" not in address]) == 3


def test_tiles_of_two_widths_join_and_sea_tiles_stay_missing(server, fetch):
    server.files |= publishers.elevation(49, -2, np.full((120, 120), 10))
    server.files |= publishers.elevation(50, -2, np.full((120, 80), 20))
    server.files |= publishers.elevation(49, -1, np.full((120, 120), 30))

    region, failures = fetch("elevation", box=(-1.2, 49.8, -0.8, 50.2))

    values = pixels(region.layers["elevation"])
    np.testing.assert_array_equal(values[[0, 0, -1, -1], [0, -1, 0, -1]], [20, np.nan, 10, 30])
    assert not failures and not np.isnan(values[:, :20]).any()


def test_a_region_on_a_border_has_the_people_of_both_countries(server, fetch):
    box = (-7.2, 38.8, -6.9, 39.0)  # Elvas and Badajoz
    server.files |= publishers.worldpop("prt", np.ones((4, 4)), (-7.2, 38.8, -7.0, 39.0))
    assert "esp_pop_2020" in fetch("WorldPop", box=box)[1]
    server.files |= publishers.worldpop("esp", np.full((4, 3), 10), (-7.05, 38.8, -6.9, 39.0))

    region, failures = fetch("WorldPop", box=box)

    assert not failures
    assert pixels(region.references["WorldPop"])[0].tolist() == [1, 1, 1, 11, 10, 10]


@pytest.mark.parametrize(
    ("name", "part", "faults", "cause"),
    [
        ("WorldPop", "worldpop", ["cut"], "connection failed"),
        ("WorldPop", "worldpop", ["stall"], "stopped answering"),
        ("WorldPop", "worldpop", ["login"], "damaged"),
        ("GHS-POP", "GHSL", ["login"], "damaged"),
        ("GHS-POP", "GHSL", [503], "error 503"),
        ("elevation", "copernicus", [None, "cut"], "connection failed"),
        ("elevation", "copernicus", [None, "no ranges"], "connection failed"),
        ("roads", "segment", [None, None, "cut"], "connection failed"),
        ("roads", "catalog", ["login"], "damaged"),
    ],
)
def test_a_failure_leaves_the_others_and_no_partial_file(server, fetch, region_file, name, part, faults, cause):
    server.faults = {part: list(faults), "list-type": [503]}

    region, failures = fetch(name, "land_cover", network=Network(server.url, timeout_s=0.5))

    assert cause in failures and ("overturemaps download" if name == "roads" else "https://") in failures
    assert set(region.layers | region.references) == {"buildings", "land_cover"}
    assert [file.name for file in (region_file.parent / "open-data").iterdir()] == ["land_cover.tif"]
    assert not [file for file in (region_file.parents[1] / "cache").rglob("*") if file.suffix in (".tif", ".zip")]
    server.faults.clear()
    assert not fetch(name)[1]


def test_passing_faults_are_tried_again(server, fetch):
    server.faults = {"worldpop": ["cut", 503, None], "copernicus": [None, "cut", None]}
    assert not fetch("WorldPop", "elevation")[1]


def test_requests_go_through_the_proxy(server, fetch):
    with publishers.publishing() as mirror:
        assert not fetch("elevation", "GHS-POP", network=Network(mirror.url, proxy=server.url))[1]
    assert server.requests and not mirror.requests


def test_an_archive_made_from_a_box_joins_a_region_offline(server, region_file, tmp_path):
    archive, box = tmp_path / "carried.zip", ",".join(map(str, BOX))
    server.files = {address: body for address, body in server.files.items() if "worldcover" not in address}
    sources = ["--source=roads", "--source=land_cover", "--source=GHS-POP"]
    with pytest.raises(PopEngineError, match="Land cover"):
        command("--bbox", box, "--year=2021", "--archive", archive, "--mirror", server.url, *sources)
    server.requests.clear()

    command(region_file, "--from-archive", archive)

    region = read_region(region_file)
    assert region.layers["roads"].path.is_relative_to(region_file.parent) and region.layers["roads"].path.exists()
    assert region.references["GHS-POP"].year == 2020 and not server.requests


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ({"bounds": BOX, "references": {"x": {"path": "../../census.gpkg"}}}, "was not made by"),
        ({"bounds": (0, 0, 1, 1)}, "outside the region"),
        ([], "was not made by"),
    ],
)
def test_a_wrong_archive_changes_nothing(region_file, tmp_path, manifest, message):
    with zipfile.ZipFile(tmp_path / "carried.zip", "w") as archive:
        archive.writestr("open-data.json", json.dumps(manifest))
    with pytest.raises(PopEngineError, match=message):
        command(region_file, "--from-archive", tmp_path / "carried.zip")
    assert region_file.read_text(encoding="utf-8") == REGION
    assert not list((region_file.parent / "open-data").iterdir())


def test_countries_tiles_and_years_need_no_request():
    olinda = DownloadArea.of(shapely.box(-34.92, -8.04, -34.82, -7.95), 2010)
    assert list(olinda.countries) == ["BRA"]
    assert olinda.degree_tiles(1) == [("S09", "W035"), ("S08", "W035")]
    assert olinda.degree_tiles(3) == [("S09", "W036")]
    assert SOURCES["WorldPop"].addresses_for(olinda)[0].endswith("Global_2000_2020/2010/BRA/bra_ppp_2010.tif")
    assert [SOURCES[name].year(olinda) for name in ("GHS-POP", "night_lights", "roads")] == [2010, 2015, None]
    kowloon = DownloadArea.of(shapely.box(114.15, 22.3, 114.25, 22.4), 2021)
    assert list(kowloon.countries) == ["HKG"]
    assert "WorldPop" in suggested_sources(kowloon) and "WorldPop" not in suggested_sources(olinda)


def test_a_withheld_tile_comes_at_90_m_and_missing_land_is_a_failure(server, fetch):
    yerevan = (44.4, 40.1, 44.6, 40.3)
    assert "no tile for the land at latitude 40" in fetch("elevation", box=yerevan)[1]
    [(address, body)] = publishers.elevation(40, 44, np.full((120, 120), 990)).items()
    server.files[address.replace("30m", "90m").replace("COG_10", "COG_30")] = body

    layer = fetch("elevation", box=yerevan)[0].layers["elevation"]

    assert set(pixels(layer).ravel()) == {990} and "WorldDEM-90" in layer.credit and "WorldDEM-30" not in layer.credit


def test_an_area_across_180_gets_both_sides(server, fetch):
    box = (179.9, -16.9, 180.1, -16.7)
    server.files |= publishers.elevation(-17, 179, np.full((120, 120), 1))
    server.files |= publishers.elevation(-17, -180, np.full((120, 120), 2))
    server.files |= publishers.overture(np.array([[179.95, -16.8], [179.96, -16.8], [-179.95, -16.8]]))

    region, failures = fetch("elevation", "places", box=box)

    heights = pixels(region.layers["elevation"])
    assert not failures and heights[0, [0, -1]].tolist() == [1, 2] and not np.isnan(heights).any()
    assert len(gpd.read_parquet(region.layers["places"].path)) == 2
    assert "fji_pop" in command("--bbox=179.9,-16.9,-179.9,-16.7", "--year=2020", "--dry-run")


@pytest.mark.parametrize("faults", [{"catalog": [503]}, {"collections": ["login"]}])
def test_the_bucket_is_listed_when_overtures_index_fails(server, fetch, faults):
    server.faults = faults
    region, failures = fetch("roads")
    assert not failures and len(gpd.read_parquet(region.layers["roads"].path)) == 399


def test_a_busy_server_is_waited_for_as_long_as_it_asks(server, fetch, monkeypatch):
    monkeypatch.setattr("time.sleep", (waits := []).append)
    server.faults = {"segment": [429, 429, 429, 429, None]}
    assert not fetch("roads")[1] and waits == [publishers.RETRY_AFTER_S] * 4
    server.faults = {"segment": [429]}
    assert "busy" in fetch("roads")[1]


def test_proxies_as_people_write_them(server, fetch):
    def through(proxy):
        return fetch("GHS-POP", network=Network(server.url, proxy, timeout_s=0.2))[1]

    assert "No SOCKS5 proxy" in through(server.url.replace("http", "socks"))
    failure = through("ftp://me:secret@127.0.0.1:1")
    assert "Give the proxy as" in failure and "secret" not in failure
    assert not through(server.url.removeprefix("http://"))


def test_kosovo_has_its_new_code_from_2015():
    old, new = (DownloadArea.of(shapely.box(21.1, 42.6, 21.2, 42.7), year) for year in (2011, 2020))
    assert "/KOS/kos_" in SOURCES["WorldPop"].addresses_for(old)[0]
    assert all(
        "xkx_" in SOURCES[name].addresses_for(area)[0] for name, area in (("WorldPop", new), ("night_lights", old))
    )
