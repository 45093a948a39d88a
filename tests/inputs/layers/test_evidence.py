"""What a file does not say about itself is settled by its values or by a question, and never by its name."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from rasterio.enums import Resampling

from popengine.grid.projection import snapped_grid
from popengine.grid.resampling import Patch
from popengine.inputs.files.datum import without_offset
from popengine.inputs.files.rasters import open_raster
from popengine.inputs.layers import check_layers, clipped, offset_question
from popengine.inputs.layers.attributes import is_street
from popengine.inputs.layers.usable import require_answers, usable_layers, usable_parts
from popengine.inputs.questions import Question
from popengine.region import Layer, Reference, Region
from tests.inputs.layers import test_vector_layers as vectors
from tests.inputs.layers.test_raster_layers import BOX, REGION, read, write

WORLDCOVER = [10, 30, 40, 50, 60, 80]


@pytest.mark.parametrize(
    ("name", "codes", "colours", "keys", "built", "empty"),
    [
        ("ESA_WorldCover_10m.tif", WORLDCOVER, None, {}, (50,), (80,)),
        ("n48_20_2020lc030.tif", WORLDCOVER, None, {}, (80,), (60, 255)),
        ("a.tif", WORLDCOVER, {50: (250, 0, 0), 80: (0, 100, 200)}, {}, (50,), (80,)),
        ("a.tif", WORLDCOVER, None, {"built": [50]}, (50,), (80,)),
        ("a.tif", [20, 40, 50, 80, 114, 200], None, {}, (50,), (80, 200)),
        ("a.tif", [112, 121, 211, 311, 512], None, {}, (111, 112), (511, 512, 521, 522, 523)),
        ("CLCD_v01_2020.tif", [1, 2, 5, 8], None, {"empty": []}, (8,), ()),
        ("a.tif", [1, 2, 5, 8], None, {"built": [8]}, (8,), ()),
        ("a.tif", [1, 2, 5, 8], None, {"built": []}, (), ()),
        ("a.tif", WORLDCOVER, None, {}, None, None),
        ("worldcover_reclassified.tif", [1, 2, 3], None, {}, None, None),
    ],
)
def test_a_legend_is_recognised_or_asked_about(name, codes, colours, keys, built, empty, tmp_path):
    path = write(tmp_path / name, np.resize(codes, (20, 20)).astype("uint16"))
    if colours:
        with rasterio.open(path, "r+") as raster:
            raster.write_colormap(1, colours)
    layer = Layer(kind="classes", path=path, **keys)
    if built is None:
        region = Region(name="Simulated", census=[{"boundaries": path}], layers={"cover": layer})
        assert usable_layers(region, REGION)["cover"].built is None  # as a finished run reads it
        with pytest.raises(Question, match="`built`"):
            require_answers(region, REGION)
    else:
        [usable] = usable_parts(layer, REGION).values()
        assert (tuple(sorted(usable.built)), usable.empty) == (built, empty)


def test_classes_are_not_read_from_averaged_overviews(tmp_path):
    path = write(tmp_path / "cover.tif", np.resize([10, 50, 80], (400, 400)).astype("uint8"))
    with rasterio.open(path, "r+") as raster:
        raster.build_overviews([2, 4], Resampling.average)
    grid = snapped_grid(gpd.GeoSeries([REGION], crs=4326).to_crs(32648).total_bounds, "EPSG:32648", 1000)
    with open_raster(path) as raster:
        assert set(np.unique(Patch.read(raster, 1, grid, 40).pixels)) == {10, 50, 80}


def test_at_one_kilometre_no_name_decides_between_density_and_counts(tmp_path):
    values = np.full((12, 12), 200.5, "float32")
    plain, named = (Reference(path=write(tmp_path / name, values)) for name in ("grid.tif", "chn_pd_2020.tif"))
    for ask in (lambda: read(named, 25_000), lambda: clipped(plain, REGION, 25_000)):
        with pytest.raises(Question, match="`density`"):
            ask()
    with rasterio.open(plain.path, "r+") as raster:
        raster.units = ["persons per km2"]
    assert read(plain).sum() == pytest.approx(200.5 * 112.4, rel=0.002)


def test_a_grid_that_fits_the_census_only_as_a_density_is_asked_about(tmp_path):
    north = (10, 60, 10.1, 60.1)
    grid = Reference(path=write(tmp_path / "grid.tif", np.full((12, 12), 100, "float32"), north))
    region = Region(name="North", census=[{"boundaries": grid.path}], references={"grid": grid})
    errors = [check_layers(region, shapely.box(*north), people)[0].error for people in (6200, 14_000)]
    assert "`density`" in errors[0] and errors[1] is None


@pytest.mark.parametrize(
    ("crs", "columns", "keys", "metres"),
    [
        (4326, {"h": [100] * 12}, {}, 100),
        (4326, {"h": [100] * 12}, {"height_unit": "ft"}, 30.48),
        (4326, {"h_ft": [100] * 12}, {}, 30.48),
        (4326, {"h": [100] * 12, "n": [9] * 12}, {"floors": "n"}, 30.48),
        (4326, {"h": ["30 m"] * 12}, {"height_unit": "ft"}, 30),
        (2263, {"h": [100] * 11 + [1250]}, {}, 30.48),
        (2263, {"h": [30] * 12, "n": [9] * 12}, {"floors": "n"}, 30),
        (2263, {"h": [100] * 12}, {}, None),
    ],
)
def test_heights_may_be_in_feet(crs, columns, keys, metres, tmp_path):
    box = (-74, 40.7, -73.9, 40.8)
    vectors.squares(12, box=box, **columns).to_crs(crs).to_parquet(path := tmp_path / "buildings.parquet")
    layer = Layer(kind="buildings", path=path, height_m=next(iter(columns)), **keys)
    if metres is None:
        with pytest.raises(Question, match="`height_unit`"):
            vectors.read_features(layer, 4326, box)
    else:
        heights = vectors.read_features(layer, 4326, box).height_m
        assert heights[0] == pytest.approx(metres) and heights.notna().all()


def test_only_whole_words_make_a_railway():
    labels = pd.Series(["trail", "Tramo urbano", "", "light_rail", "Railway", "motorway_link", "高速公路"])
    assert is_street(labels).tolist() == [True] * 3 + [False] * 4


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("datum", ["wgs84", "gcj02", "bd09"])
def test_an_offset_that_another_layer_shows_is_asked_about(datum, seed, tmp_path):
    rng = np.random.default_rng(seed)
    villages = rng.uniform(BOX[:2], BOX[2:], (80, 2))
    houses, shops = (rng.choice(villages, count) + rng.normal(0, 6e-4, (count, 2)) for count in (4000, 400))
    given = shops if datum == "wgs84" else 2 * shops - without_offset(shops, datum)
    for name, points in (("houses", houses), ("shops", given)):
        gpd.GeoDataFrame(geometry=shapely.points(points), crs=4326).to_parquet(tmp_path / f"{name}.parquet")
    gpd.GeoDataFrame(geometry=[REGION], crs=4326).to_parquet(boundaries := tmp_path / "census.parquet")

    def region(**keys):
        houses = Layer(kind="buildings", path=tmp_path / "houses.parquet")
        layers = {"houses": houses, "shops": Layer(kind="pois", path=tmp_path / "shops.parquet", **keys)}
        return Region(name="Simulated", census=[{"boundaries": boundaries}], layers=layers)

    if datum != "wgs84":
        with pytest.raises(Question, match=r"shops\.parquet lies about") as asked:
            require_answers(region(), REGION)
        assert asked.value.options[0] == datum
        assert [bool(check.error) for check in check_layers(region(), REGION)] == [False, True]
    assert not offset_question(region(datum=None if datum == "wgs84" else datum), REGION)


def test_boundaries_from_a_web_map_are_shown_by_the_roads_that_they_follow(tmp_path):
    sites = shapely.multipoints(np.random.default_rng(0).uniform(BOX[:2], BOX[2:], (60, 2)))
    units = gpd.GeoSeries(shapely.get_parts(shapely.voronoi_polygons(sites)), crs=4326).clip(REGION)
    gpd.GeoDataFrame(geometry=units.boundary[::3]).to_parquet(roads := tmp_path / "roads.parquet")
    offset = units.transform(lambda xy: 2 * xy - without_offset(xy, "gcj02"))
    for name, shapes, expected in (("true", units, None), ("offset", offset, "gcj02")):
        gpd.GeoDataFrame(geometry=shapes).to_parquet(path := tmp_path / f"{name}.parquet")
        layers = {"roads": Layer(kind="roads", path=roads, datum="wgs84")}
        asked = offset_question(Region(name="Simulated", census=[{"boundaries": path}], layers=layers), REGION)
        assert (asked and (asked[0], asked[1].options[0])) == (expected and (path, expected))
