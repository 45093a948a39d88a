"""What an earlier release stored must still open. Never remake a released archive: add one for each new format.

Each holds a simulated region of 9 km² and a validated run of it. See `make_archive.py`. In `format-1.zip`, the paths in
`run.json` were made relative.
"""

import json
import shutil
from pathlib import Path

import pytest

import popengine
from popengine.region.formats import FORMAT
from popengine.runs import covariate_labels, covariate_raster
from popengine.workspace import Workspace
from tests.stored.make_archive import answers

PEOPLE = 5158
FORMAT_1_ANSWERS = {"people": 3595, "aged_0_14": 559, "Simulated 1 km grid": 1034}


def unpacked(number, folder):
    shutil.unpack_archive(Path(__file__).with_name(f"format-{number}.zip"), folder)
    return folder


@pytest.fixture(scope="module", params=range(1, FORMAT + 1))
def stored(request, tmp_path_factory):
    return unpacked(request.param, tmp_path_factory.mktemp("stored"))


def test_the_region_file_is_ready_to_run(stored):
    found = popengine.check(stored)
    assert (found["total_population"], found["problems"]) == (PEOPLE, [])


def test_the_run_counts_answers_and_reports(stored):
    run = popengine.open_run(stored / "run")
    expected = FORMAT_1_ANSWERS if run.record.format == 1 else json.loads((stored / "answers.json").read_bytes())
    counts = answers(run)
    assert {key: counts[key] for key in expected} == pytest.approx(expected, abs=1)
    assert counts["low"] < counts["people"] < counts["high"]
    assert popengine.query(run, "SELECT sum(people) FROM cell_units").iat[0, 0] == pytest.approx(PEOPLE)
    popengine.write_report(run, stored / "again.html")
    report = (stored / "again.html").read_text(encoding="utf-8")
    assert f"{PEOPLE:,} people" in report and "Simulated 1 km grid" in report


def test_a_corrected_run_has_its_original(stored):
    run = popengine.open_run(stored / "run")
    assert (run.original is run) == (not run.record.region.corrections)
    assert run.original.record.people == pytest.approx(PEOPLE)


def test_a_region_means_the_same_once_it_is_saved_in_todays_format(stored):
    file = Path(shutil.copy(stored / "region.toml", stored / "edited.toml"))
    popengine.write_region(region := popengine.read_region(file).changed(year=2021), file)
    assert popengine.read_region(file) == region and f"format = {FORMAT}" in file.read_text(encoding="utf-8")


def test_a_format_1_run_finds_its_layers_after_its_workspace_has_moved(tmp_path):
    run = unpacked(1, tmp_path / "regions" / "town") / "run"
    text = (run / "run.json").read_text(encoding="utf-8")
    for name in ("roads.parquet", "terrain.tif"):  # Its census files are not needed.
        text = text.replace(f'"{name}"', f'"/old disk/PopEngine/regions/town/{name}"')
    (run / "run.json").write_text(text, encoding="utf-8")
    shutil.move(run, tmp_path / "runs" / "town" / "first")
    (moved,) = Workspace(tmp_path).runs("town").values()
    assert moved.record.region.layers["roads"].path == tmp_path / "regions" / "town" / "roads.parquet"
    assert covariate_raster(moved, next(iter(covariate_labels(moved, mappable=True)))).exists()
