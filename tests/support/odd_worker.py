"""A worker whose calibrations misbehave on request. It issues slowly, and sees a death soon."""

import os
import signal
import sys
import time

from ogive.service.cli.main import app
from ogive.service.domain.job_kinds import KINDS
from ogive.service.domain.results import runs
from ogive.service.worker import worker
from tests.support.live import eventually

CRASHING_SEED = 13
CALIBRATION = KINDS["calibration"]


def misbehave(work, request):
    if request.seed == CRASHING_SEED:
        os.kill(os.getpid(), signal.SIGKILL)
    report = work.progress

    def stall_in_the_fit(fraction):
        report(fraction)
        print(f"worker {os.getpid()} is in the fit", flush=True)
        time.sleep(600)

    if os.environ.get("OGIVE_TEST_STALL"):
        work.progress = stall_in_the_fit
    return CALIBRATION.run(work, request)


def start_odd_worker(deployment, stall=False):
    deployment.settings |= {"TEST_STALL": "yes" * stall, "DRAIN_SECONDS": 0}
    process = deployment.start("-m", __name__, program=sys.executable)
    if stall:
        eventually(lambda: f"worker {process.pid} is in the fit" in deployment.log.read_text())
    return process


if __name__ == "__main__":
    KINDS["calibration"] = CALIBRATION._replace(run=misbehave)
    worker.BEAT_SECONDS = 0.2
    runs.PART, runs.REST = 1, 20  # so that a kill can fall between the parts of a small run
    app(["worker"])
