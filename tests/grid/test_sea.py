import geopandas as gpd
import pytest
import shapely

from popengine.grid.projection import grid_crs, snapped_grid
from popengine.grid.sea import sea_near


@pytest.mark.parametrize(
    ("land", "sea"),
    [((-8.66, 41.16), (-8.71, 41.16)), ((-179.97, -16.82), (179.96, -16.78)), ((102.5, 24.3), None)],
    ids=["Porto", "Taveuni", "Yuxi"],
)
def test_the_sea_lies_beside_the_land(land, sea):
    points = gpd.GeoDataFrame(geometry=shapely.points([land, sea or land]), crs=4326)
    crs = grid_crs(points, None)
    points = points.to_crs(crs)
    water = shapely.union_all(sea_near(snapped_grid(points.buffer(1000).total_bounds, crs, 100)))
    assert points.within(water).tolist() == [False, bool(sea)] and water.is_empty == (sea is None)
