import numpy as np
import shapely

from popengine.grid.coverage import Shapes
from popengine.grid.geometries import geometries, well_known_binary


def test_flat_shapes_come_back_as_they_were():
    holed = shapely.box(0, 0, 9, 9).difference(shapely.box(1, 1, 2, 2)).difference(shapely.box(4, 4, 5, 5))
    round_one = shapely.Point(50, 50).buffer(3, 100)
    given = np.array([holed, shapely.Point(3, 4), shapely.MultiPolygon([round_one, holed]), shapely.box(0, 0, 1, 1)])
    shapes, chosen = Shapes.of(given), np.array([2, 1, 0])
    assert shapely.equals(geometries(shapes, chosen), given[chosen]).all()
    assert well_known_binary(shapes, chosen).to_pylist() == shapely.to_wkb(geometries(shapes, chosen)).tolist()
