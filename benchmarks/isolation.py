"""One bank's /score and PUT while another is as busy as it can be, on PostgreSQL.

python -m benchmarks.isolation [RECORDS]
"""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np

from benchmarks.live import Exam, served_on_postgres
from benchmarks.timing import duration, row, table, verdict
from ogive.service.cli.demo import REPORTING

QUIET_SECONDS = 10
LONGEST_BUSY_SECONDS = 70
PAUSE_SECONDS = 0.01  # between the quiet bank's requests, as it is not the one under load
WAITING_SITTINGS = 32


def sample(server, bank, sitting, go_on):
    """The seconds that each /score and each PUT took, sent in turns until `go_on` says stop."""
    seconds = {"POST": [], "PUT": []}
    while go_on():
        for method, path in [("POST", "score"), ("PUT", f"records/{time.time_ns()}")]:
            started = time.perf_counter()
            server.client.request(method, f"{bank}/{path}", json=sitting).raise_for_status()
            seconds[method].append(time.perf_counter() - started)
            time.sleep(PAUSE_SECONDS)
    return seconds


def until(seconds, has_ended=lambda: False):
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() < deadline and not has_ended()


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


def measure(server, records):
    large, small = Exam(server, records, 1), Exam(server, 10, 2)
    loud, calm = busy_bank(server, large), small.new_bank()
    small.import_truth(calm, reporting=REPORTING)
    lines = large.file.read_bytes().split(b"\n", 59 * records // 4)[:-1]
    upload = b"\n".join(lines[: 1 + (len(lines) - 1) // 59 * 59]).replace(b"sim-", b"new-")
    del lines
    sample(server, calm, small.sitting, until(1))
    quiet = sample(server, calm, small.sitting, until(QUIET_SECONDS))

    stopping = threading.Event()
    with ThreadPoolExecutor(WAITING_SITTINGS + 2) as pool:
        mcmc = server.post(f"{loud}/calibrations", {"model": "lpe", "estimator": "mcmc"})
        rescore = pool.submit(server.run_job, "scoring-runs", {"rescore": True}, loud)
        uploaded = pool.submit(server.post, f"{loud}/records", content=upload)
        for name in range(WAITING_SITTINGS):
            pool.submit(keep_submitting, server, loud, large.sitting, name, stopping)
        try:
            go_on = until(LONGEST_BUSY_SECONDS, lambda: rescore.done() and uploaded.done())
            busy = sample(server, calm, small.sitting, go_on)
        finally:
            stopping.set()
        finished = rescore.done()
        sampling = server.get(f"/v1/calibrations/{mcmc['id']}")["status"]
        server.client.post(f"/v1/calibrations/{mcmc['id']}/cancel")
        issued, created = rescore.result()["result"]["issued"], uploaded.result()["created"]

    table("One bank beside another", "Work", "Busy p99", "Quiet p99", "Ratio", "Needed", "")
    for method, work in {"POST": "/score", "PUT": "PUT record"}.items():
        slow, usual = (np.quantile(found[method], 0.99) for found in (busy, quiet))
        ratio = f"{slow / usual:.1f} times"
        work = f"{work}, {len(busy[method]):,} of them"
        row(work, duration(slow), duration(usual), ratio, "≤ 5", verdict(slow <= 5 * usual))
    print(
        f"\nMeanwhile the other bank rescored {issued:,} records"
        f"{'' if finished else ' (which outlasted the sampling)'} and uploaded {created:,}. "
        f"Its MCMC was {sampling} at the end."
    )


if __name__ == "__main__":
    with served_on_postgres() as server:
        measure(server, int(sys.argv[1]) if sys.argv[1:] else 200_000)
