"""Seeds, beta sittings, holds, and the count of a run's records."""

import csv
import io

import pytest
import sqlalchemy as sa

from ogive.service.kit.database import metadata
from tests.support.api import BANK, answered, places, right
from tests.support.records import DIFFICULTIES, PASS_AT_520

SEEDS = {"s": -2.0, "t": -2.0}
NO_FIGURES = dict.fromkeys(["version", "level", "reported", "edition"])
PASSING = {"responses": right(5, DIFFICULTIES)}
SEEDED = {"responses": PASSING["responses"] + answered(s=0, t=0)}


@pytest.fixture(autouse=True)
def bank(api):
    domains = [{"id": item, "domain": "early" if item < "d" else "late"} for item in DIFFICULTIES]
    api.create_bank([*domains, *({"id": seed, "status": "pretest"} for seed in SEEDS)])
    api.import_version(DIFFICULTIES | SEEDS, reporting=PASS_AT_520)


def put(api, record_id, sitting, query="", **options):
    return api.put(f"{BANK}/records/{record_id}{query}", sitting, **options)


def correct(api, version, **changes):
    return api.post(f"{BANK}/versions", {"from_version": version, "activate": True} | changes)


def run(api, **request):
    return api.run_job("scoring-runs", request)["result"]


def current(api, record_id="r"):
    return api.get(f"{BANK}/records/{record_id}/scores")["items"][-1]["score"]


def test_promoted_seeds_do_not_count_backwards(api):
    assert put(api, "r", SEEDED)["score"]["level"] == "pass"
    api.post(f"{BANK}/items", {"items": [{"id": seed, "status": "scored"} for seed in SEEDS]})
    api.import_version(DIFFICULTIES | SEEDS, same_scale_as=1, activate=True)
    correct(api, 2, credit_items=["f"])
    assert run(api, rescore=True, version=3)["level_changes"] == []
    assert (current(api)["version"], current(api)["unscored_items"]) == (3, ["s", "t"])


@pytest.mark.parametrize("form_id", [None, "A"])
def test_a_recount_counts_them_and_that_stays(api, form_id):
    api.put(f"{BANK}/forms/A", {"items": list(DIFFICULTIES), "pretest": list(SEEDS)})
    put(api, "r", SEEDED | {"form_id": form_id})
    correct(api, 1, promote_items=["s"])
    assert api.get(f"{BANK}/items/s")["status"] == "scored"
    assert put(api, "later", SEEDED | {"form_id": form_id})["score"]["items_scored"] == 7 - bool(
        form_id
    )
    for version, change in enumerate(({"exclude_items": ["s"]}, {"restore_items": ["s"]}), 2):
        correct(api, version, **change)
        run(api, rescore=True)
        assert current(api)["items_scored"] == 6
    assert run(api, recount=True, record_ids=["r"])["issued"] == 1
    correct(api, 4, credit_items=["f"])
    run(api, rescore=True)
    assert (current(api)["items_scored"], current(api)["unscored_items"]) == (7, ["t"])
    explained = api.get(f"{BANK}/records/r/scores?include=items")["items"]
    assert [len(entry["score"]["items"]) for entry in explained] == [6, 6, 6, 7, 7]
    api.put(f"{BANK}/active-version", {"version": 1})
    assert api.get(f"{BANK}/items/s")["status"] == "pretest"


def test_mending_a_response_after_a_promotion_adds_no_item(api):
    put(api, "r", SEEDED)
    correct(api, 1, promote_items=list(SEEDS))
    run(api, rescore=True)
    mended = {"responses": right(6, DIFFICULTIES) + answered(s=0, t=0)}
    assert put(api, "r", mended, "?replace=true")["score"]["unscored_items"] == ["s", "t"]


def test_a_restored_item_counts_again_and_a_retired_one_stays(api):
    correct(api, 1, exclude_items=["a"])
    assert put(api, "r", PASSING)["score"]["excluded_items"] == ["a"]
    correct(api, 2, restore_items=["a"])
    api.post(f"{BANK}/items", {"items": [{"id": "b", "status": "retired"}]})
    api.import_version(DIFFICULTIES, same_scale_as=3, activate=True, reporting={"min_items": 5})
    run(api, rescore=True, version=4)
    assert (current(api)["version"], current(api)["items_scored"]) == (4, 6)
    assert put(api, "later", PASSING)["score"]["unscored_items"] == ["b"]


def test_a_seed_can_be_marked_on_the_response(api):
    correct(api, 1, promote_items=["s"])
    sitting = {
        "responses": [*PASSING["responses"], {"item_id": "s", "correct": False, "counted": False}]
    }
    score = put(api, "r", sitting)["score"]
    assert score == api.post(f"{BANK}/score", sitting)
    assert score == api.post(f"{BANK}/score", PASSING) | {"unscored_items": ["s"]}
    assert api.get(f"{BANK}/records/r")["responses"][-1]["counted"] is False
    exported = api.get(f"{BANK}/records", headers={"Accept": "text/csv"})
    assert api.post(f"{BANK}/records", content=exported)["unchanged"] == 1
    put(api, "r", {"responses": PASSING["responses"] + answered(s=0)}, status=409)


@pytest.mark.parametrize("query", ["", "?version=1"])
def test_a_beta_sitting_is_scored_by_the_first_run_that_can(api, query):
    beta = {f"n{number}": 0.0 for number in range(6)}
    api.post(f"{BANK}/items", {"items": [{"id": item} for item in beta]})
    receipts = [
        put(api, "new", {"responses": right(6, beta)}, query),
        put(api, "mixed", {"responses": right(6, ["a", "b", *list(beta)[2:]])}, query),
    ]
    waiting = run(api)
    api.import_version(DIFFICULTIES | beta, same_scale_as=1, activate=True)
    assert run(api)["issued"] == 2
    assert [current(api, record)["level"] for record in ("new", "mixed")] == ["pass", "pass"]
    assert [(receipt["score"], receipt["uncalibrated"]) for receipt in receipts] == [
        (None, True)
    ] * 2
    assert waiting["passed_over"]["uncalibrated"] == 2


def test_an_empty_score_from_an_earlier_release_counts_as_none(api):
    first = put(api, "r", PASSING)["score"]
    empty = first | {
        "theta": None,
        "items_scored": 0,
        "level": None,
        "unscored_items": list(DIFFICULTIES),
    }
    with api.services.database.write() as connection:
        connection.execute(metadata.tables["scores"].update(), {"score": empty} | NO_FIGURES)
    assert run(api)["issued"] == 1
    assert current(api) == first


def test_a_held_score_is_issued_only_when_it_is_asked_for(api):
    held = {"id": "r", "score": None, "held": True}
    assert put(api, "r", PASSING, "?hold=true", status=201) == held
    others = [PASSING | {"id": name} for name in ("by-id", "in-bulk")]
    api.post(f"{BANK}/records?hold=true", {"records": others})
    assert put(api, "r", PASSING) == put(api, "r", SEEDED, "?replace=true") == held
    for step in ("void", "reinstate"):
        api.post(f"{BANK}/records/r/{step}")
    assert run(api, rescore=True)["passed_over"]["held"] == 3
    assert "held" in api.get(f"{BANK}/records/r/score", status=404)["detail"]
    assert api.get(f"{BANK}/scores")["items"] == []

    score = api.post(f"{BANK}/records/r/release", {"note": "Cleared."})["score"]
    entry = api.get(f"{BANK}/records/r/score")
    assert (entry["score"], entry["reason"], entry["note"]) == (score, "released", "Cleared.")
    assert put(api, "r", SEEDED, "?hold=true") == {"id": "r", "score": score}
    assert run(api, record_ids=["by-id"], dry_run=True)["issued"] == 1
    assert api.get(f"{BANK}/records/by-id")["held"]
    assert [run(api, record_ids=["by-id"])["issued"], run(api, release=True)["issued"]] == [1, 1]
    assert not any(record["held"] for record in api.get(f"{BANK}/records")["items"])


def test_a_run_counts_every_record_once(api):
    for name, query in {
        "scored": "",
        "void": "",
        "held": "?hold=true",
        "pinned": "?version=1",
    }.items():
        put(api, name, PASSING, query)
    put(api, "beta", {"responses": answered(s=1)})
    api.post(f"{BANK}/records/void/void")
    api.post(f"{BANK}/records", {"records": [PASSING | {"id": "new"}]})
    api.import_version(DIFFICULTIES, same_scale_as=1, activate=True)
    always = {"voided": 1, "held": 1, "uncalibrated": 1}
    for request, issued, others in (
        ({"dry_run": True}, 1, {"unchanged": 2}),
        ({"rescore": True}, 1, {"unchanged": 2}),
        ({"rescore": True, "version": 2}, 2, {"unchanged": 1}),
        ({"rescore": True}, 0, {"unchanged": 3}),
    ):
        result = run(api, **request)
        assert (result["selected"], result["issued"], result["kept"]) == (6, issued, 0)
        assert {why: n for why, n in result["passed_over"].items() if n} == always | others
    problem = api.post(f"{BANK}/scoring-runs", {"record_ids": ["new", "typo"]}, status=422)
    assert places(problem) == [("unknown_record", "record_ids[1]")]


def test_deleting_a_record_takes_its_id_out_of_runs(api):
    put(api, "erase-me", PASSING)
    put(api, "stays", PASSING)
    request, key = {"record_ids": ["erase-me", "stays"]}, {"Idempotency-Key": "k"}
    api.post(f"{BANK}/scoring-runs", request, headers=key)
    api.delete(f"{BANK}/records/erase-me")
    with api.services.database.read() as connection:
        stored = [connection.execute(sa.select(table)).all() for table in metadata.tables.values()]
    assert "erase-me" not in str([list(row) for rows in stored for row in rows])
    assert api.post(f"{BANK}/scoring-runs", request, headers=key)["request"]["record_ids"] == [
        "stays"
    ]


def test_a_platform_cannot_issue_by_a_draft(api):
    key = api.create_key("score")
    api.post(f"{BANK}/versions", {"from_version": 1, "credit_items": list(DIFFICULTIES)})
    put(api, "r", PASSING, "?version=2", key=key, status=403)
    upload = {"records": [PASSING | {"id": "r"}]}
    api.post(f"{BANK}/records?version=2", upload, key=key, status=403)
    assert api.get(BANK)["record_count"] == 0
    for version in (2, 1):
        api.put(f"{BANK}/active-version", {"version": version})
        assert (
            put(api, f"r{version}", PASSING, "?version=2", key=key)["score"]["version"] == version
        )


def test_a_submit_key_cannot_replace(api):
    key = api.create_key("submit")
    first = put(api, "r", PASSING, key=key)
    put(api, "r", SEEDED, "?replace=true", key=key, status=403)
    api.post(
        f"{BANK}/records?replace=true", {"records": [SEEDED | {"id": "r"}]}, key=key, status=403
    )
    assert put(api, "r", PASSING, key=key) == first


def test_the_feed_explains_its_scores(api):
    put(api, "r", SEEDED)
    correct(api, 1, promote_items=["s"])
    put(api, "later", SEEDED)
    put(api, "void", SEEDED)
    api.post(f"{BANK}/records/void/void")
    entries = api.get(f"{BANK}/scores?include=domains,person_fit")["items"]
    assert entries[0] == api.get(f"{BANK}/records/r/score?include=domains,person_fit")
    assert [[domain["domain"] for domain in entry["score"]["domains"]] for entry in entries] == [
        ["early", "late"],
        ["early", "late", "(no domain)"],
    ]
    table = api.get(f"{BANK}/scores?include=domains", headers={"Accept": "text/csv"})
    assert [float(row["domains.late.theta"]) for row in csv.DictReader(io.StringIO(table))] == [
        entry["score"]["domains"][1]["theta"] for entry in entries
    ]


def test_a_time_is_never_taken_for_a_number_of_seconds(api):
    for moment in ("20270115", "2027", "2027-01-15", "1800000000"):
        assert places(put(api, "r", PASSING | {"taken_at": moment}, status=422))[0][1] == "taken_at"
        api.post(f"{BANK}/scoring-runs", {"taken_from": moment}, status=422)
        api.get(f"{BANK}/scores?taken_from={moment}", status=422)


def test_a_sitting_is_reported_on_the_day_that_it_was_taken(api):
    evening = "2027-01-15T18:30:00-07:00"
    first = put(api, "r", PASSING | {"taken_at": evening})
    assert "2027-01-15 18:30 UTC-07:00" in api.get(f"{BANK}/records/r/report")
    assert (
        api.get(f"{BANK}/scores?taken_from=2027-01-16T01:30:00Z")["items"][0]["taken_at"] == evening
    )
    for path in ("scores", "records"):
        assert evening in api.get(f"{BANK}/{path}", headers={"Accept": "text/csv"})
    assert put(api, "r", PASSING | {"taken_at": "2027-01-16T01:30:00Z"}, status=200) == first
