"""Handing jobs to the workers, through DBOS's tables in our own database."""

from typing import Any

import sqlalchemy as sa
from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from pydantic import BaseModel

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.jobs import jobs
from ogive.service.domain.jobs.jobs import J
from ogive.service.kit.database import Database
from ogive.service.kit.errors import TooManyRequests

APPLICATION = "ogive"
# A worker runs one job from each at a time, so that nothing waits behind a slower kind of work.
SCORING, FITS, SAMPLING = QUEUES = "scoring", "jobs", "sampling"
WORKFLOW = "run_job"
# Fixed, since DBOS would hash the code, and an upgrade would strand the jobs in the queue.
APPLICATION_VERSION = "1"


def queue_for(kind: str, request: dict[str, Any]) -> str:
    """Choose a job's queue: one is for scoring runs, one for MCMC, and one for all the rest."""
    if kind == "scoring_run":
        return SCORING
    fits = request, *request.get("models", ())
    return SAMPLING if any(fit.get("estimator") == "mcmc" for fit in fits) else FITS


def client(database: Database) -> DBOSClient:
    """Make a DBOS client that shares the database's pool of connections."""
    return DBOSClient(
        system_database_engine=database.engine,
        serializer=DBOSPortableJSONSerializer(),
        application_name=APPLICATION,
        retry_connection_errors=False,
        lazy=True,
    )


class Queue:
    def __init__(self, database: Database, max_jobs: int) -> None:
        self._client = client(database)
        self._max_jobs = max_jobs

    def submit(
        self, connection: sa.Connection, shape: type[J], bank: Bank, request: BaseModel
    ) -> J:
        """Write the job and enqueue it in one transaction, so that neither exists alone."""
        if len(jobs.unfinished_ids(connection, bank)) >= self._max_jobs:
            raise TooManyRequests(f"The bank has {self._max_jobs:,} jobs waiting. Try again later.")
        job = jobs.create(connection, shape, bank, request)
        options: EnqueueOptions = {
            "queue_name": queue_for(shape.kind, request.model_dump()),
            "queue_partition_key": bank.uuid,  # DBOS draws among the banks that are waiting
            "workflow_name": WORKFLOW,
            "workflow_id": job.id,
            "app_version": APPLICATION_VERSION,
        }
        self._client.enqueue_in_transaction(connection, options, job.id)
        return job
