"""Where a request's work runs. Large work gets a process, as a thread would hold the GIL."""

import asyncio
import gc
import math
import signal
import sys
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from anyio import CapacityLimiter
from anyio.to_thread import run_sync

from ogive.service.kit.errors import Invalid, TooLarge, Unavailable
from ogive.service.kit.files.upload import Upload
from ogive.service.kit.memory import Ceiling
from ogive.service.kit.processes import SPAWN, defer_garbage_collection, start_as_child
from ogive.service.kit.turns import Turns, asker

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")

PROCESSES = 3  # of which one owner gets all but one
THREADS_PER_LINE = 3
PATIENCE_SECONDS = 30  # for a thread
LIGHT_BYTES = 256 * 1024
HEAVY = LIGHT_BYTES + 1  # the size to give for work that is never light


class Helpers(Generic[S]):
    """Runs tasks in threads or in helper processes.

    A task's first argument is `shared`, of which each helper process makes its own.
    """

    def __init__(self, shared: S, make_shared: Callable[[], S]) -> None:
        self._shared, self._make_shared = shared, make_shared
        self._thread_turns = Turns(THREADS_PER_LINE, PATIENCE_SECONDS)
        self._process_turns = Turns(PROCESSES - 1, None)
        self._threads, self._processes = CapacityLimiter(math.inf), asyncio.Semaphore(PROCESSES)
        self._idle: list[_Helper] = []

    async def run(
        self, size: int, task: Callable[Concatenate[S, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a module-level function on about `size` bytes of data; in a thread if that is few.

        An upload among `args` counts at its unzipped size, and limits its process's memory.
        """
        upload = next((arg for arg in args if isinstance(arg, Upload)), None)
        if max(size, upload.unzipped_size if upload else 0) <= LIGHT_BYTES:
            return await self.in_thread(partial(task, self._shared, *args, **kwargs))
        allowance = upload.memory_allowance if upload else None
        work = asyncio.ensure_future(self._in_process((task, args, kwargs), allowance))
        left = asyncio.ensure_future(asker.get().leaves())
        try:
            await asyncio.wait([work, left], return_when=asyncio.FIRST_COMPLETED)
        finally:
            left.cancel()
            work.cancel()
            await asyncio.wait([work])  # its process must be gone before its spools are
        if work.cancelled():
            raise Invalid("The request was given up.")
        found: T = work.result()
        return found

    async def in_thread(self, task: Callable[[], T]) -> T:
        """Run a task in a thread, when its owner's turn comes."""
        # Reads have a line of their own, since they need not wait for a lock.
        async with self._thread_turns.take((asker.get().owner, asker.get().is_reading)):
            return await run_sync(task, limiter=self._threads)

    async def _in_process(self, call: object, allowance: int | None) -> Any:
        async with self._process_turns.take(asker.get().owner), self._processes:
            self._idle = [helper for helper in self._idle if helper.is_alive()]
            helper = self._idle.pop() if self._idle else _Helper(self._make_shared)
            try:
                found, error = await run_sync(helper.ask, call, allowance, abandon_on_cancel=True)
            except BaseException:
                helper.kill()
                raise
            self._idle.append(helper)
        if error:
            raise error
        return found

    def close(self) -> None:
        """Kill the idle helper processes."""
        while self._idle:
            self._idle.pop().kill()


class _Helper:
    """A process that runs one task at a time, so that its death harms no other request."""

    def __init__(self, make_shared: Callable[[], object]) -> None:
        self._pipe, theirs = SPAWN.Pipe()
        self._ceiling = Ceiling()
        given = theirs, make_shared, self._ceiling
        self._process = SPAWN.Process(target=_serve, args=given, daemon=True)
        self._process.start()
        theirs.close()

    def is_alive(self) -> bool:
        return self._process.is_alive()

    def ask(self, call: object, allowance: int | None) -> Any:
        """Have the process run a call, and return its result and error. If this raises, kill it."""
        try:
            self._pipe.send((call, allowance))
            while allowance:
                if not (seconds := self._ceiling.seconds_clear(self._process.pid or 0)):
                    self._process.kill()  # at once, since it grows until the event loop gets to it
                    raise _too_costly(allowance)
                if self._pipe.poll(seconds):
                    break
            found, error = self._pipe.recv()
        except (EOFError, OSError):
            self._process.join(1)
            # That is how Rust answers a request for more memory than the machine has.
            if allowance and self._process.exitcode == -signal.SIGABRT:
                raise _too_costly(allowance) from None
            raise Unavailable(
                "The process that handled this request died, perhaps for lack of memory. "
                "Send it again, in parts if it is large."
            ) from None
        if allowance and isinstance(error, MemoryError):
            raise _too_costly(allowance)
        return found, error

    def kill(self) -> None:
        self._process.kill()
        self._process.join()


def _too_costly(allowance: int) -> TooLarge:
    return TooLarge(
        f"This file needs more than the {allowance // 10**6:,} MB of memory that a file of its "
        "size may take, so nothing was stored. Send it as plain CSV, or in parts. If it is a "
        "workbook with little in it, copy the table alone to a new one."
    )


def _serve(
    pipe: "Connection[Any, Any]", make_shared: Callable[[], object], ceiling: Ceiling
) -> None:
    start_as_child()
    shared = make_shared()
    gc.disable()  # between tasks is soon enough
    modules = 0
    with suppress(EOFError, BrokenPipeError):
        while True:
            pipe.send(_outcome(shared, ceiling, *pipe.recv()))
            gc.collect()
            if len(sys.modules) > modules:  # a task imports its own
                modules = len(sys.modules)
                defer_garbage_collection()


def _outcome(shared: object, ceiling: Ceiling, call: Any, allowance: int | None) -> tuple[Any, Any]:
    task, args, kwargs = call
    try:
        with ceiling.raised_by(allowance) if allowance else nullcontext():
            return task(shared, *args, **kwargs), None
    except Exception as error:
        return None, error
