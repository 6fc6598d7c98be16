"""The path from a file to scores over HTTP, and /score meanwhile."""

import signal
import statistics
from concurrent.futures import ThreadPoolExecutor

from benchmarks.live import Exam, descendants, load, measure, megabytes, served
from benchmarks.timing import best_of, csv_reader_seconds, duration, row, table, timed, verdict
from ogive.engine import calibrate


def from_file_to_scores(server, exam):
    bank = exam.new_bank()
    upload, _ = timed(lambda: exam.send(f"{bank}/records", "application/json"))
    fit, calibration = timed(lambda: server.calibrate("lpe", bank))
    publish, _ = timed(lambda: server.publish(calibration, bank))
    batch, _ = timed(lambda: exam.send(f"{bank}/score/batch"))
    return upload, fit, publish, batch


def pipeline(server, exam):
    steps = min((from_file_to_scores(server, exam) for _ in range(3)), key=sum)
    reading = csv_reader_seconds(exam.file)
    beside = f"{duration(reading)} (csv.reader)"
    each = " + ".join(map(duration, steps))
    ratio = sum(steps) / reading
    row(
        "100,000 DOMC records: upload, calibrate, publish, score",
        f"{duration(sum(steps))} ({each})",
        beside,
        f"{ratio:.1f} times",
        "≤ 4.5",
        verdict(ratio <= 4.5),
    )
    ratio = steps[0] / reading
    row(
        "The upload alone, 5.9 million rows",
        duration(steps[0]),
        beside,
        f"{ratio:.1f} times",
        "≤ 5",
        verdict(ratio <= 5),
    )
    peak = max(map(megabytes, descendants(server.process.pid)))
    row("Its largest process", f"{peak:,.0f} MB", "", "", "< 1,500 MB", verdict(peak < 1500))


def responsiveness(server, exam):
    fitted, key, sitting = exam.new_bank(), server.create_key("score"), [exam.sitting]
    exam.import_truth(fitted)
    url = f"{server.url}{fitted}/score"
    exam.send(f"{fitted}/records", "application/json")
    for connections in (1, 16):
        quiet, bank = measure(url, sitting, key, 4, connections).p99, exam.new_bank()
        with load(url, sitting, key, 60, connections) as wrk, ThreadPoolExecutor() as pool:
            fit = pool.submit(server.calibrate, "lpe", fitted)
            exam.send(f"{bank}/records", "application/json")
            fit.result()
            wrk.send_signal(signal.SIGINT)
            busy = wrk.result().p99
        work = f"p99 of /score during that upload and fit, {connections} at a time"
        row(
            work,
            duration(busy),
            f"{duration(quiet)} (quiet)",
            f"{busy / quiet:.1f} times",
            "≤ 5",
            verdict(busy <= 5 * quiet),
        )


def waiting(server, options):
    exam = Exam(server, 648, options.seed)
    bank = exam.new_bank()
    exam.send(f"{bank}/records", "application/json")
    total = statistics.median(timed(lambda: server.calibrate("lpe", bank))[0] for _ in range(9))
    fit, _ = best_of(lambda: calibrate(exam.test.responses))
    beside = f"{duration(fit)} (the fit)"
    row(
        "N = 648, from POST to `succeeded`",
        duration(total),
        beside,
        f"+{duration(total - fit)}",
        "≤ 0.5 s",
        verdict(total - fit <= 0.5),
    )


def run(options):
    table("From a file to scores", "Work", "ogive", "Beside", "Ratio", "Needed", "")
    with served() as server:
        waiting(server, options)
        exam = Exam(server, 100_000, options.seed)
        pipeline(server, exam)
        responsiveness(server, exam)
