"""Progress reports and step timings for long work."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

Progress = Callable[[str, int, int], None]
"""Called with a step's name (an untranslated catalogue message), the parts of it done, and its parts in all."""


def silent(step: str, done: int, total: int) -> None:
    """A `Progress` that reports nothing."""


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
