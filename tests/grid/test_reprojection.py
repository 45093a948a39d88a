import numpy as np
import pytest
from pyproj import CRS, Transformer

from popengine.grid.reprojection import MANY_POINTS, reprojected


@pytest.mark.parametrize(("degrees", "within_m"), [(1, 0.001), (4, 0.005), (30, 0.04)])
def test_many_points_land_within_a_millimetre_in_100_km_of_proj(degrees, within_m):
    points = np.random.default_rng(0).uniform(0, degrees, (MANY_POINTS, 2)) + np.array([102, 24])
    exact = np.column_stack(Transformer.from_crs(4326, 32648, always_xy=True).transform(*points.T))
    assert abs(reprojected(points, CRS(4326), CRS(32648)) - exact).max() < within_m
