import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from popengine.runs.run import DATABASE, GRID, RECORD
from popengine.workspace import store as workspaces
from popengine.workspace.store import Workspace, rename_run, run_name


@pytest.fixture
def workspace(tmp_path, small_region, small_run):
    folder = tmp_path / "my work [1] 区"
    shutil.copytree(small_region.parent, folder / "regions" / "small")
    shutil.copytree(small_run.folder, folder / "runs" / "small" / "good")
    return Workspace(folder)


def test_any_name_gets_a_folder_of_its_own_and_is_kept_as_typed(workspace):
    names = ["Two words", "two/words", "玉溪 市", "../..", "C:\\x", "NUL", "长" * 300, "Small"]
    slugs = [workspace.duplicate_region("small", name) for name in names]
    assert slugs[:6] == ["two-words", "two-words-2", "玉溪-市", "region", "c-x", "nul-2"]
    regions = workspace.regions()
    assert [regions[slug].name for slug in slugs] == names
    assert regions["region"].census[0].boundaries.parent == workspace.folder / "regions" / "region"


def test_a_runs_name_is_kept_outside_it(workspace):
    run = workspace.runs("small")["good"]
    before = sorted(run.folder.iterdir())
    rename_run(run.folder, "a/b 试验")
    assert (run_name(run), sorted(run.folder.iterdir())) == ("a/b 试验", before)
    workspace.delete_run(run.folder)
    assert not list(run.folder.parent.iterdir())


@pytest.mark.parametrize(
    ("name", "damage", "reason"),
    [
        (RECORD, lambda data: data[:40], "not a whole run"),
        (RECORD, lambda data: b"[]", "not a whole run"),
        (RECORD, lambda data: json.dumps(json.loads(data) | {"format": 99}).encode(), "Install a newer PopEngine"),
        (GRID, lambda data: b"", "not a whole run"),
        (DATABASE, lambda data: data[:5000], "not a whole run"),
    ],
)
def test_a_damaged_run_is_listed_apart_from_the_good(workspace, name, damage, reason):
    bad = shutil.copytree(workspace.folder / "runs/small/good", workspace.folder / "runs/small/bad")
    (bad / name).write_bytes(damage((bad / name).read_bytes()))
    assert list(workspace.runs("small")) == ["good"]
    assert list(workspace.damaged()) == [bad]
    assert reason in workspace.damaged()[bad]


def test_a_newer_region_is_listed_apart_from_the_good(workspace):
    file = workspace.region_file(workspace.new_region("newer"))
    assert not workspace.damaged()
    file.write_text("format = 99", encoding="utf-8")
    assert list(workspace.regions()) == ["small"]
    assert "Install a newer PopEngine" in workspace.damaged()[file.parent]


def test_edits_at_the_same_time_all_hold(workspace):
    def edit(letter):
        workspace.change_region("small", lambda region: region.changed(name=region.name + letter))

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(edit, "abcde"))
    assert sorted(workspace.regions()["small"].name[-5:]) == list("abcde")


def test_bundled_regions_are_installed_once(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(workspaces, "BUNDLED", workspace.folder / "regions")
    fresh = Workspace(tmp_path / "fresh")
    assert fresh.install_bundled() == ["small"]
    fresh.delete_region("small")
    assert (fresh.install_bundled(), fresh.regions()) == ([], {})
