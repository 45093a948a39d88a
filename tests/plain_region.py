"""A run whose counts can be worked out by hand."""

import geopandas as gpd
import pytest
import shapely

from popengine import pipeline
from popengine.region import CensusLevel, Region, Settings

CRS = "EPSG:32644"


@pytest.fixture(scope="session")
def boxes():
    """Rectangles from (west, south, east, north) in metres from the corner of a cell."""

    def boxes(*bounds):
        return gpd.GeoSeries([shapely.box(*box) for box in bounds], crs=CRS).translate(500_000, 4_300_000)

    return boxes


@pytest.fixture(scope="session")
def plain_region(tmp_path_factory, boxes):
    """Three strips, 1 km from south to north, with 1, 10 and 2 people for each metre eastwards.

    No edge but the western and southern lies on a cell's edge, and beyond 2,530 m is the sea.
    """
    folder = tmp_path_factory.mktemp("plain")
    villages = {
        "code": ["007", "530402001001", "x"],
        "name": ["=1+1", "<b>x</b>", "红星村"],
        "town": ["A", "A", "B"],
        "pop": [1050, 4000, 2160],
        "六十岁以上": [105, 2000, 0],
    }
    shapes = boxes((0, 0, 1050, 1000), (1050, 0, 1450, 1000), (1450, 0, 2530, 1000))
    gpd.GeoDataFrame(villages, geometry=shapes).to_file(folder / "villages.gpkg")
    towns = {"code": ["A", "B"], "name": ["West", "East"], "pop": [5050, 2160]}
    gpd.GeoDataFrame(towns, geometry=boxes((0, 0, 1450, 1000), (1450, 0, 2530, 1000))).to_file(folder / "towns.gpkg")
    columns = {"id": "code", "name": "name", "population": "pop"}
    levels = (
        CensusLevel(boundaries=folder / "towns.gpkg", **columns),
        CensusLevel(boundaries=folder / "villages.gpkg", parent="town", counts=("六十岁以上",), **columns),
    )
    return Region(name="O'Plain", year=2020, simulated=True, crs=CRS, census=levels, model=Settings(method="area"))


@pytest.fixture(scope="session")
def plain_run(plain_region, tmp_path_factory):
    return pipeline.run(plain_region, tmp_path_factory.mktemp("runs") / "o'plain 跑", validate=False)
