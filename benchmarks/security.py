"""A security check of 20,000 candidates on 170 items, beside one product of their answers."""

import os
import time
from pathlib import Path

import numpy as np

from benchmarks.live import CSV, descendants, megabytes, served
from benchmarks.timing import duration, row, table, timed, verdict
from studies.copying import CENTRE, copy, fixed

CANDIDATES, ITEMS, LETTERS = 20_000, 170, np.array([*"ABCD"])
MOST_MEGABYTES, MOST_PRODUCTS = 1000, 5


def cpu_seconds(pid):
    times = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, times)) / os.sysconf("SC_CLK_TCK")


def add_bank(server, exam):
    options, is_right = (x.reshape(-1, ITEMS) for x in (exam.options, exam.responses.points > 0))
    keys = LETTERS[options[is_right.argmax(axis=0), np.arange(ITEMS)]]
    ids = [item.id for item in exam.responses.items]
    server.create_bank({"id": i, "answer_keys": [key]} for i, key in zip(ids, keys, strict=True))
    lines = [["record_id", "attributes.centre", *ids]]
    lines += [[f"r{at}", f"c{at // CENTRE}", *own] for at, own in enumerate(LETTERS[options])]
    server.post("/v1/banks/exam/records", content="\n".join(map(",".join, lines)), headers=CSV)


def run(options):
    exam, rng = fixed(CANDIDATES, ITEMS, options.seed), np.random.default_rng(options.seed)
    planted = [(at, at + 1) for at in range(0, 20, 2)]
    for pair in planted:
        copy(exam, *pair, 0.9, rng)
    with served() as server:
        add_bank(server, exam)
        server.stop()  # a fresh worker, whose peak is this job's
        server = server.deployment.serve()
        server.run_job("security-checks", {"record_ids": ["r0", "r1"]})  # it has now started
        workers = descendants(server.process.pid)[1:]
        before = sum(map(cpu_seconds, workers))
        seconds, job = timed(lambda: server.run_job("security-checks", {"by": "centre"}))
        cpu, peak = sum(map(cpu_seconds, workers)) - before, max(map(megabytes, workers))
    named = {tuple(pair["record_ids"]) for pair in job["result"]["pairs"]}
    found = len(named & {(f"r{first}", f"r{second}") for first, second in planted})

    one_hot = np.eye(len(LETTERS), dtype=np.float32)[exam.options].reshape(CANDIDATES, -1)
    before = time.process_time()
    product, _ = timed(lambda: one_hot @ one_hot.T)
    product_cpu = time.process_time() - before

    table("Security check of 20,000 simulated candidates", "Measure", "Job", "Product", "Target")
    for name, ours, theirs in ("Time", seconds, product), ("CPU time", cpu, product_cpu):
        target = f"{ours / theirs:.1f} times: {verdict(ours <= MOST_PRODUCTS * theirs)}"
        row(name, duration(ours), duration(theirs), target)
    row("The worker's peak", f"{peak:,.0f} MB", "", verdict(peak < MOST_MEGABYTES))
    row("Pairs named", f"{found} of {len(planted)} planted, {len(named) - found} others", "", "")
