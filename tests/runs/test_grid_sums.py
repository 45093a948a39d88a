"""The GeoTIFF holds the totals that the run states."""

import geopandas as gpd
import numpy as np
import pytest
import rasterio
from exactextract import exact_extract

import popengine
from tests.toys import CRS, box, patchwork


@pytest.fixture(params=[None, (230, 170, 1490, 1310)], ids=["whole", "drawn"])
def run(request, tmp_path):
    """Units of very unlike density and sex ratio, so that raking moves many people."""
    rng = np.random.default_rng(0)
    shapes = [*patchwork(rng, 25), box(3010, 40, 3130, 160)]
    people = rng.choice([5, 80, 5000], len(shapes))
    males = rng.integers(0, people)
    counts = {"pop": people, "males": males, "females": people - males}
    gpd.GeoDataFrame(counts, geometry=shapes, crs=CRS).to_file(tmp_path / "census.gpkg")
    level = {"boundaries": tmp_path / "census.gpkg", "population": "pop", "counts": ["males", "females"]}
    drawn = request.param and gpd.GeoSeries([box(*request.param)], crs=CRS).to_crs(4326)[0].wkt
    model = {"method": "area", "area": {"shape": drawn}}
    return popengine.run(
        popengine.Region(name="Toy", crs=CRS, census=[level], model=model), tmp_path / "run", validate=False
    )


def test_every_band_has_its_total_and_the_groups_add_up_in_every_cell(run):
    with rasterio.open(run.grid) as raster:
        people, males, females = bands = raster.read(masked=True, out_dtype=float).filled(0)
    exact = run.sql("SELECT sum(people), sum(males), sum(females) FROM cell_units").iloc[0]
    assert bands.sum(axis=(1, 2)).tolist() == pytest.approx(exact.tolist(), rel=1e-6)
    assert people.sum() == pytest.approx(run.record.people, rel=1e-6)
    np.testing.assert_allclose(males + females, people, rtol=1e-5)
    assert bands.min() >= 0


def test_the_stated_sum_of_the_geotiff_is_what_a_gis_gets(run):
    units = run.shapes().query("people > 0")
    sums = exact_extract(run.grid, units[["geometry"]], "sum", output="pandas")["band_1_sum"]
    assert units.grid_people.tolist() == pytest.approx(sums.tolist(), rel=1e-4)
