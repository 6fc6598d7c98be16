"""python -m benchmarks.console [SIZE ...]: how long each page of the console takes.

The banks are simulated. A page is timed at its first view, which may have to start a helper
process or load the version, and then at its best.
"""

import argparse
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from benchmarks.live import served
from benchmarks.timing import best_of, duration, row, table, timed, verdict
from tests.support import databases
from tests.support.api import BANK
from tests.support.console import HOME, Visitor

TARGET_SECONDS = 1
FORM_LENGTH = 50
NAMES = "Émile Álvarez", "John Smith", "Zoë Müller"  # accents take longer to search
SCALE = {"slope": 100, "intercept": 500, "min": 200, "max": 800}


class Size(NamedTuple):
    records: int
    items: int


SIZES = {"small": Size(500, 50), "usual": Size(10_000, 300), "large": Size(200_000, 5000)}


def store(server, size, seed):
    """Rasch responses as chosen options, on forms that share no item."""
    random = np.random.default_rng(seed)
    item_ids = [f"q{number}" for number in range(size.items)]
    server.create_bank(
        [{"id": i, "answer_keys": ["A"], "domain": f"D{at % 5}"} for at, i in enumerate(item_ids)]
    )
    server.put(f"{BANK}/branding", {"name_attribute": "name"})
    server.put(f"{BANK}/forms/pool", {"items": item_ids[:500], "adaptive": {"max_items": 20}})
    forms = np.reshape(item_ids, (-1, FORM_LENGTH)).tolist()
    for form, numbers in enumerate(np.array_split(np.arange(size.records), len(forms))):
        server.put(f"{BANK}/forms/F{form}", {"items": forms[form]})
        logit = random.normal(size=(len(numbers), 1)) - random.normal(size=FORM_LENGTH)
        is_right = logit + random.logistic(size=logit.shape) > 0
        answers = np.where(is_right, "A", random.choice(list("BCD"), logit.shape)).tolist()
        lines = [
            ",".join(["record_id", "examinee_id", "taken_at", "name", "site", *forms[form]]),
            *(
                f"r{n},e{n},{2000 + form // 4}-{n % 12 + 1:02}-15T09:00:00Z,"
                f"{NAMES[n % len(NAMES)]} {n},site {n % 2},{','.join(own)}"
                for n, own in zip(numbers.tolist(), answers, strict=True)
            ),
        ]
        path = f"{BANK}/records?form_id=F{form}&attributes=name,site"
        server.post(path, content="\n".join(lines).encode())


def run_jobs(server):
    """One of each kind, with a published version, issued scores and a correction."""

    def finish(plural, request):
        job = server.post(f"{BANK}/{plural}", request)
        while job["status"] in ("queued", "running"):
            job = server.get(f"/v1/{plural}/{job['id']}?wait=120")
        assert job["status"] == "succeeded", job["error"]
        return job["id"]

    whole = {"model": "rasch", "equivalent_groups": True, "standard_errors": False}
    jobs = {"calibration": finish("calibrations", whole)}
    reporting = {"scale": SCALE, "cuts": [{"label": "pass", "scale_score": 500}]}
    server.publish({"id": jobs["calibration"]}, reporting=reporting)
    jobs["scoring run"] = finish("scoring-runs", {})
    raised = {"cuts": [{"label": "pass", "scale_score": 510}]}
    server.post(f"{BANK}/versions", {"from_version": 1, "reporting": raised, "activate": True})
    one_form = {"form_id": "F0"}
    for name, plural, request in (
        ("preview of a rescore", "scoring-runs", {"rescore": True, "dry_run": True}),
        (
            "comparison",
            "comparisons",
            one_form | {"models": [{"model": "rasch"}, {"model": "cllm"}]},
        ),
        ("DIF", "dif-runs", one_form | {"attribute": "site"}),
        ("item fit", "item-fits", {}),
        ("version comparison", "version-comparisons", {"version": 1}),
        ("assembly", "assemblies", {"forms": ["X", "Y"], "length": 20, "tolerance": 1}),
        ("simulation", "simulations", {"form_id": "pool", "examinees": 100}),
        ("technical report", "technical-reports", one_form),
    ):
        jobs[name] = finish(plural, request)
    return jobs


def pages(size, jobs):
    """Each one's name and address."""
    calibration = jobs["calibration"]
    yield from (("Banks", "/"), ("Keys", "/keys"), ("Overview", HOME))
    for path in (
        "candidates",
        f"candidates?page={size.records // 50}",
        *("candidates?q=e7", "candidates?q=nobody", "candidates?state=held"),
        *("candidates?state=no_result", "candidates?state=waiting", "candidates?state=outdated"),
        *("candidates?q=alvarez+emile", "candidates?q=alvarez&sort=name", "candidates?sort=name"),
        *("candidates?sort=-score", "candidates?sort=taken", "candidates?state=pending"),
        *("programme", "programme?period=month", "conversion-table", "items?sort=difficulty"),
        *("examinees/e7", "examinees/e7/erase", "records/r7", "records/r7/void"),
        *("records/r7/release", "items", "items?state=flagged", "items?q=q49", "items/q7"),
        *("forms", "forms?q=q49", "forms/F0", "forms/pool", "new-form"),
        *("versions", "versions/2", "versions/1/activate", "versions/2/correct"),
        *("jobs", "start/calibration", "start/scoring", "upload/records"),
        *("audit-log", "audit-log?q=nothing", "settings"),
    ):
        yield f"`{path}`", f"{HOME}/{path}"
    yield from ((f"Job: {name}", f"{HOME}/jobs/{job_id}") for name, job_id in jobs.items())
    yield "Set a cut and publish", f"{HOME}/jobs/{calibration}/publish"
    yield "Score report", f"{BANK}/records/r7/report"
    yield "Calibration report", f"/v1/calibrations/{calibration}/report"


def work(visitor, jobs):
    """What reads every record or draws every item, and so has no target."""
    report = f"/v1/calibrations/{jobs['calibration']}/report?download=true"
    yield "Saving a calibration's report", lambda: visitor.get(report)
    yield "Downloading the results", lambda: visitor.get(f"{HOME}/results.csv")
    yield "An item, counted now", lambda: visitor.get(f"{HOME}/items/q7/counts")
    correction = {"exclude_items": "q7"}
    yield "A correction's impact", lambda: visitor.post(f"{HOME}/versions/2/correct", correction)


def measure(size, seed, database_url):
    with served(database_url) as server:
        store(server, size, seed)
        jobs, visitor = run_jobs(server), Visitor(server)
        title = f"{size.records:,} records and {size.items:,} items"
        table(title, "Page", "First view", "Best", f"Best under {TARGET_SECONDS} s")
        for name, path in pages(size, jobs):
            first = timed(lambda path=path: visitor.get(path))[0]
            best = best_of(lambda path=path: visitor.get(path), seconds=0.2)[0]
            row(name, duration(first), duration(best), verdict(best < TARGET_SECONDS))
        first, best = timed(lambda: server.get(BANK))[0], best_of(lambda: server.get(BANK))[0]
        row("`outstanding`, in 0.3 s", duration(first), duration(best), verdict(best < 0.3))
        for name, ask in work(visitor, jobs):
            row(name, duration(timed(ask)[0]), duration(timed(ask)[0]), "–")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=list(SIZES), help=f"of {', '.join(SIZES)}")
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    parser.add_argument("--seed", type=int, default=1, help="of the simulated data")
    options = parser.parse_args()
    for name in options.sizes:
        with ExitStack() as stack:
            url = None
            if options.postgres:
                postgres = databases.Postgres(databases.postgres_programs(), durable=True)
                url = stack.enter_context(stack.enter_context(postgres).fresh())
            measure(SIZES[name], options.seed, url)
