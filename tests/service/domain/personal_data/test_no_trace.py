"""A marked person goes through every feature and kind of job, and is erased without a trace."""

from pathlib import Path
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from ogive.service.domain.job_kinds import KINDS
from ogive.service.domain.results import runs
from tests.support import exam
from tests.support.api import BANK

MARK = "qzmark"  # in everything that is theirs
PERSON, RECORD, NAME, TYPED = f"{MARK}-e", f"{MARK}-r", f"Ann {MARK}", f"{MARK}@example.com"
NOTE = f"After the appeal of {NAME}, {PERSON}, on {RECORD}0."


@pytest.fixture
def settings():
    return {"webhook_urls": "http://127.0.0.1:9/unused", "webhook_secret": "A" * 32}


def traces(api):
    """The tables that hold the mark, whoever made them."""
    found = set()
    with api.services.database.read() as connection:
        inspector = sa.inspect(connection)
        for schema in set(inspector.get_schema_names()) - {"information_schema"}:
            for name in inspector.get_table_names(schema):
                rows = connection.execute(
                    sa.select(sa.text("*")).select_from(sa.table(name, schema=schema))
                )
                if any(MARK in str(tuple(row)).lower() for row in rows):
                    found.add(name)
    return found


def sittings(others, count):
    """So many that they would make a group, and each with an answer that only they typed."""
    for number, record in enumerate(others[:count]):
        typed = {"item_id": "m4", "answer": TYPED}
        yield record | {
            "id": f"{RECORD}{number}",
            "examinee_id": PERSON,
            "attributes": {"site": NAME, "name": NAME},
            "responses": [typed if r["item_id"] == "m4" else r for r in record["responses"]],
        }


def take_through_every_feature(api):
    others = exam.store(api, 120)
    api.put(f"{BANK}/forms/cat", {"items": exam.LETTERS, "adaptive": {"max_items": 3}})
    api.put(f"{BANK}/branding", {"name_attribute": "name"})
    exam.publish(api)
    first, *rest = sittings(others, 22)
    api.put(f"{BANK}/records/{first['id']}", first)
    api.post(f"{BANK}/records", {"records": rest})
    api.run_job("scoring-runs", {})
    api.put(f"{BANK}/records/{first['id']}?replace=true", first | {"taken_at": None})
    wrong = api.post(f"{BANK}/records?replace=true", {"records": [rest[0] | {"id": "r1"}]})
    api.post(f"{BANK}/uploads/{wrong['upload_id']}/undo")
    api.post(f"{BANK}/records/{RECORD}0/report-links", {})
    for name in (f"{RECORD}1", "r2"):
        for step in ("void", "reinstate", "hold", "release"):
            api.post(f"{BANK}/records/{name}/{step}", {"note": NOTE})
    for reason in (f"Sat beside {PERSON}", f"Sat beside {NAME}"):
        held = {"action": "hold", "reason": reason, "record_ids": [f"{RECORD}2", "r3"]}
        api.post(f"{BANK}/record-changes", held)
    raised = {"cuts": [{"label": "pass", "scale_score": 560}]}
    api.post(f"{BANK}/versions", {"from_version": 1, "activate": True, "reporting": raised})


def run_every_kind_of_job(api):
    chosen = {"where": {"site": [NAME, "North", "South"]}, "without_record_ids": [f"{RECORD}3"]}
    models = [{"model": "rasch"}, {"model": "cllm"}]
    requests = [
        ("calibrations", chosen | {"model": "rasch", "group": "site"}),
        ("comparisons", chosen | {"models": models, "group": "site", "folds": 2}),
        ("scoring-runs", chosen | {"rescore": True, "keep_passes": True, "note": NOTE}),
        ("scoring-runs", {"record_ids": [f"{RECORD}2"], "hold_reason": f"Sat beside {PERSON}"}),
        ("assemblies", {"forms": ["C"], "length": 3, "tolerance": 5}),
        ("simulations", {"form_id": "cat", "examinees": 100}),
        ("tunings", {}),
        ("item-fits", chosen),
        ("dif-runs", chosen | {"attribute": "site"}),
        ("security-checks", chosen | {"by": "site", "exposed_items": ["m2", "m3"]}),
        ("technical-reports", chosen | {"by": ["name", "site"], "title": NOTE}),
        ("version-comparisons", chosen | {"version": 1}),
    ]
    for number, (plural, request) in enumerate(requests):
        api.post(f"{BANK}/{plural}", request, headers={"Idempotency-Key": str(number)})
    api.run_jobs()
    with api.services.database.read() as connection:
        ended = connection.exec_driver_sql("SELECT kind, status FROM jobs").all()
    assert set(map(tuple, ended)) == {(kind, "succeeded") for kind in KINDS}


def test_nothing_of_an_erased_person_is_anywhere_in_the_database(api):
    take_through_every_feature(api)
    run_every_kind_of_job(api)
    assert traces(api) >= {"records", "record_revisions", "record_holds", "scores", "jobs"}
    assert len(api.get(f"{BANK}/examinees/{PERSON}")["holds"]) == 3

    api.delete(f"{BANK}/examinees/{PERSON}")
    assert traces(api) == set()
    assert api.get(f"{BANK}/records/r3")["hold_reason"] == "Sat beside (erased)"
    if api.services.database.is_sqlite:
        folder = Path(api.services.database.engine.url.database).parent
        assert not any(MARK.encode() in file.read_bytes() for file in folder.iterdir())


def test_a_run_that_is_under_way_stops_using_their_name(api, monkeypatch):
    others = exam.store(api, 10)
    api.post(f"{BANK}/records", {"records": list(sittings(others, 1))})
    exam.publish(api)
    steps = [lambda: api.delete(f"{BANK}/examinees/{PERSON}")]
    clock = SimpleNamespace(monotonic=float, sleep=lambda _: steps and steps.pop()())
    monkeypatch.setattr(runs, "PART", 2)
    monkeypatch.setattr(runs, "time", clock)
    assert api.run_job("scoring-runs", {"note": NOTE})["result"]["issued"] == 10
    assert traces(api) == set()
