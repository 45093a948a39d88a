"""Newer totals and scenarios."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio

import popengine
from popengine.errors import PopEngineError
from popengine.runs.provenance import byline
from tests.adjustment.test_corrections import grid, people


def test_a_uniform_fall_changes_every_cell_and_group_alike(small_run, sites, tmp_path):
    site = sites(1, 1).assign(people=20)
    corrected = popengine.adjust(small_run, tmp_path / "corrected", known=site)
    towns = small_run.shapes("parents")
    towns = towns[towns.level == towns.level.max()]
    pd.DataFrame({"Name": towns["name"], "Population": towns.population * 0.9}).to_csv(tmp_path / "t.csv", index=False)
    run = popengine.adjust(corrected, tmp_path / "run", totals=tmp_path / "t.csv", year=2026)
    np.testing.assert_allclose(grid(run), 0.9 * grid(corrected), rtol=1e-4, atol=1e-5)
    assert people(run, site) == pytest.approx([18])
    assert run.shapes("parents").population.tolist() == pytest.approx(
        (0.9 * small_run.shapes("parents").population).tolist()
    )
    assert "Estimate for 2026" in byline(run) and "Census of 2026" not in byline(run)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("town;population\nWest;10100\nEast;1080\n", [2100, 8000, 1080]),
        ("Towns in 2026\n\ntown,population\nEast,1080\n", [1050, 4000, 1080]),
        ("code,population\n007,1000\n530402001001,0\nx,3000\n", [1000, 0, 3000]),
    ],
)
def test_totals_are_joined_at_their_own_level(plain_run, command, tmp_path, table, expected):
    (tmp_path / "totals.csv").write_text(table, encoding="utf-8")
    code, _printed, said = command(
        "adjust", plain_run.folder, "--totals", tmp_path / "totals.csv", "--out", tmp_path / "run"
    )
    assert code == 0, said
    run = popengine.open_run(tmp_path / "run")
    units = run.shapes()
    assert people(run, units) == pytest.approx(expected)
    assert units["六十岁以上"].tolist() == pytest.approx(np.multiply(expected, [0.1, 0.5, 0]).tolist())
    assert grid(run).sum(axis=(1, 2)).tolist() == pytest.approx([sum(expected), units["六十岁以上"].sum()], rel=1e-6)


def test_totals_that_have_no_unit_stop_the_run_until_they_are_settled(plain_run, command, tmp_path):
    (tmp_path / "totals.csv").write_text("town,population\nWest,5000\nEast,2000\nElsewhere,900\n", encoding="utf-8")
    with pytest.raises(PopEngineError, match="Elsewhere"):
        popengine.adjust(plain_run, tmp_path / "run", totals=tmp_path / "totals.csv")
    adjust = "adjust", plain_run.folder, "--totals", tmp_path / "totals.csv", "--out", tmp_path / "run"
    assert "--answer 'matches." in command(*adjust)[2]
    assert command(*adjust, "--answer", 'matches."Elsewhere"=["East"]')[0] == 0
    assert popengine.open_run(tmp_path / "run").record.people == pytest.approx(7900)


def test_a_scenario_adds_its_residents_and_says_so_in_every_file(plain_run, boxes, command, tmp_path):
    site = gpd.GeoDataFrame({"people": [9000]}, geometry=boxes((950, 0, 1150, 100)))
    run = popengine.adjust(plain_run, tmp_path / "run", add=site, empty=site.geometry, year=2030)
    found = popengine.count_people(run, boxes((950, 0, 1050, 100), (950, 0, 1150, 100), (0, 0, 5060, 1000)))
    assert found.people.tolist() == pytest.approx([4500, 9000, 16210])
    assert found.covered_share.tolist() == [1, 1, 0.5]
    assert (run.record.people, found.change[2]) == pytest.approx((16210, 9000))

    files = [tmp_path / name for name in ("grid.tif", "change.tif", "units.csv")]
    assert command("export", run.folder, *files)[0] == 0
    for path, total in [(run.grid, 16210), (files[0], 16210), (files[1], 9000)]:
        with rasterio.open(path) as raster:
            assert raster.read(1, masked=True, out_dtype=float).sum() == pytest.approx(total, rel=1e-6)
            assert (raster.tags()["STATUS"], raster.tags()["YEAR"]) == ("Scenario", "2030")
    units = pd.read_csv(files[2])
    assert set(units.status) == {"Scenario"} and units.change.sum() == pytest.approx(9000)
    report = (run.folder / "report.html").read_text(encoding="utf-8")
    assert "Scenario for 2030" in report and "Census of 2030" not in report
