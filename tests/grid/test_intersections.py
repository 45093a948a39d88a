import numpy as np
import pytest
import shapely

from popengine.grid.coverage import Shapes, cover
from popengine.grid.intersections import shares_within
from tests.grid.test_coverage import GRID, blobs


def every_pair(shapes, polygons):
    covered = cover(shapes, GRID).tocoo()
    part, polygon = np.indices((covered.nnz, len(polygons))).reshape(2, -1)
    shape, cell = covered.row[part], covered.col[part]
    shares = shares_within(Shapes.of(shapes), shape, Shapes.of(polygons), polygon, GRID, cell)
    return shape, polygon, cell, shares * covered.data[part]


@pytest.mark.parametrize("seed", range(3))
def test_shares_are_those_of_the_shapes_that_geos_cuts_out(seed):
    corners = np.random.default_rng(seed).integers(-2, 40, (2, 150)) * 25
    shapes = np.array([*shapely.box(*corners, *(corners + 25)), *blobs(seed + 10)])
    polygons = np.array([*blobs(seed)[:4], shapely.box(100, 125, 700, 500)])
    shape, polygon, cell, fractions = every_pair(shapes, polygons)
    cut = shapely.buffer(shapely.intersection(shapes[:, None], polygons), 0)
    np.testing.assert_allclose(fractions, cover(cut.ravel(), GRID)[shape * len(polygons) + polygon, cell], atol=1e-6)


def test_a_point_on_a_border_lies_in_one_polygon():
    west, east = shapely.Polygon([(0, 0), (600, 600), (0, 600)]), shapely.Polygon([(0, 0), (600, 0), (600, 600)])
    points = shapely.points([(100, 100), (110, 110), (110, 300), (300, 110), (110, 600), (110, 700)])
    shape, _polygon, _cell, fractions = every_pair(points, [west, east, shapely.box(0, 600, 600, 650)])
    assert np.bincount(shape, fractions).tolist() == [1, 1, 1, 1, 1, 0]
