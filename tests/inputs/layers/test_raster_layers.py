import zipfile

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import shapely
from rasterio.warp import transform_bounds

from popengine.errors import PopEngineError
from popengine.inputs.files.rasters import open_raster, read_values, whole
from popengine.inputs.layers.detection import clipped, reference_name, suggest_layer
from popengine.inputs.layers.inspection import inspect
from popengine.inputs.layers.raster_layers import usable_raster
from popengine.inputs.questions import Question
from popengine.region import Layer, Reference

BOX = (102.5, 24.3, 102.6, 24.4)
REGION = shapely.box(*BOX)
RAMP = np.arange(400).reshape(20, 20) % 40


def write(path, values, bounds=BOX, crs="EPSG:4326", driver="GTiff", **profile):
    values = np.array(values, ndmin=3)
    count, height, width = values.shape
    path.parent.mkdir(parents=True, exist_ok=True)
    transform = rasterio.transform.from_bounds(*bounds, width, height)
    with rasterio.open(path, "w", driver, width, height, count, crs, transform, values.dtype, **profile) as raster:
        raster.write(values)
    return path


def read(file, people=None):
    with open_raster(usable_raster(file, REGION, people)) as raster:
        return read_values(raster, 1, whole(raster))


@pytest.mark.parametrize(
    ("dtype", "mark", "declared"),
    [
        ("float32", -9999, None),
        ("float32", np.nan, -1),
        ("float64", -1.7e308, None),
        ("float32", -3.4e38, -9999),
        ("float32", 7.25, 7.25),
        ("int32", -2147483647, None),
        ("int16", -32768, None),
        ("uint16", 65535, None),
        ("uint8", 255, None),
        ("float32", -1, None),
        ("float64", -200, None),
    ],
)
def test_nodata_is_missing_whether_declared_or_not(tmp_path, dtype, mark, declared):
    values = np.where(RAMP == 5, mark, RAMP).astype(dtype)
    layer = Layer(kind="activity", path=write(tmp_path / "lights.tif", values, nodata=declared))
    for version in (layer, clipped(layer, REGION, None)):
        np.testing.assert_array_equal(read(version), np.where(RAMP == 5, np.nan, RAMP))


@pytest.mark.parametrize("values", [(RAMP > 9) * 255, RAMP * 6 + 21, RAMP - 1], ids=["mask", "saturated", "low land"])
def test_real_values_are_not_taken_for_nodata(tmp_path, values):
    layer = Layer(kind="continuous", path=write(tmp_path / "band.tif", values.astype("int16")))
    np.testing.assert_array_equal(read(layer), values)


def test_a_national_upload_in_tiles_becomes_one_exact_clip(tmp_path):
    nation = np.random.default_rng(0).random((200, 300), "float32")
    upload = tmp_path / "files" / "upload"
    write(upload / "west.tif", nation[:, :155], (101, 23, 102.55, 25))
    write(upload / "east.img", nation[:, 155:], (102.55, 23, 104, 25), driver="HFA")
    write(upload / "far.tif", nation, (110, 23, 113, 25))

    reference = clipped(Reference(path=upload, density=False), REGION, None)

    with rasterio.open(reference.path) as clip:
        left, top = round((clip.bounds.left - 101) * 100), round((25 - clip.bounds.top) * 100)
        assert shapely.box(*clip.bounds).contains(REGION) and max(clip.shape) < 20
        np.testing.assert_array_equal(clip.read(1), nation[top : top + clip.height, left : left + clip.width])


def test_tiles_in_two_projections_join_but_two_years_do_not(tmp_path):
    for zone, box in ((32647, (102.4, 24.2, 102.55, 24.5)), (32648, (102.55, 24.2, 102.7, 24.5))):
        write(tmp_path / f"{zone}.tif", np.full((50, 50), zone % 10, "uint8"), transform_bounds(4326, zone, *box), zone)
    layer = Layer(kind="classes", path=tmp_path, built=[7])
    assert set(np.nan_to_num(read(layer)).ravel()) - {0} == {7, 8} and inspect(layer, REGION).covered > 0.99
    (tmp_path / "2021.tif").write_bytes((tmp_path / "32647.tif").read_bytes())
    with pytest.raises(PopEngineError, match="not tiles of one layer"):
        read(layer)


def test_a_density_grid_becomes_counts(tmp_path):
    area_km2, density = 112.4, np.full((120, 120), 200, "float32")
    people = 200 * area_km2
    unnamed = Reference(path=write(tmp_path / "grid.tif", density))
    misnamed = Reference(path=write(tmp_path / "population_density.tif", density * people / density.sum()))
    for reference, total in ((unnamed, people * 1.3), (misnamed, people)):
        assert read(reference, total).sum() == pytest.approx(people, rel=0.002)
    assert "per km²" in inspect(unnamed, REGION, people).notes[0]
    assert read(unnamed.model_copy(update={"density": False}), people).sum() == density.sum()


def test_landscans_picture_is_refused_alone_and_passed_over_in_its_zip(tmp_path):
    picture = write(tmp_path / "picture.tif", np.zeros((4, 20, 20), "uint8"))
    with pytest.raises(PopEngineError, match="colour picture"):
        read(Reference(path=picture))
    with zipfile.ZipFile(tmp_path / "bundle.zip", "w") as archive:
        archive.write(picture, "global-2020-colorized.tif")
        archive.write(write(tmp_path / "counts.tif", RAMP.astype("int32")), "global-2020.tif")
    assert read(Reference(path=tmp_path / "bundle.zip")).sum() == RAMP.sum()


def test_no_crs_is_asked_for_and_a_miss_is_refused(tmp_path):
    path = write(tmp_path / "dem.asc", RAMP.astype("int16"), crs=None, driver="AAIGrid")
    with pytest.raises(Question, match="which coordinate system"):
        read(Layer(kind="elevation", path=path))
    np.testing.assert_array_equal(read(Layer(kind="elevation", path=path, crs="EPSG:4490")), RAMP)
    with pytest.raises(PopEngineError, match="outside the region"):
        read(Layer(kind="elevation", path=write(tmp_path / "far.tif", RAMP * 1.0, (10, 10, 11, 11))))


def test_the_share_covered_counts_holes_but_not_empty_land(tmp_path):
    west = write(tmp_path / "west.tif", np.where(RAMP % 20 < 5, 1.0, np.nan))
    assert inspect(Layer(kind="elevation", path=west), REGION).covered == pytest.approx(0.25, abs=0.01)
    settled = write(tmp_path / "settled.tif", np.where(RAMP % 19 == 0, 1.0, np.nan))
    assert inspect(Reference(path=settled), REGION).covered > 0.95


@pytest.mark.parametrize("name", ["layer.vrt", "layer.tif", "layer.tif.ovr", "layer.tif.msk", "layer.tif.aux.xml"])
def test_a_raster_cannot_point_to_another_file(tmp_path, name):
    other = write(tmp_path / "elsewhere" / "other.tif", RAMP.astype("uint8"))
    path = write(tmp_path / "region" / "layer.tif", np.zeros((40, 40), "uint8"))
    if name.endswith(".xml"):
        item = f'<Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">{other}</MDI></Metadata>'
        path.with_name(name).write_text(f"<PAMDataset>{item}</PAMDataset>", encoding="utf-8")
    else:
        rasterio.shutil.copy(other, tmp_path / "pointer.vrt", driver="VRT")
        (tmp_path / "pointer.vrt").replace(path.with_name(name))
    with pytest.raises(PopEngineError, match="holds its own pixels"):
        read(Layer(kind="activity", path=path.with_name(name) if name == "layer.vrt" else path))


def test_a_file_cut_short_gets_a_message(tmp_path):
    path = write(tmp_path / "cut.tif", np.ones((200, 200)))
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(PopEngineError, match=r"cut\.tif is damaged"):
        read(Layer(kind="activity", path=path))


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("VNL_v21_2020.tif", RAMP / 3, {"kind": "activity"}),
        ("srtm_57_08.tif", RAMP, {"kind": "elevation"}),
        ("chn_ppp_2020.tif", RAMP, {"kind": "population"}),
        ("ESA_WorldCover_10m.tif", RAMP // 5 * 10, {"kind": "classes", "built": (50,), "empty": (80,)}),
        ("upload.tif", RAMP % 6, {"kind": "classes"}),
        ("upload.tif", RAMP / 7, {"kind": "continuous"}),
    ],
)
def test_the_kind_is_suggested(tmp_path, name, values, expected):
    path = write(tmp_path / name, values.astype("float32"))
    assert suggest_layer(path, REGION) == Layer(path=path, **expected)


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("chn_ppp_2020_UNadj", "WorldPop 2020"),
        ("GHS_POP_E2015_GLOBE_R2023A", "GHS-POP 2015"),
        ("ours_2020", "ours_2020"),
    ],
)
def test_a_reference_grid_is_named_after_its_product(tmp_path, file, name):
    assert reference_name(tmp_path / f"{file}.tif") == name
