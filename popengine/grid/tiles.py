"""The tiles of a grid, and the Dask workers that they are mapped over."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import dask.system
import dask.threaded
from odc.geo.geobox import GeoBox
from rasterio.windows import Window

from popengine.errors import PopEngineError
from popengine.messages import _

TILE_CELLS = 512
TASKS_PER_THREAD = 4

Item = TypeVar("Item")
Result = TypeVar("Result")


def tiles(grid: GeoBox, size: int | None = None) -> list[GeoBox]:
    """Squares of `size` cells that cover the grid, row by row."""
    size = size or TILE_CELLS
    return [
        grid[row : min(row + size, grid.height), col : min(col + size, grid.width)]
        for row in range(0, grid.height, size)
        for col in range(0, grid.width, size)
    ]


def window_of(tile: GeoBox, grid: GeoBox) -> Window:
    """Where a tile lies in a grid with the same cells."""
    col, row = ~grid.transform @ (tile.transform.c, tile.transform.f)
    return Window(round(col), round(row), tile.width, tile.height)


@dataclass(frozen=True)
class Workers:
    """A Dask scheduler: this process's threads, or a cluster."""

    get: Callable[..., Any] = dask.threaded.get
    threads: int = dask.system.CPU_COUNT

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """The results in order. They are computed a batch at a time, so memory does not follow their number."""
        size = self.threads * TASKS_PER_THREAD
        graphs = (
            {f"tile-{uuid.uuid4()}": (partial(function, item),) for item in items[start : start + size]}
            for start in range(0, len(items), size)
        )
        batches = (self.get(graph, list(graph)) for graph in graphs)
        ready = next(batches, ())
        with ThreadPoolExecutor(1) as driver:
            while ready:  # The next batch is computed while the caller uses this one.
                coming = driver.submit(copy_context().run, lambda: next(batches, ()))
                yield from ready
                ready = coming.result()


@contextmanager
def workers_at(address: str | None) -> Iterator[Workers]:
    """The workers of the dask.distributed scheduler at an address, or local threads."""
    if address is None:
        yield Workers()
        return
    from distributed import Client

    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PopEngineError(_("No Dask scheduler answers at {address}.", address=address)) from error
    with client:
        yield Workers(client.get, max(sum(client.nthreads().values()), 1))
