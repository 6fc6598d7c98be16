"""Doing concurrent requests in batches, so that they share one commit or one NumPy call.

No request waits for a batch to fill: a batch is whatever arrived during the one before it.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Hashable, Sequence
from time import monotonic
from typing import Any, NamedTuple, TypeVar

from ogive.service.kit.errors import Unavailable
from ogive.service.kit.turns import Overloaded

T = TypeVar("T")
R = TypeVar("R")

LARGEST_BATCH = 64

Work = Callable[[list[T]], Awaitable[Sequence[R]]]


class _Waiting(NamedTuple):
    request: Any
    reply: asyncio.Future[Any]
    since: float


class Batcher:
    def __init__(self, patience_seconds: float) -> None:
        self._patience = patience_seconds
        self._lines: dict[Hashable, deque[_Waiting]] = {}
        self._serving: set[asyncio.Task[None]] = set()  # the event loop holds tasks only weakly

    async def join(self, line: Hashable, work: Work[T, R], request: T) -> R:
        """Add a request to a line's next batch, and return its reply.

        `work` gives a reply to each request of a batch, or raises and leaves all of them undone.
        All who join one `line` must bring the same work.
        """
        loop = asyncio.get_running_loop()
        if line not in self._lines:
            self._lines[line] = deque()
            self._serving.add(task := loop.create_task(self._serve(line, work)))
            task.add_done_callback(self._serving.discard)
        reply: asyncio.Future[R] = loop.create_future()
        self._lines[line].append(_Waiting(request, reply, monotonic()))
        return await reply

    async def _serve(self, line: Hashable, work: Work[Any, Any]) -> None:
        waiting = self._lines[line]
        try:
            while waiting:
                if waiting[0].since < monotonic() - self._patience:
                    _refuse([waiting.popleft()], Overloaded())
                else:
                    size = min(len(waiting), LARGEST_BATCH)
                    await _settle(work, [waiting.popleft() for _ in range(size)])
        finally:
            del self._lines[line]


async def _settle(work: Work[Any, Any], batch: list[_Waiting]) -> None:
    """Do a batch and pass on its replies. If it fails, halve it until the bad request is alone."""
    try:
        replies = await work([each.request for each in batch])
    except Exception as error:
        if len(batch) == 1 or isinstance(error, Unavailable):  # which is no request's fault
            _refuse(batch, error)
            return
    else:
        for each, reply in zip(batch, replies, strict=True):
            if not each.reply.cancelled():
                each.reply.set_result(reply)
        return
    await _settle(work, batch[: len(batch) // 2])
    await _settle(work, batch[len(batch) // 2 :])


def _refuse(batch: list[_Waiting], error: Exception) -> None:
    for each in batch:
        if not each.reply.cancelled():
            each.reply.set_exception(error)
