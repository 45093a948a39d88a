import base64
import io
import re
from dataclasses import replace

import numpy as np
import pytest
import rasterio
from PIL import Image

from popengine.errors import PopEngineError
from popengine.outputs.export import web_map
from popengine.outputs.export.grids import GridOptions, unit_shapes, write_grid
from popengine.outputs.export.minimum_count import without_small_counts

OLD = "六十岁以上"


def read(path):
    with rasterio.open(path) as raster:
        return raster.read(masked=True, out_dtype=float).filled(0), raster.transform, raster.descriptions


@pytest.mark.parametrize("seed", range(12))
def test_no_count_is_small_and_totals_hold_in_any_order(seed):
    rng = np.random.default_rng(seed)
    rows, cols = np.nonzero(rng.random((30, 45)) < 0.6)
    people = rng.lognormal(seed % 4, 1.5, len(rows)) * (rng.random(len(rows)) < 0.8)
    bands = np.array([people, people * 0.2, people * rng.random(len(rows)) / 10, people * 3, people * 0])
    bands = np.round(bands) if seed % 2 else bands

    moved = without_small_counts(bands, rows, cols, 10)

    assert not ((moved > 0) & (moved < 10)).any() and moved.min() >= 0
    np.testing.assert_allclose(moved.sum(axis=1), bands.sum(axis=1))
    assert (moved[1:3] <= moved[0] + 1e-9).all() and not moved[0, people == 0].any()
    assert (moved[0] >= bands[0])[bands[0] >= 10].all() and (seed % 2 == 0 or (moved % 1 == 0).all())
    order = rng.permutation(len(rows))
    np.testing.assert_allclose(without_small_counts(bands[:, order], rows[order], cols[order], 10), moved[:, order])


@pytest.mark.parametrize("seed", range(6))
def test_men_and_women_still_add_up_and_a_rare_group_moves_nobody_else(seed):
    rng = np.random.default_rng(seed)
    rows, cols = np.nonzero(rng.random((30, 45)) < 0.6)
    people = rng.lognormal(seed % 3 + 1, 1.5, len(rows))
    men = people * rng.choice([0, 0.4, 0.55, 0.95, 1], len(rows))
    bands = np.array([people, men, people - men, people / 500])

    moved = without_small_counts(bands, rows, cols, 10)

    assert moved[moved > 0].min() >= 10
    np.testing.assert_allclose(moved.sum(axis=1), bands.sum(axis=1))
    np.testing.assert_allclose(moved[1] + moved[2], moved[0], atol=1e-6)
    np.testing.assert_allclose(moved[0], without_small_counts(bands[:3], rows, cols, 10)[0])


def test_a_small_count_goes_to_its_neighbour_and_not_to_a_larger_place():
    moved = without_small_counts(np.array([[3.0, 20, 5000, 6, 5]]), np.zeros(5, int), np.array([0, 1, 9, 40, 42]), 10)
    assert moved.tolist() == [[0, 23, 5000, 11, 0]]


@pytest.mark.parametrize(
    ("size", "crs", "whole"),
    [(500, None, True), (250, None, False), (None, None, False), (500, "EPSG:32645", False), (500, "EPSG:4326", False)],
)
def test_a_published_grid_keeps_every_bands_total(plain_run, tmp_path, size, crs, whole):
    write_grid(plain_run, tmp_path / "a.tif", GridOptions(crs, whole_numbers=whole, cell_size_m=size, min_people=60))
    bands, transform, _names = read(tmp_path / "a.tif")
    assert bands.sum(axis=(1, 2)).tolist() == pytest.approx([7210, 2105], rel=1e-6) and bands[bands > 0].min() >= 60
    assert crs == "EPSG:4326" or (transform.a, transform.c % transform.a) == (size or 100, 0)
    assert not whole or (bands % 1 == 0).all()


def test_coarser_cells_hold_the_people_under_them(plain_run, tmp_path):
    write_grid(plain_run, tmp_path / "a.tif", GridOptions(cell_size_m=1000, who=OLD))
    bands, _transform, names = read(tmp_path / "a.tif")
    by_kilometre = np.add.reduceat(read(plain_run.grid)[0][1].sum(axis=0), [0, 10, 20])
    assert names == (OLD,) and bands.ravel().tolist() == pytest.approx(by_kilometre, abs=0.01)


def test_what_cannot_be_published_is_refused(plain_run, command, tmp_path):
    for options, message in [
        (GridOptions(who="cats"), f"groups: {OLD}"),
        (GridOptions(cell_size_m=50), "from 100"),
        (GridOptions(min_people=0), "1 or more"),
        (GridOptions(cell_size_m=250, whole_numbers=True), "multiple of 100"),
        (GridOptions(min_people=3000), f"All of {OLD}"),
    ]:
        with pytest.raises(PopEngineError, match=message):
            write_grid(plain_run, tmp_path / "a.tif", options)
    code, _printed, said = command(
        "export", plain_run.folder, tmp_path / "a.tif", tmp_path / "a.parquet", "--min-people", "5"
    )
    assert code == 2 and "would show counts" in said and not list(tmp_path.iterdir())


def test_map_html_is_a_map_that_loads_nothing_and_other_html_is_the_report(plain_run, command, tmp_path):
    assert command("export", plain_run.folder, tmp_path / "town-map.html", tmp_path / "town.html")[0] == 0
    page, report = ((tmp_path / name).read_text("utf-8") for name in ("town-map.html", "town.html"))
    assert "L.imageOverlay" in page and "L.imageOverlay" not in report
    assert not re.search(r"<(script|link)[^>]+(src|href)=", page)
    assert "Simulated data" in page and ": 4,000" in page and "People: 7,210" in page and "<b>x</b>" not in page
    picture = Image.open(io.BytesIO(base64.b64decode(re.search(r"png;base64,([\w+/=]{200,})", page)[1])))
    row = np.array(picture)[picture.height // 2]
    assert row[picture.width // 5] < row[picture.width * 4 // 5] < row[picture.width // 2]


def test_a_map_keeps_names_as_text_and_hides_small_units(plain_run, tmp_path):
    region = plain_run.record.region.model_copy(update={"name": "{{ 7 * 7 }}</script>"})
    run = replace(plain_run, record=plain_run.record.model_copy(update={"region": region}))
    options = GridOptions(clip=unit_shapes(run, ["West"]), who=OLD, min_people=200)
    web_map.write_web_map(run, tmp_path / "map.html", options)
    page = (tmp_path / "map.html").read_text("utf-8")
    assert "7 * 7 }}&lt;/script&gt;" in page and ": 2,000" in page and "lt; 200" in page and ": 105" not in page


def test_too_many_units_give_way_to_the_level_above(plain_run, tmp_path, monkeypatch):
    monkeypatch.setattr(web_map, "MOST_UNITS", 2)
    web_map.write_web_map(plain_run, tmp_path / "map.html", GridOptions())
    assert "West: 5,050" in (tmp_path / "map.html").read_text("utf-8")


def test_explore_gives_a_leafmap_map(plain_run):
    from leafmap.foliumap import Map

    shown = web_map.explore(plain_run)
    assert isinstance(shown, Map) and "L.imageOverlay" in shown._repr_html_()
