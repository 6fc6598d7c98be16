"""A worker's life: take jobs from DBOS, watch the other workers, and hand back at shutdown."""

import logging
import os
import signal
import threading
from typing import NoReturn
from uuid import uuid4

from dbos import DBOS, DBOSPortableJSONSerializer

from ogive.service.domain.jobs import queue, running
from ogive.service.domain.jobs.heartbeat import BEAT_SECONDS, Heartbeat
from ogive.service.domain.jobs.schemas import JobError
from ogive.service.domain.services import Services
from ogive.service.domain.webhooks.courier import start_couriers
from ogive.service.kit.database_errors import Outage
from ogive.service.kit.processes import defer_garbage_collection
from ogive.service.settings import Settings

CRASHED = JobError(
    code="worker_crashed",
    message="The worker died each time it ran this job, most likely for lack of memory. "
    "Use fewer items or records, or give the worker more memory.",
)

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, settings: Settings) -> None:
        self._id = uuid4().hex
        self._services = Services(settings)
        self._client = queue.client(self._services.database)
        self._heartbeat = Heartbeat(self._services.database, self._id)
        self._stopping = threading.Event()

    def run(self) -> NoReturn:
        for stop in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop, lambda *_: self._stopping.set())
        defer_garbage_collection()
        self._heartbeat.beat()  # before taking a job, or nobody could take it over
        self._launch()
        start_couriers(self._services.settings, self._services.database, self._stopping)
        log.info("worker %s is ready", self._id)
        while not self._stopping.wait(BEAT_SECONDS):
            try:
                self._keep_watch()
            except Outage as error:
                log.warning("the database is unavailable: %s", type(error).__name__)
        try:
            self._hand_back()
        finally:
            logging.shutdown()
            os._exit(0)  # a fit that is still running cannot be stopped, only left behind

    def _launch(self) -> None:
        services = self._services
        DBOS(
            config={
                "name": queue.APPLICATION,
                "system_database_url": services.settings.database.render_as_string(False),
                "application_version": queue.APPLICATION_VERSION,
                "executor_id": self._id,
                "serializer": DBOSPortableJSONSerializer(),
                "run_migrations": False,
                "log_level": "WARNING",
            }
        )

        @DBOS.step()
        def run_task(job_id: str) -> None:
            running.run(services, job_id)

        @DBOS.workflow(name=queue.WORKFLOW, max_recovery_attempts=2)
        def run_job(job_id: str) -> None:
            run_task(job_id)

        DBOS.launch()
        # One at a time, so that a job that crashes its worker takes no other with it.
        DBOS.register_queue(queue.QUEUE, worker_concurrency=1, polling_interval_sec=0.05)

    def _keep_watch(self) -> None:
        if dead := self._heartbeat.beat():
            log.warning("taking over from silent workers: %s", ", ".join(dead))
            DBOS.recover_workflows(dead)
            self._heartbeat.forget(dead)
        if unfinished := running.unfinished_ids(self._services):
            given_up = ["MAX_RECOVERY_ATTEMPTS_EXCEEDED", "ERROR"]
            for workflow in self._client.list_workflows(workflow_ids=unfinished, status=given_up):
                running.end(self._services, workflow.workflow_id, CRASHED)

    def _running(self) -> list[str]:
        pending = self._client.list_workflows(executor_id=self._id, status="PENDING")
        return [workflow.workflow_id for workflow in pending]

    def _hand_back(self) -> None:
        """Resuming clears a job's count of crashes, which a deploy must not add to."""
        drain = self._services.settings.drain_seconds if self._running() else 0
        DBOS.destroy(workflow_completion_timeout_sec=drain)
        if unfinished := self._running():
            self._client.resume_workflows(unfinished, queue_name=queue.QUEUE)
        self._heartbeat.forget([self._id])
