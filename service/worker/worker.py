"""A worker's life: take jobs from DBOS, watch the other workers, and hand back at shutdown."""

import asyncio
import gc
import logging
import os
import signal
import threading
from collections import deque
from contextlib import suppress
from itertools import count
from queue import Empty, SimpleQueue
from typing import NoReturn
from uuid import uuid4

from dbos import DBOS, DBOSPortableJSONSerializer

from ogive.service.domain.delivery.actions import keep_forms_tuned
from ogive.service.domain.jobs import queue, running
from ogive.service.domain.jobs.heartbeat import BEAT_SECONDS, Heartbeat
from ogive.service.domain.services import Services
from ogive.service.domain.webhooks.courier import Courier
from ogive.service.kit.errors import Problem
from ogive.service.kit.processes import defer_garbage_collection
from ogive.service.settings import Settings

EMPTY_LOG_EVERY = 60  # beats
GLANCE_SECONDS = 0.05

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, settings: Settings) -> None:
        self._id = uuid4().hex
        self._services = Services(settings)
        self._client = queue.client(self._services.database)
        self._heartbeat = Heartbeat(self._services.database, self._id)
        self._stopping = threading.Event()

    def run(self) -> NoReturn:
        """Take jobs and deliver webhooks until a signal comes, then hand back the jobs and exit."""
        # A handler must take no lock, as setting an event does: a second signal would deadlock.
        signals = SimpleQueue[int]()
        for stop in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop, lambda number, _: signals.put(number))
        defer_garbage_collection(500_000)  # more than a job holds for one part of its records
        # Before taking a job, or nobody could take it over.
        self._heartbeat.beat(working=False)
        self._launch()
        courier = Courier(self._services.settings, self._services.database, self._stopping)
        delivering = threading.Thread(target=asyncio.run, args=(courier.run(),), daemon=True)
        delivering.start()
        watched = self._services, self._stopping
        threading.Thread(target=keep_forms_tuned, args=watched, daemon=True).start()
        log.info("worker %s is ready", self._id)
        for beat in count():
            try:
                self._keep_watch()
                if beat % EMPTY_LOG_EVERY == 0:  # for an erasure that could not
                    self._services.database.empty_log()
            except Exception as error:
                log.warning("the worker cannot keep watch: %s", _without_data(error))
            with suppress(Empty):
                signals.get(timeout=BEAT_SECONDS)
                break
        self._stopping.set()
        try:
            self._hand_back()
            delivering.join(1)  # to let go of its addresses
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
                "db_engine_kwargs": {"connect_args": services.database.backend.connect_args},
                "log_level": "WARNING",
            }
        )

        @DBOS.step()
        def run_task(job_id: str) -> None:
            running.run(services, job_id)
            gc.collect()

        @DBOS.workflow(name=queue.WORKFLOW, max_recovery_attempts=None)  # `running` counts them
        def run_job(job_id: str) -> None:
            run_task(job_id)

        DBOS.launch()
        for name in queue.QUEUES:
            DBOS.register_queue(
                name,
                worker_concurrency=1,
                partition_worker_concurrency=1,
                # However many workers there are, a bank's runs issue one at a time.
                partition_concurrency=1 if name == queue.SCORING else None,
                polling_interval_sec=1,
            )
        threading.Thread(target=self._wake_queues, daemon=True).start()

    def _wake_queues(self) -> None:
        """Wake the queues when a job comes or goes.

        DBOS's own polling, this often, would take a tenth of a core.

        They are woken a few times over, as a job's place is free only a little after it ends.
        """
        recent = deque([frozenset[str]()], maxlen=4)
        while not self._stopping.wait(GLANCE_SECONDS):
            with suppress(Exception):  # `_keep_watch` reports it, and DBOS still polls
                recent.append(frozenset(running.unfinished_ids(self._services)))
                for name in queue.QUEUES if len(set(recent)) > 1 else ():
                    DBOS.wake_queue(name)

    def _keep_watch(self) -> None:
        if dead := self._heartbeat.beat():
            log.warning("taking over from silent workers: %s", ", ".join(dead))
            DBOS.recover_workflows(dead)
            self._heartbeat.forget(dead)
        if unfinished := running.unfinished_ids(self._services):
            given_up = ["MAX_RECOVERY_ATTEMPTS_EXCEEDED", "ERROR"]
            for workflow in self._client.list_workflows(workflow_ids=unfinished, status=given_up):
                running.end(self._services, workflow.workflow_id, running.OUR_FAULT)

    def _running(self) -> list[str]:
        pending = self._client.list_workflows(executor_id=self._id, status="PENDING")
        return [workflow.workflow_id for workflow in pending]

    def _hand_back(self) -> None:
        """Let running jobs drain, and requeue the rest. A deploy must not count as a crash."""
        drain = self._services.settings.drain_seconds if self._running() else 0
        DBOS.destroy(workflow_completion_timeout_sec=drain)
        if unfinished := self._running():
            for job_id in unfinished:
                running.set_starts(self._services, job_id, 0)
            self._client.resume_workflows(unfinished)
        self._heartbeat.forget([self._id])


def _without_data(error: Exception) -> str:
    return error.detail if isinstance(error, Problem) else type(error).__name__
