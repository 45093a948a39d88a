import json
import subprocess
import sys
import zipfile

import geopandas as gpd
import h5py
import numpy as np
import pyarrow as pa
import pytest
import rasterio
import rasterio.shutil
import shapely
from pyarrow import parquet

from popengine.errors import PopEngineError
from popengine.inputs.files.file_names import portable_name, year_in
from popengine.inputs.files.polygons import polygons_only
from popengine.inputs.files.vectors import read_vector
from popengine.inputs.files.vectors.point_tables import read_point_table
from popengine.inputs.layers import inspect
from popengine.inputs.questions import Question
from popengine.region import Layer, Reference
from tests.inputs.layers.test_raster_layers import BOX, RAMP, REGION, read, write
from tests.inputs.open_data.publishers import publishing

NAMES = ["青山村民委员会", "白水河街道办事处", "黄土坡社区"]
VILLAGES = gpd.GeoDataFrame(
    {"name": NAMES, "code": ["007", "008", "010"]},
    geometry=[shapely.box(west, 24.3, west + 0.125, 24.4) for west in (102.5, 102.625, 102.75)],
    crs=4326,
)


def assert_villages(frame):
    assert frame["name"].tolist() == NAMES and frame["code"].tolist() == ["007", "008", "010"]
    np.testing.assert_allclose(polygons_only(frame.geometry).to_crs(4326).bounds, VILLAGES.bounds, atol=1e-5)


@pytest.mark.parametrize(("name", "driver"), [("a.gml", "GML"), ("a.tab", "MapInfo File")])
def test_gml_and_mapinfo_are_read_and_their_folder_is_left_alone(name, driver, tmp_path):
    VILLAGES.to_file(tmp_path / name, driver=driver)
    before = set(tmp_path.iterdir())
    assert_villages(read_vector(tmp_path / name))
    assert set(tmp_path.iterdir()) == before


def test_topojson_is_in_longitude_and_latitude(tmp_path):
    shapes = [
        {"type": "Polygon", "arcs": [[row.Index]], "properties": {"name": row.name, "code": row.code}}
        for row in VILLAGES.itertuples()
    ]
    arcs = [list(shape.exterior.coords) for shape in VILLAGES.geometry]
    topology = {
        "type": "Topology",
        "arcs": arcs,
        "objects": {"a": {"type": "GeometryCollection", "geometries": shapes}},
    }
    (path := tmp_path / "a.json").write_text(json.dumps(topology), encoding="utf-8")
    assert_villages(read_vector(path))


def test_a_kmz_gives_the_table_in_its_descriptions_and_its_closed_lines_enclose_areas(tmp_path):
    marks = "".join(
        f"<Placemark><description><![CDATA[<table><tr><td>{row.name}</td></tr><tr><td><table><tr><td>name</td>"
        f"<td>{row.name}</td></tr><tr><td>code</td><td>{row.code}</td></tr></table></td></tr></table>]]></description>"
        f"<LineString><coordinates>{' '.join(f'{x},{y}' for x, y in row.geometry.exterior.coords)}</coordinates>"
        "</LineString></Placemark>"
        for row in VILLAGES.itertuples()
    )
    with zipfile.ZipFile(path := tmp_path / "a.kmz", "w") as archive:
        archive.writestr("doc.kml", f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{marks}</Document></kml>')
    assert_villages(frame := read_vector(path))
    assert set(frame) == {"name", "code", "geometry"}


@pytest.mark.parametrize(
    "written",
    [
        VILLAGES.geometry.to_wkt(),
        "SRID=32648;" + VILLAGES.to_crs(32648).geometry.to_wkt(),
        VILLAGES.geometry.to_wkb(hex=True),
    ],
    ids=["WKT", "EWKT", "WKB"],
)
def test_a_table_may_hold_its_shapes_as_text(written, tmp_path):
    table = VILLAGES.drop(columns="geometry").assign(lon=102.5, lat=24.3, centre="POINT (102.5 24.3)", the_geom=written)
    table.to_csv(path := tmp_path / "a.csv", index=False)
    assert_villages(read_point_table(Layer(kind="areas", path=path)))
    table.assign(the_geom=[*written[:2], written[2][:60]]).to_csv(path, index=False)
    with pytest.raises(PopEngineError, match="row 4"):
        read_point_table(Layer(kind="areas", path=path))


def test_parquet_with_only_its_own_geometry_type(tmp_path):
    class Wkb(pa.ExtensionType):
        def __init__(self):
            super().__init__(pa.binary(), "geoarrow.wkb")

        def __arrow_ext_serialize__(self):
            return json.dumps({"crs": "EPSG:32648"}).encode()

        @classmethod
        def __arrow_ext_deserialize__(cls, *_stored):
            return cls()

    shapes = pa.ExtensionArray.from_storage(Wkb(), pa.array(VILLAGES.to_crs(32648).geometry.to_wkb()))
    table = pa.table({"name": NAMES, "code": VILLAGES["code"], "shape": shapes})
    parquet.write_table(table, path := tmp_path / "a.parquet", store_schema=False)
    assert_villages(read_vector(path))
    assert len(read_vector(path, max_features=2)) == 2


@pytest.mark.parametrize(
    ("encoding", "cpg"),
    [("utf-8", "65001"), ("gbk", "OEM"), ("gbk", "ANSI 936"), ("gbk", ""), ("gbk", "UTF-8"), ("utf-8", "1252")],
)
def test_a_shapefile_is_read_whatever_its_cpg_says(encoding, cpg, tmp_path):
    VILLAGES.to_file(path := tmp_path / "a.shp", encoding=encoding)
    path.with_suffix(".cpg").write_text(cpg, encoding="ascii")
    assert_villages(read_vector(path))


def test_a_field_name_cut_within_a_character_and_other_code_pages(tmp_path):
    VILLAGES.assign(abcdefghij=1).to_file(path := tmp_path / "a.shp")
    dbf = path.with_suffix(".dbf")
    dbf.write_bytes(dbf.read_bytes().replace(b"abcdefghij", "常住人口".encode()[:10]))
    assert_villages(frame := read_vector(path))
    assert "常住人" in frame
    for name, encoding, cpg in (("José", "ISO-8859-1", "88591"), ("한국말", "EUC-KR", "euckr")):
        VILLAGES.assign(name=name).to_file(path, encoding=encoding)
        path.with_suffix(".cpg").write_text(cpg, encoding="ascii")
        assert set(read_vector(path)["name"]) == {name}


def test_a_link_road_is_not_a_link(tmp_path):
    VILLAGES.assign(type="Link road", url="a").to_file(path := tmp_path / "a.geojson")
    assert_villages(read_vector(path))


@pytest.mark.parametrize("suffix", [".shp", ".gpkg", ".fgb", ".json", ".kml", ".gml", ".tab"])
def test_no_suffix_lets_a_file_name_another(suffix, tmp_path):
    VILLAGES.to_file(other := tmp_path / "other.geojson")
    layer = f"<OGRVRTLayer name='other'><SrcDataSource>{other}</SrcDataSource></OGRVRTLayer>"
    (path := tmp_path / f"a{suffix}").write_text(f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>", encoding="utf-8")
    with pytest.raises(PopEngineError, match="no shapes"):
        read_vector(path)


def test_the_schema_that_a_gml_file_names_is_not_fetched(tmp_path):
    VILLAGES.to_file(path := tmp_path / "a.gml", driver="GML")
    with publishing() as server:
        schema = f"{server.url}/wfs?SERVICE=WFS&amp;VERSION=1.1.0&amp;REQUEST=DescribeFeatureType&amp;TYPENAME=ogr:a"
        path.write_text(path.read_text("utf-8").replace("a.xsd", schema), encoding="utf-8")
        assert_villages(read_vector(path))
    assert not server.requests


def test_the_callers_gdal_keeps_all_its_drivers():
    program = "import pyogrio, popengine.inputs.layers; assert 'CSV' in pyogrio.list_drivers()"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_netcdf_is_read_and_several_grids_are_asked_about(tmp_path):
    path = tmp_path / "a.nc"
    rasterio.shutil.copy(write(tmp_path / "one.tif", RAMP.astype("float32")), path, driver="netCDF")
    np.testing.assert_array_equal(read(Reference(path=path)), RAMP)
    rasterio.shutil.copy(write(tmp_path / "two.tif", [RAMP, RAMP * 2.0]), path, driver="netCDF", FORMAT="NC4")
    with pytest.raises(Question, match="Band1, Band2"):
        read(Reference(path=path))
    np.testing.assert_array_equal(read(Reference(path=path, layer="Band2")), RAMP * 2)
    with h5py.File(path, "a") as file:
        file["more"] = h5py.ExternalLink(str(tmp_path / "other.nc"), "/")
    with pytest.raises(PopEngineError, match="holds its own pixels"):
        read(Reference(path=path, layer="Band2"))


@pytest.mark.parametrize(
    ("box", "crs", "unsuitable"),
    [
        (BOX, 4543, "EPSG:4326"),
        ((6.9, 50.9, 7.0, 51.0), 25832, "EPSG:4490"),
        ((-71.1, 42.3, -71, 42.4), 2249, "EPSG:32619"),
    ],
)
def test_suggested_systems_put_the_file_in_the_region(box, crs, unsuitable, tmp_path):
    gpd.GeoSeries([shapely.box(*box)], crs=4326).to_crs(crs).to_file(path := tmp_path / "bare.shp")
    path.with_suffix(".prj").unlink()
    with pytest.raises(Question) as asked:
        inspect(Layer(kind="areas", path=path), shapely.box(*box))
    assert f"EPSG:{crs}" in asked.value.options and unsuitable not in asked.value.options


def test_chinas_systems_are_suggested_only_in_china(tmp_path):
    cologne = gpd.GeoSeries([shapely.box(6.9, 50.9, 7.0, 51.0)], crs=4326)
    for shapes, options in (
        (cologne, ["EPSG:4326"]),
        (cologne.to_crs(4647), ["EPSG:4647"]),
        (gpd.GeoSeries([REGION], crs=4326), ["EPSG:4326", "EPSG:4490"]),
    ):
        shapes.to_file(path := tmp_path / "bare.shp")
        path.with_suffix(".prj").unlink()
        with pytest.raises(Question) as asked:
            read_vector(path)
        assert list(asked.value.options) == options


def test_file_names():
    assert [portable_name(name) for name in ("con.csv", "COM1", "console.csv")] == ["_con.csv", "_COM1", "console.csv"]
    assert [year_in(name) for name in ("POP_R2023A_E2015", "YEAR2020", "530402199")] == [2015, 2020, None]


def test_a_zip_may_hold_metadata_beside_its_shapes(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("metadata.json", '{"title": "Villages"}')
        archive.writestr("villages.geojson", VILLAGES.to_json())
    assert_villages(read_vector(path))
