"""One query for all the requests that wait for a job to end."""

import asyncio
from contextlib import suppress

from anyio.to_thread import run_sync

from ogive.service.domain.jobs import jobs
from ogive.service.kit.database import Database
from ogive.service.kit.errors import Unavailable

POLL_SECONDS = 0.02


class JobWatch:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[asyncio.Event, str] = {}
        self._polling: asyncio.Task[None] | None = None

    async def wait(self, job_id: str, seconds: float) -> None:
        """Return when the job has ended, or after `seconds` at the latest."""
        ended = asyncio.Event()
        self._waiting[ended] = job_id
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), seconds)
        finally:
            del self._waiting[ended]

    async def _poll(self) -> None:
        while asked := dict(self._waiting):  # a later job may be newer than the query
            with suppress(Unavailable):
                unfinished = await run_sync(self._unfinished)
                for ended, job_id in asked.items():
                    if job_id not in unfinished:
                        ended.set()
            await asyncio.sleep(POLL_SECONDS)

    def _unfinished(self) -> set[str]:
        with self._database.read() as connection:
            return set(jobs.unfinished_ids(connection))
