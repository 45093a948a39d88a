import pytest

from popengine.errors import PopEngineError
from popengine.outputs.maps import is_offset, tile_template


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
        (
            "http://gis/wmts?layer=a&TileMatrix=EPSG%3A900913%3A12&TileCol=3&TileRow=1",
            "http://gis/wmts?layer=a&TILEMATRIX=EPSG%3A900913%3A{z}&TILEROW={y}&TILECOL={x}",
        ),
        (
            "http://gis/gwc/service/wmts?layer=a&tilematrixset=EPSG:900913",
            "http://gis/gwc/service/wmts?layer=a&tilematrixset=EPSG:900913&TILEMATRIX=EPSG:900913:{z}&TILEROW={y}&TILECOL={x}",
        ),
        (
            "http://gis/geoserver/gwc/service/wmts/rest/a/EPSG:900913/{TileMatrix}/{TileRow}/{TileCol}",
            "http://gis/geoserver/gwc/service/wmts/rest/a/EPSG:900913/EPSG:900913:{z}/{y}/{x}",
        ),
        (
            "https://t{s}.tianditu.gov.cn/DataServer?T=vec_w&x={x}&y={y}&l={z}",
            "https://t0.tianditu.gov.cn/DataServer?T=vec_w&x={x}&y={y}&l={z}",
        ),
        (
            "https://t{0-7}.gis/img_w/wmts?LAYER=img",
            "https://t0.gis/img_w/wmts?LAYER=img&TILEMATRIX={z}&TILEROW={y}&TILECOL={x}",
        ),
    ],
)
def test_xyz_and_wmts_addresses(typed, template):
    assert tile_template(typed) == template


@pytest.mark.parametrize("typed", ["gis/{z}/{x}/{y}", "http://gis/", "http://gis/{Style}/{z}/{x}/{y}"])
def test_an_unusable_address_is_explained(typed):
    with pytest.raises(PopEngineError, match="must start with http"):
        tile_template(typed)


@pytest.mark.parametrize(
    "typed",
    [
        "https://t0.tianditu.gov.cn/vec_c/wmts?LAYER=vec&TILEMATRIXSET=c",
        "https://t0.tianditu.gov.cn/DataServer?T=img_c&x={x}&y={y}&l={z}",
        "http://gis/gwc/service/wmts?layer=a&tilematrixset=EPSG%3A4326",
    ],
)
def test_tiles_cut_by_degrees_are_refused(typed):
    with pytest.raises(PopEngineError, match="Web Mercator"):
        tile_template(typed)


def test_offset_tiles_are_recognised():
    assert all(map(is_offset, ["webrd01.is.autonavi.com", "maponline0.bdimg.com", "http://gis/gaode/"]))
    assert not any(map(is_offset, ["tiles.openseamap.org", "t0.tianditu.gov.cn"]))
