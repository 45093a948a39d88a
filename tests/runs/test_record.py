import shutil

import pytest

import popengine
from popengine.runs.covariates import study_of
from popengine.runs.run import REPORT


def test_one_altered_byte_in_any_file_is_noticed(small_run, tmp_path):
    names = [path.name for path in small_run.folder.iterdir() if path.name != REPORT]
    assert len(names) > 5
    for name in names:
        copy = shutil.copytree(small_run.folder, tmp_path / name)
        before, _digit, after = (copy / name).read_bytes().rpartition(b"1")
        (copy / name).write_bytes(before + b"2" + after)
        with pytest.raises(popengine.PopEngineError, match="has changed"):
            popengine.open_run(copy)


def test_a_large_file_is_checked_by_sample(small_region, tmp_path, monkeypatch):
    monkeypatch.setattr("popengine.runs.record.WHOLLY_CHECKED_BYTES", 2**17)
    region = popengine.read_region(small_region).changed(layers={}, references={})
    database = popengine.run(region, tmp_path / "run", validate=False).folder / "results.duckdb"
    content = database.read_bytes()
    assert len(content) > 2**17
    database.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
    with pytest.raises(popengine.PopEngineError, match="has changed"):
        popengine.open_run(database.parent)


def test_a_run_names_no_folder_and_finds_its_inputs_after_a_move(small_region, tmp_path):
    office = tmp_path / "Wang Fang"
    shutil.copytree(small_region.parent, office / "secret plan")
    region = popengine.read_region(office / "secret plan").with_settings(method="area")
    zones = {"Schools": {"path": office / "secret plan" / "truth.parquet"}}
    run = popengine.run(region.changed(zones=zones), office / "results" / "first", validate=False)
    assert run.record.region == region and set(run.record.inputs) == set(map(str, region.files()))
    for file in run.folder.iterdir():
        for name in ("Wang Fang", "secret plan", tmp_path.name):
            assert name.encode() not in file.read_bytes(), file

    alone = shutil.copytree(run.folder, tmp_path / "elsewhere")
    assert popengine.open_run(alone).record.region == region

    moved = office.rename(tmp_path / "new disk")
    run = popengine.open_run(moved / "results" / "first")
    assert run.record.region.files() == popengine.read_region(moved / "secret plan").files()
    assert set(region.layers) <= {covariate.layer for covariate in study_of(run).covariates.values()}
    assert not any(path.exists() for path in popengine.open_run(alone).record.region.files())
