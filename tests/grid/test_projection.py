import geopandas as gpd
import numpy as np
import pytest
import shapely
from pyproj import Geod, Transformer

from popengine.errors import PopEngineError
from popengine.grid.lattice import Lattice
from popengine.grid.projection import gauss_kruger, grid_crs, snapped_grid


def units(*boxes):
    return gpd.GeoDataFrame(geometry=[shapely.box(*box).segmentize(0.01) for box in boxes], crs=4326)


@pytest.mark.parametrize(
    "boxes",
    [
        [(101, 23, 103, 25)],
        [(30, -0.6, 31, 0.6)],
        [(-71, -54, -69, -52)],
        [(179, -17, 180, -16), (-180, -17, -179, -16)],
    ],
    ids=["north", "equator", "south", "date line"],
)
def test_the_default_projection_keeps_areas_and_keeps_a_region_together(boxes):
    region = units(*boxes)
    projected = region.to_crs(grid_crs(region, None))
    true_m2 = sum(abs(Geod(ellps="WGS84").geometry_area_perimeter(shape)[0]) for shape in region.geometry)
    assert projected.area.sum() == pytest.approx(true_m2, rel=1e-6)
    assert shapely.box(*projected.total_bounds).area < 1.2 * true_m2


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "EPSG:2263", "EPSG:4554", "nonsense"])
def test_a_crs_that_would_distort_cells_is_refused(crs):
    with pytest.raises(PopEngineError, match=crs):
        grid_crs(units((101, 23, 103, 25)), crs)


def test_the_gauss_kruger_zone_is_offered_in_china_alone():
    assert gauss_kruger(units((101, 23, 103, 25))) == "EPSG:4543"
    assert gauss_kruger(units((-9, 41, -8, 42))) is None


def test_fifty_metre_cells_nest_in_hundred_metre_cells():
    fine, coarse = (snapped_grid((1234.5, -777, 9876, 4321), "EPSG:32633", size) for size in (50, 100))
    assert tuple(coarse.boundingbox) == (1200, -800, 9900, 4400)
    assert tuple(fine.boundingbox) == (1200, -800, 9900, 4350)


def test_a_grid_past_the_limit_is_refused():
    with pytest.raises(PopEngineError, match="larger cells"):
        snapped_grid((0, 0, 5e6, 5e6), "EPSG:32633", 25)


def test_the_lattice_places_cells_to_within_a_metre():
    tile = snapped_grid((500_300, 5_000_700, 509_000, 5_008_000), "EPSG:32633", 100)
    rows, cols = np.indices(tile.shape).reshape(2, -1)
    exact = Transformer.from_crs(32633, 4326, always_xy=True).transform(*(tile.transform @ (cols + 0.5, rows + 0.5)))
    np.testing.assert_allclose(Lattice.of(tile, "EPSG:4326").centres(rows, cols), exact, atol=5e-6, rtol=0)
