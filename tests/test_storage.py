import errno
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from popengine import storage

WRITER = """
import pathlib, sys
from popengine import startup, storage
startup.for_a_command()
with storage.replacing(pathlib.Path(sys.argv[1])) as partial:
    partial.write_text("half")
    print(flush=True)
    input()
"""


@contextmanager
def writing(path):
    """Another process, halfway through a file."""
    with subprocess.Popen(
        [sys.executable, "-c", WRITER, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as writer:
        writer.stdout.readline()
        yield writer


def write(path):
    with storage.replacing(path) as partial:
        partial.write_text("whole")


def test_the_next_write_removes_what_a_killed_process_left_but_not_a_living_ones(tmp_path):
    with writing(tmp_path / "grid.tif") as writer:
        write(tmp_path / "table.csv")
        assert len(list(tmp_path.iterdir())) == 2
        writer.kill()
    write(tmp_path / "table.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without asking.")
def test_a_command_that_is_asked_to_end_leaves_nothing(tmp_path):
    with writing(tmp_path / "grid.tif") as writer:
        writer.send_signal(signal.SIGTERM)
        writer.wait()
    assert not list(tmp_path.iterdir())


def test_data_reaches_the_disk_before_it_has_its_name(tmp_path, monkeypatch):
    flushed = []
    monkeypatch.setattr(os, "fsync", lambda file: flushed.append((os.fstat(file).st_ino, (tmp_path / "a").exists())))
    write(tmp_path / "a")
    assert flushed[0] == ((tmp_path / "a").stat().st_ino, False)


def test_a_rename_waits_for_a_file_that_is_in_use(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(), PermissionError()], Path.replace

    def busy(source, target):
        if refusals:
            raise refusals.pop()
        return replace(source, target)

    monkeypatch.setattr(storage, "RENAME_PATIENCE_S", 20)
    monkeypatch.setattr(Path, "replace", busy)
    write(tmp_path / "a")
    assert (tmp_path / "a").read_text() == "whole"


def test_a_full_disk_names_the_file(tmp_path):
    with pytest.raises(OSError, match=r"No space.*table\.csv"), storage.replacing(tmp_path / "table.csv"):
        raise OSError(errno.ENOSPC, "No space left on device")


def test_a_librarys_failure_gets_its_real_cause(tmp_path):
    error = storage.not_written(tmp_path / "grid.tif", ValueError("Too many bands"))
    assert error.errno is None and "grid.tif could not be written: Too many bands" in str(error)
    error = storage.not_written(tmp_path / "gone" / "grid.tif", ValueError("Write failed"))
    assert (error.errno, error.filename) == (errno.ENOENT, str(tmp_path / "gone" / "grid.tif"))


def test_the_longest_name_can_be_written(tmp_path):
    write(path := tmp_path / f"{'人' * 83}.csv")
    assert path.read_text() == "whole"
