"""Progress bars on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from popengine.messages import _
from popengine.progress import Progress


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A progress callback that draws one bar for each step."""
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
