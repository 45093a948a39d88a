from dataclasses import dataclass

import numpy as np
import pytest
from scipy import sparse

from popengine.allocation import AREA, LAND, MODEL, allocate, rake
from popengine.grid import tiles
from popengine.grid.mapped_area import mapped_area
from tests.toys import WEST, box, patchwork, raster_layer, study_of, toy_region


@dataclass
class Weights:
    of: object

    def weights(self, cells):
        return self.of(*cells.xy).astype(float)


def allocated(region, weights, folder):
    """The allocation, and units by cells of the people placed, with the raked people of each cell."""
    study, census = study_of(region)
    allocation = allocate(
        study, Weights(weights), census.units.population.to_numpy(), mapped_area(region, census), folder
    )
    return allocation, list(study.stream(allocation.people))


@pytest.mark.parametrize("seed", range(6))
def test_nobody_is_lost_whatever_the_units_and_weights(tmp_path, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(tiles, "TILE_CELLS", int(rng.integers(7, 16)))
    shapes = [*patchwork(rng, 25), box(3010, 40, 3030, 60)]
    people = rng.choice([0, 1, 80, 50_000], len(shapes))
    people[-1] = 77
    region = toy_region(tmp_path, shapes, people)
    parts = allocated(region, lambda x, y: np.maximum(np.sin(x / 170 + seed) * np.cos(y / 410), 0) ** 4, tmp_path)[1]
    by_unit = sum(np.bincount(part.unit, part.people, len(people)) for part in parts)
    np.testing.assert_allclose(by_unit, people, rtol=1e-12)
    assert sum(part.per_cell().sum() for part in parts) == pytest.approx(people.sum(), rel=1e-12)
    assert all(((part.factor >= 0.5) & (part.factor <= 2)).all() for part in parts)


def test_a_unit_with_no_weight_falls_back_to_dry_land_and_then_to_area(tmp_path):
    water = raster_layer(tmp_path / "water.tif", "classes", [[1, 1, 1, 9, 9, 9]], 100, empty=[9])
    region = toy_region(tmp_path, [box(x, 0, x + 200, 100) for x in (0, 200, 400)], [10, 20, 30], water=water)
    allocation, (part,) = allocated(region, lambda x, y: x < WEST + 100, tmp_path)
    assert allocation.basis.tolist() == [MODEL, LAND, AREA]
    np.testing.assert_allclose(part.per_cell(), [10, 0, 20, 0, 15, 15])


def test_a_neighbours_weight_does_not_draw_a_whole_unit_to_its_edge(tmp_path):
    region = toy_region(tmp_path, [box(0, 0, 190, 100), box(190, 0, 500, 100)], [19, 310])
    allocation, (part,) = allocated(region, lambda x, y: x < WEST + 200, tmp_path)
    np.testing.assert_allclose(part.people[part.unit == 1], [10, 100, 100, 100])
    assert allocation.basis.tolist() == [MODEL, LAND]


def test_raking_brings_the_grids_sums_to_the_census():
    shares = sparse.csr_array([[1, 0.5, 0], [0, 0.5, 1]])
    before, census = np.array([60.0, 50, 40]), np.array([100.0, 50])
    after = before * rake(shares, before, census)
    np.testing.assert_allclose(shares @ after, census, rtol=1e-3)
    assert after.sum() == pytest.approx(150)
