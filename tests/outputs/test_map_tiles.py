import numpy as np
import pytest
import rasterio
from affine import Affine
from pyproj import Geod
from rasterio.warp import reproject

from popengine.outputs.maps.colours import density_scale, quantile_scale
from popengine.outputs.maps.difference import difference_raster
from popengine.outputs.maps.map_tiles import cell_at, raster_sample, read_tile

ALBERS = "+proj=aea +lat_0=60 +lon_0=10 +lat_1=59 +lat_2=61 +datum=WGS84"


def write(path, people, size, crs=ALBERS, corner=(-5000, 5000)):
    transform = Affine.translation(*corner) @ Affine.scale(size, -size)
    with rasterio.open(path, "w", "GTiff", *people.shape[::-1], 1, crs, transform, "float32", nodata=-1) as raster:
        raster.write(people, 1)
    return path


def read(path):
    with rasterio.open(path) as raster:
        return raster.read(1, masked=True).filled(np.nan)


@pytest.mark.parametrize("size_m", [50, 100, 1000])
def test_any_cell_size_shows_the_same_density(tmp_path, size_m):
    grid = write(tmp_path / "grid.tif", np.full((10_000 // size_m,) * 2, 7 * size_m**2 / 1e4), size_m)
    tile = read_tile(grid, 540, 297, 10, per_ha=True)
    assert np.nanmin(tile) == pytest.approx(7, 1e-4) == np.nanmax(tile)
    assert cell_at(grid, 10, 60).per_ha == pytest.approx(7, 1e-4)
    assert raster_sample(grid, per_ha=True) == pytest.approx(np.full((10_000 // size_m) ** 2, 7), 1e-4)
    assert np.isnan(read_tile(grid, 0, 0, 10, per_ha=True)).all()
    assert np.isnan(cell_at(grid, 11, 60).value)


@pytest.mark.parametrize(("tile", "within_m"), [((4323, 2378, 13), 20), ((540, 297, 10), 100), ((67, 37, 7), 600)])
def test_tiles_put_cells_where_gdal_does(tmp_path, tile, within_m):
    distance_m = np.add.outer(np.arange(512), np.arange(512)) * 10.0
    grid = write(tmp_path / "grid.tif", distance_m, 20)
    x, y, zoom = tile
    half_m, expected = np.pi * 6378137, np.full((256, 256), np.nan)
    placed = Affine.translation(-half_m, half_m) @ Affine.scale(half_m / 2**zoom / 128, -half_m / 2**zoom / 128)
    placed @= Affine.translation(256 * x, 256 * y)
    with rasterio.open(grid) as raster:
        reproject(rasterio.band(raster, 1), expected, dst_transform=placed, dst_crs="EPSG:3857", dst_nodata=np.nan)
    ours = read_tile(grid, *tile, per_ha=False)
    assert np.nanmax(abs(ours - expected)) <= within_m
    assert np.mean(np.isnan(ours) != np.isnan(expected)) < 0.01


def test_cells_in_degrees_have_their_true_area(tmp_path):
    grid = write(tmp_path / "grid.tif", np.full((20, 20), 100.0), 1 / 120, "EPSG:4326", (9.92, 60.08))
    cell = cell_at(grid, 10, 60)
    area_m2 = abs(Geod(ellps="WGS84").polygon_area_perimeter(*zip(*cell.corners, strict=True))[0])
    assert cell.per_ha == pytest.approx(100 / (area_m2 / 1e4), 1e-4)
    tile = read_tile(grid, 4323, 2378, 13, per_ha=True)
    assert np.nanmean(tile) == pytest.approx(cell.per_ha, 1e-3)


def test_a_difference_is_on_the_coarser_cells_whichever_comes_first(tmp_path):
    people = np.random.default_rng(0).exponential(5, (600, 600))
    people[:2, :3] = -1
    fine, coarse = write(tmp_path / "fine.tif", people, 50), write(tmp_path / "coarse.tif", np.full((300, 300), 9), 100)
    expected = people.clip(0).reshape(300, 2, 300, 2).sum(axis=(1, 3)) - 9
    expected[0, 0] = np.nan
    np.testing.assert_allclose(read(difference_raster(fine, coarse)), expected, atol=1e-3)
    np.testing.assert_allclose(read(difference_raster(coarse, fine)), -expected, atol=1e-3)


def test_nobody_somebody_and_no_data_look_different():
    nobody, somebody, missing = density_scale().rgba([0, 1e-6, np.nan])
    assert 0 == missing[3] < nobody[3] < somebody[3]


@pytest.mark.parametrize("values", [[], [np.nan], [3, 3], [0] * 99 + [1], range(1000)])
def test_quantile_classes_are_distinct(values):
    scale = quantile_scale("", values)
    assert len(set(scale.colours)) == len(scale.breaks) + 1 == len(scale.labels)
    assert list(scale.breaks) == sorted(set(scale.breaks))
