import geopandas as gpd
import numpy as np
import pytest
import shapely
from scipy import ndimage

from tests.toys import SOUTH, WEST, box, raster_layer, study_of, toy_region, vector_layer


def measured(folder, layer, side_m=400):
    """A function that gives a covariate of the layer `a` as a picture."""
    study = study_of(toy_region(folder, [box(0, 0, side_m, side_m)], [100], a=layer))[0]
    return lambda name: study.cells(study.tiles[0]).column(f"a / {name}").reshape(study.grid.shape)


def test_a_building_is_shared_among_the_cells_that_it_covers(tmp_path):
    shapes = [box(90, 310, 130, 320), shapely.Point(WEST + 50, SOUTH + 350)]
    covariate = measured(
        tmp_path, vector_layer(tmp_path / "a.parquet", "buildings", shapes, floors=[3, 1], footprint_m2=[None, 100])
    )
    np.testing.assert_allclose(covariate("buildings")[0], [1.25, 0.75, 0, 0])
    np.testing.assert_allclose(covariate("floor area")[0], [400, 900, 0, 0])
    np.testing.assert_allclose(covariate("mean floors")[0], [2, 3, np.nan, np.nan])


def test_expressways_stay_out_of_the_road_length(tmp_path):
    lines = [shapely.LineString([(WEST + 50, SOUTH + y), (WEST + 200, SOUTH + y)]) for y in (350, 360)]
    covariate = measured(tmp_path, vector_layer(tmp_path / "a.parquet", "roads", lines, category=["Motorway", "lane"]))
    np.testing.assert_allclose(covariate("road length")[0], [50, 100, 0, 0])
    assert covariate("road length / Motorway").sum() == pytest.approx(150)


def test_classes_become_shares(tmp_path):
    classes = np.ones((16, 16))
    classes[:2, :6], classes[2, :4] = 5, 9
    covariate = measured(tmp_path, raster_layer(tmp_path / "a.tif", "classes", classes, 25, built=[5], empty=[9]))
    np.testing.assert_allclose(covariate("built share")[0], [0.5, 0.25, 0, 0])
    np.testing.assert_allclose(covariate("empty share")[0], [0.25, 0, 0, 0])


@pytest.mark.parametrize("nodata", [-9999, None])
def test_a_hole_in_a_raster_is_missing_and_never_a_value(tmp_path, nodata):
    lights = np.full((8, 8), 7.0)
    lights[:2, :3] = -9999
    values = measured(tmp_path, raster_layer(tmp_path / "a.tif", "continuous", lights, 50, nodata))("value")
    np.testing.assert_array_equal(values[0], [np.nan, 7, 7, 7])


def test_slope_is_in_degrees(tmp_path):
    covariate = measured(
        tmp_path, raster_layer(tmp_path / "a.tif", "elevation", np.tile(np.arange(8) * 50.0, (8, 1)), 50)
    )
    np.testing.assert_allclose(covariate("slope")[1:-1, 1:-1], 45, atol=1e-4)


@pytest.mark.parametrize("pixel_m", [25, 100, 400])
def test_a_population_grid_keeps_its_people_at_any_pixel_size(tmp_path, pixel_m):
    people = np.random.default_rng(0).uniform(0, 50, (800 // pixel_m,) * 2)
    covariate = measured(tmp_path, raster_layer(tmp_path / "a.tif", "population", people, pixel_m), 800)
    assert covariate("people").sum() == pytest.approx(people.sum(), rel=1e-5)


def test_a_neighbourhood_is_a_gaussian_mean(tmp_path):
    points = shapely.points(np.random.default_rng(0).uniform(0, 2000, (50, 2)) + np.array([WEST, SOUTH]))
    covariate = measured(tmp_path, vector_layer(tmp_path / "a.parquet", "pois", points), 2000)
    expected = ndimage.gaussian_filter(covariate("places"), 1.5, mode="constant", radius=4)
    np.testing.assert_allclose(covariate("places / 150 m"), expected, atol=1e-6)


def test_the_cache_follows_a_layers_content(tmp_path):
    for level in (1.0, 2.0):
        layer = raster_layer(tmp_path / "a.tif", "activity", np.full((4, 4), level), 100)
        assert (measured(tmp_path, layer)("level") == level).all()


def test_a_copy_of_a_raster_is_not_read_from_where_the_first_one_was(tmp_path):
    first, copy = (raster_layer(tmp_path / name, "activity", np.full((4, 4), 3.25), 100) for name in ("a.tif", "b.tif"))
    measured(tmp_path, first)  # Laid on the grid, but no tile is measured yet.
    raster_layer(first["path"], "activity", np.full((4, 4), 9.0), 100)
    assert (measured(tmp_path, copy)("level") == 3.25).all()


def test_a_shape_that_spans_the_world_is_measured_where_the_region_is(tmp_path):
    gpd.GeoDataFrame(geometry=[shapely.box(-180, -90, 180, 90).segmentize(5)], crs=4326).to_parquet(
        tmp_path / "a.parquet"
    )
    np.testing.assert_allclose(measured(tmp_path, {"kind": "areas", "path": tmp_path / "a.parquet"})("built share"), 1)
