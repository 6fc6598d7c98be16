"""Running one job, from its row to its ending."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel

from ogive.engine import EngineError
from ogive.service.domain.banks import banks
from ogive.service.domain.job_kinds import KINDS
from ogive.service.domain.jobs import jobs
from ogive.service.domain.jobs.queue import QUEUES, SCORING, queue_for
from ogive.service.domain.jobs.schemas import JobError, StoredJob
from ogive.service.domain.jobs.work import JobEnded, Work
from ogive.service.domain.services import Services
from ogive.service.kit.database_errors import Outage
from ogive.service.kit.errors import NotFound, Problem, Unavailable

RETRY_SECONDS = 2
MOST_OUTAGES = 10  # in the course of one job, which by then is likely to be their cause
MOST_CRASHES = 3

CRASHED = JobError(
    code="worker_crashed",
    message="The worker died each time it ran this job, most likely for lack of memory. "
    "Use fewer items or records, or give the worker more memory.",
)

T = TypeVar("T")
OUR_FAULT = JobError(
    code="internal_error",
    message="The job failed because of a fault in ogive. The worker's log has the details.",
)

log = logging.getLogger(__name__)

_slots = {name: threading.Lock() for name in QUEUES}


def run(services: Services, job_id: str) -> None:
    """Run a job to its end. A scoring run first finishes any that came before it in its bank.

    The queue nearly always hands them out in order, but not after a deploy. Waiting for an earlier
    run could hold the very place that it needs, and a job is safe to run twice.
    """

    def earlier() -> list[str]:
        with services.database.read() as connection:
            job = jobs.summary(connection, job_id)
            is_in_order = job and queue_for(job.kind, job.request) == SCORING
            return jobs.unfinished_before(connection, job) if job and is_in_order else []

    for each in (*_patiently(earlier, job_id), job_id):
        _run_one(services, each)


def _run_one(services: Services, job_id: str) -> None:
    def find() -> StoredJob | None:
        with services.database.read() as connection:
            return jobs.summary(connection, job_id)

    if (job := _patiently(find, job_id)) is None:  # deleted with its bank
        return
    outcome: BaseModel | None = CRASHED
    if job.starts < MOST_CRASHES:
        with ExitStack() as held:
            # A crash counts against all the jobs in the worker, so the last try runs alone.
            is_last = job.starts == MOST_CRASHES - 1
            for name in QUEUES if is_last else [queue_for(job.kind, job.request)]:
                held.enter_context(_slots[name])
            _patiently(lambda: set_starts(services, job_id, job.starts + 1), job_id)
            outcome = _outcome(services, job, find)
    if outcome is not None:
        _patiently(lambda: end(services, job_id, outcome), job_id)


def _patiently(step: Callable[[], T], job_id: str) -> T:
    """Run a small step, and retry it for as long as the database is unavailable."""
    while True:
        try:
            return step()
        except Unavailable as error:
            log.warning("job %s waits: %s", job_id, error.detail)
            time.sleep(RETRY_SECONDS)


def _outcome(
    services: Services, job: StoredJob, find: Callable[[], StoredJob | None]
) -> BaseModel | None:
    """Run a job, and return its result or error, or None if it was ended elsewhere.

    An outage of the database is not the job's fault, so the job then starts again.
    """
    kind, outages = KINDS[job.kind], 0
    while fresh := _patiently(find, job.id):  # an erasure can change its request
        work = Work(services.database, services.outbox, job.id, job.bank)
        try:
            _patiently(partial(work.progress, 0), job.id)
            return kind.run(work, kind.shape(**dict(fresh), result=None).request)
        except JobEnded:
            return None
        except Exception as error:
            if not isinstance(error, Outage) or (outages := outages + 1) == MOST_OUTAGES:
                return _explain(error, job.id)
            log.warning("job %s starts again: %s", job.id, error.detail)
            time.sleep(RETRY_SECONDS)
    return None


def _explain(error: Exception, job_id: str) -> JobError:
    if isinstance(error, Unavailable):
        return JobError(code="database_error", message=error.detail)
    if isinstance(error, EngineError | Problem):
        return JobError(code=error.code.replace("-", "_"), message=str(error))
    if isinstance(error, MemoryError):
        message = "The job needs more memory than the worker has. Use fewer items or records."
        return JobError(code="out_of_memory", message=message)
    log.error("job %s failed", job_id, exc_info=error)
    return OUR_FAULT


def unfinished_ids(services: Services) -> list[str]:
    """List every bank's queued and running jobs, oldest first."""
    with services.database.read() as connection:
        return jobs.unfinished_ids(connection)


def set_starts(services: Services, job_id: str, starts: int) -> None:
    """Store how often a job has been started, in a transaction of its own."""
    with services.database.write() as connection:
        jobs.set_starts(connection, job_id, starts)


def end(services: Services, job_id: str, outcome: BaseModel) -> None:
    """Store a job's result or error, unless it has ended or its bank has been deleted."""
    ending: Callable[..., Any] = jobs.fail if isinstance(outcome, JobError) else jobs.succeed
    with suppress(NotFound), services.database.write() as connection:
        if (row := jobs.summary(connection, job_id)) is None:
            return
        bank = banks.get(connection, row.bank, lock=True)
        if not isinstance(outcome, JobError):
            kind = KINDS[row.kind]
            request = kind.shape(**dict(row), result=None).request
            outcome = kind.finish(connection, bank, request, outcome)
        if ending(connection, job_id, outcome):
            jobs.announce_end(connection, services.outbox, bank, job_id)
