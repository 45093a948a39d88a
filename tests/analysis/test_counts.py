import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
from pyproj import Geod

from popengine import pipeline
from popengine.analysis.zonal import cell_shares, overlay
from popengine.analysis.zonal.areas import around
from popengine.analysis.zonal.counts import count_people
from popengine.outputs.export.grids import GridOptions, write_grid
from popengine.region import Region


def test_a_cells_people_live_in_the_part_that_their_unit_covers(plain_run, boxes):
    found = count_people(plain_run, boxes((1000, 0, 1050, 1000), (1050, 0, 1100, 500), (2500, 0, 2530, 1000)))
    assert found.people.tolist() == pytest.approx([50, 250, 60])
    assert found["六十岁以上"].tolist() == pytest.approx([5, 125, 0])


def test_the_covered_share_tells_nobody_from_unknown(plain_run, boxes):
    areas = boxes((2430, 0, 2830, 1000), (2540, 0, 2590, 1000), (90_000, 0, 91_000, 1000), (10, 10, 20, 20))
    found = count_people(plain_run, areas.set_axis(list("dcba")))
    assert found.index.tolist() == list("dcba")
    assert found.people.tolist() == pytest.approx([200, 0, 0, 0.1])
    assert found.covered_share.tolist() == [0.25, 0, 0, 1]


def test_shapes_far_beyond_the_projection_are_counted(plain_run):
    areas = gpd.GeoSeries([shapely.box(-180, -90, 180, 90), shapely.box(-100, -40, -98, -30), None], crs=4326)
    assert count_people(plain_run, areas).people.tolist() == pytest.approx([7210, 0, 0])


def test_a_bow_tie_is_repaired(plain_run, boxes):
    a, b, c, d = shapely.get_coordinates(boxes((0, 0, 1000, 1000)))[:4]
    tie = gpd.GeoSeries([shapely.Polygon([a, c, b, d])], crs=plain_run.record.crs)
    assert count_people(plain_run, tie).people[0] == pytest.approx(500)


@pytest.mark.parametrize("table", ["units", "parents"])
def test_whole_units_give_their_census_even_from_rounded_coordinates(small_run, table):
    units = small_run.shapes(table).to_crs(4326)
    found = count_people(small_run, units.geometry.transform(lambda xy: xy.round(7)))
    for column in ("people", "low", "high"):
        assert found[column].tolist() == pytest.approx(units.population.tolist(), rel=1e-9)
    assert not found.extrapolated.any()


def test_any_division_of_the_region_holds_everyone_once(small_run, monkeypatch):
    monkeypatch.setattr("popengine.grid.tiles.TILE_CELLS", 37)
    monkeypatch.setattr(cell_shares, "BATCH_CELLS", 300)
    monkeypatch.setattr(overlay, "INTRICATE_POINTS", 6)
    outline = small_run.shapes().union_all()
    seeds = gpd.GeoSeries([outline]).sample_points(25, rng=1)[0]
    areas = gpd.GeoSeries(shapely.get_parts(shapely.voronoi_polygons(seeds)), crs=small_run.record.crs)
    found = count_people(small_run, areas, references=True)
    assert found.people.sum() == pytest.approx(small_run.record.people, rel=1e-5)
    assert (found.low <= found.people).all() and (found.people <= found.high).all() and (found.low < found.high).any()
    assert all(found[name].sum() > 0 for name in small_run.references)


def test_a_run_of_a_drawn_shape_covers_only_that_shape(plain_region, boxes, tmp_path):
    drawn = boxes((500, 0, 1200, 1000)).to_crs(4326)[0].wkt
    run = pipeline.run(plain_region.with_settings(area={"shape": drawn}), tmp_path / "run", validate=False)
    found = count_people(run, boxes((0, 0, 1000, 1000), (0, 0, 3000, 1000)))
    assert found.people.tolist() == pytest.approx([500, 2050], rel=1e-4)
    assert found.covered_share[0] == 0.5


def test_circles_are_true_on_the_ground():
    circle = around(gpd.GeoSeries([shapely.Point(25, 65)], crs=4326).to_crs(3857), 5000)[0]
    assert abs(Geod(ellps="WGS84").geometry_area_perimeter(circle)[0]) == pytest.approx(np.pi * 5000**2, rel=1e-3)


@pytest.mark.parametrize("east", [-179.99, 180.01], ids=["wrapped", "0 to 360"])
def test_areas_and_exports_may_cross_180_degrees(tmp_path, east):
    halves = [shapely.box(179.98, -17, 180, -16.99), shapely.box(-180, -17, -179.98, -16.99)]
    gpd.GeoDataFrame({"pop": [100, 300]}, geometry=halves, crs=4326).to_file(tmp_path / "census.gpkg")
    census = [{"boundaries": tmp_path / "census.gpkg", "population": "pop"}]
    run = pipeline.run(Region(name="Toy", simulated=True, census=census).with_settings(method="area"), tmp_path / "run")
    middle = shapely.Polygon([(179.99, -18), (east, -18), (east, -16), (179.99, -16)])
    assert count_people(run, gpd.GeoSeries([middle], crs=4326)).people[0] == pytest.approx(200, rel=1e-3)
    write_grid(run, tmp_path / "grid.tif", GridOptions("EPSG:4326"))
    with rasterio.open(tmp_path / "grid.tif") as raster:
        assert raster.width < 100 and raster.read(1, masked=True).sum() == pytest.approx(400, rel=1e-5)
