import io
import json
import shutil
import zipfile

import geopandas as gpd
import pytest
from shapely import box

from popengine.errors import PopEngineError
from popengine.inputs import limits
from popengine.inputs.census.units import read_census
from popengine.inputs.files.archives import save_uploads, unpack
from popengine.inputs.files.vectors import read_vector
from popengine.inputs.layers.raster_layers import usable_raster
from popengine.inputs.questions import Question
from popengine.region import Layer
from popengine.workspace.region_archive import open_archive, write_archive

VILLAGES = gpd.GeoDataFrame(
    {"名称": ["青山村", "白水村"], "人口": [120, 30]},
    geometry=[box(102.5, 24.3, 102.6, 24.4), box(102.6, 24.3, 102.7, 24.4)],
    crs=4326,
)


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    "name", ["a.gpkg", "a.geojson", "a.kml", "a.fgb", "a.parquet", "a.shp", "a.shp.zip", "a.gdb.zip"]
)
def test_every_format(name, tmp_path, region, people):
    path = tmp_path / "乡镇" / name.removesuffix(".zip")
    path.parent.mkdir()
    if path.suffix == ".parquet":
        VILLAGES.to_parquet(path)
    else:
        driver = {".kml": "LIBKML", ".gdb": "OpenFileGDB"}.get(path.suffix)
        VILLAGES.astype({"人口": "int32"}).to_file(path, driver=driver, encoding="gbk" if ".shp" in name else None)
        path.with_suffix(".cpg").unlink(missing_ok=True)
    if name.endswith(".zip"):
        path = shutil.make_archive(tmp_path / "upload", "zip", tmp_path, "乡镇")
    assert people(read_census(region({"boundaries": path}))) == {"青山村": 120, "白水村": 30}


def test_several_layers_are_asked_about(tmp_path):
    VILLAGES.to_file(path := tmp_path / "a.gpkg", layer="villages")
    VILLAGES[:1].to_file(path, layer="towns")
    with pytest.raises(Question, match="villages, towns"):
        read_vector(path)
    assert len(read_vector(path, layer="towns")) == 1


def test_coordinates_that_do_not_fit_their_system(tmp_path):
    VILLAGES.to_file(bare := tmp_path / "bare.shp")
    bare.with_suffix(".prj").unlink()
    with pytest.raises(Question, match=r"does not say.*EPSG:4326"):
        read_vector(bare)
    assert read_vector(bare, crs="EPSG:4490").crs == 4490

    VILLAGES.set_geometry(VILLAGES.affine_transform([0, 1, 1, 0, 0, 0])).to_file(swapped := tmp_path / "swapped.gpkg")
    with pytest.raises(Question, match="`swap_axes`"):
        read_vector(swapped)
    assert list(read_vector(swapped, swap_axes=True).total_bounds) == list(VILLAGES.total_bounds)

    VILLAGES.to_crs(4522).set_crs(4543, allow_override=True).to_file(prefixed := tmp_path / "prefixed.gpkg")
    with pytest.raises(Question, match=r"x = 34,5.*EPSG:4522"):
        read_vector(prefixed)


def test_an_old_datum_is_reported_until_its_shift_is_given(tmp_path, region):
    VILLAGES.set_crs(4610, allow_override=True).to_file(path := tmp_path / "xian.gpkg")
    assert "about 100 m" in read_census(region({"boundaries": path})).decisions[0]
    shifted = read_census(region({"boundaries": path, "shift": [100, 0, 0]}))
    assert not shifted.decisions
    assert shifted.units.total_bounds[0] == pytest.approx(102.5 - 0.00096, abs=2e-5)


@pytest.mark.parametrize(
    ("right", "wrong", "message"), [('"Feature"', '"Featrue"', "Feature 2 of"), ("102.7", "Infinity", "infinite")]
)
def test_a_damaged_feature_is_not_passed_over(right, wrong, message, tmp_path):
    (path := tmp_path / "a.geojson").write_text(wrong.join(VILLAGES.to_json().rsplit(right, 1)), encoding="utf-8")
    with pytest.raises(PopEngineError, match=message):
        read_vector(path)


def test_a_coordinate_system_cannot_be_a_path(small_region, tmp_path):
    (other := tmp_path / "other.wkt").write_text(VILLAGES.crs.to_wkt(), encoding="utf-8")
    layer = Layer(kind="elevation", path=small_region.with_name("terrain.tif"), crs=str(other))
    with pytest.raises(Question, match="not a known coordinate system"):
        usable_raster(layer, box(*VILLAGES.total_bounds))


def test_files_cannot_name_other_files(tmp_path):
    VILLAGES.to_file(other := tmp_path / "other.gpkg")
    layer = f"<OGRVRTLayer name='other'><SrcDataSource>{other}</SrcDataSource></OGRVRTLayer>"
    (vrt := tmp_path / "a.geojson").write_text(f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>", encoding="utf-8")
    with pytest.raises(PopEngineError, match="no shapes"):
        read_vector(vrt)
    link = {"type": "link", "properties": {"href": "other.prj"}}
    vrt.write_text(json.dumps({"type": "FeatureCollection", "crs": link, "features": []}), encoding="utf-8")
    with pytest.raises(PopEngineError, match="links to its coordinate system"):
        read_vector(vrt)


@pytest.mark.parametrize("name", ["../escaped", "a/../../escaped", "..\\escaped", "C:/escaped"])
def test_an_archive_cannot_write_outside_its_folder(name, tmp_path):
    with pytest.raises(PopEngineError, match="leads outside"):
        unpack(zipped(tmp_path / "a.zip", {"fine": "", name: ""}), tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["a.zip"]


def test_an_archive_is_refused_by_its_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_MB", limits.Limit(1, "MB"))
    with pytest.raises(PopEngineError, match="too large"):
        unpack(zipped(tmp_path / "a.zip", {"zeros": bytes(2**21)}), tmp_path / "out")


def test_uploads_keep_only_their_base_name(tmp_path):
    uploads = [io.BytesIO(b"x") for _number in range(2)]
    uploads[0].name, uploads[1].name = "../../村?.SHP", "..\\村?.dbf"
    (path,) = save_uploads(uploads, tmp_path)
    assert path.name == "村_.shp"
    assert path.parents[2] == tmp_path
    assert path.with_suffix(".dbf").exists()


def test_a_region_archive_opens_elsewhere(tmp_path, table, region, people):
    VILLAGES.to_file(shapes := tmp_path / "村.shp")
    counts = table("名称,人口|青山村,5|新村,6")
    write_archive(region({"boundaries": shapes, "table": counts, "matches": {"新村": ["白水村"]}}), tmp_path / "r.zip")
    for path in (shapes, counts):
        path.unlink()
    assert people(read_census(open_archive(tmp_path / "r.zip", tmp_path / "opened"))) == {"青山村": 5, "新村": 6}


@pytest.mark.parametrize("path", ["../other.gpkg", "{folder}/other.gpkg", "https://example.invalid/a.gpkg"])
def test_a_region_archive_may_name_only_its_own_files(path, tmp_path):
    (tmp_path / "other.gpkg").touch()
    text = f"name = 'a'\n[[census]]\nboundaries = '{path.format(folder=tmp_path)}'"
    with pytest.raises(PopEngineError, match="not in it"):
        open_archive(zipped(tmp_path / "r.zip", {"region.toml": text}), tmp_path / "opened")
    assert not (tmp_path / "opened").exists()
