"""A worker stops when it is told to."""

import time

from tests.support.databases import on_sqlite
from tests.support.live import eventually


@on_sqlite
def test_signals_that_interrupt_each_other_do_not_hang_it(deployment):
    worker = deployment.start("worker")
    eventually(lambda: "is ready" in deployment.log.read_text())
    deadline = time.monotonic() + 0.2
    while time.monotonic() < deadline:
        worker.terminate()
    try:
        assert worker.wait(20) == 0
    finally:
        worker.kill()
