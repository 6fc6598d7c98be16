"""From a key's secret to its caller, nearly always without a query."""

import time
from collections import Counter

from anyio.to_thread import run_sync

from ogive.service.domain.access import keys, sessions
from ogive.service.domain.access.caller import Caller
from ogive.service.kit.database import Database
from ogive.service.kit.errors import TooManyRequests
from ogive.service.kit.leases import Leases
from ogive.service.settings import Settings


class Gate:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._database = database
        self._callers = Leases(self._identify)
        self._operator_digest = keys.digest(keys.admin_key(settings))
        self._rate_limit = RateLimit(settings.max_requests_per_second)

    async def admit(self, secret: str) -> Caller:
        """Identify the caller who holds a key, and count the request against its rate limit."""
        digest = keys.digest(secret)
        is_operator = digest == self._operator_digest
        caller = keys.OPERATOR if is_operator else await self._callers.get(digest)
        self._rate_limit.admit(caller.key_id)
        return caller

    async def resume(self, token: str) -> Caller | None:
        """Identify the caller of a console session, or return None if it has ended."""
        if caller := await run_sync(self._of_session, token):
            self._rate_limit.admit(caller.key_id)
        return caller

    def _of_session(self, token: str) -> Caller | None:
        with self._database.read() as connection:
            return sessions.identify(connection, token, self._operator_digest)

    def _identify(self, digest: str) -> Caller:
        with self._database.read() as connection:
            return keys.identify(connection, digest)


class RateLimit:
    """A limit on how fast each key may ask, kept by each API process for itself."""

    def __init__(self, per_second: int) -> None:
        self._per_second = per_second
        self._second = 0
        self._seen: Counter[str] = Counter()

    def admit(self, key_id: str) -> None:
        """Count a request, and refuse it if its key has passed the limit in this second."""
        if (second := int(time.monotonic())) != self._second:
            self._second, self._seen = second, Counter()
        self._seen[key_id] += 1
        if self._seen[key_id] > self._per_second:
            raise TooManyRequests(
                f"This key has passed its limit of {self._per_second:,} requests a second."
            )
