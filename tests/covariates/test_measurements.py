import numpy as np

from popengine import read_region
from popengine.covariates.cells import POSITION
from tests.toys import box, raster_layer, study_of, toy_region


def test_a_few_cells_or_a_small_tile_measure_as_they_do_in_a_whole_tile(small_region):
    study = study_of(read_region(small_region))[0]
    names = [name for name, covariate in study.covariates.items() if covariate not in POSITION]
    whole, chosen = study.cells(study.grid), np.random.default_rng(0).integers(2000, size=5)
    expected = whole.values(names)
    few = study.cells(study.grid).subset(chosen)
    np.testing.assert_allclose(few.values(names), expected[:, chosen], rtol=1e-5, atol=1e-5)
    assert not few.measurements.has_column(names[0])
    row, col = (int(axis[chosen[0]]) for axis in whole.rows_and_cols)
    alone = study.cells(study.grid[row : row + 1, col : col + 1])
    np.testing.assert_allclose(alone.values(names), expected[:, chosen[:1]], rtol=1e-5, atol=1e-5)


def test_what_lies_between_far_islands_does_not_bound_their_lights(tmp_path):
    lights = np.ones((30_000, 10))
    lights[-10:], lights[0, -1] = 50, 3000
    layer = raster_layer(tmp_path / "lights.tif", "activity", lights, 100)
    islands = [box(0, 0, 1000, 1000), box(0, 2_999_000, 1000, 3_000_000)]
    study = study_of(toy_region(tmp_path, islands, [900, 10], lights=layer))[0]
    town = study.cells(study.tiles[-1])
    assert np.median(town.column("lights / level")) == 50
    (flare,) = study.stored[0].source.bounded.itertuples()
    np.testing.assert_allclose([flare.lon, flare.lat], study.cells(study.tiles[0]).lon_lat[:, 9], atol=1e-4)
