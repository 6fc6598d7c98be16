"""What a platform calls when an exam ends: POST /score, and PUT of a record."""

import statistics
import sys
from pathlib import Path

from benchmarks.live import Exam, measure, served, served_on_postgres, start_peer
from benchmarks.timing import row, table, verdict
from ogive.engine.simulation import simulate, standard_bank
from ogive.service.cli import simulated
from ogive.service.cli.demo import REPORTING

ROUNDS, SECONDS = 11, 2
SITTINGS = 4000  # are sent in turn: more than any cache remembers


def start_fastapi(server, name):
    arguments = "-m", "uvicorn", f"benchmarks.peers.{name}:app", "--no-access-log", "--port"
    return start_peer(server, sys.executable, *arguments)


def sittings_of(responses, **more):
    return [{"responses": each["responses"], **more} for each in simulated.as_records(responses)]


def rates(loads, key, **options):
    """In turns, so that a change in the machine's speed falls on all alike."""
    rounds = [
        {name: measure(*load, key, SECONDS, **options).per_second for name, load in loads.items()}
        for _ in range(ROUNDS)
    ]
    return {name: statistics.median(found[name] for found in rounds) for name in loads}


def report(work, ours, theirs, beside, needed):
    share = ours / theirs
    cells = f"{ours:,.0f}/s", f"{theirs:,.0f}/s ({beside})", f"{share:.0%}", f"{needed:.0%}"
    row(work, *cells, verdict(share >= needed))


def fixed_form(server, seed):
    truth = standard_bank("2pl", 59, seed)
    ids = [item.id for item in truth.items]
    server.create_bank(ids, "fixed")
    server.put("/v1/banks/fixed/forms/A", {"items": ids})
    version = {"model": "2pl", "population": {"mean": 0, "sd": 1}, "curves": truth.curves()}
    server.post("/v1/banks/fixed/versions", version)
    return "/v1/banks/fixed", sittings_of(simulate(truth, SITTINGS, seed).responses, form_id="A")


def scoring(server, options):
    exam, key = Exam(server, SITTINGS, options.seed), server.create_key("score")
    bank, domc = exam.new_bank(), sittings_of(exam.test.responses)
    exam.import_truth(bank)
    exam.import_truth(bank, reporting=REPORTING)
    form_bank, on_form = fixed_form(server, options.seed)
    url, form_url = f"{server.url}{bank}/score", f"{server.url}{form_bank}/score"
    loads = {
        "parse": (f"{start_fastapi(server, 'parse_only')}/score", domc),
        "eap": (url, domc),
        "cut": (f"{url}?version=2", domc),
        "summed": (f"{url}?method=summed_eap", domc),
        "tcc": (f"{url}?method=tcc", domc),
        "form": (form_url, on_form),
        "form summed": (f"{form_url}?method=summed_eap", on_form),
        "form tcc": (f"{form_url}?method=tcc", on_form),
    }
    found, parsing = rates(loads, key), "FastAPI, parsing only"
    report("POST /score, 59 DOMC responses", found["eap"], found["parse"], parsing, 0.8)
    report("The same with a scale and a cut", found["cut"], found["parse"], parsing, 0.8)
    report("`summed_eap` on DOMC records", found["summed"], found["eap"], "`eap`", 0.5)
    report("`summed_eap` on a form", found["form summed"], found["form"], "`eap`", 0.5)
    report("`tcc` on DOMC records", found["tcc"], found["eap"], "`eap`", 0.7)
    report("`tcc` on a form", found["form tcc"], found["form"], "`eap`", 0.9)
    script = Path(__file__).parent / "peers/score.R"
    plumber = start_peer(server, options.peers / "r/bin/Rscript", script)
    slow = measure(f"{plumber}/score", domc[:1], key, connections=2).per_second
    beside = f"{slow:,.0f}/s (plumber and mirt)"
    row("/score against R", f"{found['eap']:,.0f}/s", beside, f"{found['eap'] / slow:.0f}×", "", "")


def storing(server, options, database, needed):
    exam, key = Exam(server, SITTINGS, options.seed), server.create_key("submit")
    bank, domc = exam.new_bank(), sittings_of(exam.test.responses)
    exam.import_truth(bank, reporting=REPORTING)
    loads = {
        "commit": (f"{start_fastapi(server, 'commit_only')}/records/", domc),
        "ours": (f"{server.url}{bank}/records/", domc),
    }
    found, beside = rates(loads, key, connections=32, method="PUT"), "FastAPI, committing only"
    report(f"PUT record, 32 at a time, {database}", found["ours"], found["commit"], beside, needed)


def run(options):
    table("One sitting at a time", "Work", "ogive", "Beside", "Ratio", "Needed", "")
    with served() as server:
        storing(server, options, "SQLite", 0.9)
    with served_on_postgres() as server:
        storing(server, options, "PostgreSQL", 0.75)
    with served() as server:
        scoring(server, options)
