"""A layer gives the same run however it is saved, ordered, batched and tiled."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import popengine
from popengine.grid import feature_blocks, tiles
from popengine.inputs.files.vectors import batches
from tests.toys import CRS, SOUTH, WEST, box, patchwork, people_grid, study_of, toy_region, vector_layer

KEYS = {
    "buildings": {
        "floors": "floors",
        "height_m": "height",
        "floor_area_m2": "area",
        "use": "use",
        "year_built": "year",
    },
    "pois": {"category": "category"},
    "roads": {"category": "category"},
    "areas": {"category": "category", "built": ["a"], "empty": ["b"]},
}
RESIDENTS = "SELECT building, people, use, floors, floor_area_m2, x, y FROM buildings ORDER BY building"


def made_up_layers():
    """With values that only the whole column explains: heights in feet, decimal commas, and two spellings."""
    rng, count = np.random.default_rng(0), 900
    xy = rng.beta(2, 3, (count, 2)) * 3200 + (WEST - 100, SOUTH - 100)
    shapes = shapely.buffer(points := shapely.points(xy), rng.uniform(3, 30, count), quad_segs=1)
    shapes[::9] = shapely.difference(shapes[::9], shapely.buffer(points[::9], 2))
    floors = rng.integers(1, 7, count).astype(float)
    floors[[5, 10, 15]] = 150, 500, 999
    buildings = {
        "floors": np.where(np.arange(count) % 5 == 0, floors, np.nan),
        "height": np.where(floors < 200, floors * 10, np.nan),
        "area": ["80,5", *rng.choice(["1.200", "", "", ""], count - 1)],
        "use": rng.choice(["house", "apartments", "shop", None], count),
        "year": rng.choice([0, 1980, 2000, 2023], count),
    }
    category = {"category": rng.choice(["a", "b", "A", "residential"], 100)}
    layers = {
        "buildings": (buildings, shapes),
        "pois": (category, [*points[:60], *[points[0]] * 40]),
        "roads": (category, shapely.linestrings(np.stack([xy[:100], xy[100:200]], axis=1))),
        "areas": (category, shapely.buffer(points[:100], 90)),
    }
    return {
        kind: gpd.GeoDataFrame(columns, geometry=list(shapes), crs=CRS).to_crs(4326)
        for kind, (columns, shapes) in layers.items()
    }


def region_in(folder, suffix=".parquet", seed=None, **options):
    folder.mkdir()
    for kind, frame in made_up_layers().items():
        frame = frame if seed is None else frame.sample(frac=1, random_state=seed)
        (frame.to_parquet if suffix == ".parquet" else frame.to_file)(folder / f"{kind}{suffix}", **options)
    layers = {kind: {"kind": kind, "path": folder / f"{kind}{suffix}", **keys} for kind, keys in KEYS.items()}
    rng = np.random.default_rng(1)
    return toy_region(folder, patchwork(rng, 30), rng.integers(50, 900, 30), **layers)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blocks")
    return popengine.run(region_in(folder / "region"), folder / "run", validate=False)


@pytest.mark.parametrize(
    ("seed", "suffix", "options"),
    [
        (0, ".parquet", {}),
        (1, ".parquet", {"write_covering_bbox": True, "row_group_size": 100}),
        (2, ".gpkg", {}),
        (3, ".shp", {}),
        (4, ".fgb", {}),
    ],
)
def test_a_run_depends_on_no_format_order_or_size_of_parts(seed, suffix, options, expected, tmp_path, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(batches, "BATCH_ROWS", int(rng.integers(20, 300)))
    monkeypatch.setattr(feature_blocks, "BLOCK_FEATURES", int(rng.integers(30, 300)))
    monkeypatch.setattr(tiles, "TILE_CELLS", int(rng.integers(11, 30)))

    run = popengine.run(region_in(tmp_path / "region", suffix, seed, **options), tmp_path / "run", validate=False)

    np.testing.assert_allclose(people_grid(run), people_grid(expected), rtol=1e-4, atol=1e-4)
    for query in (RESIDENTS, "FROM bounded ORDER BY layer"):
        pd.testing.assert_frame_equal(run.sql(query), expected.sql(query), rtol=1e-4, atol=1e-4)


def test_whole_columns_decide_what_their_values_mean(expected):
    buildings = expected.sql(RESIDENTS)
    assert buildings.floors.quantile(0.99) < 7 and (buildings.floor_area_m2 == 1200).sum() > 100
    assert expected.sql("SELECT value FROM bounded ORDER BY layer").value.tolist()[-1] == 41
    wild = set(expected.sql("FROM bounded").value)
    assert {150, 500} <= wild and 999 not in wild


def test_floors_that_the_layer_does_not_give_are_left_blank(tmp_path):
    houses = vector_layer(
        tmp_path / "a.parquet", "buildings", [box(5, 5, 15, 15), box(25, 5, 35, 15)], floors=[3, None]
    )
    run = popengine.run(toy_region(tmp_path, [box(0, 0, 300, 300)], [90], a=houses), tmp_path / "run", validate=False)
    np.testing.assert_allclose(
        run.sql("SELECT floors, floor_area_m2 FROM buildings ORDER BY x"), [[3, 300], [np.nan, 300]]
    )


def test_a_tile_opens_only_the_blocks_near_it(tmp_path, monkeypatch):
    monkeypatch.setattr(feature_blocks, "BLOCK_FEATURES", 20)
    study = study_of(region_in(tmp_path / "region", seed=0))[0]
    source = next(layer.source for layer in study.stored if layer.name == "buildings")
    whole, opened, load = source.measure(study.grid), [], feature_blocks.load_object
    monkeypatch.setattr(feature_blocks, "load_object", lambda path: opened.append(path) or load(path))

    np.testing.assert_allclose(source.measure(study.grid[18:20, 9:11]), whole[:, 18:20, 9:11], rtol=1e-6)
    assert 0 < len(opened) < len(source.blocks) / 5


def test_a_damaged_block_is_made_again(tmp_path):
    region = region_in(tmp_path / "region")
    study = study_of(region)[0]
    before = study.stored[0].source.measure(study.grid)
    (study.stored[0].folder / "block-0").write_bytes(b"damaged")
    np.testing.assert_array_equal(study_of(region)[0].stored[0].source.measure(study.grid), before)


def test_a_drawn_shape_cuts_buildings_and_loses_nobody(expected, tmp_path):
    region, drawn = expected.record.region, shapely.Point(WEST + 1300, SOUTH + 1200).buffer(700)
    area = {"shape": gpd.GeoSeries([drawn], crs=CRS).to_crs(4326)[0].wkt}
    run = popengine.run(region.changed(model={"area": area}), tmp_path / "run", validate=False)

    footprints = made_up_layers()["buildings"].to_crs(CRS)
    housed_m2, housed = run.sql("SELECT sum(fraction) * 1e4, sum(people) FROM building_cells").iloc[0]
    assert housed_m2 == pytest.approx(footprints.intersection(drawn).area.sum(), rel=1e-5)
    outside, everyone = (
        run.sql(f"SELECT sum(people) FROM {table}").iloc[0, 0] for table in ("outside_buildings", "cell_units")
    )
    assert housed + outside == pytest.approx(everyone, rel=1e-6)


def test_buildings_that_all_lie_beyond_the_census_have_no_rows(tmp_path):
    sheds = vector_layer(tmp_path / "sheds.parquet", "buildings", [box(900, 900, 910, 910)])
    run = popengine.run(toy_region(tmp_path, [box(0, 0, 300, 300)], [90], sheds=sheds), tmp_path / "run")
    assert people_grid(run).sum() == pytest.approx(90) and run.sql("FROM buildings").empty
