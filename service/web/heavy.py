"""Large requests run in other processes, since a thread would hold up /score through the GIL."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from typing import Any, Concatenate, ParamSpec, TypeVar

from starlette.concurrency import run_in_threadpool

from ogive.service.errors import Unavailable
from ogive.service.processes import SPAWN, start_as_child
from ogive.service.services import Services
from ogive.service.settings import Settings

P = ParamSpec("P")
T = TypeVar("T")

PROCESSES = 2
LIGHT_BYTES = 256 * 1024
HEAVY = LIGHT_BYTES + 1  # the size to give for work that is never light

_services_of_child = cache(Services)


def _run(settings: Settings, task: Callable[..., T], args: Any, kwargs: Any) -> T:
    return task(_services_of_child(settings), *args, **kwargs)


class HeavyWork:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._pool = self._new_pool()

    @staticmethod
    def _new_pool() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(PROCESSES, SPAWN, start_as_child)  # each starts at first use

    async def run(
        self,
        size: int,
        task: Callable[Concatenate[Services, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Run a module-level function on about `size` bytes of data; in a thread if that is few."""
        if size <= LIGHT_BYTES:
            return await run_in_threadpool(task, self._services, *args, **kwargs)
        pool = self._pool
        try:
            return await asyncio.wrap_future(
                pool.submit(_run, self._services.settings, task, args, kwargs)
            )
        except BrokenProcessPool:
            if self._pool is pool:
                self._pool = self._new_pool()
            raise Unavailable(
                "The process that handled this request died, perhaps for lack of memory. "
                "Send it again, in parts if it is large."
            ) from None

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
