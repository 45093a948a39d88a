import errno

import pytest
import rasterio
from odc.geo.geobox import GeoBox
from rasterio.errors import RasterioIOError

from popengine.grid.geotiff import writing_cog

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
