"""All that is held on one person: reading it, and erasing it."""

import tempfile
from pathlib import Path

import pytest
import sqlalchemy as sa

from ogive.service.kit.database import metadata
from tests.support.api import BANK, answered
from tests.support.records import DIFFICULTIES, PASS_AT_520

OTHER = "/v1/banks/other"
PASSING = {"responses": answered(a=1, b=1, c=1, d=1, e=1, f=0)}
THEIRS = PASSING | {"examinee_id": "erase-me", "attributes": {"name": "erase-this", "site": "N"}}
ANOTHERS = PASSING | {"examinee_id": "stays", "attributes": {"site": "N"}}


@pytest.fixture
def settings():
    return {"webhook_urls": "http://127.0.0.1:9/unused", "webhook_secret": "A" * 32}


@pytest.fixture(autouse=True)
def _banks(api):
    api.create_bank(DIFFICULTIES)
    api.create_bank(DIFFICULTIES, "other")
    api.import_version(DIFFICULTIES, "rasch", reporting=PASS_AT_520)


def leave_traces(api):
    api.put(f"{BANK}/records/erase-1", THEIRS)
    api.put(f"{BANK}/records/erase-1?replace=true", THEIRS | {"taken_at": "2027-01-01T00:00:00Z"})
    api.put(f"{BANK}/records/mixed-up", THEIRS)
    api.put(f"{BANK}/records/bystander", ANOTHERS)
    raised = {"cuts": [{"label": "pass", "scale_score": 600}]}
    api.post(f"{BANK}/versions", {"from_version": 1, "activate": True, "reporting": raised})
    api.run_job("scoring-runs", {"rescore": True, "note": "After the appeal of erase-me."})
    api.put(f"{BANK}/records/mixed-up?replace=true", ANOTHERS)


def tables_with_a_trace(api):
    with api.services.database.read() as connection:
        rows = {n: connection.execute(sa.select(t)).all() for n, t in metadata.tables.items()}
    return {name for name, found in rows.items() if "erase-" in str(list(map(list, found)))}


def test_an_id_in_several_banks_is_erased_only_where_that_is_asked(api):
    for bank in (BANK, OTHER):
        api.put(f"{bank}/records/r", THEIRS)

    def counts():
        return [api.get(bank)["record_count"] for bank in (BANK, OTHER)]

    assert "all_banks" in api.delete("/v1/examinees/erase-me", status=409)["detail"]
    tried = api.delete(f"{BANK}/examinees/erase-me?dry_run=true")
    assert (tried, counts()) == ({"records": 1, "scores": 1, "dry_run": True}, [1, 1])
    api.delete(f"{BANK}/examinees/erase-me", key=api.create_key("admin", banks=["exam"]))
    assert counts() == [0, 1]
    api.put(f"{BANK}/records/r", THEIRS)
    assert api.delete("/v1/examinees/erase-me?all_banks=true") == {"records": 2, "scores": 1}
    assert counts() == [0, 0]


def test_the_export_has_all_of_one_person_and_nothing_of_another(api):
    leave_traces(api)
    api.put(f"{OTHER}/records/elsewhere", THEIRS)
    held = api.get(f"{BANK}/examinees/erase-me")
    assert [(record["id"], record["revision"]) for record in held["records"]] == [
        ("erase-1", 1),
        ("erase-1", 2),
        ("mixed-up", 1),
    ]
    assert [len(held[part]) for part in ("scores", "level_changes", "webhook_events")] == [5, 2, 5]
    assert "stays" not in str(held)
    assert "erase-this" not in str(api.get(f"{BANK}/examinees/stays"))
    api.get(f"{BANK}/examinees/nobody", status=404)


def test_erasure_leaves_no_trace_in_any_table_or_file(api, database_url):
    leave_traces(api)
    request = {"where": {"name": "erase-this", "site": ["N"]}}
    for plural, more in [
        ("scoring-runs", {"record_ids": ["erase-1", "bystander"]}),
        ("calibrations", {"model": "rasch"}),
    ]:
        job = api.post(f"{BANK}/{plural}", request | more, headers={"Idempotency-Key": plural})
    assert tables_with_a_trace(api) == {
        *("records", "record_revisions", "scores"),
        *("webhook_deliveries", "jobs", "idempotent_replies"),
    }
    assert api.delete("/v1/examinees/erase-me") == {"records": 1, "scores": 5}
    assert tables_with_a_trace(api) == set()
    where = api.get(f"/v1/calibrations/{job['id']}")["request"]["where"]
    assert where == {"name": "(erased)", "site": ["N"]}
    history = api.get(f"{BANK}/records/mixed-up/scores")["items"]
    assert [entry["reason"] for entry in history] == ["replaced"]
    if database_url.startswith("sqlite"):
        files = Path(database_url.removeprefix("sqlite:///")).parent.iterdir()
        assert [file.name for file in files if b"erase-" in file.read_bytes()] == []


@pytest.mark.slow
def test_an_id_with_more_records_than_a_statement_has_parameters_is_erased(api):
    many = """
        WITH RECURSIVE serial(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM serial WHERE n < 70000)
        INSERT INTO records (bank, id, revision, examinee_id, format, responses, stored_at)
        SELECT bank, id || n, revision, examinee_id, format, responses, stored_at
        FROM serial, records
    """
    api.put(f"{BANK}/records/r", THEIRS)
    with api.services.database.write() as connection:
        connection.exec_driver_sql(many)
        connection.exec_driver_sql("UPDATE banks SET record_count = 70001 WHERE id = 'exam'")
    assert api.delete("/v1/examinees/erase-me") == {"records": 70_001, "scores": 1}


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="elsewhere a spool needs a name")
def test_a_crash_could_leave_no_upload_or_download_on_disk(api, monkeypatch, tmp_path):
    (folder := tmp_path / "spools").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    run, named = api.services.helpers.run, []

    async def look_and_run(*arguments):
        named.append(list(folder.iterdir()))
        return await run(*arguments)

    monkeypatch.setattr(api.services.helpers, "run", look_and_run)
    api.post(f"{BANK}/records", {"records": [THEIRS | {"id": "r"}]})
    assert "erase-me" in api.get(f"{BANK}/records", headers={"Accept": "text/csv"})
    assert named == [[], []]
