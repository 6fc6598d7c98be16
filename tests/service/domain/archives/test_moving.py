"""A restored bank is the original: in what it holds, and in what it does next."""

import gzip
import json

import pytest

from ogive.service.domain.archives import members, writing
from ogive.service.domain.archives.schemas import FORMAT_VERSION
from ogive.service.domain.job_kinds import KINDS
from ogive.service.domain.jobs import jobs
from ogive.service.kit import migrate
from ogive.service.kit.database import metadata
from tests.service.kit.test_migrate import RELEASED, holds
from tests.support.api import BANK
from tests.support.archives import (
    LETTERS,
    another_server,
    download,
    fill,
    next_item,
    paper,
    restore,
    unzipped,
)
from tests.support.databases import on_sqlite, opened
from tests.support.example import BANK as EXAMPLE
from tests.support.example import example_bank

COPY = "/v1/banks/copy"
ARCHIVES = sorted(RELEASED[0].parent.glob("archive-*.zip"))
both_ways = pytest.mark.parametrize(
    "database_url", ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)], indirect=True
)


def stored(api, bank_id):
    """Every column of a bank's rows, straight from the database, but for what must differ."""
    differ = {"bank", "bank_id", "uuid", "sitting", "restored_at", "items_revision", "starts"}
    differ |= {"number", "record", "record_number", "upload", "committed", "webhook_count"}
    with api.services.reading(bank_id) as (connection, bank):
        found = {}
        for member in set(members.included(True)) - {members.WEBHOOKS}:
            columns = [c for c in metadata.tables[member.table.name].c if c.name not in differ]
            rows = connection.execute(member.select(bank).with_only_columns(*columns))
            found[member.name] = [without_numbers(row._asdict()) for row in rows]
    moves = "bank.archived", "bank.restored"
    found["audit_log.jsonl"] = [x for x in found["audit_log.jsonl"] if x["action"] not in moves]
    return found


def without_numbers(value):
    if isinstance(value, dict):
        shared = "number", "record_number", "restored_at", "bank_id"
        return {k: without_numbers(v) for k, v in value.items() if k not in shared}
    return list(map(without_numbers, value)) if isinstance(value, list) else value


def history(api, bank):
    """What the API shows of each record, with its scores."""
    records = api.get(f"{bank}/records?limit=1000")["items"]
    scores = [api.get(f"{bank}/records/{each['id']}/scores") for each in records]
    return without_numbers([records, scores, api.get(bank)["outstanding"]])


def go_on(api, bank):
    """Finish the sittings under way, mark, undo, release and erase; and return the replies."""
    given = []
    while item := next_item(api, "adapting", given, bank):
        given.append(item)
    drawn = api.post(f"{bank}/forms/drawn/draws", {"record_id": "drawing"})
    replies = [given, drawn, api.post(f"{bank}/forms/drawn/draws", {"record_id": "new"})]
    for name, form, items in (
        ("adapting", "adaptive", given),
        ("drawing", "drawn", [each["item_id"] for each in drawn["items"]]),
    ):
        responses = [{"item_id": item, "answer": "A"} for item in items]
        replies.append(api.put(f"{bank}/records/{name}", {"form_id": form, "responses": responses}))
        assert replies[-1]["score"]["version"] == 2  # the one under which it began
    mark = {"responses": [{"item_id": "f", "answer": "A"}]}
    latest = api.get(f"{bank}/uploads")["items"][-1]["id"]
    replies += [
        api.call("PATCH", f"{bank}/records/waiting", mark),
        api.post(f"{bank}/uploads/{latest}/undo"),
        api.post(f"{bank}/record-changes", {"action": "release", "hold_reason": "proctor"}),
        api.put(f"{bank}/records/next", paper("AAAABB", form_id="A")),
    ]
    return without_numbers([replies, api.get(bank)["outstanding"]])


def link(api, bank):
    moved = dict.fromkeys(LETTERS, 0.4)
    api.import_version(moved, "rasch", bank, same_scale_as=2, activate=True)


@pytest.mark.slow
def test_a_bank_moves_to_the_other_database_and_back(api, app, database_url, request, tmp_path):
    ids, other = fill(api), "postgres" if database_url.startswith("sqlite") else "sqlite"
    link(api, BANK)
    with request.getfixturevalue(other).fresh() as url, another_server(app, url, tmp_path) as there:
        restore(there, download(api))
        assert stored(there, "exam") == stored(api, "exam")
        assert history(there, BANK) == history(api, BANK)
        assert "sitting-5" in there.get(ids["link"])
        before, archive = stored(there, "exam"), download(there)
        assert go_on(there, BANK) == go_on(api, BANK)
    api.delete(f"{BANK}?confirm=exam")
    restore(api, archive)
    assert stored(api, "exam") == before


@both_ways
def test_a_copy_beside_the_original_does_the_same_and_leaves_it_alone(api, original):
    restore(api, original["zip"])
    link(api, BANK)
    before = stored(api, "exam")
    made = restore(api, download(api), COPY)
    assert (made["id"], made["title"], made["record_count"]) == ("copy", "Prüfung", 31)
    in_copy = go_on(api, COPY)

    # What mentioned a job, an upload or a record now mentions the copy's own.
    calibration = api.get(f"{COPY}/versions/1")["source"]["calibration_id"]
    job = api.get(f"/v1/calibrations/{calibration}")
    assert job["bank_id"] == "copy"
    assert job["request"]["upload_id"] == api.get(f"{COPY}/uploads")["items"][0]["id"]
    run = api.post(f"{COPY}/scoring-runs", {"rescore": True}, headers={"Idempotency-Key": "run"})
    assert (run["bank_id"], run["id"] != original["run"]) == ("copy", True)
    change = api.get(f"/v1/scoring-runs/{run['id']}")["result"]["level_changes"][-1]
    entries = api.get(f"{COPY}/records/{change['record_id']}/scores")["items"]
    assert (run["id"], change["record_number"]) in [
        (each["scoring_run_id"], each["record_number"]) for each in entries
    ]
    log = api.get("/v1/audit-log?bank_id=copy")["items"]
    (voided,) = (each["details"] for each in log if each["action"] == "record.voided")
    of_voided = api.get(f"{COPY}/records/sitting-2/scores")["items"][0]
    assert voided["record_number"] == of_voided["record_number"]
    api.delete(f"{COPY}/records/{change['record_id']}")
    assert change not in api.get(f"/v1/scoring-runs/{run['id']}")["result"]["level_changes"]

    api.delete(f"{COPY}?confirm=copy")
    assert stored(api, "exam") == before
    assert "sitting-5" in api.get(original["link"])
    assert go_on(api, BANK) == in_copy


@pytest.mark.slow
@on_sqlite
def test_a_job_of_every_kind_moves(api, app, postgres, tmp_path):
    ids = example_bank(api)
    with postgres.fresh() as url, another_server(app, url, tmp_path) as there:
        restore(there, download(api, EXAMPLE), EXAMPLE)
        moved = stored(there, "it-cert")
        assert moved == stored(api, "it-cert")
        assert {job["kind"] for job in moved["jobs.jsonl"]} == KINDS.keys()
        check = f"/v1/security-checks/{ids['security-checks']}"
        assert there.get(check) == api.get(check)
        there.get(check, key=there.create_key("read"), status=403)


@on_sqlite
def test_a_draw_that_outlives_one_of_its_items_moves_too(api):
    api.create_bank([*({"id": item, "answer_keys": ["A"]} for item in LETTERS), "seed"])
    api.import_version(dict.fromkeys(LETTERS, 0), "rasch")
    form = {"items": LETTERS, "drawn": {"length": 4, "max_exposure": 1}}
    api.put(f"{BANK}/forms/drawn", form | {"pretest": ["seed"]})
    api.post(f"{BANK}/forms/drawn/draws", {"record_id": "abandoned"})
    api.put(f"{BANK}/forms/drawn", form)
    api.delete(f"{BANK}/items/seed")
    restore(api, download(api), COPY)
    assert stored(api, "copy")["starts.jsonl"] == stored(api, "exam")["starts.jsonl"]


@both_ways
def test_a_deleted_records_number_is_given_to_no_other(api, original):
    restore(api, original["zip"])
    api.put(f"{BANK}/records/next", paper("AAAABB", form_id="A"))
    files = unzipped(download(api))
    (gone,) = {each["record_number"] for each in files["scores.jsonl"] if not each["record_id"]}
    assert gone not in [each["number"] for each in files["records.jsonl"]]


@on_sqlite
def test_no_cursor_of_the_original_fits_the_restored_bank(api, app, sqlite, original, tmp_path):
    restore(api, original["zip"])
    cursor = api.get(f"{BANK}/scores?limit=3")["cursor"]
    assert api.get(f"{BANK}/scores?after={cursor}")["items"]
    with sqlite.fresh() as url, another_server(app, url, tmp_path) as there:
        restore(there, download(api))
        assert "stale-cursor" in there.get(f"{BANK}/scores?after={cursor}", status=409)["type"]


@on_sqlite
def test_without_records_it_has_the_exam_and_nothing_of_anyone(api, original):
    text = json.dumps(unzipped(original["exam"]), ensure_ascii=False)
    secrets = [form["secret"] for form in unzipped(original["zip"])["forms.jsonl"][1:]]
    assert not [x for x in ("sitting-", "person-", "Zürich", "proctor", *secrets) if x in text]
    restore(api, original["zip"])
    assert restore(api, original["exam"], COPY)["record_count"] == 0

    def exam(bank):
        version = api.get(f"{bank}/versions/1")
        del version["source"]["calibration_id"]
        parts = [api.get(f"{bank}/{path}") for path in ("items", "forms/A", "branding")]
        return version, parts, api.put(f"{bank}/records/next", paper("AAAABB", form_id="A"))

    assert exam(COPY) == exam(BANK)
    assert next_item(api, "new", [], COPY)
    own = [form["secret"] for form in unzipped(download(api, COPY))["forms.jsonl"][1:]]
    assert all(own)
    assert not {*own} & {*secrets}


@on_sqlite
def test_it_has_no_key_or_webhook_secret_and_the_copy_sends_nothing(api, original):
    files = unzipped(original["zip"])
    assert original["secret"] not in json.dumps(files)
    assert [reply["key"] for reply in files["replies.jsonl"]] == ["publish", "run"]
    webhook = {"url": "https://hooks.example.com/ogive", "events": ["calibration.finished"]}
    assert restore(api, original["zip"])["webhooks_to_register"] == [webhook]
    assert api.get(f"{BANK}/webhooks")["items"] == []


@on_sqlite
def test_only_its_admin_may_take_or_restore_it_and_the_log_says_who_did(api, original):
    api.create_bank([{"id": "a", "answer_keys": ["a predecessor's key"]}])
    api.post(f"{BANK}/items", {"items": [{"id": "b", "answer_keys": ["a predecessor's key"]}]})
    api.delete(BANK)
    restore(api, original["zip"])
    restore(api, original["zip"], status=409)
    key = api.post("/v1/keys", {"scopes": ["admin"], "banks": ["exam"]})
    restore(api, original["zip"], COPY, 403, key=key["key"])
    api.get(f"{BANK}/archive?records=false", key=api.create_key("read"), status=403)
    assert "predecessor" not in str(unzipped(download(api, key=key["key"])))
    log = api.get("/v1/audit-log?bank_id=exam", key=key["key"])["items"]
    assert [(each["action"], each["key_id"]) for each in log[-2:]] == [
        ("bank.restored", "admin"),
        ("bank.archived", key["id"]),
    ]


@on_sqlite
def test_a_waiting_job_is_not_run_in_the_copy_and_half_a_run_is_not_archived(api, original):
    restore(api, original["zip"])
    waiting = api.post(f"{BANK}/scoring-runs", {"rescore": True, "version": 1})["id"]
    (copied,) = restore(api, download(api), COPY)["unfinished_jobs"]
    assert api.get(f"/v1/scoring-runs/{copied}")["error"]["code"] == "archived_unfinished"
    with api.services.database.write() as connection:
        assert jobs.unfinished_ids(connection) == [waiting]
        jobs.commit_to(connection, waiting, 0.6)
    assert waiting in api.get(f"{BANK}/archive", status=409)["detail"]
    download(api, records=False)


@both_ways
def test_what_is_stored_while_it_is_written_is_wholly_left_out(api, original):
    restore(api, original["zip"])
    with api.services.reading("exam") as (connection, bank):
        parts = writing.write(connection, bank, with_records=True)
        first = next(parts)
        api.put(f"{BANK}/records/next", paper("AAAABB", form_id="A"))
        archive = first + b"".join(parts)
    assert '"next"' not in json.dumps(unzipped(archive))
    assert restore(api, archive, COPY)["record_count"] == 31


@pytest.mark.slow
@pytest.mark.parametrize("released", RELEASED, ids=lambda path: path.name)
def test_the_banks_of_a_released_database_move(api, app, released, tmp_path):
    (tmp_path / "old.db").write_bytes(gzip.decompress(released.read_bytes()))
    with opened(url := f"sqlite:///{tmp_path}/old.db") as database:
        migrate.migrate(database)
    with another_server(app, url, tmp_path) as old:
        for bank_id in [bank["id"] for bank in old.get("/v1/banks")["items"]]:
            restore(api, download(old, f"/v1/banks/{bank_id}"), f"/v1/banks/{bank_id}")
            assert stored(api, bank_id) == stored(old, bank_id)


def test_each_version_of_the_format_has_a_released_archive():
    found = {unzipped(path.read_bytes())["manifest.json"]["version"] for path in ARCHIVES}
    assert found == set(range(1, FORMAT_VERSION + 1))


@both_ways
@pytest.mark.parametrize("released", ARCHIVES, ids=lambda path: path.name)
def test_a_released_archive_restores(api, released):
    restore(api, released.read_bytes())
    for call in json.loads(released.with_suffix(".json").read_text()):
        found = api.call(call["method"], call["path"], call.get("body"))
        assert holds(without_numbers(found), without_numbers(call["reply"])), call["path"]
