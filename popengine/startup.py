"""Settings that must be made before the libraries load."""

import atexit
import gc
import os
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from types import FrameType

from platformdirs import user_cache_path

from popengine.storage import cache_folder, is_writable

GIS_VARIABLES = ("PROJ_LIB", "PROJ_DATA", "GDAL_DATA", "GDAL_DRIVER_PATH")
"""QGIS, ArcGIS and PostGIS leave these pointing at their own versions of what the wheels already carry."""

_lock = Lock()
_calls: list[dict[str, str]] = []
"""The variables hidden by each call that is going on."""


def for_a_command() -> None:
    """For a process that PopEngine has to itself."""
    # Collecting garbage while the libraries load, among a layer's shapes and at exit took a tenth of a short run.
    gc.set_threshold(2_000_000)
    atexit.register(gc.freeze)
    # The engine keeps every core busy itself, and OpenBLAS's threads spin while they wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # scikit-learn sets these as it loads. Adding a variable while GDAL reads one in another thread crashes glibc.
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "True")
    os.environ.setdefault("KMP_INIT_AT_FORK", "FALSE")
    for name in GIS_VARIABLES:
        os.environ.pop(name, None)
    warnings.filterwarnings("ignore", module="pyogrio|rasterio")  # What matters in a file gets a message of ours.
    signal.signal(signal.SIGTERM, _unwind)


def for_a_server() -> None:
    gc.set_threshold(200_000)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def without_gis_variables() -> Iterator[None]:
    """In another program's process, hide `GIS_VARIABLES` only until the last call into PopEngine has returned."""
    with _lock:
        _calls.append({name: os.environ.pop(name) for name in GIS_VARIABLES if name in os.environ})
    try:
        yield
    finally:
        with _lock:
            hidden = _calls.pop()
            (_calls[-1] if _calls else os.environ).update(hidden)


def place_compiled_kernels() -> None:
    """Numba keeps compiled code beside the source or else in the home folder, and raises if both are read-only."""
    usual = (Path(__file__).with_name("__pycache__"), user_cache_path("numba"))
    if not (os.environ.get("NUMBA_CACHE_DIR") or any(map(is_writable, usual))):
        import numba

        vars(numba.config)["CACHE_DIR"] = str(cache_folder() / "compiled")


def _unwind(number: int, frame: FrameType | None) -> None:
    """Leave through every `finally`, which removes unfinished files. A second signal ends the process at once."""
    signal.signal(number, signal.SIG_DFL)
    sys.exit(128 + number)
