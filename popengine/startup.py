"""Settings for a process that PopEngine has to itself, made before the libraries load."""

import atexit
import gc
import os


def for_one_job() -> None:
    # Collecting garbage while the libraries load, among a layer's shapes and at exit took a tenth of a short run.
    gc.set_threshold(2_000_000)
    atexit.register(gc.freeze)
    # The engine keeps every core busy itself, and OpenBLAS's threads spin while they wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def for_a_server() -> None:
    gc.set_threshold(200_000)
