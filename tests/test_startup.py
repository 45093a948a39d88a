"""PopEngine as a guest in another program's process, and on a computer where it may write little."""

import os
import subprocess
import sys

import numba
import pytest

from popengine import PopEngineError, startup, storage

GUEST = """
import gc, os, signal, sys, warnings

def state():
    ours = [os.environ.get(name) for name in sys.argv[2:]]
    return ours, gc.get_threshold(), signal.getsignal(signal.SIGTERM), os.getcwd()

before = state()
import pickle, popengine

assert pickle.loads(pickle.dumps(popengine.run)) is popengine.run
assert not popengine.check(sys.argv[1])["problems"]
popengine.run(popengine.read_region(sys.argv[1]).with_settings(method="area"), "run", validate=False)
assert state() == before
assert not [rule for rule in warnings.filters if "rasterio" in repr(rule) or "pyogrio" in repr(rule)]

import geopandas
assert list(geopandas.read_file("x.csv")["a"]) == ["1"]
"""


def test_the_library_works_beside_another_gis_and_leaves_its_callers_process_alone(small_region, tmp_path):
    (tmp_path / "proj.db").touch()
    (tmp_path / "x.csv").write_text("a,b\n1,2\n")
    stray = dict.fromkeys(startup.GIS_VARIABLES, str(tmp_path))
    watched = [*stray, "GDAL_SKIP", "NUMBA_CACHE_DIR", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"]
    command = [sys.executable, "-c", GUEST, small_region, *watched]
    subprocess.run(command, env=os.environ | stray, cwd=tmp_path, check=True)


@pytest.fixture
def read_only(tmp_path, monkeypatch):
    """Only the folder for temporary files can be written to."""
    for name in ("POPENGINE_CACHE", "NUMBA_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    for module in (startup, storage):
        monkeypatch.setattr(module, "is_writable", lambda folder: False)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")


def test_a_read_only_installation_and_home_use_the_temporary_folder(read_only, tmp_path):
    def double(number):
        return 2 * number

    startup.place_compiled_kernels()
    assert numba.njit(cache=True)(double)(2) == 4
    assert storage.cache_folder().parent == tmp_path and list(storage.cache_folder().rglob("*double*"))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has a temporary folder for each account.")
def test_a_temporary_cache_that_another_account_made_is_refused(read_only, monkeypatch):
    monkeypatch.setattr(os, "getuid", lambda: os.geteuid() + 1)
    with pytest.raises(PopEngineError, match="another account"):
        storage.cache_folder()


NEW_VARIABLES = """
import os, sys, threading
import popengine

def watch(event, arguments):
    if event == "os.putenv" and threading.active_count() > 1 and os.fsdecode(arguments[0]) not in os.environ:
        print(arguments[0])

sys.addaudithook(watch)
popengine.run(sys.argv[1], sys.argv[2], validate=False)
"""


def test_a_run_adds_no_variable_while_its_threads_may_be_reading_them(small_region, tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("KMP_")}
    command = [sys.executable, "-c", NEW_VARIABLES, small_region, tmp_path / "run"]
    assert subprocess.check_output(command, env=environment, text=True) == ""
