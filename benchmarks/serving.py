"""The service over HTTP: /score, the path from a file to scores, and both at once."""

import signal
import socket
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.live import Exam, descendants, load, measure, megabytes, served
from benchmarks.timing import best_of, csv_reader_seconds, duration, row, table, timed, verdict
from ogive.engine import calibrate
from ogive.service.cli.demo import REPORTING
from tests.support.databases import free_port
from tests.support.live import eventually

PEERS = Path(__file__).parent / "peers"
ROUNDS = 5


def start_peer(server, program, *arguments):
    port = free_port()
    server.deployment.start(*arguments, str(port), program=program)

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    eventually(is_listening)
    return f"http://127.0.0.1:{port}/score"


def scoring(server, options):
    exam, key = Exam(server, 10, options.seed), server.create_key("score")
    bank = exam.new_bank()
    exam.import_truth(bank)
    exam.import_truth(bank, reporting=REPORTING)
    uvicorn = "-m", "uvicorn", "benchmarks.peers.parse_only:app", "--no-access-log", "--port"
    urls = {
        "parse": start_peer(server, sys.executable, *uvicorn),
        "plain": f"{server.url}{bank}/score",
        "reporting": f"{server.url}{bank}/score?version=2",
    }
    # In turns, so that a change in the machine's mood falls on all alike.
    rounds = [
        {name: measure(url, exam.sitting, key, 2).per_second for name, url in urls.items()}
        for _ in range(ROUNDS)
    ]
    rates = {name: statistics.median(found[name] for found in rounds) for name in urls}
    plumber = start_peer(server, options.peers / "r/bin/Rscript", PEERS / "score.R")
    slow = measure(plumber, exam.sitting, key, connections=2).per_second
    share, beside = (
        rates["plain"] / rates["parse"],
        f"{rates['parse']:,.0f}/s (FastAPI, parsing only)",
    )
    row(
        "POST /score, 59 responses",
        f"{rates['plain']:,.0f}/s",
        beside,
        f"{share:.0%}",
        "75%",
        verdict(share >= 0.75),
    )
    row(
        "The same with a scale and a cut",
        f"{rates['reporting']:,.0f}/s",
        beside,
        f"{rates['reporting'] / rates['parse']:.0%}",
        "",
        "",
    )
    row(
        "The same against R",
        f"{rates['plain']:,.0f}/s",
        f"{slow:,.0f}/s (plumber and mirt)",
        f"{rates['plain'] / slow:.0f}×",
        "",
        "",
    )
    return urls["plain"], exam.sitting, key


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
        "≤ 12",
        verdict(ratio <= 12),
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


def responsiveness(server, exam, url, sitting, key):
    fitted = exam.new_bank()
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
    table("Over HTTP", "Work", "ogive", "Beside", "Ratio", "Needed", "")
    with served() as server:
        scored = scoring(server, options)
        waiting(server, options)
        exam = Exam(server, 100_000, options.seed)
        pipeline(server, exam)
        responsiveness(server, exam, *scored)
