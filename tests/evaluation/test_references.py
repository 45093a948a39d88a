import shutil

import geopandas as gpd
import numpy as np
import pytest
import rasterio
from exactextract import exact_extract
from rasterio.transform import from_bounds

from popengine.evaluation.references import clip_references, describe_reference, people_in
from popengine.region import Layer, Reference, read_region


@pytest.fixture
def units(small_region):
    return gpd.read_file(small_region.with_name("census.gpkg")).rename(columns={"pop": "population"})


@pytest.fixture
def global_grid(tmp_path, units):
    """Whole people in degrees, with holes, as LandScan has them. It misses the region's eastern edge."""
    rng, nodata = np.random.default_rng(0), -2147483647
    people = np.where(rng.random((90, 70)) < 0.1, nodata, rng.poisson(5, (90, 70))).astype("int32")
    west, south, east, north = units.to_crs(4326).total_bounds
    place = from_bounds(west - 0.03, south - 0.02, east - 0.004, north + 0.01, 70, 90)
    path = tmp_path / "landscan-global-2023.tif"
    with rasterio.open(path, "w", "GTiff", 70, 90, 1, "EPSG:4326", place, "int32", nodata) as raster:
        raster.write(people, 1)
    return path


@pytest.mark.parametrize("tile_cells", [16, 512])
def test_sums_over_the_clipped_copy_equal_exactextracts_over_the_original(
    small_region, units, global_grid, tmp_path, monkeypatch, tile_cells
):
    monkeypatch.setattr("popengine.grid.tiles.TILE_CELLS", tile_cells)
    region = read_region(small_region).changed(references={"../grid": Reference(path=global_grid)})
    clip = tmp_path / clip_references(region, units, tmp_path)["../grid"]
    expected = exact_extract(str(global_grid), units.to_crs(4326), "sum", output="pandas")["sum"]

    assert people_in(clip, units.geometry) == pytest.approx(expected.to_numpy(), rel=1e-5)
    with rasterio.open(clip) as raster:
        assert raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert raster.width < 70
        assert raster.read(1, masked=True).mask[[0, -1], 0].all()


def test_a_copy_cut_short_by_a_full_disk_is_an_error(small_region, units, tmp_path, monkeypatch):
    def cut_short(source, path, copy=rasterio.shutil.copy, **options):
        copy(source, path, **options)
        path.write_bytes(path.read_bytes()[:-500])

    monkeypatch.setattr("rasterio.shutil.copy", cut_short)
    with pytest.raises(OSError, match=r"could not be written"):
        clip_references(read_region(small_region), units, tmp_path)


def test_a_grid_is_described_by_its_file_and_by_what_the_model_saw(small_region, global_grid, tmp_path):
    region = read_region(small_region).changed(references={"Theirs": Reference(path=global_grid)})
    refining = region.changed(
        layers={"prior": Layer(kind="population", path=shutil.copy(global_grid, tmp_path / "a.tif"))}
    )

    assert describe_reference(region, "Theirs") == {"year": 2023, "ambient": True, "independent": True}
    assert not describe_reference(refining, "Theirs")["independent"]
    assert describe_reference(refining.with_settings(layers=()), "Theirs")["independent"]
