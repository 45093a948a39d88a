"""Progress bars on standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from popengine.messages import _
from popengine.progress import Progress, reporting_to

PATIENCE_S = 1


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A progress callback that draws one bar for each step. A log gets a line as each one starts."""
    if not sys.stderr.isatty():
        announce = cache(lambda step: print(_(step), file=sys.stderr))
        yield lambda step, done, total: announce(step)
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True)) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def show(step: str, done: int, total: int) -> None:
            if step not in tasks:
                tasks[step] = bars.add_task(_(step))
            bars.update(tasks[step], completed=done, total=total)

        yield show


@contextmanager
def bars_if_slow() -> Iterator[None]:
    """Show the engine's progress within the block, once that has taken a second."""
    start = time.monotonic()
    with ExitStack() as stack:
        bars = cache(lambda: stack.enter_context(progress_bars()))

        def show(step: str, done: int, total: int) -> None:
            if time.monotonic() - start > PATIENCE_S:
                bars()(step, done, total)

        with reporting_to(show):
            yield
