"""How reading QTI and Parquet grows from 1,000 simulated sittings to 10,000.

python -m benchmarks.qti
"""

import os
from pathlib import Path

import numpy as np

from benchmarks.live import descendants, megabytes, served
from benchmarks.timing import row, table
from tests.support.api import BANK
from tests.support.files import CSV, PARQUET
from tests.support.qti import attempt, result, zipped

ITEMS = [{"id": f"q{n}", "answer_keys": ["A"]} for n in range(40)]


def export(sittings):
    """A zip with a zip for each sitting, as OPAL writes."""
    random = np.random.default_rng(1)

    def sitting(name):
        answers, times = random.choice([*"AAABCD"], len(ITEMS)), random.uniform(5, 90, len(ITEMS))
        attempts = (
            attempt(item["id"], answer, int(answer == "A"), 1, seconds=f"PT{seconds:.3f}S")
            for item, answer, seconds in zip(ITEMS, answers, times, strict=True)
        )
        return zipped({"result.xml": result(*attempts, examinee=name)})

    return zipped({f"{n}.zip": sitting(f"e{n}") for n in range(sittings)})


def cpu_seconds(pids):
    fields = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids)
    return sum(int(each[11]) + int(each[12]) for each in fields) / os.sysconf("SC_CLK_TCK")


def measured(server, name, sittings, method, path, **options):
    """Make a request, and print the CPU time and the rise in memory of the server's helper."""
    helpers = descendants(server.process.pid)[1:]
    for pid in helpers:
        Path(f"/proc/{pid}/clear_refs").write_text("5")  # which resets its peak
    resting, before = sum(map(megabytes, helpers)), cpu_seconds(helpers)
    reply = server.client.request(method, path, **options).raise_for_status()
    seconds, rise = cpu_seconds(helpers) - before, sum(map(megabytes, helpers)) - resting
    size = len(options.get("content", reply.content)) / 1e6
    row(name, f"{sittings:,}", f"{size:.1f} MB", f"{seconds:.2f} s", f"+{rise:.0f} MB")
    return reply.content


if __name__ == "__main__":
    table(f"QTI and Parquet, with {len(ITEMS)} items", "", "Sittings", "File", "CPU", "Memory")
    for count in (1000, 10_000):
        with served() as server:
            server.stop()
            server = server.deployment.serve("--no-worker")
            for bank_id in ("exam", "warm", "Parquet", "CSV"):
                server.create_bank(ITEMS, bank_id)
            server.post("/v1/banks/warm/records", content=export(1))  # starts the helper
            measured(server, "Upload QTI", count, "POST", f"{BANK}/records", content=export(count))
            for kind, accept in (("Parquet", PARQUET), ("CSV", CSV)):
                asked = "GET", f"{BANK}/records"
                content = measured(server, f"Export {kind}", count, *asked, headers=accept)
                asked = "POST", f"/v1/banks/{kind}/records"
                measured(server, f"Upload {kind}", count, *asked, content=content)
