import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
from odc.geo.geobox import GeoBox
from pyproj import CRS

from popengine.grid.projection import grid_crs, snapped_grid
from popengine.grid.regridding import summed_onto
from popengine.grid.resampling import Patch
from popengine.inputs.files.longitudes import continuous, wrapped
from popengine.inputs.files.polygons import polygons_in
from popengine.inputs.files.rasters import open_raster, outline_of
from popengine.inputs.files.vectors import read_vector
from popengine.inputs.layers import inspect
from popengine.inputs.layers.raster_layers import usable_raster
from popengine.inputs.layers.vector_layers import read_features
from popengine.region import Layer
from tests.inputs.layers.test_raster_layers import write

CONVENTIONS = {"-180 to 180": wrapped, "0 to 360": lambda x: x % 360, "running on": lambda x: x}


def written_in(convention, shapes):
    return shapes.transform(lambda xy: np.column_stack([CONVENTIONS[convention](xy[:, 0]), xy[:, 1]]))


def grid_around(longitude):
    region = gpd.GeoDataFrame(geometry=[shapely.box(longitude - 0.05, -17, longitude + 0.05, -16.9)], crs=4326)
    crs = grid_crs(region, None)
    return snapped_grid(region.to_crs(crs).total_bounds, crs, 100)


@pytest.mark.parametrize("convention", CONVENTIONS)
@pytest.mark.parametrize("longitude", [180, -179.99, 0, -75])
def test_shapes_keep_their_size_and_place_however_longitudes_are_written(convention, longitude, tmp_path):
    corners = np.random.default_rng(0).uniform((longitude - 0.04, -17), (longitude + 0.02, -16.92), (1100, 2))
    true = gpd.GeoSeries(shapely.box(*corners.T, *(corners + 0.02).T), crs=4326)
    written_in(convention, true).to_file(path := tmp_path / "areas.gpkg")
    grid = grid_around(longitude)

    whole = read_vector(path)
    near = read_features(Layer(kind="areas", path=path), CRS(grid.crs), grid.boundingbox.bbox)

    assert np.ptp(whole.total_bounds[::2]) < 0.1
    for frame in (whole, near):
        bounds, expected = (np.sort(shapes.to_crs(str(grid.crs)).bounds, axis=0) for shapes in (frame, true))
        np.testing.assert_allclose(bounds, expected, atol=1e-3)


def test_a_shape_cut_at_180_is_joined_and_one_round_the_globe_is_kept():
    halves = shapely.multipolygons([shapely.box(179, 0, 180, 1), shapely.box(-180, 0, -179, 1)])
    joined = polygons_in(gpd.GeoSeries([halves], crs=4326), 4326, 179)[0]
    assert joined.equals(shapely.box(179, 0, 181, 1))
    wide = gpd.GeoSeries([shapely.box(-180, -60, 180, 60), shapely.box(-100, 0, 100, 1)], crs=4326)
    assert continuous(wide).geom_equals(wide).all()
    around = polygons_in(wide, 4326, 180)
    assert around[0].contains(joined) and shapely.area(around.to_numpy()).tolist() == [360 * 120, 200]


@pytest.mark.parametrize("west", [-180, 0])
@pytest.mark.parametrize("longitude", [180, -179.99, 0, -75])
def test_a_global_raster_gives_the_same_cells_from_either_end(west, longitude, tmp_path):
    east_of_centre = wrapped(west + (np.arange(36_000) + 0.5) / 100, longitude) - longitude
    path = write(tmp_path / "world.tif", np.tile(east_of_centre + 500, (20, 1)), (west, -17.05, west + 360, -16.85))
    layer, grid = Layer(kind="continuous", path=path), grid_around(longitude)

    with open_raster(usable_raster(layer, outline_of(grid))) as raster:
        values = Patch.read(raster, 1, grid, 0.1).values()

    np.testing.assert_allclose(values[50, 1:-1] - 500, np.linspace(-0.05, 0.05, grid.width)[1:-1], atol=0.002)
    assert inspect(layer, outline_of(grid)).covered == 1


def test_counts_on_a_world_projection_keep_their_density_across_its_edge(tmp_path):
    path = write(
        tmp_path / "world.tif", np.ones((60, 36_082), "float32"), (-18_041e3, -2110e3, 18_041e3, -2050e3), "ESRI:54009"
    )
    grid = grid_around(180)
    with open_raster(usable_raster(Layer(kind="population", path=path, density=False), outline_of(grid))) as raster:
        np.testing.assert_allclose(Patch.read(raster, 1, grid, 0.1).counts(), 0.01, rtol=0.02)


@pytest.mark.parametrize("west", [179.9, -180.1])
def test_a_grid_across_180_loses_nobody_in_longitude_and_latitude(west, tmp_path):
    grid = grid_around(180)
    path = write(
        tmp_path / "grid.tif",
        np.ones(grid.shape.yx),
        grid.boundingbox.bbox,
        rasterio.CRS.from_user_input(str(grid.crs)),
    )
    target = GeoBox.from_bbox((west, -17.1, west + 0.2, -16.8), "EPSG:4326", resolution=0.01)
    assert np.nansum(summed_onto(path, target)) == pytest.approx(grid.width * grid.height)


def test_a_polygon_that_projection_would_twist_stays_valid():
    notched = shapely.Polygon([(0, 60), (2, 60), (2, 60.5), (1, 60.001), (0, 60.5)])
    shapes, crs = gpd.GeoSeries([notched], crs=4326), 32631
    assert notched.is_valid and not shapes.to_crs(crs).is_valid[0]
    assert polygons_in(shapes, crs).is_valid[0]
