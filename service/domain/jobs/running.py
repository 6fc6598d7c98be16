"""Running one job, from its row to its ending."""

import logging
import time
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from ogive.engine import EngineError
from ogive.service.domain.banks import banks
from ogive.service.domain.job_kinds import KINDS
from ogive.service.domain.jobs import jobs
from ogive.service.domain.jobs.endings import announce_end
from ogive.service.domain.jobs.schemas import JobError
from ogive.service.domain.jobs.work import JobEnded, Work
from ogive.service.domain.services import Services
from ogive.service.kit.database_errors import Outage
from ogive.service.kit.errors import NotFound, Problem

RETRY_SECONDS = 2

log = logging.getLogger(__name__)


def run(services: Services, job_id: str) -> None:
    """An outage of the database is not the job's fault, so the job starts again."""
    while True:
        try:
            return _attempt(services, job_id)
        except Outage as error:
            log.warning("job %s waits for the database: %s", job_id, type(error).__name__)
            time.sleep(RETRY_SECONDS)


def _attempt(services: Services, job_id: str) -> None:
    with services.database.read() as connection:
        row = jobs.summary(connection, job_id)
    if row is None:  # deleted with its bank
        return
    shape, _, task = KINDS[row.kind]
    work = Work(services.database, services.outbox, job_id, row.bank)
    try:
        work.progress(0)
        outcome = task(work, shape(**dict(row), result=None).request)
    except JobEnded:
        return
    except Outage:
        raise
    except Exception as error:
        outcome = _explain(error, job_id)
    end(services, job_id, outcome)


def _explain(error: Exception, job_id: str) -> JobError:
    if isinstance(error, EngineError | Problem):
        return JobError(code=error.code.replace("-", "_"), message=str(error))
    if isinstance(error, MemoryError):
        message = "The job needs more memory than the worker has. Use fewer items or records."
        return JobError(code="out_of_memory", message=message)
    log.error("job %s failed", job_id, exc_info=error)
    return JobError(code="internal_error", message="This is a fault in ogive; the log has more.")


def unfinished_ids(services: Services) -> list[str]:
    with services.database.read() as connection:
        return jobs.unfinished_ids(connection)


def end(services: Services, job_id: str, outcome: BaseModel) -> None:
    ending: Callable[..., Any] = jobs.fail if isinstance(outcome, JobError) else jobs.succeed
    with services.database.write() as connection:
        if (row := jobs.summary(connection, job_id)) is None:
            return
        try:
            bank = banks.get(connection, row.bank, lock=True)
        except NotFound:
            return
        if ending(connection, job_id, outcome):
            announce_end(connection, services.outbox, bank, job_id)
