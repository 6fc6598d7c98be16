"""A million scored DOMC records, moved over HTTP from SQLite to PostgreSQL and back.

python -m benchmarks.archives [RECORDS]
"""

import os
import sqlite3
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.live import Exam, descendants, megabytes, served, served_on_postgres
from benchmarks.timing import duration, row, table, timed, verdict

SIMULATED = 10_000
LIMIT = 1000  # MB
REPORTING = {
    "scale": {"slope": 100, "intercept": 500},
    "cuts": [{"label": "pass", "scale_score": 500}],
    "min_items": 50,
}


def add_bank(server, count, seed):
    """Simulate and score some sittings, and copy their rows until there are `count`."""
    exam = Exam(server, SIMULATED, seed)
    bank = exam.new_bank()
    exam.import_truth(bank, reporting=REPORTING)
    exam.send(f"{bank}/records", "application/json")
    server.run_job("scoring-runs", {}, bank)
    with closing(sqlite3.connect(server.folder / "ogive-data/ogive.db")) as database, database:
        for name, own_id in (("records", "id"), ("scores", "record_id")):
            columns = [each[1] for each in database.execute(f"PRAGMA table_info({name})")]
            changed = {each: f"{each} + :shift" for each in ("number", "record_number")}
            changed |= {each: f"{each} || '-' || :shift" for each in (own_id, "examinee_id")}
            copied = ", ".join(changed.get(each, each) for each in columns)
            database.executemany(
                f"INSERT INTO {name} SELECT {copied} FROM {name} WHERE number <= {SIMULATED}",
                [{"shift": shift} for shift in range(SIMULATED, count, SIMULATED)],
            )
        database.execute("UPDATE banks SET record_count = (SELECT count(*) FROM records)")
    return bank


def download(server, bank, path):
    with (
        server.client.stream("GET", f"{bank}/archive", timeout=None) as reply,
        path.open("wb") as file,
    ):
        file.writelines(reply.raise_for_status().iter_bytes())


def restore(server, bank, path):
    with path.open("rb") as file:
        server.put(f"{bank}/archive", content=iter(partial(file.read, 2**20), b""), timeout=None)


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(server, name, step, bank, path):
    """Take a step on a fresh server, and add up the peaks of its processes."""
    server.stop()
    fresh = server.deployment.serve("--no-worker")
    fresh.deployment = server.deployment
    seconds, _ = timed(lambda: step(fresh, bank, path))
    processes = descendants(fresh.process.pid)
    peak, cpu = sum(map(megabytes, processes)), sum(map(cpu_seconds, processes))
    cells = duration(seconds), duration(cpu), f"{path.stat().st_size / 2**20:,.0f} MB"
    row(name, *cells, f"{peak:,.0f} MB", verdict(peak < LIMIT))
    return fresh


def move(count, seed):
    header = "Step", "Time", "ogive's CPU", "The zip", "Peak of the API and its helper"
    table(f"Moving {count:,} scored records", *header, f"< {LIMIT:,} MB")
    with served() as sqlite, served_on_postgres() as postgres:
        bank, path = add_bank(sqlite, count, seed), sqlite.folder / "archive.zip"
        sqlite = measure(sqlite, "Archive, from SQLite", download, bank, path)
        postgres = measure(postgres, "Restore, on PostgreSQL", restore, bank, path)
        measure(postgres, "Archive, from PostgreSQL", download, bank, path).stop()
        sqlite = measure(sqlite, "Restore, on SQLite", restore, "/v1/banks/back", path)
        there, back = (sqlite.get(f"{each}/scores/summary") for each in (bank, "/v1/banks/back"))
        assert there == back
        assert sqlite.get("/v1/banks/back")["record_count"] == count


def run(options):
    move(1_000_000, options.seed)


if __name__ == "__main__":
    move(int(sys.argv[1]) if sys.argv[1:] else 1_000_000, 1)
