import io
import math

import geopandas as gpd
import pytest
import shapely
from PIL import Image

from popengine.outputs.maps import context_of, context_tile
from popengine.region import Region, read_region
from popengine.workspace.store import BUNDLED

ZOOM = 17


def colour_at(context, lon, lat, zoom=ZOOM, run=None):
    x = (lon + 180) / 360 % 1 * 2**zoom
    y = (1 - math.asinh(math.tan(math.radians(lat))) / math.pi) / 2 * 2**zoom
    tile = Image.open(io.BytesIO(context_tile(context, int(x), int(y), zoom, run)))
    return tile.getpixel((int(x % 1 * 256), int(y % 1 * 256)))


@pytest.mark.parametrize("lon", [10, 179.999])
def test_roads_water_and_footprints_are_drawn_where_they_lie(tmp_path, lon):
    def saved(name, shapes, **columns):
        placed = gpd.GeoSeries(shapes, crs=4326).translate(lon, 50)
        gpd.GeoDataFrame(columns, geometry=placed).to_file(path := tmp_path / f"{name}.gpkg")
        return path

    lake = shapely.box(0.004, 0, 0.008, 0.004).difference(shapely.box(0.005, 0.001, 0.006, 0.002))
    land = saved("land", [lake, shapely.box(0, 0.005, 0.003, 0.008)], category=["Inland water", "park"])
    (tmp_path / "broken.gpkg").write_text("not a file of shapes")
    layers = {
        "roads": {"kind": "roads", "path": saved("roads", [shapely.LineString([(0, 0.009), (0.009, 0.009)])])},
        "homes": {"kind": "buildings", "path": saved("homes", [shapely.box(0.002, 0, 0.003, 0.001)]), "credit": "Us"},
        "land": {"kind": "areas", "path": land, "category": "category"},
        "broken": {"kind": "roads", "path": tmp_path / "broken.gpkg"},
    }
    census = [{"boundaries": saved("units", [shapely.box(0, 0, 0.01, 0.01)], population=[5])}]
    context = context_of(Region(name="Made up", simulated=True, census=census, layers=layers))

    red, _green, blue, alpha = colour_at(context, lon + 0.007, 50.003)
    assert blue > red + 50 and alpha > 200
    assert min(colour_at(context, lon + 0.005, 50.009)) > 150
    assert colour_at(context, lon + 0.0025, 50.0005)[3] > 0 == colour_at(context, lon + 0.0025, 50.0005, zoom=14)[3]
    island, park = (lon + 0.0055, 50.0015), (lon + 0.001, 50.006)
    assert colour_at(context, *island)[3] == colour_at(context, *park)[3] == 0
    assert context.credits == ("Us",)


def test_a_layer_that_is_too_large_is_named_or_drawn_from_a_run(small_region, small_run, monkeypatch):
    region = read_region(small_region)
    monkeypatch.setattr("popengine.outputs.maps.context.MAX_FILE_BYTES", 0)
    context = context_of(region.changed(layers={"homes": region.layers["buildings"]}))
    assert context.left_out(None) == ["homes"] and context.left_out(small_run) == []
    lon, lat = small_run.sql("SELECT lon, lat FROM buildings ORDER BY floor_area_m2 DESC").iloc[0]
    assert colour_at(context, lon, lat, run=small_run)[3] > 0 == colour_at(context, lon, lat)[3]


def test_a_real_coast_has_its_sea():
    context = context_of(read_region(BUNDLED / "olinda"))
    assert colour_at(context, -34.81, -8.0, zoom=14)[3] > 200 and colour_at(context, -34.87, -8.0, zoom=14)[3] == 0
    assert "Coastline" in context.credits[0]
