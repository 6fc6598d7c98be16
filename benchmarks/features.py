"""Every other feature at three sizes, to show anything that grows faster than its job."""

import gzip
import io
import json
import statistics

import numpy as np
import openpyxl

from benchmarks.live import CSV, Exam, served, served_on_postgres
from benchmarks.timing import best_of, duration, row, table, timed
from ogive.engine import calibrate, score, simulate
from ogive.engine.simulation import domc_paper_design, standard_bank
from ogive.service.cli import simulated
from ogive.service.cli.demo import REPORTING

SIZES = (500, 5000, 50_000)
AS_CSV = {"Accept": "text/csv"}


def wide_rows(responses):
    yield ["examinee_id", *(f"{item.id}{end}" for item in responses.items for end in ("", "_k"))]
    cells = np.full((len(responses), len(responses.items), 2), None)
    record = np.arange(len(responses)).repeat(responses.lengths)
    cells[record, responses.item] = np.stack([responses.outcome, responses.scheduled], 1).tolist()
    for number, own in enumerate(cells.reshape(len(responses), -1).tolist()):
        yield [f"e{number}", *own]


def other_files(exam):
    """The same records in other forms, where the form's limits allow."""
    responses = exam.test.responses
    rows = list(wide_rows(responses))
    yield (
        "wide CSV",
        "\n".join(",".join("" if c is None else str(c) for c in r) for r in rows).encode(),
    )
    yield "gzip", gzip.compress(exam.file.read_bytes(), 1)
    if len(responses) <= SIZES[1]:
        yield "JSON", json.dumps({"records": simulated.as_records(responses)}).encode()
        book, saved = openpyxl.Workbook(write_only=True), io.BytesIO()
        sheet = book.create_sheet()
        for cells in rows:
            sheet.append(cells)
        book.save(saved)
        yield "xlsx", saved.getvalue()


def over_http(server, size, seed):
    """Yields each feature's name and the work to time, in an order in which each can run."""
    exam = Exam(server, size, seed)
    for name, content in other_files(exam):
        path = f"{exam.new_bank()}/records"
        yield (
            f"Upload, {name}",
            lambda path=path, content=content: server.post(path, content=content),
        )
    bank, done = exam.new_bank(), {}
    header, *lines = exam.file.read_text().splitlines()
    sites = (f"{line},{'AB'[at // 118 % 2]}" for at, line in enumerate(lines))
    content = "\n".join([f"{header},attributes.site", *sites]).encode()

    def job(plural, **request):
        return lambda: done.setdefault(plural, server.run_job(plural, request, bank))

    def read(path, **options):
        return lambda: server.client.get(path, **options).raise_for_status()

    def upload():
        return server.post(f"{bank}/records", content=content, headers=CSV)

    yield "Upload, long CSV", upload
    yield "The same upload again", upload
    yield "Calibrate `lpe`", job("calibrations", model="lpe")
    yield "Calibrate `3pl`", job("calibrations", model="3pl")
    yield (
        "Publish with a cut",
        lambda: server.publish(done["calibrations"], bank, reporting=REPORTING),
    )
    yield "Calibration report", read(f"/v1/calibrations/{done['calibrations']['id']}/report")
    yield "Compare `lpe` and `2pl`", job("comparisons", models=[{"model": "lpe"}, {"model": "2pl"}])
    for method in ("fixed", "stocking_lord"):
        yield f"Link, `{method}`", job("calibrations", model="lpe", link={"method": method})
    yield "DIF", job("dif-runs", attribute="site")
    yield "Classical statistics", read(f"{bank}/statistics")
    for query in (
        "method=eap",
        "method=wle",
        "method=summed_eap",
        "method=tcc",
        *(f"include={p}" for p in ("domains", "luck", "person_fit")),
    ):
        yield (
            f"Batch score, `{query}`",
            lambda query=query: exam.send(f"{bank}/score/batch?{query}"),
        )
    if size <= SIZES[1]:
        yield (
            "Batch score, `include=items`",
            lambda: exam.send(f"{bank}/score/batch?include=items", "application/json"),
        )
    yield "Scoring run", job("scoring-runs")
    yield "Pass rates by site", read(f"{bank}/scores/summary?by=site")
    yield "Impact table", lambda: server.post(f"{bank}/impact-table", {})
    yield "Item fit", job("item-fits")
    yield "Technical report", job("technical-reports")
    yield "Its page", read(f"/v1/technical-reports/{done['technical-reports']['id']}/report")
    form = {"items": [response["item_id"] for response in exam.sitting["responses"]]}
    yield "Declare a form", lambda: server.put(f"{bank}/forms/A", form)
    yield "Rate the form", read(f"{bank}/forms/A")
    yield "Its conversion table", read(f"{bank}/forms/A/conversion-table")
    correction = {"from_version": 1, "exclude_items": ["q01"]}
    yield "Try a correction", lambda: server.post(f"{bank}/versions?dry_run=true", correction)
    server.post(f"{bank}/versions", correction)
    yield "Compare two versions", job("version-comparisons", version=2)
    yield "Rescore", job("scoring-runs", rescore=True, version=2)
    for listed in ("records", "scores"):
        yield f"Export {listed}", read(f"{bank}/{listed}", headers=AS_CSV)
        yield f"A page of 100 {listed}", read(f"{bank}/{listed}")
    yield (
        "100 PUTs of a record",
        lambda: [server.put(f"{bank}/records/put-{n}", exam.sitting) for n in range(100)],
    )
    yield "Start and stop a replica", lambda: server.deployment.serve("--no-worker").stop()
    examinee = f"{bank}/examinees/{lines[0].partition(',')[0]}"
    yield "Export an examinee", read(examinee)
    yield "Erase an examinee", lambda: server.delete(examinee)
    yield "Delete the bank", lambda: server.delete(f"{bank}?confirm={bank.rpartition('/')[2]}")


def in_python(size, seed):
    truth, forms = domc_paper_design(seed)
    domc = simulate(truth, size, seed, forms).responses
    yield "`lpe`, no SEs", lambda: calibrate(domc, standard_errors=False)
    yield "`lpe`, with SEs", lambda: calibrate(domc)
    yield "EAP, DOMC", lambda: score(truth, domc)
    yield "`summed_eap`, DOMC", lambda: score(truth, domc, "summed_eap")
    credit = standard_bank("graded", 30, seed)
    points = simulate(credit, size, seed).responses
    yield "`graded`, 30 items, with SEs", lambda: calibrate(points, "graded")
    yield "EAP, `graded`", lambda: score(credit, points)
    groups = [f"site {number % 8}" for number in range(size)]
    yield "`gpcm`, 8 groups, with SEs", lambda: calibrate(points, "gpcm", groups=groups)
    guessed = simulate(standard_bank("3pl", 60, seed), size, seed).responses
    yield "`3pl`, 60 items, no SEs", lambda: calibrate(guessed, "3pl", standard_errors=False)
    if size in SIZES[:2]:
        plain = simulate(standard_bank("cllm", 40, seed), size, seed).responses
        yield "`cllm`, 40 items, `mcmc`", lambda: calibrate(plain, "cllm", estimator="mcmc")
    large, random = standard_bank("2pl", 2000, seed), np.random.default_rng(seed)
    own_forms = [[large.items[at].id for at in random.choice(2000, 40, False)] for _ in range(size)]
    sparse = simulate(large, size, seed, own_forms).responses
    yield (
        "`2pl`, 40 of 2,000 items each, no SEs",
        lambda: calibrate(sparse, "2pl", standard_errors=False),
    )
    yield "The same with SEs", lambda: calibrate(sparse, "2pl")
    yield "EAP on that bank", lambda: score(large, sparse)


def by_size(title, features):
    for _, work in features(SIZES[0] + 1):  # warms up
        work()
    times = {}
    for size in SIZES:
        for name, work in features(size):
            times.setdefault(name, []).append(timed(work)[0])
    table(title, "Records", *(f"{size:,}" for size in SIZES), "Growth over the last step")
    for name, found in times.items():
        blanks = ["–"] * (len(SIZES) - len(found))
        row(name, *map(duration, found), *blanks, f"{found[-1] / found[-2]:.1f}×")


def one_sitting(server, seed, label, with_scoring):
    exam = Exam(server, 10, seed)
    bank = exam.new_bank()
    exam.import_truth(bank, reporting=REPORTING)

    def submit(number):
        return timed(lambda: server.put(f"{bank}/records/r{number}", exam.sitting))[0]

    row(f"PUT record, {label}", duration(statistics.median(map(submit, range(300)))))
    if with_scoring:
        for query in (
            "method=eap",
            "method=wle",
            "method=tcc",
            *(f"include={p}" for p in ("domains", "luck", "person_fit", "items")),
        ):
            seconds, _ = best_of(
                lambda query=query: server.post(f"{bank}/score?{query}", exam.sitting)
            )
            row(f"POST /score, `{query}`", duration(seconds))
        row("Draw a schedule", duration(best_of(lambda: server.post(f"{bank}/schedules", {}))[0]))
        row("Score report", duration(best_of(lambda: server.get(f"{bank}/records/r1/report"))[0]))
        row(
            "Start-up, to ready", duration(timed(lambda: server.deployment.serve("--no-worker"))[0])
        )


def run(options):
    seed = options.seed + 100  # other data than the comparisons with peers use
    table("One sitting, as a Python client sees it", "Work", "Time")
    with served() as server:
        one_sitting(server, seed, "SQLite", with_scoring=True)
    with served_on_postgres() as server:
        one_sitting(server, seed, "PostgreSQL", with_scoring=False)
    with served() as server:
        by_size("DOMC records over HTTP, on SQLite", lambda size: over_http(server, size, seed))
    by_size("In Python", lambda size: in_python(size, seed))
