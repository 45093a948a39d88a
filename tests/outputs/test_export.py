import codecs
import json
import shutil
import subprocess
import zipfile
from xml.etree import ElementTree

import geopandas as gpd
import numpy as np
import openpyxl
import pandas as pd
import pytest
import rasterio

from popengine.errors import PopEngineError
from popengine.messages import language
from popengine.outputs.export.grids import GridOptions, unit_shapes, write_grid
from popengine.outputs.export.kinds import exports, file_name
from popengine.outputs.spreadsheets import write_xlsx

NAMES = {"=1+1", "<b>x</b>", "红星村"}


@pytest.fixture
def saved(plain_run, tmp_path):
    def saved(name):
        exports(plain_run, GridOptions())[name](tmp_path / name)
        return tmp_path / name

    return saved


def bands(path):
    with rasterio.open(path) as raster:
        assert raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert raster.tags()["UNITS"] == "People per cell" and "SIMULATED" in raster.tags()
        return raster.read(masked=True, out_dtype=float)


@pytest.mark.parametrize("crs", [None, "EPSG:4326", "EPSG:3857", "EPSG:32644"])
def test_every_crs_keeps_the_total(small_run, tmp_path, monkeypatch, crs):
    monkeypatch.setattr("popengine.grid.tiles.TILE_CELLS", 23)
    write_grid(small_run, tmp_path / "grid.tif", GridOptions(crs))
    assert bands(tmp_path / "grid.tif")[0].sum() == pytest.approx(small_run.record.people, rel=1e-6)


@pytest.mark.parametrize("crs", [None, "EPSG:4326"])
def test_a_clip_to_units_holds_their_census_once(plain_run, tmp_path, crs):
    write_grid(plain_run, tmp_path / "grid.tif", GridOptions(crs, unit_shapes(plain_run, ["West", "007"])))
    assert bands(tmp_path / "grid.tif").sum(axis=(1, 2)).tolist() == pytest.approx([5050, 2105], rel=1e-6)


def test_whole_numbers_sum_to_the_census(small_run, tmp_path, monkeypatch):
    monkeypatch.setattr("popengine.grid.tiles.TILE_CELLS", 23)
    units = small_run.shapes()
    for chosen in (units, units.nlargest(1, "population")):
        write_grid(small_run, tmp_path / "grid.tif", GridOptions(clip=chosen.geometry, whole_numbers=True))
        people = bands(tmp_path / "grid.tif")[0]
        assert (people % 1 == 0).all() and people.min() >= 0
        assert people.sum() == chosen.population.sum()


@pytest.mark.skipif(not shutil.which("gdalinfo"), reason="needs GDAL's tools")
def test_gdal_reads_the_export_as_a_cog_with_the_right_total(plain_run, tmp_path):
    write_grid(plain_run, tmp_path / "grid.tif", GridOptions("EPSG:4326"))
    info = json.loads(subprocess.check_output(["gdalinfo", "-json", tmp_path / "grid.tif"]))
    subprocess.run(["gdal_translate", "-q", "-b", "1", "-of", "XYZ", "grid.tif", "grid.xyz"], cwd=tmp_path, check=True)
    assert info["metadata"]["IMAGE_STRUCTURE"]["LAYOUT"] == "COG"
    assert np.loadtxt(tmp_path / "grid.xyz")[:, 2].clip(0).sum() == pytest.approx(7210, rel=1e-6)


def test_impossible_grids_are_refused(plain_run, boxes, tmp_path):
    for options, message in [
        (GridOptions("EPSG:99"), "not a known coordinate system"),
        (GridOptions("+proj=ortho +lon_0=-99"), "does not suit"),
        (GridOptions("EPSG:4326", whole_numbers=True), "own coordinate system"),
        (GridOptions(clip=boxes((9000, 0, 9500, 10))), "no polygon to clip to"),
    ]:
        with pytest.raises(PopEngineError, match=message):
            write_grid(plain_run, tmp_path / "grid.tif", options)
    assert not list(tmp_path.iterdir())


def test_names_and_codes_stay_text_in_a_workbook(saved):
    book = openpyxl.load_workbook(saved("units.xlsx"))
    cells = [cell for row in book.worksheets[0]["A2:B4"] for cell in row]
    assert {cell.value for cell in cells} == {*NAMES, "007", "530402001001", "x"}
    assert {cell.data_type for cell in cells} == {"s"}
    assert dict(book["About"].values)["Census year"] == "2020"


def test_text_that_xlsxwriter_treats_specially_stays_text(tmp_path):
    texts = ["{=1+1}", "<r>&</r>", "http://example.org"]
    write_xlsx({"Sheet": pd.DataFrame({"=a": texts})}, tmp_path / "a.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]
    assert [(cell.value.strip(), cell.data_type, cell.hyperlink) for cell in cells] == [
        (t, "s", None) for t in ["=a", *texts]
    ]


def test_csv_codes_are_plain_and_formulas_are_harmless(saved):
    path = saved("units.csv")
    expected = {"'=1+1": "007", "<b>x</b>": "530402001001", "红星村": "x"}
    assert path.read_bytes().startswith(codecs.BOM_UTF8)
    assert pd.read_csv(path, dtype=str).set_index("name")["id"].to_dict() == expected


def test_csv_headers_follow_the_language(saved):
    chosen = language.set("zh")
    try:
        columns = pd.read_csv(saved("units.csv")).columns
    finally:
        language.reset(chosen)
    assert [name for name in columns if name.isascii()] == []


def test_a_files_name_says_what_is_in_it(plain_run):
    options = GridOptions("EPSG:4326", unit_shapes(plain_run, ["West", "007"]), clip_name="West/../007")
    assert file_name(plain_run, "units.csv", options) == "O-Plain-simulated-2020-area-100m-units.csv"
    grid, style = (file_name(plain_run, kind, options) for kind in ("population.tif", "population.qml"))
    assert grid == "O-Plain-simulated-2020-area-100m-West-007-EPSG-4326-population.tif"
    assert style == grid.replace(".tif", ".qml")


@pytest.mark.parametrize(("name", "column"), [("units.gpkg", "六十岁以上"), ("units.shp.zip", "count_1")])
def test_gis_files_hold_the_units(saved, name, column):
    units = gpd.read_file(saved(name))
    assert set(units["name"]) == NAMES
    assert (units.people.sum(), units[column].sum(), units.area.sum()) == pytest.approx((7210, 2105, 2_530_000))


def test_parquet_holds_every_cell_and_table(saved, plain_run):
    cells = gpd.read_parquet(saved("cells.parquet"))
    assert cells.people.sum() == pytest.approx(7210)
    assert cells.to_crs(plain_run.record.crs).geometry.x.tolist() == pytest.approx(cells.x.tolist(), abs=1)
    assert set(zipfile.ZipFile(saved("tables.zip")).namelist()) == {f"{table}.parquet" for table in plain_run.tables}


def test_the_style_has_rising_classes_with_no_top(saved):
    tops = [float(item.get("value")) for item in ElementTree.parse(saved("population.qml")).iter("item")]
    assert tops == sorted(tops) and (tops[0], tops[-1]) == (0, np.inf)


def test_the_command_writes_by_suffix_and_replaces_nothing_unasked(plain_run, command, tmp_path):
    files = [tmp_path / name for name in ("east.TIF", "east.shp.zip", "copy.duckdb")]
    assert command("export", plain_run.folder, *files, "--unit", "红星村")[0] == 0
    assert sorted(tmp_path.iterdir()) == sorted(files)
    assert bands(files[0])[0].sum() == pytest.approx(2160)
    for arguments, message in [
        ([files[0]], "add --overwrite"),
        ([plain_run.grid, "--overwrite"], "never changes"),
        ([tmp_path / "a.doc"], "not a kind of export"),
        ([tmp_path / "a.csv", "--unit", "007"], "only to the population GeoTIFF"),
        ([tmp_path / "a.tif", "--unit", "nowhere"], "called nowhere"),
    ]:
        code, _printed, said = command("export", plain_run.folder, *arguments)
        assert code == 2 and message in said
