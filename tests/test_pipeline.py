import json
import shutil

import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely

import popengine
from popengine import PopEngineError, read_region
from popengine.grid import tiles
from popengine.methods.cells.model import CellModel
from tests.toys import CRS, box, people_grid, squares, toy_region


def quick(region, out, **options):
    return popengine.run(region, out, validate=False, **options)


def test_check_refuses_the_crs_and_the_area_that_a_run_would(small_region):
    region = read_region(small_region).changed(layers={}, references={})
    assert "true metres" in popengine.check(region.changed(crs="EPSG:4326"))["problems"][0]
    assert "nowhere" in popengine.check(region.with_settings(area={"units": ["nowhere"]}))["problems"][0]


def test_a_run_holds_the_census_in_its_grid_and_its_database(small_run):
    units = small_run.sql(
        "SELECT population, sum(c.people) AS placed FROM units JOIN cell_units c USING (unit) GROUP BY unit, population"
    )
    np.testing.assert_allclose(units.placed, units.population, rtol=1e-12)
    grid, cells = people_grid(small_run), small_run.sql("FROM cells")
    assert np.nansum(grid) == pytest.approx(units.population.sum(), rel=1e-6)
    assert np.count_nonzero(~np.isnan(grid)) == len(cells) == small_run.record.cells
    np.testing.assert_array_equal(grid[cells.row, cells.col], cells.people)
    names = {"population.tif", "reliability.tif", "results.duckdb", "metrics.json", "report.html", "run.json"}
    assert names <= {path.name for path in small_run.folder.iterdir()}


def test_the_grid_depends_on_neither_validation_nor_tile_size_nor_row_order(
    small_region, small_run, tmp_path, monkeypatch
):
    folder = shutil.copytree(small_region.parent, tmp_path / "shuffled")
    gpd.read_file(folder / "census.gpkg").sample(frac=1, random_state=1).to_file(folder / "census.gpkg")
    for path in folder.glob("*.parquet"):
        gpd.read_parquet(path).sample(frac=1, random_state=1).to_parquet(path)
    expected = people_grid(small_run)
    monkeypatch.setattr(tiles, "TILE_CELLS", expected.shape[1] // 2)
    np.testing.assert_allclose(people_grid(quick(folder, tmp_path / "run")), expected, rtol=1e-4)


def test_a_region_past_every_limit_on_memory_and_cache_gets_the_same_grid(
    small_region, small_run, tmp_path, monkeypatch
):
    expected, kept = people_grid(small_run), []
    monkeypatch.setenv("POPENGINE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(tiles, "TILE_CELLS", expected.shape[0] // 2)
    monkeypatch.setattr("popengine.covariates.tile_memory.MAX_BYTES", 0)
    monkeypatch.setattr("popengine.allocation.dasymetric.MAX_KEPT_TILES", 1)
    monkeypatch.setattr("popengine.methods.cells.sample.MAX_WAITING", 1)

    def look(step, done, total):
        if step == "Writing the report":
            kept.extend(tmp_path.glob("cache/entries/*/work/*"))

    np.testing.assert_allclose(people_grid(quick(small_region, tmp_path / "run", progress=look)), expected, rtol=1e-4)
    tops = {suffix: {path.stem.split("_")[1] for path in kept if path.suffix == suffix} for suffix in ("", ".raking")}
    assert len(tops[""]) == 1 < len(tops[".raking"])
    assert not any(path.exists() for path in kept)


def test_the_columns_that_take_no_space_are_right(small_run):
    cells = small_run.sql("FROM cells")
    assert list(cells)[:8] == ["row", "col", "x", "y", "lon", "lat", "people", "people_per_ha"]
    with rasterio.open(small_run.grid) as raster:
        np.testing.assert_array_equal([cells.x, cells.y], raster.xy(cells.row, cells.col))
        np.testing.assert_allclose(cells.people_per_ha, cells.people * 1e4 / raster.res[0] ** 2, rtol=1e-6)


@pytest.mark.parametrize("method", ["cells", "forest", "area"])
@pytest.mark.parametrize("people", [[0, 1, 0, 2], [500]], ids=["few", "one unit"])
def test_the_thinnest_census_with_no_layers_is_ordinary(tmp_path, method, people):
    region = toy_region(tmp_path, squares(2)[: len(people)], people).with_settings(method=method)
    assert np.nansum(people_grid(popengine.run(region, tmp_path / "run"))) == pytest.approx(sum(people))


def test_chosen_districts_are_mapped_alone(small_region, small_run, tmp_path):
    district = small_run.shapes("parents").iloc[1]
    done = quick(read_region(small_region).with_settings(area={"units": [district.id]}), tmp_path / "run")
    assert np.nansum(people_grid(done)) == pytest.approx(district.population, rel=1e-6)
    assert done.record.cells < small_run.record.cells


def test_a_unit_cut_by_a_drawn_shape_keeps_its_share(tmp_path):
    drawn = gpd.GeoSeries([box(250, -100, 1100, 500)], crs=CRS).to_crs(4326).iloc[0]
    region = toy_region(tmp_path, squares(2), [100, 200, 300, 400]).with_settings(
        method="area", area={"shape": drawn.wkt}
    )
    done = quick(region, tmp_path / "run")
    np.testing.assert_allclose(done.sql("SELECT people FROM units ORDER BY unit").people, [50, 200, 0, 0], atol=0.1)
    assert np.nansum(people_grid(done)) == pytest.approx(done.record.people)


@pytest.mark.parametrize(
    "area", [{"units": ["nowhere"]}, {"shape": shapely.box(0, 0, 1, 1).wkt}, {"shape": "a circle"}]
)
def test_an_area_outside_the_census_is_refused_and_leaves_nothing(tmp_path, area):
    region = toy_region(tmp_path, squares(2), [1, 2, 3, 4]).with_settings(area=area)
    with pytest.raises(PopEngineError, match="census unit"):
        quick(region, tmp_path / "runs" / "run")
    assert not list((tmp_path / "runs").iterdir())


def test_a_run_never_replaces_a_folder_with_files(small_region):
    with pytest.raises(PopEngineError, match="not empty"):
        quick(small_region, small_region.parent)


def test_an_interrupted_run_resumes_from_its_finished_tiles(small_region, small_run, tmp_path, monkeypatch):
    def interrupt(step, done, total):
        if step == "Writing the grid":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        quick(small_region, tmp_path / "run", progress=interrupt)
    monkeypatch.delattr(CellModel, "weights")
    np.testing.assert_array_equal(people_grid(quick(small_region, tmp_path / "run")), people_grid(small_run))


def test_a_run_of_a_later_format_is_refused(small_run, tmp_path):
    record = shutil.copytree(small_run.folder, tmp_path / "later") / "run.json"
    record.write_text(json.dumps({"format": 99}))
    with pytest.raises(PopEngineError, match="newer PopEngine"):
        popengine.open_run(record.parent)
