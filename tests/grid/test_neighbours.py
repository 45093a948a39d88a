import numpy as np
import pytest
import shapely

from popengine.grid.neighbours import neighbour_groups


@pytest.mark.parametrize(("points", "size"), [(1, 8), (7, 2), (100, 8), (333, 2.5)])
def test_groups_are_of_even_size_apart_from_each_other_and_the_same_in_any_order(points, size):
    random = np.random.default_rng(points)
    xy, order = random.random((points, 2)) * (3, 1), random.permutation(points)
    group = neighbour_groups(xy, size)
    sizes = np.bincount(group)
    assert len(sizes) == max(round(points / size), 1) and np.ptp(sizes) <= 1
    boxes = [shapely.multipoints(xy[group == number]).envelope for number in range(len(sizes))]
    assert shapely.union_all(boxes).area == pytest.approx(shapely.area(boxes).sum())
    np.testing.assert_array_equal(neighbour_groups(xy[order], size), group[order])
