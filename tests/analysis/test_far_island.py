"""The work on a finished run follows its cells, and not the rectangle around them."""

import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely

import popengine
from popengine.analysis.access import homes
from popengine.analysis.zonal import count_people
from popengine.outputs.export.grids import GridOptions, write_grid
from popengine.outputs.maps import change_raster, difference_raster, raster_sample
from popengine.progress import reporting_to

MAINLAND, ISLAND = shapely.box(10, 45, 10.02, 45.02), shapely.box(16, 41, 16.01, 41.01)
FEW_TILES = 12
"""The rectangle has about a hundred."""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("island")
    shapes = [shapely.MultiPolygon([MAINLAND, ISLAND]), shapely.box(10.02, 45, 10.04, 45.02)]
    gpd.GeoDataFrame({"name": ["A", "B"], "pop": [900, 100]}, geometry=shapes, crs=4326).to_file(folder / "units.gpkg")
    census = [{"boundaries": folder / "units.gpkg", "population": "pop"}]
    region = popengine.Region(name="Islands", simulated=True, census=census).with_settings(method="area")
    return popengine.run(region, folder / "run", validate=False)


@pytest.fixture
def tiles_visited():
    """The length of each loop that reports its progress."""
    totals = []
    with reporting_to(lambda step, done, total: totals.append(total)):
        yield totals


def total_of(path):
    with rasterio.open(path) as raster:
        return raster.read(1, masked=True).sum(dtype=float)


def test_counts_walks_and_differences_skip_the_sea(run, tiles_visited):
    halves = gpd.GeoSeries([shapely.box(9, 40, 17, 45.01), shapely.box(9, 45.01, 17, 46)], crs=4326)
    assert count_people(run, halves).people.sum() == pytest.approx(1000)
    assert homes.homes_in(run).people.sum() == pytest.approx(1000)
    assert not raster_sample(difference_raster(run.grid, run.grid, [run])).any()
    assert 0 < max(tiles_visited) <= FEW_TILES


@pytest.mark.parametrize("options", [GridOptions("EPSG:4326"), GridOptions(cell_size_m=300)])
def test_an_export_skips_the_sea_and_loses_nobody(run, options, tiles_visited, tmp_path):
    write_grid(run, tmp_path / "grid.tif", options)
    assert total_of(tmp_path / "grid.tif") == pytest.approx(1000, rel=1e-5)
    assert 0 < max(tiles_visited) <= FEW_TILES


def test_the_legend_is_chosen_from_the_cells_of_both_islands(run):
    assert raster_sample(run.grid).sum() == pytest.approx(1000, rel=1e-5)


def test_a_change_is_mapped_only_around_the_units_that_differ(run, tmp_path):
    site = gpd.GeoDataFrame({"people": [50]}, geometry=[shapely.box(10.03, 45.01, 10.032, 45.012)], crs=4326)
    path = change_raster(popengine.adjust(run, tmp_path / "more", add=site))
    assert total_of(path) == pytest.approx(50, rel=1e-4) and np.isfinite(raster_sample(path)).sum() < 1000


def test_too_many_homes_are_refused_before_any_is_read(run, tiles_visited, monkeypatch):
    monkeypatch.setattr(homes, "MAX_POINTS", 100)
    with pytest.raises(popengine.PopEngineError, match="at most 1 km²"):
        popengine.suggest_sites(run, None, 15, 1)
    assert not tiles_visited
