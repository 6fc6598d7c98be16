"""Ten minutes of scores, submissions, uploads and fits at once. Any error stops it."""

import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.live import Exam, descendants, load, megabytes, served
from benchmarks.timing import duration, row, table
from ogive.service.cli.demo import REPORTING

MINUTES = 10


def run(options):
    table("Mixed load", "Minute", "API", "All processes")
    with served() as server:
        exam, key = Exam(server, 5000, options.seed), server.create_key("score")
        bank = exam.new_bank()
        exam.import_truth(bank, reporting=REPORTING)
        end = time.monotonic() + 60 * MINUTES

        def repeat(work):
            done = 0
            while time.monotonic() < end:
                work(done := done + 1)
            return done

        def submit(number):
            server.put(f"{bank}/records/r{number}", exam.sitting)
            time.sleep(0.01)

        def upload_and_fit(_):
            scratch = exam.new_bank()
            exam.send(f"{scratch}/records", "application/json")
            server.publish(server.calibrate("lpe", scratch), scratch)
            server.run_job("scoring-runs", {}, scratch)
            server.post(f"{scratch}/score", exam.sitting)
            server.delete(f"{scratch}?confirm={scratch.rpartition('/')[2]}")

        with (
            load(f"{server.url}{bank}/score", [exam.sitting], key, 60 * MINUTES, 4) as wrk,
            ThreadPoolExecutor() as pool,
        ):
            loops = [pool.submit(repeat, work) for work in (submit, upload_and_fit)]
            for minute in range(1, MINUTES + 1):
                time.sleep(60)
                sizes = [megabytes(pid, "VmRSS") for pid in descendants(server.process.pid)]
                row(minute, f"{sizes[0]:,.0f} MB", f"{sum(sizes):,.0f} MB")
            scored, (submitted, fitted) = wrk.result(), (loop.result() for loop in loops)
        with server.deployment.log.open() as log:
            assert not any('"level":"error"' in line for line in log)
    print(f"\nNo errors in {scored.per_second * 60 * MINUTES:,.0f} scores, with a p99 of")
    print(f"{duration(scored.p99)}, {submitted:,} submissions and {fitted:,} uploads and fits.")
