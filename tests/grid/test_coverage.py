import geopandas as gpd
import numpy as np
import pytest
import shapely
from exactextract import exact_extract
from exactextract.raster import NumPyRasterSource
from odc.geo.geobox import GeoBox

from popengine.grid.coverage import cover
from popengine.grid.tiles import tiles, window_of

GRID = GeoBox.from_bbox((0, 0, 1000, 800), "EPSG:32633", resolution=50)


def blobs(seed):
    """Shapes with holes and several parts, in both windings, that reach past the grid."""
    rng = np.random.default_rng(seed)
    discs = shapely.buffer(
        shapely.points(rng.uniform(-100, 1100, (12, 4, 2))), rng.uniform(5, 250, (12, 4)), quad_segs=3
    )
    shapes = shapely.union_all(discs, axis=1)
    shapes = shapely.difference(shapes, shapely.buffer(shapes, -60))
    return np.where(rng.random(12) < 0.5, shapes, shapely.reverse(shapes))


@pytest.mark.parametrize("seed", range(5))
def test_polygons_cover_what_exactextract_says(seed):
    shapes = blobs(seed)
    source = NumPyRasterSource(np.zeros(GRID.shape), *GRID.boundingbox, srs_wkt=GRID.crs.wkt)
    frame = gpd.GeoDataFrame(geometry=shapes, crs=GRID.crs.wkt)
    expected = np.zeros((len(shapes), GRID.width * GRID.height))
    for row, found in exact_extract(source, frame, ["cell_id", "coverage"], output="pandas").iterrows():
        expected[row, found.cell_id] = found.coverage
    np.testing.assert_allclose(cover(shapes, GRID).toarray(), expected, atol=1e-6)


@pytest.mark.parametrize("size", [1, 7, 10])
def test_cover_is_the_same_in_any_tiles(size):
    shapes = [*blobs(9), *shapely.boundary(blobs(8)), shapely.Point(500, 300), shapely.box(100, 100, 500, 300)]
    pieced = np.zeros((len(shapes), *GRID.shape))
    for tile in tiles(GRID, size):
        pieced[:, *window_of(tile, GRID).toslices()] = cover(shapes, tile).toarray().reshape(-1, *tile.shape)
    np.testing.assert_allclose(pieced.reshape(len(shapes), -1), cover(shapes, GRID).toarray(), atol=1e-6)


def test_lines_give_their_length_and_points_their_number():
    shapes = [shapely.LineString([(25, 790), (150, 790)]), shapely.MultiPoint([(1, 799), (2, 798), (-5, 0)]), None]
    covered = cover(shapes, GRID).toarray()
    np.testing.assert_allclose(covered[:, :4], [[0.5, 1, 1, 0], [2, 0, 0, 0], [0, 0, 0, 0]])
    assert covered.sum() == pytest.approx(4.5)
