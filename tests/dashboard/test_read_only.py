import shutil

import pytest

from dashboard.server.read_only import protect
from popengine import PopEngineError
from popengine.storage import content_hash, replacing
from popengine.workspace import Visitor, rename_run


@pytest.fixture
def workspace(tmp_path):
    """As a viewer's script has it. The hook stays for good, but only for this folder and this test."""
    for name in ("regions/a/region.toml", "runs/a/one/run.json", "basemap_key.txt", "uploads/me/file"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    viewing = [True]
    protect(tmp_path, lambda: bool(viewing))
    yield tmp_path
    viewing.clear()


def replace(path):
    with replacing(path) as partial:
        partial.write_text("new")


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: (folder / "basemap_key.txt").write_text("mine"),
        lambda folder: (folder / "runs/a/one/run.json").unlink(),
        lambda folder: (folder / "regions/b").mkdir(),
        lambda folder: replace(folder / "uploads/../regions/a/region.toml"),
        lambda folder: rename_run(folder / "runs/a/one", "Mine"),
        lambda folder: shutil.rmtree(folder / "runs/a", ignore_errors=True),
        lambda folder: shutil.move(folder / "uploads/me/file", folder / "regions/a"),
        lambda folder: (folder / "regions/a").rename(folder / "uploads/a"),
    ],
)
def test_any_way_of_changing_what_is_shared_is_refused(change, workspace):
    before = content_hash(workspace), sorted(workspace.rglob("*"))
    with pytest.raises(PopEngineError, match="viewer"):
        change(workspace)
    assert (content_hash(workspace), sorted(workspace.rglob("*"))) == before


def test_a_viewer_still_has_their_own_choices_and_the_cache(workspace):
    visitor = Visitor(workspace / "uploads" / "me")
    visitor.save_choices("a", {"view": 1})
    replace(workspace / "cache" / "entries" / "file")
    assert visitor.choices("a") == {"view": 1}
