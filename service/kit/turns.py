"""Waiting without a thread or a connection, so that one customer cannot take them all."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import NamedTuple
from weakref import WeakValueDictionary

from ogive.service.kit.errors import Unavailable


class Asker(NamedTuple):
    owner: str  # requests that have this in common take turns
    leaves: Callable[[], Awaitable[object]]  # returns once nobody waits for the reply
    is_reading: bool = False


asker = ContextVar("asker", default=Asker("", lambda: asyncio.Event().wait()))  # noqa: B039


class Overloaded(Unavailable):
    def __init__(self) -> None:
        super().__init__("Too many requests wait for this bank. Try again shortly.")


class Turns:
    def __init__(self, at_once: int, patience_seconds: float | None) -> None:
        self._at_once, self._patience = at_once, patience_seconds
        self._lines = WeakValueDictionary[Hashable, asyncio.Semaphore]()

    @asynccontextmanager
    async def take(self, line: Hashable) -> AsyncIterator[None]:
        """Hold one of a line's turns, or raise `Overloaded` if none comes free in time."""
        turns = self._lines.setdefault(line, asyncio.Semaphore(self._at_once))
        try:
            async with asyncio.timeout(self._patience):
                await turns.acquire()
        except TimeoutError:
            raise Overloaded from None
        try:
            yield
        finally:
            turns.release()
