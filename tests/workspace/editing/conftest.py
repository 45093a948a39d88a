import io

import geopandas as gpd
import pytest
from shapely import box

from popengine.workspace import Workspace
from popengine.workspace.editing import CensusUpload
from popengine.workspace.visitors import Visitor


def _stream(name, content):
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    stream.name = name
    return stream


@pytest.fixture
def stream():
    """An uploaded file, from its name and content."""
    return _stream


@pytest.fixture
def boundaries():
    """An uploaded GeoJSON of strips side by side, with these columns. They cover the same land, however many."""

    def boundaries(file="towns.geojson", **columns):
        count = len(next(iter(columns.values())))
        strips = [box(10 + 0.04 * at / count, 5, 10 + 0.04 * (at + 1) / count, 5.01) for at in range(count)]
        return _stream(file, gpd.GeoDataFrame(columns, geometry=strips, crs=4326).to_json(drop_id=True))

    return boundaries


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


@pytest.fixture
def upload(workspace):
    def upload(slug, **files):
        waiting = CensusUpload(Visitor(workspace.folder / "uploads" / "browser"), slug)
        waiting.discard()
        for key, file in files.items():
            waiting.take(key, [file])
        return waiting

    return upload


@pytest.fixture
def slug(workspace, upload, boundaries):
    """Three towns of 12,000 people, after a match and an omission."""
    table = _stream(
        "towns.csv", "name,population,men\nAlder,4000,1900\nBirch,3000,1400\nOld Mill,5000,2600\nNavy,70,65\n"
    )
    shapes = boundaries(code=["1", "2", "3"], name=["Alder", "Birch", "Cedar"])
    slug = upload(None, table=table, boundaries=shapes).as_region(workspace, "Towns", 2020)
    decisions = {
        "counts": ["men"],
        "matches": {"Old Mill": ["3"]},
        "leave_out": ["Navy"],
        "credit": "Town hall",
        "boundary_id": "code",
    }
    workspace.change_region(slug, lambda region: region.changed(census=[dict(region.census[0]) | decisions]))
    return slug
