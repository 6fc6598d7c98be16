"""Handing jobs to the workers, through DBOS's tables in our own database."""

from typing import TypeVar

import sqlalchemy as sa
from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from pydantic import BaseModel

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.jobs import jobs
from ogive.service.domain.jobs.schemas import Job
from ogive.service.kit.database import Database
from ogive.service.kit.errors import TooManyRequests

J = TypeVar("J", bound=Job)

APPLICATION = "ogive"
QUEUE = "jobs"
WORKFLOW = "run_job"
# Fixed, since DBOS would hash the code, and an upgrade would strand the jobs in the queue.
APPLICATION_VERSION = "1"


def client(database: Database) -> DBOSClient:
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
        if len(jobs.unfinished_ids(connection)) >= self._max_jobs:
            raise TooManyRequests(f"{self._max_jobs:,} jobs are waiting already. Try again later.")
        job = jobs.create(connection, shape, bank, request)
        options: EnqueueOptions = {
            "queue_name": QUEUE,
            "workflow_name": WORKFLOW,
            "workflow_id": job.id,
            "app_version": APPLICATION_VERSION,
        }
        self._client.enqueue_in_transaction(connection, options, job.id)
        return job
