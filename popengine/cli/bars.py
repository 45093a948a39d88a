"""Progress bars on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from popengine.messages import _
from popengine.progress import Progress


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
