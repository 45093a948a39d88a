import io
import shutil

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio

import popengine
from popengine.adjustment import TooManyPeopleError, corrections_of, suggest_checks
from popengine.errors import PopEngineError


def grid(run):
    with rasterio.open(run.grid) as raster:
        return raster.read(masked=True, out_dtype=float).filled(0)


def people(run, shapes):
    return popengine.count_people(run, shapes.geometry).people.to_numpy()


def by_unit(run, table="cell_units"):
    return run.sql(f"SELECT sum(people) FROM {table} GROUP BY unit ORDER BY unit").iloc[:, 0].to_numpy()


@pytest.mark.parametrize("seed", range(2))
def test_corrections_are_exact_and_keep_every_units_total_in_any_order(small_run, sites, tmp_path, seed):
    squares = sites(seed, 8)
    empty, known = squares[:4], squares[4:].assign(people=(people(small_run, squares[4:]) * 0.6).round())
    at_once = popengine.adjust(small_run, tmp_path / "once", empty=empty, known=known)
    first = popengine.adjust(small_run, tmp_path / "first", known=known[::-1][:2], empty=empty[2:])
    in_turn = popengine.adjust(first, tmp_path / "second", known=known[:2], empty=empty[:2])

    counts = popengine.count_people(at_once, squares.geometry)
    for column in ("people", "low", "high"):
        assert counts[column].tolist() == pytest.approx([0, 0, 0, 0, *known.people], abs=1e-6)
    np.testing.assert_allclose(by_unit(at_once), by_unit(small_run), rtol=1e-9)
    np.testing.assert_allclose(grid(at_once).sum(axis=(1, 2)), grid(small_run).sum(axis=(1, 2)), rtol=1e-6)
    np.testing.assert_allclose(grid(in_turn), grid(at_once), rtol=1e-4, atol=1e-4)
    assert grid(at_once).min() >= 0
    assert at_once.sql("SELECT sum(people) FROM cells").iat[0, 0] == pytest.approx(small_run.record.people, rel=1e-6)


def test_no_other_unit_moves(small_run, sites, tmp_path):
    site = sites(5, 1)
    run = popengine.adjust(small_run, tmp_path / "run", empty=site)
    units = small_run.shapes()
    touched = units.unit[units.intersects(site.geometry[0])].tolist()
    query = "FROM cell_units WHERE unit NOT IN (SELECT unnest(?)) ORDER BY ALL"
    pd.testing.assert_frame_equal(run.sql(query, touched), small_run.sql(query, touched))
    cells = small_run.sql("SELECT row, col FROM cell_units WHERE unit IN (SELECT unnest(?))", touched)
    change = grid(run) - grid(small_run)
    assert change.any()
    change[:, cells.row, cells.col] = 0
    assert not change.any()


def test_a_site_within_one_cell_is_emptied_and_its_unit_shares_the_rest(plain_run, boxes, tmp_path):
    run = popengine.adjust(plain_run, tmp_path / "run", empty=boxes((1110, 10, 1130, 30)))
    found = popengine.count_people(run, boxes((1110, 10, 1130, 30), (1100, 0, 1200, 100), (1050, 0, 1450, 1000)))
    assert found.people.tolist() == pytest.approx([0, 96 / 0.999, 4000])
    assert found.change.tolist() == pytest.approx([-4, 96 / 0.999 - 100, 0], abs=1e-4)
    assert found.covered_share.tolist() == [1, 1, 1]


def test_an_empty_site_wins_inside_a_known_one(plain_run, boxes, tmp_path):
    known = gpd.GeoDataFrame({"People": ["1,000"]}, geometry=boxes((1100, 0, 1300, 100)))
    run = popengine.adjust(plain_run, tmp_path / "run", known=known, empty=boxes((1200, 0, 1400, 100)))
    assert people(run, boxes((1100, 0, 1200, 100), (1200, 0, 1400, 100))) == pytest.approx([1000, 0], abs=1e-6)


def test_a_known_site_that_holds_a_whole_unit_leaves_it_its_census(plain_run, boxes, tmp_path):
    known = gpd.GeoDataFrame({"people": [4500]}, geometry=boxes((1000, 0, 1450, 1000)))
    run = popengine.adjust(plain_run, tmp_path / "run", known=known)
    assert people(run, boxes((0, 0, 1000, 1000), (1000, 0, 1050, 1000))) == pytest.approx([550, 500])


def test_what_cannot_be_true_is_refused_and_writes_nothing(plain_run, boxes, tmp_path):
    def known(people, *bounds):
        return {"known": gpd.GeoDataFrame({"people": people}, geometry=boxes(*bounds))}

    with pytest.raises(TooManyPeopleError, match=r"only 1,050 in all.*add them as new residents"):
        popengine.adjust(plain_run, tmp_path / "run", **known([2000], (0, 0, 100, 100)))
    for given, message in [
        ({"empty": boxes((1050, 0, 1450, 1000))}, "no land for 4,000"),
        ({"empty": boxes((9000, 0, 9100, 100))}, "outside the mapped area"),
        ({"empty": boxes((0, 0, 100, 100)).centroid}, "no polygon in row 1"),
        ({"known": boxes((0, 0, 100, 100))}, "needs a column `people`"),
        (known([5, None], (0, 0, 100, 100), (200, 0, 300, 100)), "in row 2"),
        (known([5, 5], (0, 0, 100, 100), (50, 0, 150, 100)), "overlap"),
        (known([10], (1000, 0, 1450, 1000)), "have 4,000 people already"),
        (known([10], (0, 0, 50, 50)) | {"empty": boxes((0, 0, 100, 100))}, "where nobody lives"),
        ({"empty": boxes((0, 0, 100, 100)), "year": 2026}, "A year needs"),
        ({}, "Give sites"),
    ]:
        with pytest.raises(PopEngineError, match=message):
            popengine.adjust(plain_run, tmp_path / "run", **given)
    assert not list(tmp_path.iterdir())


def test_a_correction_is_undone_without_the_run_that_it_came_from(plain_run, boxes, tmp_path):
    parent = popengine.open_run(shutil.copytree(plain_run.folder, tmp_path / "parent"))
    run = popengine.adjust(parent, tmp_path / "run", empty=boxes((0, 0, 500, 500)))
    shutil.rmtree(parent.folder)
    undone = popengine.adjust(popengine.open_run(run.folder), tmp_path / "undone", corrections=[])
    np.testing.assert_array_equal(grid(undone), grid(plain_run))
    assert (run.record.adjustment.parent, undone.record.adjustment.parent) == ("parent", "run")


def test_a_regions_corrections_apply_to_later_runs_and_are_reported(plain_region, plain_run, boxes, tmp_path):
    site = gpd.GeoDataFrame({"people": [300], "note": ["<b>Estate</b>"]}, geometry=boxes((0, 0, 200, 100)))
    region = plain_region.changed(corrections=corrections_of(plain_run, site, "known", "sites"), cell_size_m=50)
    popengine.write_region(region, tmp_path / "region.toml")
    run = popengine.run(tmp_path / "region.toml", tmp_path / "run", validate=False)
    assert people(run, site) == pytest.approx([300])
    assert "&lt;b&gt;Estate&lt;/b&gt;" in (run.folder / "report.html").read_text(encoding="utf-8")

    half = region.with_settings(area={"shape": boxes((100, 0, 900, 900)).to_crs(4326)[0].wkt})
    assert people(popengine.run(half, tmp_path / "half", validate=False), site) == pytest.approx([150], rel=1e-3)


def test_suggested_checks_are_apart_and_skip_what_is_known(small_run, tmp_path, command):
    places = suggest_checks(small_run)
    assert len(places) == 20 and (places.low < places.high).all()
    assert len(places.sindex.query(places.geometry, "intersects")[0]) == 20
    run = popengine.adjust(small_run, tmp_path / "run", known=places[:3])
    assert not suggest_checks(run).intersects(places[:3].union_all()).any()
    printed = pd.read_csv(io.StringIO(command("checks", small_run.folder, "--count", 5)[1]))
    assert printed.people.tolist() == pytest.approx(suggest_checks(small_run, 5).people.tolist(), abs=0.1)
