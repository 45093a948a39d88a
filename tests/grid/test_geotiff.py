import errno

import numpy as np
import pytest
import rasterio
import shapely
from odc.geo.geobox import GeoBox
from rasterio.errors import RasterioIOError

from popengine.grid.geotiff import writing_cog
from popengine.grid.tiles import tiles, tiles_meeting

GRID = GeoBox.from_bbox((0, 0, 1000, 1000), "EPSG:32648", resolution=100)


def test_an_error_in_reading_is_not_called_a_failed_write(tmp_path):
    with pytest.raises(RasterioIOError, match="missing"), writing_cog(tmp_path / "grid.tif", GRID, ["people"], {}):
        rasterio.open(tmp_path / "missing.tif")
    assert not list(tmp_path.iterdir())


def test_a_failed_write_gives_its_own_cause_and_path(tmp_path, monkeypatch):
    def refuse(*_arguments, **_options):
        raise RasterioIOError("Too many bands")

    monkeypatch.setattr("rasterio.shutil.copy", refuse)
    with (
        pytest.raises(OSError, match=r"grid\.tif.*Too many bands") as failure,
        writing_cog(tmp_path / "grid.tif", GRID, ["people"], {}),
    ):
        pass
    assert failure.value.errno != errno.ENOSPC


def test_a_grid_of_two_far_islands_has_the_same_values_and_overviews_as_a_full_one(tmp_path, monkeypatch):
    grid = GeoBox.from_bbox((0, 0, 409_600, 102_400), "EPSG:32648", resolution=100)
    islands = tiles_meeting(grid, shapely.points([(10, 10), (409_000, 102_000)]))
    assert islands == [tiles(grid)[7], tiles(grid)[8]]
    seen = []
    for empty_cells in (0, 10**12):
        monkeypatch.setattr("popengine.grid.geotiff.EMPTY_CELLS", empty_cells)
        with writing_cog(tmp_path / "grid.tif", grid, ["people"], {}) as paint:
            for tile in islands:
                paint(tile, np.arange(60_000, dtype=np.int32), np.random.default_rng(0).random((1, 60_000)))
        assert [path.name for path in tmp_path.iterdir()] == ["grid.tif"]
        with rasterio.open(tmp_path / "grid.tif") as raster:
            assert raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG" and raster.overviews(1) == [2, 4, 8]
            seen.append((raster.read(), raster.read(out_shape=(512, 2048)), raster.read(out_shape=(128, 512)) > 0))
    for sparse, full in zip(*seen, strict=True):
        np.testing.assert_allclose(sparse, full, rtol=1e-5)


def test_several_bands_keep_their_values_names_and_place_and_are_stored_apart(tmp_path):
    grid = GeoBox.from_bbox((0, 0, 110_000, 60_000), "EPSG:32648", resolution=100)
    values = np.random.default_rng(0).random((3, *grid.shape), np.float32)
    with writing_cog(tmp_path / "grid.tif", grid, ["people", "男", "women"], {"YEAR": "2020"}) as paint:
        paint(grid, np.arange(values[0].size, dtype=np.int32), values.reshape(3, -1))
    with rasterio.open(tmp_path / "grid.tif") as raster:
        assert raster.tags(ns="IMAGE_STRUCTURE") == {"LAYOUT": "COG", "COMPRESSION": "DEFLATE", "INTERLEAVE": "BAND"}
        assert raster.descriptions == ("people", "男", "women") and raster.tags()["YEAR"] == "2020"
        assert (raster.crs, raster.transform, raster.nodata) == ("EPSG:32648", grid.transform, -9999)
        np.testing.assert_array_equal(raster.read(), values)
    with rasterio.open(tmp_path / "grid.tif", overview_level=0) as halved:
        np.testing.assert_allclose(halved.read(), values.reshape(3, 300, 2, 550, 2).mean(axis=(2, 4)), rtol=1e-5)
