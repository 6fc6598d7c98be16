"""Issuing, correcting, voiding and erasing."""

import csv
import io
import json
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from ogive.service.domain.results import runs
from ogive.service.kit.database import metadata
from tests.support.api import BANK, answered, places
from tests.support.records import DIFFICULTIES, PASS_AT_520, simulated

PASSING = {"examinee_id": "e-1", "responses": answered(a=1, b=1, c=1, d=1, e=1, f=0)}
FAILING = {"examinee_id": "e-1", "responses": answered(a=1, b=0, c=0, d=0, e=0, f=0)}
HOOKS = {"webhook_urls": "http://127.0.0.1:9/unused", "webhook_secret": "A" * 32}


@pytest.fixture(autouse=True)
def bank(api):
    api.create_bank({"id": item, "answer_keys": ["A"]} for item in DIFFICULTIES)
    api.import_version(DIFFICULTIES, reporting=PASS_AT_520)


def submit(api, record_id, sitting, query="", **options):
    return api.put(f"{BANK}/records/{record_id}{query}", sitting, **options)


def correct(api, version=1, status=201, **changes):
    request = {"from_version": version, "activate": True} | changes
    return api.post(f"{BANK}/versions", request, status=status)


def run(api, **request):
    return api.run_job("scoring-runs", request)["result"]


def history(api, record_id):
    entries = api.get(f"{BANK}/records/{record_id}/scores")["items"]
    return [(entry["reason"], entry["score"] and entry["score"]["version"]) for entry in entries]


def test_a_retry_returns_the_first_score_whatever_happened_since(api):
    first = submit(api, "r", PASSING, status=201)
    assert first["score"] == api.post(f"{BANK}/score", {"responses": PASSING["responses"]})
    correct(api, exclude_items=["a"])
    assert (
        submit(api, "r", PASSING | {"responses": PASSING["responses"][::-1]}, status=200) == first
    )
    run(api, rescore=True)
    assert submit(api, "r", PASSING) == first
    assert len(submit(api, "r", PASSING, "?include=items")["score"]["items"]) == 6

    submit(api, "r", FAILING, status=409)
    assert submit(api, "r", FAILING, "?replace=true", status=200)["score"]["level"] == "below"
    assert history(api, "r") == [("submitted", 1), ("rescored", 2), ("replaced", 2)]
    explained = api.get(f"{BANK}/records/r/scores?include=items")["items"]
    assert [sum(i["correct"] for i in entry["score"]["items"]) for entry in explained] == [5, 4, 0]


def test_a_record_is_kept_when_there_is_no_version_to_score_it(api):
    api.create_bank(DIFFICULTIES, "new")
    assert api.put("/v1/banks/new/records/r", PASSING, status=201) == {"id": "r", "score": None}
    api.post("/v1/banks/new/scoring-runs", status=409)
    api.put("/v1/banks/new/records/other?version=1", PASSING, status=404)
    assert api.get("/v1/banks/new")["record_count"] == 1


def test_a_record_that_cannot_be_scored_is_not_stored(api):
    api.create_bank(["a"], "new")
    api.import_version({"a": 0}, bank="/v1/banks/new")
    api.post("/v1/banks/new/items", {"items": [{"id": "a", "answer_keys": ["B"]}]})
    api.put("/v1/banks/new/records/r", {"responses": [{"item_id": "a", "answer": "B"}]}, status=409)
    assert api.get("/v1/banks/new")["record_count"] == 0


def test_a_run_scores_only_what_has_no_score_unless_it_rescores(api):
    submit(api, "r", PASSING)
    api.post(f"{BANK}/records", {"records": simulated(30, "u")})
    assert len(api.get(f"{BANK}/scores")["items"]) == 1
    correct(api, exclude_items=["a"])
    assert [run(api, dry_run=True)["issued"], run(api)["issued"], run(api)["issued"]] == [30, 30, 0]
    assert history(api, "r") == [("submitted", 1)]
    assert [run(api, rescore=True)["issued"] for _ in range(2)] == [1, 0]

    api.post(f"{BANK}/records?replace=true", {"records": [FAILING | {"id": "r"}]})
    assert run(api, keep_passes=True)["issued"] == 1
    assert history(api, "r")[-1] == ("replaced", 2)


def test_a_sitting_stays_in_its_edition_until_a_run_names_another(api):
    api.import_version(DIFFICULTIES, same_scale_as=1, activate=True)
    assert submit(api, "r", PASSING, "?version=1")["score"]["version"] == 1
    result = run(api, rescore=True)
    assert (result["issued"], result["passed_over"]["unchanged"]) == (0, 1)
    correct(api, 1, exclude_items=["a"], activate=False)
    for version, by_version in ((3, {"3": 1}), (None, {}), (2, {"2": 1}), (None, {})):
        assert run(api, rescore=True, version=version)["by_version"] == by_version
    assert history(api, "r") == [("submitted", 1), ("rescored", 3), ("rescored", 2)]


def test_excluding_crediting_and_restoring(api):
    def score(**changes):
        return api.post(
            f"{BANK}/score", {"responses": answered(**dict.fromkeys("abcdef", 1) | changes)}
        )

    perfect, slipped = score(), score(a=0)
    correct(api, 1, exclude_items=["a"])
    assert score(a=0) == score()
    assert (score()["items_scored"], score()["unscored_items"], score()["level"]) == (
        5,
        ["a"],
        "pass",
    )
    assert correct(api, 2, credit_items=["a"])["excluded_items"] == []
    assert score(a=0) == perfect | {"version": 3}
    correct(api, 3, restore_items=["a"])
    assert score(a=0) == slipped | {"version": 4}

    problem = correct(api, exclude_items=["a", "typo"], credit_items=["a"], status=422)
    assert [path for _, path in places(problem)] == ["exclude_items[1]", "credit_items[0]"]
    correct(api, exclude_items=list(DIFFICULTIES), status=422)


def test_fixing_a_key_re_marks_the_stored_answers(api):
    sitting = {"responses": [{"item_id": "a", "answer": "B"}, *PASSING["responses"][1:]]}
    assert submit(api, "r", sitting)["score"]["raw_score"] == 4
    correct(api, answer_keys={"a": ["B"]})
    run(api, rescore=True, note="Item a was miskeyed.")
    (entry,) = api.get(f"{BANK}/scores")["items"]
    assert (entry["score"]["raw_score"], entry["note"]) == (5, "Item a was miskeyed.")
    assert api.get(f"{BANK}/items")["items"][0]["answer_keys"] == ["B"]
    assert api.post(f"{BANK}/score?version=1", sitting)["raw_score"] == 4


def test_moving_a_cut_is_previewed_and_passes_can_be_kept(api):
    before = submit(api, "r", PASSING)["score"]
    submit(api, "low", FAILING)
    moved = correct(api, reporting={"cuts": [{"label": "pass", "scale_score": 600}]})["reporting"]
    assert (moved["scale"]["slope"], moved["min_items"]) == (100, 6)

    (change,) = run(api, rescore=True, dry_run=True)["level_changes"]
    assert (change["record_id"], change["before"]["level"], change["after"]["level"]) == (
        "r",
        "pass",
        "below",
    )
    result = run(api, rescore=True, keep_passes=True)
    assert (result["issued"], result["kept"], result["level_changes"]) == (
        1,
        1,
        [change | {"kept": True}],
    )
    assert api.get(f"{BANK}/scores")["items"][0]["score"] == before
    run(api, rescore=True)
    assert history(api, "r") == [("submitted", 1), ("kept", 1)]
    run(api, rescore=True, keep_passes=False)
    assert history(api, "r")[2:] == [("rescored", 2)]


@pytest.mark.parametrize("meanwhile", ["cancel", "submit", "void"])
def test_what_happens_during_a_run_wins_over_it(api, monkeypatch, meanwhile):
    api.post(f"{BANK}/records", {"records": [PASSING | {"id": "r"}]})
    job = api.post(f"{BANK}/scoring-runs")["id"]
    plan = runs._plan

    def plan_then_interfere(*arguments):
        yield from plan(*arguments)
        if meanwhile == "submit":
            submit(api, "r", PASSING)
        else:
            api.post(
                {"cancel": f"/v1/scoring-runs/{job}/cancel", "void": f"{BANK}/records/r/void"}[
                    meanwhile
                ]
            )

    monkeypatch.setattr(runs, "_plan", plan_then_interfere)
    api.run_jobs()
    assert (
        history(api, "r")
        == {"cancel": [], "submit": [("submitted", 1)], "void": [("voided", None)]}[meanwhile]
    )


def test_a_voided_record_is_out_of_reports_and_calibrations_until_reinstated(api):
    api.post(f"{BANK}/records", {"records": simulated(40, "u")})
    submit(api, "r", PASSING)
    assert api.post(f"{BANK}/records/r/void", {"note": "Fire alarm."})["voided"]
    assert api.get(f"{BANK}/scores")["items"] == []
    api.get(f"{BANK}/records/r/report", status=404)
    assert api.calibrate("cllm")["result"]["records"] == 40
    correct(api, exclude_items=["a"])
    result = run(api, rescore=True)
    assert (result["issued"], result["passed_over"]["voided"]) == (40, 1)
    assert submit(api, "r", PASSING) == {"id": "r", "score": None, "voided": True}

    api.post(f"{BANK}/records/r/reinstate")
    due = api.post(f"{BANK}/score", {"responses": PASSING["responses"]})
    assert api.get(f"{BANK}/scores?examinee_id=e-1")["items"][0]["score"] == due


def test_a_pipeline_that_keeps_its_cursor_misses_no_change(api):
    mirror, cursor = {}, {}

    def sync(pages=1000):
        for _ in range(pages):
            page = api.get(f"{BANK}/scores", params={"limit": 7} | cursor)
            mirror.update({entry["record_number"]: entry["score"] for entry in page["items"]})
            cursor["after"] = page["cursor"]
            if page["next"] is None:
                break

    sync()
    api.post(f"{BANK}/records", {"records": simulated(30)})
    run(api)
    sync(pages=2)
    api.post(f"{BANK}/records/r0/void")
    api.delete(f"{BANK}/records/r1")
    correct(api, credit_items=["f"])
    run(api, rescore=True)
    sync(pages=2)
    api.delete(f"{BANK}/records/r2")
    submit(api, "late", PASSING)
    sync()
    current = {
        entry["record_number"]: entry["score"] for entry in api.get(f"{BANK}/scores")["items"]
    }
    assert len(current) == 28
    assert {number: score for number, score in mirror.items() if score} == current


def test_scores_are_filtered_and_exported(api):
    for n, (site, day) in enumerate([("=A1", 1), ("B", 2), ("C", 3)]):
        details = {
            "examinee_id": f"e-{n}",
            "attributes": {"site": site},
            "taken_at": f"2027-01-0{day}T09:00:00Z",
        }
        submit(api, f"r{n}", FAILING | details)

    def found(**query):
        return [entry["record_id"] for entry in api.get(f"{BANK}/scores", params=query)["items"]]

    assert found(examinee_id="e-1") == ["r1"]
    assert found(attribute=["site==A1", "site=C"]) == ["r0", "r2"]
    assert found(taken_from="2027-01-02T10:00:00+01:00", taken_before="2027-01-03T09:00:00Z") == [
        "r1"
    ]
    assert found(issued_before="2020-01-01T00:00:00Z") == []

    reply = api.client.get(f"{BANK}/scores?limit=1", headers={"Accept": "text/csv"})
    rows = list(csv.DictReader(io.StringIO(reply.text)))
    assert [(row["record_id"], row["level"]) for row in rows] == [
        (f"r{n}", "below") for n in range(3)
    ]
    assert (rows[0]["attributes.site"], float(rows[0]["theta"]) < 0) == ("'=A1", True)
    submit(api, "later", PASSING)
    assert found(after=reply.headers["x-cursor"]) == ["later"]


def raise_the_cut(api, **options):
    correct(api, reporting={"cuts": [{"label": "pass", "scale_score": 600}]}, **options)


def test_mending_all_but_the_responses_changes_no_score(api):
    passed = [submit(api, record, PASSING)["score"] for record in ("put", "file", "void")]
    raise_the_cut(api)
    mended = PASSING | {"examinee_id": "e-2"}
    submit(api, "put", mended, "?replace=true")
    api.post(f"{BANK}/records/void/void")
    files = [mended | {"id": record} for record in ("file", "void")]
    api.post(f"{BANK}/records?replace=true", {"records": files})
    assert [(result := run(api))["issued"], result["level_changes"]] == [1, []]
    api.post(f"{BANK}/records/void/reinstate", {"keep_passes": True})
    entries = api.get(f"{BANK}/scores?examinee_id=e-2")["items"]
    assert [entry["score"] for entry in entries] == passed
    assert [entry["reason"] for entry in entries] == ["replaced", "replaced", "reinstated"]
    assert submit(api, "put", mended | {"examinee_id": "e-3"}, "?replace=true&version=2")[
        "score"
    ] == api.post(f"{BANK}/score", {"responses": PASSING["responses"]})


def test_a_mended_record_keeps_its_pass_in_a_rescore(api):
    submit(api, "r", PASSING)
    raise_the_cut(api)
    mended = PASSING | {"id": "r", "attributes": {"site": "north"}}
    api.post(f"{BANK}/records?replace=true", {"records": [mended]})
    assert run(api, rescore=True, keep_passes=True)["kept"] == 1
    assert history(api, "r") == [("submitted", 1), ("kept", 1)]


def test_replacing_a_pinned_record_does_not_undo_a_correction(api):
    for record in ("put", "file"):
        submit(api, record, FAILING, "?version=1")
    correct(api, credit_items=["f"])
    run(api, rescore=True)
    api.import_version(DIFFICULTIES, same_scale_as=1, activate=True)
    submit(api, "put", PASSING, "?replace=true&version=1")
    api.post(f"{BANK}/records?replace=true", {"records": [PASSING | {"id": "file"}]})
    run(api)
    assert history(api, "put")[-1] == history(api, "file")[-1] == ("replaced", 2)


def test_a_record_without_a_score_is_pinned_by_sending_it_again(api):
    submit(api, "scored", PASSING, "?version=1")
    raise_the_cut(api, retroactive=False)
    put, file = PASSING | {"id": "put"}, PASSING | {"id": "file"}
    api.post(f"{BANK}/records", {"records": [put, file]})
    api.post(f"{BANK}/records/put/void")
    api.post(f"{BANK}/records/put/reinstate")
    submit(api, "put", put, "?version=1")
    api.post(f"{BANK}/records?version=1", {"records": [file]})
    run(api)
    assert history(api, "put")[-1] == ("submitted", 1)
    assert history(api, "file") == [("scoring_run", 1)]
    submit(api, "scored", PASSING, "?version=2", status=409)
    assert api.get(f"{BANK}/records/scored")["pinned_version"] == 1


def test_retiring_an_excluded_item_makes_no_record_incomplete(api):
    before = submit(api, "r", PASSING)["score"]
    correct(api, exclude_items=["f"])
    api.post(f"{BANK}/items", {"items": [{"id": "f", "status": "retired"}]})
    api.import_version(DIFFICULTIES, same_scale_as=2, activate=True)
    after = api.post(f"{BANK}/score", {"responses": PASSING["responses"]})
    assert (after["version"], after["level"]) == (3, before["level"])


def test_a_dry_run_asked_for_in_the_wrong_place_does_nothing(api):
    submit(api, "r", PASSING)
    for problem in (
        api.post(f"{BANK}/scoring-runs?dry_run=true", {"rescore": True}, status=422),
        api.delete(f"{BANK}/records/r?dry_run=true", status=422),
        api.get(f"{BANK}/records?limit=5&dry_run=true", status=422),
    ):
        assert places(problem) == [("extra_forbidden", "query.dry_run")]
    assert api.get(f"{BANK}/scoring-runs")["items"] == []
    assert history(api, "r") == [("submitted", 1)]


@pytest.mark.parametrize("settings", [HOOKS])
def test_reinstating_a_record_that_had_no_score_announces_nothing(api):
    api.post(f"{BANK}/records", {"records": [PASSING | {"id": "r"}]})
    for step in ("void", "reinstate"):
        api.post(f"{BANK}/records/r/{step}")
    with api.services.database.read() as connection:
        bodies = connection.scalars(sa.select(metadata.tables["webhook_deliveries"].c.body)).all()
    assert [json.loads(body)["type"] for body in bodies] == ["version.activated", "score.voided"]


def test_a_mended_response_is_judged_by_the_cut_that_the_sitting_had(api):
    for record in ("put", "file", "void"):
        submit(api, record, FAILING)
    raise_the_cut(api, retroactive=False)
    api.post(f"{BANK}/records/void/void")
    submit(api, "put", PASSING, "?replace=true")
    files = [PASSING | {"id": record} for record in ("file", "void")]
    api.post(f"{BANK}/records?replace=true", {"records": files})
    run(api)
    api.post(f"{BANK}/records/void/reinstate")
    scores = [entry["score"] for entry in api.get(f"{BANK}/scores")["items"]]
    assert [(score["version"], score["level"]) for score in scores] == [(1, "pass")] * 3


def test_a_run_can_be_held_to_a_cohort(api):
    for year in ("2027", "2028"):
        submit(api, year, PASSING | {"attributes": {"year": year}})
    raise_the_cut(api)
    (change,) = run(api, rescore=True, where={"year": "2028"})["level_changes"]
    assert (change["record_id"], history(api, "2027")) == ("2028", [("submitted", 1)])
    failed = api.run_job("scoring-runs", {"where": {"yaer": "2028"}}, ending="failed")
    assert "'yaer'" in failed["error"]["message"]


def test_a_rescore_takes_no_level_from_a_form_that_its_version_lacks(api):
    api.post(f"{BANK}/items", {"items": [{"id": "g"}]})
    api.import_version(DIFFICULTIES | {"g": 0}, same_scale_as=1, activate=True)
    submit(api, "old", PASSING)
    submit(api, "new", {"responses": answered(**dict.fromkeys("bcdefg", 1))})
    api.put(f"{BANK}/active-version", {"version": 1})
    result = run(api, rescore=True)
    assert (result["issued"], result["passed_over"]["other_form"]) == (1, 1)
    assert history(api, "new") == [("submitted", 2)]


def test_retiring_a_counted_item_asks_how_long_a_form_is_now(api):
    api.post(f"{BANK}/items", {"items": [{"id": "g"}, {"id": "a", "status": "retired"}]})
    new = {"difficulties": DIFFICULTIES | {"g": 0}, "same_scale_as": 1}
    assert places(api.import_version(**new, status=422)) == [("missing", "reporting.min_items")]
    api.import_version(**new, reporting={"min_items": 5})


def test_the_banks_keys_follow_the_active_correction(api):
    def keys():
        return api.get(f"{BANK}/items")["items"][0]["answer_keys"]

    correct(api, answer_keys={"a": ["B"]}, activate=False)
    assert keys() == ["A"]
    for version, expected in ((2, ["B"]), (1, ["A"]), (2, ["B"])):
        api.put(f"{BANK}/active-version", {"version": version})
        assert keys() == expected
    api.import_version(DIFFICULTIES, same_scale_as=2, activate=True)
    api.put(f"{BANK}/active-version", {"version": 1})
    assert keys() == ["B"]


def test_a_cursor_from_before_a_restore_is_refused(api):
    submit(api, "kept", PASSING)
    sound = api.get(f"{BANK}/scores")["cursor"]
    submit(api, "lost", PASSING)
    stale = api.get(f"{BANK}/scores")["cursor"]
    ledger = metadata.tables["scores"]
    lost = ledger.c.record_id == "lost"
    reused = ledger.update().where(lost).values(issued_at=datetime(2030, 1, 1, tzinfo=UTC))
    for as_after_a_restore in (reused, ledger.delete().where(lost)):
        with api.services.database.write() as connection:
            connection.execute(as_after_a_restore)
        assert api.get(f"{BANK}/scores?after={stale}", status=409)["type"].endswith("stale-cursor")
        api.get(f"{BANK}/scores?after={sound}")
