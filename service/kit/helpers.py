"""Large requests run in other processes, since a thread would hold up /score through the GIL."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from starlette.concurrency import run_in_threadpool

from ogive.service.kit.errors import Unavailable
from ogive.service.kit.processes import SPAWN, start_as_child

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")

PROCESSES = 2
LIGHT_BYTES = 256 * 1024
HEAVY = LIGHT_BYTES + 1  # the size to give for work that is never light

_shared_in_child: Any = None


def _start(make_shared: Callable[[], object]) -> None:
    global _shared_in_child
    start_as_child()
    _shared_in_child = make_shared()


def _run(task: Callable[..., T], args: Any, kwargs: Any) -> T:
    return task(_shared_in_child, *args, **kwargs)


class Helpers(Generic[S]):
    """A task's first argument is `shared`, of which each helper process makes its own."""

    def __init__(self, shared: S, make_shared: Callable[[], S]) -> None:
        self._shared, self._make_shared = shared, make_shared
        self._pool = self._new_pool()

    def _new_pool(self) -> ProcessPoolExecutor:
        """Each process starts at its first use."""
        return ProcessPoolExecutor(PROCESSES, SPAWN, _start, (self._make_shared,))

    async def run(
        self, size: int, task: Callable[Concatenate[S, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a module-level function on about `size` bytes of data; in a thread if that is few."""
        if size <= LIGHT_BYTES:
            return await run_in_threadpool(task, self._shared, *args, **kwargs)
        pool = self._pool
        try:
            return await asyncio.wrap_future(pool.submit(_run, task, args, kwargs))
        except BrokenProcessPool:
            if self._pool is pool:
                self._pool = self._new_pool()
            raise Unavailable(
                "The process that handled this request died, perhaps for lack of memory. "
                "Send it again, in parts if it is large."
            ) from None

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
