"""A million DOMC records, uploaded in parts and calibrated by the worker."""

from benchmarks.live import Exam, descendants, megabytes, served
from benchmarks.timing import duration, row, table, timed, verdict


def run(options):
    table(
        "A million DOMC records",
        "Upload, in ten files",
        "Calibration",
        "The worker's peak",
        "Needed",
        "",
    )
    with served() as server:
        exam = Exam(server, 1_000_000, options.seed)
        bank, worker, uploading = exam.new_bank(), descendants(server.process.pid)[1:], 0
        with exam.file.open("rb") as file:
            header = file.readline()
            for _ in range(10):
                part = header + b"".join(file.readline() for _ in range(5_900_000))
                uploading += timed(lambda part=part: server.post(f"{bank}/records", content=part))[
                    0
                ]
        seconds, job = timed(lambda: server.calibrate("lpe", bank))
        assert job["result"]["records"] == 1_000_000
        peak = max(map(megabytes, worker))
        row(
            duration(uploading),
            duration(seconds),
            f"{peak:,.0f} MB",
            "< 2,000 MB",
            verdict(peak < 2000),
        )
