"""The worker's peak memory in each kind of job, for the same sittings in a small and a large bank.

python -m benchmarks.job_memory [KIND ...]
"""

import sys

from benchmarks.live import descendants, megabytes, served
from benchmarks.timing import duration, row, table, timed
from ogive.engine.pool import PoolContent
from ogive.engine.simulation import simulate, standard_bank
from ogive.service.cli.simulated import as_records
from tests.support.pools import as_bank, ids_of

BANKS, FORM, RECORDS = (200, 20_000), 200, 300
JOBS = {
    "technical report": ("technical-reports", {}),
    "item fit": ("item-fits", {}),
    "DIF": ("dif-runs", {"attribute": "site"}),
    "drift": ("dif-runs", {}),
    "calibration": ("calibrations", {"model": "2pl"}),
    "linked calibration": ("calibrations", {"model": "2pl", "link": {}}),
    "comparison": ("comparisons", {"models": [{"model": "rasch"}, {"model": "2pl"}]}),
    "scoring run": ("scoring-runs", {"dry_run": True}),
    "version comparison": ("version-comparisons", {"version": 1}),
    "simulation": ("simulations", {"form_id": "cat"}),
    "assembly": ("assemblies", {"forms": ["B"], "length": 40}),
}


def add_bank(server, size):
    """Its version has a curve for every item, and everyone took the first `FORM` of them."""
    parameters, bank = standard_bank("2pl", size, 1), f"/v1/banks/of-{size}"
    items, version = as_bank(parameters, PoolContent())
    form = ids_of(parameters)[:FORM]
    server.create_bank(items, f"of-{size}")
    server.put(f"{bank}/forms/A", {"items": form})
    server.put(f"{bank}/forms/cat", {"items": form, "adaptive": {"max_items": 30}})
    cuts = [{"label": "pass", "raw_score": 0.55 * FORM, "form_id": "A"}]
    server.post(f"{bank}/versions", version | {"reporting": {"cuts": cuts}})
    records = as_records(simulate(parameters.only(form), RECORDS, 1).responses)
    for at, record in enumerate(records):
        record |= {"form_id": "A", "attributes": {"site": "NS"[at % 2]}}
    server.post(f"{bank}/records", {"records": records})
    return bank


def measure(server):
    deployment, banks = server.deployment, [add_bank(server, size) for size in BANKS]
    table("Memory of jobs", "Job", *(f"In {size:,} items" for size in BANKS))
    for name, (path, request) in JOBS.items():
        if sys.argv[1:] and name not in sys.argv[1:]:
            continue
        cells = []
        for bank in banks:
            server.stop()  # a fresh worker, whose peak is this job's
            server = deployment.serve()
            seconds, _ = timed(lambda: server.run_job(path, request, bank))  # noqa: B023
            peak = max(map(megabytes, descendants(server.process.pid)[1:]))
            cells.append(f"{peak:,.0f} MB, {duration(seconds)}")
        row(name, *cells)


if __name__ == "__main__":
    with served() as server:
        measure(server)
