"""Mapping a function over local threads or a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import threadpoolctl  # noqa: F401  It sets a variable as it loads, which must come before any thread. See `startup`.
from dask.system import CPU_COUNT

from popengine.errors import PopEngineError
from popengine.messages import _

TASKS_PER_THREAD = 4

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    """This process's threads, or a Dask cluster's."""

    cluster: Executor | None = None
    threads: int = CPU_COUNT

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """The results in order. Only a few are computed ahead of the caller, so memory does not follow their number.

        `function` must not call this again, since it could wait for the very threads that it holds.
        """
        ahead: deque[Future[Result]] = deque()
        try:
            for item in items:
                ahead.append(
                    self.cluster.submit(function, item)
                    if self.cluster
                    else _threads(os.getpid()).submit(copy_context().run, function, item)
                )
                if len(ahead) > self.threads * TASKS_PER_THREAD:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        finally:
            wait([task for task in ahead if not task.cancel()])


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """Kept for good, because PROJ and GDAL set themselves up anew in every thread. A forked process needs its own."""
    return ThreadPoolExecutor(CPU_COUNT)


@contextmanager
def in_background(function: Callable[..., Result], *arguments: object) -> Iterator[Future[Result]]:
    """Call a function in a thread of its own. The block ends when it has returned, and fails if it has failed."""
    with ThreadPoolExecutor(1) as thread:
        task = thread.submit(copy_context().run, function, *arguments)
        yield task
        task.result()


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
