import numpy as np
import pytest
import rasterio
from affine import Affine
from odc.geo.geobox import GeoBox

from popengine.grid.regridding import summed_onto
from popengine.grid.tiles import tiles, window_of


@pytest.mark.parametrize(("crs", "size"), [("EPSG:4326", 0.0004), ("EPSG:4326", 0.01), ("EPSG:32647", 130)])
def test_nobody_is_lost_and_no_cell_depends_on_the_tiles(tmp_path, crs, size):
    path, people = tmp_path / "people.tif", np.random.default_rng(0).exponential(5, (2, 60, 50)).astype(np.float32)
    people[:, :20, :20] = -1
    grid = GeoBox((60, 50), Affine(100, 0, 250_000, 0, -100, 2_700_000), "EPSG:32648")
    with rasterio.open(path, "w", "GTiff", 50, 60, 2, str(grid.crs), grid.transform, "float32", -1) as out:
        out.write(people)
    target = grid.to_crs(crs, resolution=size).pad(9)
    whole = summed_onto(path, target)
    np.testing.assert_allclose(np.nansum(whole, axis=(1, 2)), people.clip(0).sum(axis=(1, 2), dtype=float), rtol=1e-6)
    assert np.isnan(whole[:, :8]).all()
    for tile in tiles(target, max(target.shape) // 4):
        expected = whole[:, *window_of(tile, target).toslices()]
        np.testing.assert_allclose(summed_onto(path, tile), expected, atol=1e-4)
