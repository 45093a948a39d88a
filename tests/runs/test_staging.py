import subprocess
import sys

import pytest

from popengine import PopEngineError
from popengine.runs.folders import final_folder
from popengine.runs.staging import staged


def write(out):
    with staged(out) as folder:
        assert final_folder(folder) == out
        (folder / "run.json").write_text("{}")


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_stays_and_its_target_gets_the_run(exists, tmp_path):
    if exists:
        (tmp_path / "big disk").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "big disk")
    write(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert [path.name for path in (tmp_path / "big disk").iterdir()] == ["run.json"]


def test_an_empty_disk_is_filled_and_not_replaced(tmp_path):
    (tmp_path / "lost+found").mkdir()
    (tmp_path / ".partial").mkdir()
    (tmp_path / ".partial" / "from a killed run").touch()
    inode = tmp_path.stat().st_ino
    write(tmp_path)
    assert (tmp_path.stat().st_ino, {path.name for path in tmp_path.iterdir()}) == (inode, {"lost+found", "run.json"})


def test_finished_work_is_kept_when_it_cannot_be_moved(tmp_path):
    with pytest.raises(PopEngineError, match="still in"), staged(tmp_path / "out") as folder:
        (folder / "run.json").touch()
        (tmp_path / "out").write_text("Someone else took the name.")
    assert (folder / "run.json").exists()


def test_two_runs_cannot_share_a_folder(tmp_path):
    with staged(tmp_path / "out") as folder:
        with pytest.raises(PopEngineError, match="Another run"):
            write(tmp_path / "out")
        assert folder.exists()


def test_a_run_removes_what_a_killed_one_left_beside_it_but_not_a_living_one(tmp_path):
    script = (
        "import os, pathlib, sys, popengine.runs.staging as s\nwith s.staged(pathlib.Path(sys.argv[1])): os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "killed"])
    assert [path.name for path in tmp_path.iterdir()] == [".killed.partial"]
    with staged(tmp_path / "living"):
        write(tmp_path / "next")
        assert {path.name for path in tmp_path.iterdir()} == {".living.partial", "next"}
