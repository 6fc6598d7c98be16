"""One bank's /score and PUT while another is as busy as it can be, on PostgreSQL.

python -m benchmarks.isolation [RECORDS]
"""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import httpx
import numpy as np
import yaml

from benchmarks.live import Exam, served_on_postgres
from benchmarks.timing import duration, row, table, timed, verdict
from ogive.service.cli.demo import REPORTING
from ogive.service.kit.processes import SPAWN
from tests.support.api import ADMIN_KEY

WARM_UP_SECONDS, QUIET_SECONDS = 4, 10
PAUSE_SECONDS = 0.01  # between the quiet bank's requests, as it is not the one under load
WAITING_SITTINGS = 32


def sample(url, sitting, pipe):
    """Sends /score and PUT in turns. Asked for their seconds, it gives those since last asked."""
    seconds = {"POST": [], "PUT": []}
    headers = {"Authorization": f"Bearer {ADMIN_KEY}"}
    with httpx.Client(headers=headers, timeout=60, trust_env=False) as client:
        while True:
            for method, path in [("POST", "score"), ("PUT", f"records/{time.time_ns()}")]:
                started = time.perf_counter()
                client.request(method, f"{url}/{path}", json=sitting).raise_for_status()
                seconds[method].append(time.perf_counter() - started)
                time.sleep(PAUSE_SECONDS)
            if pipe.poll():
                pipe.recv()
                pipe.send(seconds)
                seconds = {method: [] for method in seconds}


@contextmanager
def sampler(url, sitting):
    """In a process of its own, or it would also time this one's threads, which make the load."""
    ours, theirs = SPAWN.Pipe()
    process = SPAWN.Process(target=sample, args=(url, sitting, theirs), daemon=True)
    process.start()
    theirs.close()

    def collect(after_seconds=0):
        time.sleep(after_seconds)
        ours.send(None)
        return ours.recv()

    try:
        yield collect
    finally:
        process.kill()


def busy_bank(server, exam):
    """Scored under one version, with a correction active."""
    bank = exam.new_bank()
    exam.import_truth(bank, reporting=REPORTING)
    exam.send(f"{bank}/records", "application/json")
    server.run_job("scoring-runs", {}, bank)
    excluded = [exam.sitting["responses"][0]["item_id"]]
    server.post(
        f"{bank}/versions", {"from_version": 1, "exclude_items": excluded, "activate": True}
    )
    return bank


def keep_submitting(server, bank, sitting, name, stopping):
    """About one a second. They pile up whenever the busy bank is locked."""
    for number in count():
        if stopping.wait(1):
            return
        server.client.put(f"{bank}/records/{name}-{number}", json=sitting)


def measure(server, records, setup):
    large, small = Exam(server, records, 1), Exam(server, 10, 2)
    loud, calm = busy_bank(server, large), small.new_bank()
    small.import_truth(calm, reporting=REPORTING)
    lines = large.file.read_bytes().split(b"\n", 59 * records // 4)[:-1]
    upload = b"\n".join(lines[: 1 + (len(lines) - 1) // 59 * 59]).replace(b"sim-", b"new-")
    del lines
    stopping = threading.Event()
    with (
        sampler(server.url + calm, small.sitting) as collect,
        ThreadPoolExecutor(WAITING_SITTINGS + 2) as pool,
    ):
        collect(WARM_UP_SECONDS)
        quiet = collect(QUIET_SECONDS)
        mcmc = server.post(f"{loud}/calibrations", {"model": "lpe", "estimator": "mcmc"})
        rescore = pool.submit(server.run_job, "scoring-runs", {"rescore": True}, loud)
        uploaded = pool.submit(server.post, f"{loud}/records", content=upload)
        for name in range(WAITING_SITTINGS):
            pool.submit(keep_submitting, server, loud, large.sitting, name, stopping)
        try:
            seconds, (run, stored) = timed(lambda: (rescore.result(), uploaded.result()))
            busy = collect()
        finally:
            stopping.set()
        sampling = server.get(f"/v1/calibrations/{mcmc['id']}")["status"]
        server.client.post(f"/v1/calibrations/{mcmc['id']}/cancel")

    for method, work in {"POST": "/score", "PUT": "PUT record"}.items():
        slow, usual = (np.quantile(found[method], 0.99) for found in (busy, quiet))
        cells = duration(slow), duration(usual), f"{slow / usual:.1f} times", "≤ 5"
        row(setup, work, *cells, verdict(slow <= 5 * usual))
    print(
        f"{len(busy['PUT']):,} of each were timed, in the {seconds:.0f} s that it took to rescore "
        f"{run['result']['issued']:,} records and upload {stored['created']:,}. "
        f"The MCMC was {sampling} at the end.",
        file=sys.stderr,
    )


if __name__ == "__main__":
    compose = yaml.safe_load((Path(__file__).parents[1] / "docker-compose.yml").read_text())
    stated = compose["services"]["postgres"]
    initdb = stated["environment"]["POSTGRES_INITDB_ARGS"].split()
    as_shipped = {"initdb": initdb, "options": stated["command"][1:]}
    header = "PostgreSQL", "Work", "Busy p99", "Quiet p99", "Ratio", "Needed", ""
    table("One bank beside another", *header)
    for setup, given in {"As Compose sets it up": as_shipped, "Its own defaults": {}}.items():
        with served_on_postgres(**given) as server:
            measure(server, int(sys.argv[1]) if sys.argv[1:] else 200_000, setup)
