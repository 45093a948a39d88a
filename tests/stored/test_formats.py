"""What an earlier release stored must still open. Never remake an archive: add one for each new format.

`format-1.zip` holds a simulated region of 9 km² and a validated run of it, with the paths in `run.json` made relative.
"""

import shutil
from pathlib import Path

import geopandas as gpd
import pytest
from shapely import box

import popengine

PEOPLE = 5158


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), folder := tmp_path_factory.mktemp("stored"))
    return folder


def test_the_region_file_is_ready_to_run(stored):
    found = popengine.check(stored)
    assert (found["total_population"], found["problems"]) == (PEOPLE, [])


def test_the_run_counts_answers_and_reports(stored):
    run = popengine.open_run(stored / "run")
    square = gpd.GeoSeries([box(661_500, 4_377_000, 662_500, 4_378_000)], crs=32644)
    counts = popengine.count_people(run, square, references=True).iloc[0]
    assert list(counts[["people", "aged_0_14", "Simulated 1 km grid"]]) == pytest.approx([3595, 559, 1034], abs=1)
    assert counts["low"] < counts["people"] < counts["high"]
    assert popengine.query(run, "SELECT sum(people) FROM cell_units").iat[0, 0] == pytest.approx(PEOPLE)
    popengine.write_report(run, stored / "again.html")
    report = (stored / "again.html").read_text(encoding="utf-8")
    assert "The grid holds 5,158 people" in report and "Simulated 1 km grid" in report
