"""Scoring without a query per request, and without ever acting on stale state.

A process trusts what it read about a key or a bank for one lease, counted from before the read.
Whoever changes such state waits out a lease after committing. So when the change returns, no
replica can still admit a request on the old state, and replicas need not know of each other.
"""

import asyncio
import time
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

import sqlalchemy as sa

from ogive.service.kit.database import after_commit
from ogive.service.kit.database_errors import Outage

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

LEASE_SECONDS = 0.2
PATIENCE_SECONDS = 5


def outlast_leases(connection: sa.Connection) -> None:
    """Have this write wait out one lease after it commits.

    Whatever writes leased state calls this, so that no action has to remember the wait.
    """
    after_commit(connection, _wait)


def _wait() -> None:
    time.sleep(LEASE_SECONDS)


class Leases(Generic[K, V]):
    def __init__(self, load: Callable[[K], V]) -> None:
        self._load = load
        self._held: dict[K, tuple[float, asyncio.Future[V]]] = {}

    async def get(self, key: K) -> V:
        """Return the value for a key, loading it again if its lease has run out."""
        moment = time.monotonic()
        expiry, reading = self._held.get(key, (0.0, None))
        if reading is None or moment >= expiry:
            reading = asyncio.ensure_future(asyncio.to_thread(self._load, key))
            self._held = {other: held for other, held in self._held.items() if held[0] > moment}
            self._held[key] = moment + LEASE_SECONDS, reading
        try:
            # Requests that arrive during a read share it, and none may cancel it for the rest.
            if not reading.done():
                await asyncio.wait([reading], timeout=PATIENCE_SECONDS)
            if not reading.done():
                raise Outage("The database does not answer. Try again shortly.")
            return reading.result()
        except Exception:
            self._held.pop(key, None)  # what is missing now may be created a moment later
            raise
