import pytest

from dashboard.pages.map.basemaps import OFFSET, tile_template
from popengine.errors import PopEngineError


@pytest.mark.parametrize(
    ("typed", "template"),
    [
        ("http://gis/{z}/{x}/{-y}.png", "http://gis/{z}/{x}/{-y}.png"),
        ("https://{s}.gis/${Z}/${X}/${Y}", "https://{s}.gis/{z}/{x}/{y}"),
        ("http://gis/wmts/EPSG:3857:{TileMatrix}/{TileRow}/{TileCol}", "http://gis/wmts/EPSG:3857:{z}/{y}/{x}"),
        (
            "http://gis/wmts?LAYER=a&TileMatrix=3&TileRow=1",
            "http://gis/wmts?LAYER=a&TILEMATRIX={z}&TILEROW={y}&TILECOL={x}",
        ),
    ],
)
def test_xyz_and_wmts_addresses(typed, template):
    assert tile_template(typed) == template


@pytest.mark.parametrize("typed", ["gis/{z}/{x}/{y}", "http://gis/", "http://gis/{Style}/{z}/{x}/{y}"])
def test_an_unusable_address_is_explained(typed):
    with pytest.raises(PopEngineError, match="must start with http"):
        tile_template(typed)


def test_offset_tiles_are_recognised():
    assert all(map(OFFSET.search, ["webrd01.is.autonavi.com", "maponline0.bdimg.com", "http://gis/gaode/"]))
    assert not any(map(OFFSET.search, ["tiles.openseamap.org", "t0.tianditu.gov.cn"]))
