"""Progress reports and step timings for long work."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

Item = TypeVar("Item")

Progress = Callable[[str, int, int], None]
"""Called with a step's name (an untranslated catalogue message), the parts of it done, and its parts in all."""


def silent(step: str, done: int, total: int) -> None:
    """A `Progress` that reports nothing."""


_listener: ContextVar[Progress] = ContextVar("listener", default=silent)


@contextmanager
def reporting_to(progress: Progress) -> Iterator[None]:
    """Within the block, every `tracked` loop reports to `progress`."""
    token = _listener.set(progress)
    try:
        yield
    finally:
        _listener.reset(token)


def report_progress(step: str, done: int, total: int) -> None:
    _listener.get()(step, done, total)


def tracked(step: str, items: Collection[Item]) -> Iterator[Item]:
    """The items, with a report before each and after the last."""
    for done, item in enumerate(items):
        report_progress(step, done, len(items))
        yield item
    report_progress(step, len(items), len(items))


@dataclass
class Steps:
    """Times the steps of a piece of work, and reports their progress."""

    progress: Progress
    seconds: dict[str, float] = field(default_factory=dict)
    current: str = ""

    @contextmanager
    def __call__(self, step: str) -> Iterator[None]:
        self.current, start = step, time.perf_counter()
        self.progress(step, 0, 1)
        yield
        self.seconds[step] = round(time.perf_counter() - start, 2)
        self.progress(step, 1, 1)

    def advance(self, done: int, total: int) -> None:
        """Report on a pass over the tiles. A step may have several, so none of them shows it as finished."""
        self.progress(self.current, done, total + 1)
