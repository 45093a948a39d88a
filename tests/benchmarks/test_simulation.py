import geopandas as gpd
import numpy as np
import pytest
import rasterio

from benchmarks.simulation import simulate
from popengine.inputs.census.units import read_census
from popengine.region import read_region
from popengine.workspace.store import BUNDLED


def known_people(folder):
    with rasterio.open(folder / "truth.tif") as raster:
        return raster.read(1)


@pytest.mark.parametrize(("size_km", "seed"), [(3, 1), (5, 2), (9, 3)])
def test_every_level_counts_the_same_people(tmp_path, size_km, seed):
    census = read_census(read_region(simulate(tmp_path, size_km=size_km, seed=seed)))
    blocks = gpd.read_parquet(tmp_path / "truth.parquet")

    assert blocks.groupby("parent")["pop"].sum().to_dict() == census.units.set_index("id").population.to_dict()
    assert census.parents.population.sum() == blocks["pop"].sum() == known_people(tmp_path).sum()
    assert blocks.area.sum() == pytest.approx(blocks.union_all().area)
    assert blocks.area.sum() / 1e6 == pytest.approx(size_km**2, rel=0.05)


def test_the_seed_decides_the_region(tmp_path):
    first, again, other = (
        known_people(simulate(tmp_path / str(number), size_km=3, seed=seed).parent)
        for number, seed in enumerate([1, 1, 2])
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_bundled_regions_are_small_and_labelled():
    olinda, simulated = (read_region(BUNDLED / slug) for slug in ("olinda", "simulated"))

    assert sum(file.stat().st_size for file in BUNDLED.rglob("*")) < 10e6
    assert (olinda.simulated, simulated.simulated) == (False, True)
    assert read_census(olinda).units.population.agg(["size", "sum"]).tolist() == [470, 377_779]
    assert len({layer.kind for layer in simulated.layers.values()}) == 8
