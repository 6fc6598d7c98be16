"""What an administrator waits for, beside the time that SQLite takes to store the scores."""

import json
import sqlite3
import statistics
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.live import Exam, served
from benchmarks.timing import duration, row, table, timed
from ogive.service.cli.demo import REPORTING

RECORDS, TURNS = 100_000, 3
CORRECTION = {"from_version": 1, "exclude_items": ["q01"]}


def storing_seconds(score, count):
    """Time sqlite3 storing scores as JSON, with one index, in one durable transaction."""
    with TemporaryDirectory() as folder, closing(sqlite3.connect(Path(folder, "floor"))) as store:
        store.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;"
            "CREATE TABLE scores (number INTEGER PRIMARY KEY, record INTEGER, score TEXT);"
            "CREATE INDEX by_record ON scores (record);"
        )

        def write():
            with store:
                rows = ((record, json.dumps(score)) for record in range(count))
                store.executemany("INSERT INTO scores (record, score) VALUES (?, ?)", rows)

        return timed(write)[0]


def steps(server, exam, method):
    """Yield each step's name and its work, in an order in which each can run."""
    bank = exam.new_bank()
    exam.import_truth(bank, reporting=REPORTING | {"method": method})
    exam.send(f"{bank}/records", "application/json")
    yield "A batch", lambda: exam.send(f"{bank}/score/batch")
    yield "A scoring run", lambda: server.run_job("scoring-runs", {}, bank)
    yield "A technical report", lambda: server.run_job("technical-reports", {}, bank)
    yield "A correction's preview", lambda: server.post(f"{bank}/versions?dry_run=true", CORRECTION)
    server.post(f"{bank}/versions", CORRECTION | {"activate": True})
    yield "A rescore", lambda: server.run_job("scoring-runs", {"rescore": True}, bank)


def run(options):
    times, floors = defaultdict(lambda: defaultdict(list)), []
    for _ in range(TURNS):
        for method in ("eap", "tcc"):
            with served() as server:
                for _, work in steps(server, small := Exam(server, 5000, options.seed), method):
                    work()  # starts the helper process, and imports what the jobs need
                score = server.post(f"/v1/banks/{small.folder.name}-1/score", small.sitting)
                for name, work in steps(server, Exam(server, RECORDS, options.seed), method):
                    times[name][method].append(timed(work)[0])
            floors.append(storing_seconds(score, RECORDS))
    floor = statistics.median(floors)
    title = f"{RECORDS:,} DOMC records, beside {duration(floor)} for storing as many scores"
    table(title, "Work", "By `eap`", "Ratio", "By `tcc`", "Ratio", "`tcc` / `eap`")
    for name, own in times.items():
        eap, tcc = map(statistics.median, own.values())
        cells = (cell for each in (eap, tcc) for cell in (duration(each), f"{each / floor:.1f}"))
        row(name, *cells, f"{tcc / eap:.2f}")
