import geopandas as gpd
import numpy as np
import pytest
import rasterio
from affine import Affine

import popengine
from popengine.analysis.zonal import in_raster, read_hazard
from popengine.analysis.zonal.residents import building_at
from tests.toys import CRS, SOUTH, WEST, box, toy_region, vector_layer

HOUSES = [box(x + 10, y + 10, x + 30, y + 30) for x in range(0, 1000, 100) for y in range(0, 500, 100)]
ON_BORDER = box(440, 50, 460, 70)


@pytest.fixture(scope="module")
def region(tmp_path_factory):
    """Two units whose border runs through cells. Each cell has one house in its western third."""
    folder = tmp_path_factory.mktemp("houses")
    houses = vector_layer(folder / "houses.parquet", "buildings", [*HOUSES, ON_BORDER])
    return toy_region(folder, [box(0, 0, 450, 500), box(450, 0, 1000, 500)], [255, 510], houses=houses)


@pytest.fixture(scope="module")
def run(region, tmp_path_factory):
    return popengine.run(region, tmp_path_factory.mktemp("runs") / "run", validate=False)


def people(run, *shapes):
    return popengine.count_people(run, gpd.GeoSeries(shapes, crs=CRS)).people.to_numpy()


def residents_of_houses(run):
    """In the order of `HOUSES`."""
    buildings = popengine.residents(run)
    return np.array([buildings.people[buildings.contains(house.centroid)].item() for house in HOUSES])


def test_an_edge_through_a_cell_takes_the_homes_on_its_side(run):
    west, east, half_house = people(run, box(100, 0, 140, 100), box(140, 0, 200, 100), box(100, 0, 120, 100))
    assert east < west / 20 and half_house == pytest.approx(west / 2, rel=0.01)


def test_everyone_is_in_a_building_or_apart_and_a_border_splits_a_building(run):
    everyone = "(FROM building_cells UNION ALL BY NAME FROM outside_buildings)"
    by_unit = f"SELECT sum(people) FROM {everyone} GROUP BY unit ORDER BY unit"
    assert run.sql(by_unit).iloc[:, 0].tolist() == pytest.approx([255, 510])
    assert len(run.sql("SELECT building FROM building_cells GROUP BY ALL HAVING count(DISTINCT unit) = 2")) == 1
    buildings = popengine.residents(run)
    assert buildings.people.sum() > 0.95 * 765
    assert people(run, *buildings.geometry) == pytest.approx(buildings.people.to_numpy(), rel=0.02)


def test_residents_do_not_depend_on_the_tile_size(region, run, tmp_path, monkeypatch):
    monkeypatch.setattr("popengine.grid.tiles.TILE_CELLS", 3)
    again = popengine.run(region, tmp_path / "run", validate=False)
    np.testing.assert_allclose(popengine.residents(again).people, popengine.residents(run).people, rtol=1e-4)


def test_a_hazard_raster_takes_the_homes_under_it(run, tmp_path):
    place = {"crs": CRS, "transform": Affine(10, 0, WEST, 0, -500, SOUTH + 500)}
    with rasterio.open(tmp_path / "flood.tif", "w", "GTiff", 100, 1, 1, dtype="uint8", **place) as raster:
        raster.write(np.array([[1] * 14 + [0] * 86], "uint8"), 1)
    flooded = in_raster(run, read_hazard(run, tmp_path / "flood.tif")).tables["total"].people[0]
    assert flooded == pytest.approx(people(run, box(0, 0, 140, 500))[0], rel=1e-3)


def test_an_emptied_building_has_nobody_and_the_others_have_its_people(run, tmp_path):
    adjusted = popengine.adjust(run, tmp_path / "run", empty=gpd.GeoSeries([box(105, 5, 135, 35)], crs=CRS))
    before, after = (residents_of_houses(each) for each in (run, adjusted))
    assert after[5] == 0 and (after[:5] > before[:5]).all() and after[25:50].tolist() == before[25:50].tolist()


def test_a_building_is_found_by_a_click_and_exported(run, plain_run, command, tmp_path):
    house, field = gpd.GeoSeries([HOUSES[7], box(160, 260, 170, 270)], crs=CRS).centroid.to_crs(4326)
    assert building_at(run, house.x, house.y).contains(HOUSES[7].centroid).item()
    assert building_at(run, field.x, field.y) is None
    assert command("export", run.folder, tmp_path / "buildings.gpkg")[0] == 0
    assert gpd.read_file(tmp_path / "buildings.gpkg").people.tolist() == popengine.residents(run).people.tolist()
    assert "no building layer" in command("export", plain_run.folder, tmp_path / "no_buildings.gpkg")[2]
