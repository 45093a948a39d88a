"""Small censuses, written as the files that planners bring."""

from itertools import count

import geopandas as gpd
import pytest
import shapely

from popengine.inputs.census.units import join_census
from popengine.region import Region


@pytest.fixture
def boundaries(tmp_path):
    """Writes columns of attributes, by default on a row of squares of 1 km."""
    numbers = count()

    def write(geometry=None, crs=32650, suffix=".gpkg", **columns):
        size = len(next(iter(columns.values())))
        shapes = gpd.GeoSeries(geometry or [shapely.box(at, 0, at + 1, 1) for at in range(size)], crs=32650)
        frame = gpd.GeoDataFrame(columns, geometry=shapes.affine_transform([1000, 0, 0, 1000, 500_000, 3_000_000]))
        frame.to_crs(crs).to_file(path := tmp_path / f"shapes{next(numbers)}{suffix}")
        return path

    return write


@pytest.fixture
def table(tmp_path):
    """Writes CSV text in which `|` ends a row."""
    numbers = count()

    def write(text, encoding="utf-8", suffix=".csv"):
        (path := tmp_path / f"table{next(numbers)}{suffix}").write_bytes(text.replace("|", "\r\n").encode(encoding))
        return path

    return write


@pytest.fixture
def region():
    return lambda *levels, year=2020: Region(name="Test", year=year, census=levels)


@pytest.fixture
def join(region, table):
    """Joins one level, given its table as text or as a file."""

    def join(source, boundaries, year=2020, **keys):
        path = table(source) if isinstance(source, str) else source
        return join_census(region({"table": path, "boundaries": boundaries, **keys}, year=year)).joins[0]

    return join


@pytest.fixture
def people():
    return lambda joined: dict(zip(joined.units["name"], joined.units["population"], strict=True))
