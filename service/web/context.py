"""What the routes of one API process share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import sqlalchemy as sa
from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool

from ogive.service.access import keys
from ogive.service.access.caller import Caller
from ogive.service.access.rates import RateLimit
from ogive.service.banks import banks
from ogive.service.banks.schemas import Bank
from ogive.service.jobs.queue import Queue
from ogive.service.leases import Leases
from ogive.service.scores.scorer import VersionScorer
from ogive.service.services import Services
from ogive.service.settings import Settings
from ogive.service.versions import versions
from ogive.service.web.heavy import HeavyWork


class Context(Services):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.queue = Queue(self.database, settings.max_queued_jobs)
        self.heavy = HeavyWork(self)
        self.leased_banks = Leases(self._find_bank)
        self._leased_callers = Leases(self._identify)
        self._operator_digest = keys.digest(keys.admin_key(settings))
        self._rate_limit = RateLimit(settings.max_requests_per_second)

    def close(self) -> None:
        self.heavy.close()
        self.database.engine.dispose()

    @contextmanager
    def reading(self, bank_id: str) -> Iterator[tuple[sa.Connection, Bank]]:
        with self.database.read() as connection:
            yield connection, banks.find(connection, bank_id)

    @contextmanager
    def changing(self, bank_id: str) -> Iterator[tuple[sa.Connection, Bank]]:
        """One transaction, with the bank locked."""
        with self.database.write() as connection:
            yield connection, banks.find(connection, bank_id, lock=True)

    async def admit(self, secret: str) -> Caller:
        digest = keys.digest(secret)
        is_operator = digest == self._operator_digest
        caller = keys.OPERATOR if is_operator else await self._leased_callers.get(digest)
        self._rate_limit.admit(caller.key_id)
        return caller

    async def scorer(self, bank_id: str, version: int | None) -> VersionScorer:
        """Nearly always without a query or a thread."""
        bank = await self.leased_banks.get(bank_id)
        number = versions.chosen(bank, version)
        return self.scorers.ready(bank, number) or await run_in_threadpool(self._load, bank, number)

    def _load(self, bank: Bank, number: int) -> VersionScorer:
        with self.database.read() as connection:
            return self.scorers.get(connection, bank, number)

    def _find_bank(self, bank_id: str) -> Bank:
        with self.reading(bank_id) as (_, bank):
            return bank

    def _identify(self, digest: str) -> Caller:
        with self.database.read() as connection:
            return keys.identify(connection, digest)


async def context_of(request: Request) -> Context:
    context: Context = request.scope["state"]["context"]
    return context


Service = Annotated[Context, Depends(context_of)]
