"""The tiles of a grid, and the workers that they are mapped over."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from typing import TypeVar

from dask.system import CPU_COUNT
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
    """This process's threads, or a Dask cluster's."""

    cluster: Executor | None = None
    threads: int = CPU_COUNT

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """The results in order. Only a few are computed ahead of the caller, so memory does not follow their number."""
        local = ThreadPoolExecutor(self.threads)
        ahead: deque[Future[Result]] = deque()
        try:
            for item in items:
                if self.cluster:
                    ahead.append(self.cluster.submit(function, item))
                else:
                    ahead.append(local.submit(copy_context().run, function, item))
                if len(ahead) > self.threads * TASKS_PER_THREAD:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        finally:
            local.shutdown(cancel_futures=True)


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
        yield Workers(client.get_executor(pure=False), max(sum(client.nthreads().values()), 1))
