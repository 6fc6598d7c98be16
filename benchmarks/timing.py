"""Timing, and the rows that benchmarks print."""

import csv
import time


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def best_of(work, seconds=2.0):
    """The least time of several warm runs, as the peers are timed too."""
    spent, result = timed(work)
    times = []
    while not times or (spent < seconds and len(times) < 50):
        times.append(timed(work)[0])
        spent += times[-1]
    return min(times), result


def csv_reader_seconds(path):
    def read():
        with path.open(newline="") as file:
            for _ in csv.reader(file):
                pass

    return best_of(read)[0]


def duration(seconds):
    return f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def table(title, *header):
    print(f"\n### {title}\n")
    row(*header)
    print("|" + "---|" * len(header))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def verdict(is_met):
    return "met" if is_met else "**missed**"
