"""What one process shares among all its work. Every action takes it as its first argument."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa
from threadpoolctl import threadpool_limits

from ogive.service.domain.access.gate import Gate
from ogive.service.domain.banks import banks
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.delivery import tunings
from ogive.service.domain.delivery.starts import Start
from ogive.service.domain.jobs.queue import Queue
from ogive.service.domain.jobs.watch import JobWatch
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.domain.webhooks.outbox import Outbox
from ogive.service.kit.batching import Batcher
from ogive.service.kit.database import Database
from ogive.service.kit.helpers import PATIENCE_SECONDS, Helpers
from ogive.service.kit.leases import Leases
from ogive.service.settings import Settings

P = ParamSpec("P")
T = TypeVar("T")


class Services:
    def __init__(self, settings: Settings) -> None:
        # BLAS threads spin while they wait, which on a busy machine slows a fit many times over.
        threadpool_limits(1, user_api="blas")
        self.settings = settings
        self.database = Database(settings.database)
        self.outbox = Outbox(settings)
        self.scorers = Scorers(settings.max_cache_bytes)
        self.leased_banks = Leases(self.get_bank)
        self.leased_tunings = Leases(self._find_tuning)
        self.recent_starts = OrderedDict[tuple[object, ...], Start]()  # for the event loop alone
        self.batcher = Batcher(PATIENCE_SECONDS)
        self.job_watch = JobWatch(self.database)
        # Leased, so that probes share one write, and none hangs on a silent database.
        self.readiness = Leases[None, None](lambda _: self.database.check_writable())

    @cached_property
    def gate(self) -> Gate:
        """What admits callers. Its first use makes the operator's key, if there is none."""
        return Gate(self.settings, self.database)

    @cached_property
    def queue(self) -> Queue:
        return Queue(self.database, self.settings.max_queued_jobs)

    @cached_property
    def helpers(self) -> "Helpers[Services]":
        return Helpers(self, partial(Services, self.settings))

    def close(self) -> None:
        """Stop the helper processes, and close the database's connections."""
        self.helpers.close()
        self.database.engine.dispose()

    @contextmanager
    def reading(self, bank_id: str) -> Iterator[tuple[sa.Connection, Bank]]:
        """Open one snapshot of the database, and find a bank in it."""
        with self.database.read() as connection:
            yield connection, banks.find(connection, bank_id)

    @contextmanager
    def changing(
        self, bank_id: str, *, dry_run: bool = False
    ) -> Iterator[tuple[sa.Connection, Bank]]:
        """Open a transaction that writes, with the bank found and locked."""
        with self.database.write(dry_run=dry_run) as connection:
            yield connection, banks.find(connection, bank_id, lock=True)

    def get_bank(self, bank_id: str) -> Bank:
        """Read a bank as it is now."""
        with self.reading(bank_id) as (_, bank):
            return bank

    def _find_tuning(self, which: tuple[str, int, str]) -> tunings.Tuning | None:
        with self.database.read() as connection:
            return tunings.latest(connection, *which)


def bank_query(
    query: Callable[Concatenate[sa.Connection, Bank, P], T],
) -> Callable[Concatenate[Services, str, P], T]:
    """Make the action that finds a bank by its id, and runs `query` on one snapshot of it."""
    return partial(_run_query, query)  # a closure could not be sent to a helper process


def _run_query(
    query: Callable[..., T], services: Services, bank_id: str, /, *args: Any, **kwargs: Any
) -> T:
    with services.reading(bank_id) as (connection, bank):
        return query(connection, bank, *args, **kwargs)
