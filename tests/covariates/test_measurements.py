import numpy as np

from popengine import read_region
from popengine.covariates.cells import POSITION
from tests.toys import study_of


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
