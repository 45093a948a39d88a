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
        with writing_cog(tmp_path / "grid.tif", grid, ["people", "men"], {}) as paint:
            for tile in islands:
                paint(tile, np.arange(60_000, dtype=np.int32), np.random.default_rng(0).random((2, 60_000)))
        assert [path.name for path in tmp_path.iterdir()] == ["grid.tif"]
        with rasterio.open(tmp_path / "grid.tif") as raster:
            assert raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG" and raster.overviews(2) == [2, 4, 8]
            seen.append((raster.read(), raster.read(out_shape=(512, 2048)), raster.read(out_shape=(128, 512)) > 0))
    for sparse, full in zip(*seen, strict=True):
        np.testing.assert_allclose(sparse, full, rtol=1e-5)
