"""A sitting's due score is by the version in force of its edition, on every path."""

import pytest

from ogive.service.domain.jobs import running
from tests.support.api import BANK, answered, right
from tests.support.databases import on_sqlite
from tests.support.records import DIFFICULTIES, PASS_AT_520

pytestmark = on_sqlite  # test_any_order.py takes both databases through the same steps

# It fails as it stands, and passes once a is credited.
BORDERLINE = {"responses": answered(a=0, b=1, c=1, d=1, e=1, f=0)}
PASSING = {"responses": right(5, DIFFICULTIES)}
HARDER_CUT = {"cuts": [{"label": "pass", "scale_score": 600}]}
NEW_FORM = dict.fromkeys("ghi", 0.0)


@pytest.fixture(autouse=True)
def bank(api):
    api.create_bank([*DIFFICULTIES, *NEW_FORM, {"id": "seed", "status": "pretest"}])
    api.import_version(DIFFICULTIES | {"seed": -2}, reporting=PASS_AT_520)


def put(api, name, sitting, query=""):
    return api.put(f"{BANK}/records/{name}{query}", sitting)


def correct(api, version, query="", **changes):
    request = {"from_version": version, "activate": True} | changes
    return api.post(f"{BANK}/versions{query}", request)


def link(api, version, difficulties, **options):
    return api.import_version(difficulties, same_scale_as=version, **{"activate": True} | options)


def go_back(api, version, status=200):
    return api.put(f"{BANK}/active-version", {"version": version}, status=status)


def run(api, **request):
    return api.run_job("scoring-runs", request)["result"]


def results(api):
    entries = api.get(f"{BANK}/scores")["items"]
    return {e["record_id"]: (e["score"]["version"], e["score"]["level"]) for e in entries}


def outdated(api):
    return api.get(BANK)["outstanding"]["outdated"]


def easier(by=-1.0):
    return {item: b + by for item, b in DIFFICULTIES.items()}


def test_the_same_responses_get_the_same_result_however_late_they_are_scored(api):
    assert put(api, "before", BORDERLINE, "?version=1")["score"]["level"] == "below"
    put(api, "held", BORDERLINE, "?version=1&hold=true")
    put(api, "voided", BORDERLINE)
    put(api, "mended", PASSING)
    api.post(f"{BANK}/records/voided/void")
    correct(api, 1, credit_items=["a"])
    link(api, 2, easier())
    run(api, rescore=True, record_ids=["before"])
    put(api, "in-flight", BORDERLINE, "?version=1")
    put(api, "mended", BORDERLINE, "?replace=true")
    api.post(f"{BANK}/records/held/release")
    api.post(f"{BANK}/records/voided/reinstate")
    assert set(results(api).values()) == {(2, "pass")}
    assert (len(results(api)), outdated(api)) == (5, 0)


def test_correcting_this_years_edition_leaves_last_years_results_alone(api):
    put(api, "2027", PASSING | {"attributes": {"year": "2027"}})
    link(api, 1, easier() | NEW_FORM)
    put(api, "2028", {"responses": right(5, [*"defghi"])})
    impact = correct(api, 2, "?dry_run=true", credit_items=["i"])["impact"]
    assert (impact["records"], impact["levels_changed"]) == (1, 0)
    assert "other_editions" not in correct(api, 2, credit_items=["i"])
    assert (outdated(api), run(api, rescore=True)["level_changes"]) == (1, [])
    assert results(api) == {"2027": (1, "pass"), "2028": (3, "pass")}
    (change,) = run(api, rescore=True, version=3)["level_changes"]
    assert (change["record_id"], results(api)["2027"]) == ("2027", (3, "below"))


def test_last_years_edition_is_corrected_without_becoming_the_active_one(api):
    put(api, "2027", BORDERLINE)
    link(api, 1, easier())
    this_year = correct(api, 2, credit_items=["a"])
    assert this_year["other_editions"] == [{"edition": 1, "version": 1, "item_ids": ["a"]}]
    last_year = correct(api, 1, credit_items=["a"])
    assert (last_year["active"], last_year["status"], last_year["edition"]) == (
        False,
        "in_force",
        1,
    )
    assert (api.get(BANK)["active_version"], "other_editions" in last_year) == (3, False)
    run(api, rescore=True)
    assert results(api) == {"2027": (4, "pass")}
    api.put(f"{BANK}/version-in-force", {"version": 1})
    assert (api.get(BANK)["active_version"], outdated(api)) == (3, 1)


def test_a_second_correction_of_last_years_edition_remembers_the_first(api):
    put(api, "2027", BORDERLINE)
    link(api, 1, DIFFICULTIES)
    correct(api, 1, credit_items=["a"])
    assert correct(api, 1, exclude_items=["f"])["credited_items"] == ["a"]
    run(api, rescore=True)
    assert results(api) == {"2027": (4, "pass")}


def test_going_back_outdates_what_the_later_versions_issued(api):
    put(api, "sound", BORDERLINE)
    correct(api, 1, reporting={"cuts": [{"label": "pass", "scale_score": 420}]})
    assert put(api, "mistyped", BORDERLINE, "?version=2")["score"]["level"] == "pass"
    link(api, 2, DIFFICULTIES)
    put(api, "linked", BORDERLINE)
    go_back(api, 1)
    statuses = [each["status"] for each in api.get(f"{BANK}/versions")["items"]]
    assert statuses == ["in_force", "withdrawn", "withdrawn"]
    assert api.get(BANK)["outstanding"] == {"unscored": 0, "held": 0, "outdated": 2}
    assert len(run(api, rescore=True, dry_run=True)["level_changes"]) == 2
    run(api, rescore=True)
    assert (set(results(api).values()), outdated(api)) == ({(1, "below")}, 0)


def test_a_score_that_no_version_in_force_can_replace_stands_and_stays_outdated(api):
    link(api, 1, DIFFICULTIES | NEW_FORM)
    put(api, "r", {"responses": right(6, [*"defghi"])})
    go_back(api, 1)
    assert (run(api, rescore=True)["passed_over"]["other_form"], outdated(api)) == (1, 1)
    link(api, 1, DIFFICULTIES | NEW_FORM)
    run(api, rescore=True)
    assert (results(api), outdated(api)) == ({"r": (3, "pass")}, 0)


def test_a_standard_for_later_sittings_reaches_no_earlier_one(api):
    put(api, "scored", PASSING)
    put(api, "held", PASSING, "?hold=true")
    api.post(f"{BANK}/records", {"records": [PASSING | {"id": "waiting"}]})
    tried = correct(api, 1, "?dry_run=true", reporting=HARDER_CUT, retroactive=False)["impact"]
    assert (tried["levels"], tried["levels_changed"]) == ({"below": 3, "pass": 0}, 0)
    assert correct(api, 1, reporting=HARDER_CUT, retroactive=False)["edition"] == 2
    put(api, "in-flight", PASSING, "?version=1")
    put(api, "later", PASSING)
    run(api, rescore=True, release=True)
    earlier = dict.fromkeys(["scored", "held", "waiting", "in-flight"], (1, "pass"))
    assert results(api) == earlier | {"later": (2, "below")}


def test_an_older_run_never_overrides_a_newer_one(api):
    put(api, "r", PASSING)
    for difficulties in (easier(), easier(0.1)):
        link(api, 1, difficulties)
    older, newer = (
        api.post(f"{BANK}/scoring-runs", {"rescore": True, "version": version})["id"]
        for version in (2, 3)
    )
    for job_id in (newer, older):  # as after a crash
        running.run(api.services, job_id)
    history = api.get(f"{BANK}/records/r/scores")["items"]
    assert [entry["scoring_run_id"] for entry in history] == [None, older, newer]
    assert results(api) == {"r": (3, "pass")}


def test_a_run_is_refused_if_its_previews_versions_are_no_longer_in_force(api):
    put(api, "r", PASSING)
    correct(api, 1, reporting=HARDER_CUT)
    request = {"rescore": True}
    request["versions_in_force"] = run(api, dry_run=True, **request)["versions_in_force"]
    waiting = api.post(f"{BANK}/scoring-runs", request)["id"]
    correct(api, 2, credit_items=["a"])
    api.post(f"{BANK}/scoring-runs", request, status=409)
    api.run_jobs()
    assert "Preview it again" in api.get(f"/v1/scoring-runs/{waiting}")["error"]["message"]
    assert results(api) == {"r": (1, "pass")}


def test_after_a_promotion_every_preview_tells_the_same(api):
    seeded = {"responses": PASSING["responses"] + answered(seed=0)}
    put(api, "r", seeded)
    put(api, "held", seeded, "?hold=true")
    tried = correct(api, 1, "?dry_run=true", promote_items=["seed"])["impact"]
    correct(api, 1, promote_items=["seed"], activate=False)
    compared = api.run_job("version-comparisons", {"version": 2})["result"]
    foreseen = run(api, rescore=True, dry_run=True, version=2)["level_changes"]
    assert [tried["levels_changed"], compared["levels_changed"], len(foreseen)] == [0, 0, 0]
    go_back(api, 2)
    api.post(f"{BANK}/records/held/release")
    put(api, "in-flight", seeded, "?version=1")
    put(api, "later", seeded)
    run(api, rescore=True)
    earlier = dict.fromkeys(["r", "held", "in-flight"], (2, "pass"))
    assert results(api) == earlier | {"later": (2, "below")}


def test_a_second_link_to_one_version_keeps_the_first_ones_items(api):
    on_b = {"responses": right(6, [*"abcdeg"])}
    link(api, 1, DIFFICULTIES | {"h": 0}, activate=False)
    link(api, 1, DIFFICULTIES | {"g": 0})
    assert "status of g" in go_back(api, 2, status=409)["detail"]
    both = link(api, 1, DIFFICULTIES | {"h": 0})
    assert {"g", "h"} <= {item["id"] for item in both["items"]}
    assert put(api, "r", on_b)["score"]["level"] == "pass"


def test_a_kept_pass_is_in_the_history_and_outlasts_later_corrections(api):
    put(api, "r", PASSING)
    put(api, "held", PASSING, "?hold_reason=proctor")
    put(api, "voided", PASSING)
    api.post(f"{BANK}/records/voided/void")
    correct(api, 1, reporting=HARDER_CUT)
    assert run(api, rescore=True, keep_passes=True)["kept"] == 1
    entry = api.get(f"{BANK}/records/r/score")
    due = entry["in_place_of"]
    assert (entry["reason"], due["version"], due["level"], outdated(api)) == ("kept", 2, "below", 0)
    api.post(f"{BANK}/records/held/release")
    api.post(f"{BANK}/records/voided/reinstate")
    correct(api, 2, credit_items=["a"])
    assert run(api, rescore=True)["kept"] == 3
    assert (set(results(api).values()), outdated(api)) == ({(1, "pass")}, 0)
    correct(api, 3, credit_items=["f"])
    run(api, rescore=True)
    assert set(results(api).values()) == {(4, "pass")}


def test_a_voided_record_that_no_version_can_score_stops_no_run(api):
    api.post(f"{BANK}/items", {"items": [{"id": "a", "answer_keys": ["B"]}]})
    lettered = {"id": "odd", "responses": [{"item_id": "a", "answer": "B"}]}
    api.post(f"{BANK}/records", {"records": [lettered, PASSING | {"id": "r"}]})
    api.run_job("scoring-runs", {}, ending="failed")
    api.post(f"{BANK}/records/odd/void")
    assert run(api)["issued"] == 1


def test_an_adaptive_sitting_is_mended_by_sending_it_again_with_its_version(api):
    rules = {"min_items": 2, "max_items": 6, "stop": {"confidence": 0.8}, "max_exposure": 1}
    api.put(f"{BANK}/forms/cat", {"items": list(DIFFICULTIES), "adaptive": rules})
    sitting = {"form_id": "cat", "responses": []}
    asking = {"record_id": "r", "responses": sitting["responses"]}
    while item_id := api.post(f"{BANK}/forms/cat/next-item", asking)["item_id"]:
        sitting["responses"] += answered(**{item_id: 1})
    correct(api, 1, reporting={"cuts": [{"label": "pass", "scale_score": 590}]}, retroactive=False)
    assert put(api, "r", sitting, "?version=2")["score"]["flags"] == ["incomplete"]
    for _ in ("mended", "retried"):
        score = put(api, "r", sitting, "?version=1")["score"]
        assert (score["version"], score["level"]) == (1, "pass")
    api.put(f"{BANK}/records/r?version=2", sitting, status=409)
