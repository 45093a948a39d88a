import os
import time

import pytest

from popengine.region import CensusLevel, Region, write_region
from popengine.workspace import Workspace
from popengine.workspace.region_files import PREVIOUS_CENSUS, remove_unused_files

FILES = ("files/0000000a/now.gpkg", "files/0000000b/before.gpkg", "files/0000000c/stray.csv", "files/own/notes.txt")


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "regions" / "towns"
    for name in FILES:
        (folder / name).parent.mkdir(parents=True)
        (folder / name).touch()
    for name, file in ((FILES[0], "region.toml"), (FILES[1], PREVIOUS_CENSUS)):
        write_region(Region(name="Towns", census=(CensusLevel(boundaries=folder / name),)), folder / file)
    return folder


def left_after(days, folder):
    then = time.time() - days * 24 * 3600
    for path in folder.rglob("*"):
        os.utime(path, (then, then))
    remove_unused_files(Workspace(folder.parents[1]), folder.name)
    return [name for name in FILES if (folder / name).exists()]


def test_uploads_go_a_week_after_their_last_use(folder):
    assert left_after(6, folder) == list(FILES)
    assert left_after(8, folder) == [FILES[0], FILES[3]]


def test_an_old_upload_is_not_deleted_when_first_found_unused(folder):
    assert FILES[2] in left_after(100, folder)


def test_a_region_that_cannot_be_read_loses_nothing(folder):
    left_after(0, folder)
    (folder / "region.toml").write_text("name = ", encoding="utf-8")

    assert left_after(8, folder) == list(FILES)
