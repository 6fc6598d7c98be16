"""The worker as a child of `ogive serve`, so that a fit never blocks or kills scoring."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import wait

from ogive.service.kit import logs
from ogive.service.kit.processes import SPAWN, start_as_child
from ogive.service.settings import Settings
from ogive.service.worker.worker import Worker

RESTART_SECONDS = 1

log = logging.getLogger(__name__)


@contextmanager
def supervised_worker(settings: Settings) -> Iterator[None]:
    """Keep a worker process running while the block lasts, and start another if it dies."""
    stopping = threading.Event()
    supervisor = threading.Thread(target=_supervise, args=(settings, stopping))
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()


def _supervise(settings: Settings, stopping: threading.Event) -> None:
    while not stopping.is_set():
        child = SPAWN.Process(target=_work, args=(settings,), name="ogive worker")
        child.start()
        while not stopping.is_set() and not wait([child.sentinel], timeout=0.1):
            pass
        child.terminate()
        child.join()
        if not stopping.wait(RESTART_SECONDS):
            log.error("the worker ended with code %s; starting another", child.exitcode)


def _work(settings: Settings) -> None:
    start_as_child()
    logs.configure()
    Worker(settings).run()
