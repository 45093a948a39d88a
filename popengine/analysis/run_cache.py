"""Keeping what was worked out from a run, which never changes."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from threading import Condition
from typing import TypeVar

from cachetools import LRUCache, cached

from popengine.cache import cached_object, entry
from popengine.runs.folders import final_folder
from popengine.runs.run import Run

RUNS_IN_MEMORY = 6

Value = TypeVar("Value")


def once_per_run(function: Callable[[Run], Value]) -> Callable[[Run], Value]:
    """Keep a function's value for the last few runs in memory. All threads share it, so nothing may change it."""
    return cached(LRUCache(RUNS_IN_MEMORY), key=_identity, condition=Condition())(function)


def cached_for(run: Run, key: object, compute: Callable[[], Value]) -> Value:
    """A value in the cache on disk. It is shared with the copies of a run, such as an adjusted run's `original`."""
    folder = entry(run.record.created, key, source=final_folder(run.folder))
    return cached_object(folder / "value", compute)


def _identity(run: Run) -> tuple[Path, datetime]:
    return run.folder, run.record.created
