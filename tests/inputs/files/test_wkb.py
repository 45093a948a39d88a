import re

import numpy as np
import pyarrow as pa
import pytest
import shapely

from popengine.inputs.files.vectors.flat import FlatGeometries
from popengine.inputs.files.vectors.wkb import geometries, plain_shapes, well_known_binary

HOLED = shapely.box(0, 0, 9, 9).difference(shapely.box(1, 1, 2, 2)).difference(shapely.box(4, 4, 5, 5))
ROUND, LINE = shapely.Point(50, 50).buffer(3, 100), shapely.LineString([(0, 0), (3, 4), (5, 4)])
PLAIN = [shapely.Point(3, 4), LINE, ROUND, shapely.MultiPolygon([ROUND]), shapely.MultiLineString([LINE])]
OTHERS = [HOLED, shapely.MultiPolygon([ROUND, HOLED]), shapely.MultiLineString([LINE, [(7, 7), (8, 9)]])]


def test_flat_shapes_come_back_as_they_were():
    given = np.array([*OTHERS, *PLAIN, shapely.MultiPoint([(1, 2), (3, 4)])])
    order = np.random.default_rng(0).permutation(len(given))
    shapes = FlatGeometries.unpacked(FlatGeometries.of(given).packed().take(order)[1:])
    assert shapely.equals(geometries(shapes), given[order[1:]]).all()
    assert well_known_binary(shapes).to_pylist() == shapely.to_wkb(geometries(shapes), byte_order=1).tolist()
    np.testing.assert_allclose(shapes.areas, shapely.area(given[order[1:]]))
    np.testing.assert_array_equal(shapes.bounds, shapely.bounds(given[order[1:]]))


@pytest.mark.parametrize(("flavor", "dimensions"), [("iso", 2), ("iso", 3), ("iso", 4), ("extended", 3)])
def test_plain_shapes_are_read_from_wkb_and_no_others(flavor, dimensions):
    given = shapely.force_3d([*PLAIN, *OTHERS, shapely.Polygon(), shapely.GeometryCollection([LINE]), None], 7)
    texts = shapely.to_wkt(given[:-1], rounding_precision=-1)
    given[:-1] = shapely.from_wkt([re.sub(r" 7(?=[,)])", " 7 8", text.replace(" Z ", " ZM ")) for text in texts])
    wkb = shapely.to_wkb(given, output_dimension=dimensions, flavor=flavor).tolist()
    open_ring = wkb[2][: -8 * dimensions] + bytes(8 * dimensions)
    wkb += [open_ring, wkb[2][:-5], shapely.to_wkb(ROUND, byte_order=0), b"\1", b""]

    shapes = FlatGeometries.unpacked(plain_shapes(pa.array([b"left out", *wkb])[1:]))

    assert np.flatnonzero(~np.isnan(shapes.bounds[:, 0])).tolist() == list(range(len(PLAIN)))
    assert shapely.equals(geometries(FlatGeometries.unpacked(shapes.packed()[: len(PLAIN)])), PLAIN).all()
