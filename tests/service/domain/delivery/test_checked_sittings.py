"""Adaptive sittings are checked against their forms, through edits, retakes and time-outs."""

from datetime import timedelta

import numpy as np
import pytest

from ogive.service.domain.delivery import starts
from ogive.service.domain.forms import forms
from ogive.service.domain.forms.tables import forms as form_rows
from ogive.service.domain.scoring.cache import Scorers
from tests.support.api import BANK
from tests.support.databases import on_sqlite
from tests.support.pools import as_bank, ids_of, mixed_pool
from tests.support.sittings import sit_adaptive

POOL, CONTENT = mixed_pool(60)
IDS, FORM = ids_of(POOL), f"{BANK}/forms/cat"
RULES = {"min_items": 4, "max_items": 8, "stop": {"se": 0.05}, "max_exposure": 0.4}
OTHER_ITEMS, CSV = "not the form's items", {"Content-Type": "text/csv"}


@pytest.fixture(autouse=True)
def repeatable_secrets(monkeypatch):
    monkeypatch.setattr(forms, "token_bytes", np.random.default_rng(1).bytes)


def set_up(api, **rules):
    items, version = as_bank(POOL, CONTENT)
    api.create_bank([*items, *({"id": f"s{at}", "status": "pretest"} for at in range(3))])
    form = {"items": IDS, "pretest": ["s0", "s1", "s2"]}
    api.put(FORM, form | {"adaptive": RULES | {"pretest_items": 1} | rules})
    api.post(f"{BANK}/versions", version | {"reporting": {"cuts": [{"label": "pass", "theta": 0}]}})


def all_right(item_id, _):
    return 2 if item_id in IDS[1::4] else 1


def by_turns(item_id, responses):
    return all_right(item_id, responses) * (len(responses) % 2)


def sit(api, record_id="r", points=by_turns, **more):
    return sit_adaptive(api, "cat", record_id, points, **more)


def put(api, responses, record_id="r", query="", **more):
    body = {"form_id": "cat", "responses": responses} | more
    return api.put(f"{BANK}/records/{record_id}{query}", body)


def upload(api, responses, record_id="r", query=""):
    record = {"id": record_id, "form_id": "cat", "responses": responses}
    return api.post(f"{BANK}/records{query}", {"records": [record]})


def reason(api, record_id="r"):
    return api.get(f"{BANK}/records/{record_id}")["hold_reason"]


def items_of(responses):
    return {response["item_id"] for response in responses}


def right_ones(responses):
    return [response for response in responses if response["score"]]


def forget_everything(api):
    api.services.scorers = Scorers()
    api.services.recent_starts.clear()


def test_a_sitting_that_the_form_could_not_have_given_is_held_until_it_is_mended(api):
    set_up(api)
    honest = sit(api)
    receipt = put(api, right_ones(honest))
    assert (receipt["score"], receipt["held"], reason(api)) == (None, True, OTHER_ITEMS)
    assert receipt["hold_reason"] == OTHER_ITEMS
    spare = next(name for name in IDS[2::4] if name not in items_of(honest))
    put(api, [*honest, {"item_id": spare, "score": 1}], query="?replace=true")
    assert reason(api) == "past the form's stop"
    assert put(api, honest[::-1], query="?replace=true")["score"]["level"]
    assert reason(api) is None

    assert put(api, right_ones(honest), query="?replace=true")["held"]
    api.get(f"{BANK}/records/r/score", status=404)
    assert put(api, honest, "another")["held"]


@on_sqlite
def test_a_key_may_not_be_moved(api):
    set_up(api)
    honest = sit(api, points=all_right)
    turn, domc = next((at, each) for at, each in enumerate(honest) if each["scheduled_options"])
    put(api, [*honest[:turn], domc | {"scheduled_options": domc["scheduled_options"] % 4 + 1}])
    assert reason(api) == "not the form's key positions"


@on_sqlite
def test_a_release_stands_and_a_mend_leaves_other_holds(api):
    set_up(api)
    put(api, altered := right_ones(sit(api)))
    api.post(f"{BANK}/records/r/release", {})
    assert put(api, altered)["score"]
    assert put(api, altered, query="?replace=true", examinee_id="e")["score"]

    honest = sit(api, "watched")
    put(api, right_ones(honest), "watched", "?hold_reason=proctor")
    assert put(api, honest, "watched", "?replace=true")["held"]
    assert reason(api, "watched") == "proctor"


@on_sqlite
def test_uploads_are_checked_and_undoing_one_brings_back_the_hold_or_the_score(api):
    set_up(api)
    honest = sit(api)
    upload(api, right_ones(honest))
    assert reason(api) == OTHER_ITEMS
    mend = upload(api, honest, query="?replace=true")
    assert reason(api) is None
    api.post(f"{BANK}/uploads/{mend['upload_id']}/undo")
    assert reason(api) == OTHER_ITEMS

    put(api, honest, query="?replace=true")
    remarked = [honest[0] | {"score": 1}, honest[1] | {"score": 0}, *honest[2:]]
    issued = put(api, remarked, query="?replace=true")["score"]
    spoiling = upload(api, right_ones(honest), query="?replace=true")
    api.get(f"{BANK}/records/r/score", status=404)
    api.post(f"{BANK}/uploads/{spoiling['upload_id']}/undo")
    assert api.get(f"{BANK}/records/r/score")["score"] == issued


def test_nothing_that_changes_during_a_sitting_changes_its_items(api):
    set_up(api, blueprint={"X": 0.5})
    whole = sit(api)
    first, second, third, fourth = [r["item_id"] for r in whole if r["item_id"] in IDS][:4]
    edits = [
        {"id": first, "status": "retired"},
        {"id": second, "domain": "Elsewhere"},
        {"id": third, "enemies": [fourth]},
    ]
    api.post(f"{BANK}/items", {"items": edits})
    api.run_job("tunings", {})
    api.post(f"{BANK}/versions", {"from_version": 1, "exclude_items": [fourth], "activate": True})
    forget_everything(api)
    assert sit(api) == whole
    assert put(api, whole)["score"]["level"]
    assert api.get(f"{BANK}/records/r")["pinned_version"] == 1
    assert not {first, fourth} & items_of(sit(api, "later"))


def test_a_retake_has_new_items_whatever_becomes_of_the_earlier_sittings(api):
    set_up(api, max_exposure=1)
    first, late = sit(api, "first"), sit(api, "late", all_right)
    put(api, first, "first", examinee_id="e")
    api.post(f"{BANK}/records/first/void", {})
    assert items_of(first) & items_of(sit(api, "stranger", examinee_id="f"))
    retake = sit(api, examinee_id="e")
    assert len(retake) == len(first)
    assert not items_of(first) & items_of(retake)

    put(api, late, "late", examinee_id="e")
    api.delete(f"{BANK}/records/first")
    forget_everything(api)
    assert sit(api, examinee_id="e") == retake
    assert put(api, retake, examinee_id="e")["score"]["level"]
    assert not items_of(sit(api, "third", examinee_id="e")) & items_of(late + retake) - {
        "s0",
        "s1",
        "s2",
    }


@on_sqlite
def test_when_time_runs_out_the_rest_count_as_wrong(api):
    set_up(api)
    so_far = [each | {"seconds": 30} for each in sit(api, points=all_right, until=6)]
    looped = sit(api, points=lambda *_: 0, responses=so_far)
    receipt = put(api, so_far, timed_out=True)
    assert receipt["score"] == api.post(f"{BANK}/score", {"form_id": "cat", "responses": looped})
    assert (receipt["score"]["items_scored"], bool(receipt["score"]["level"])) == (8, True)
    assert put(api, so_far, timed_out=True) == receipt
    stored = api.get(f"{BANK}/records/r")["responses"]
    assert [r["item_id"] for r in stored] == [r["item_id"] for r in looped]
    assert [r.get("unanswered") or r["seconds"] for r in stored] == [30] * 6 + ["not_reached"] * 3


@on_sqlite
def test_a_form_can_judge_a_sitting_as_it_stands(api):
    set_up(api, out_of_time="as_it_stands")
    so_far = sit(api, points=all_right, until=6)
    score = put(api, so_far, timed_out=True)["score"]
    alone = api.post(f"{BANK}/score", {"form_id": "cat", "responses": so_far})
    assert (score["level"], score["items_scored"]) == ("pass", 5)
    assert (score["theta"], alone["level"]) == (alone["theta"], None)
    stored = api.get(f"{BANK}/records/r")["responses"]
    assert api.post(f"{FORM}/next-item", {"record_id": "r", "responses": stored})["stop"]
    api.post(f"{BANK}/versions", {"from_version": 1, "credit_items": [IDS[0]], "activate": True})
    api.run_job("scoring-runs", {"rescore": True})
    rescored = api.get(f"{BANK}/records/r/score")["score"]
    assert [rescored[name] for name in ("version", "level", "items_scored")] == [2, "pass", 5]

    wrong, last = (whole := sit(api, "picky", lambda *_: 0))[:-2], whole[-1]
    hidden = {name: whole[-2][name] for name in ("item_id", "scheduled_options")}
    assert put(api, [*wrong, hidden | {"unanswered": "not_reached"}, last], "picky")["held"]


@on_sqlite
@pytest.mark.parametrize("rule", ["rest_wrong", "as_it_stands"])
def test_leaving_early_never_passes(api, rule):
    set_up(api, out_of_time=rule)
    receipts = [
        put(api, sit(api, "left", all_right, until=6), "left"),
        put(api, sit(api, "slow", all_right, until=3), "slow", timed_out=True),
    ]
    assert {(r["score"]["level"], r["score"]["flags"][0]) for r in receipts} == {
        (None, "incomplete")
    }
    refusal = api.put(f"{BANK}/records/x", {"responses": [], "timed_out": True}, status=422)
    assert refusal["errors"][0]["path"] == "timed_out"


@on_sqlite
@pytest.mark.parametrize(("rule", "scored"), [("rest_wrong", 8), ("as_it_stands", 5)])
def test_a_file_ends_a_sitting_with_the_item_that_was_not_reached(api, rule, scored):
    set_up(api, out_of_time=rule)
    rows = ["record_id,item_id,score,scheduled_options,unanswered"]
    for record_id, until in (("whole", None), ("slow", 7), ("other", None)):
        for turn, each in enumerate(sit(api, record_id, all_right, until=until), 1):
            score, why = ("", "not_reached") if turn == until else (each["score"], "")
            rows.append(
                f"{record_id},{each['item_id']},{score},{each['scheduled_options'] or ''},{why}"
            )
    text, path = "\n".join([rows[0], *sorted(rows[1:])]), f"{BANK}/records?form_id=cat"
    assert api.post(path, content=text, headers=CSV)["created"] == 3
    assert api.post(path, content=text, headers=CSV)["unchanged"] == 3
    api.run_job("scoring-runs", {})
    found = [
        api.get(f"{BANK}/records/{name}/score")["score"] for name in ("whole", "slow", "other")
    ]
    assert [score["items_scored"] for score in found] == [8, scored, 8]
    assert all(score["level"] for score in found)


@on_sqlite
def test_a_form_cannot_change_under_a_sitting_but_can_be_reordered(api, monkeypatch):
    set_up(api)
    whole, form = (
        sit(api),
        {"pretest": ["s0", "s1", "s2"], "adaptive": RULES | {"pretest_items": 1}},
    )
    api.put(FORM, form | {"items": IDS[::-1]}, status=200)
    assert sit(api) == whole
    assert "a sitting began" in api.put(FORM, form | {"items": IDS[20:]}, status=409)["detail"]
    monkeypatch.setattr(starts, "LONGEST_SITTING", timedelta(0))
    api.put(FORM, form | {"items": IDS[20:]}, status=200)
    assert put(api, sit(api))["score"]["level"]


@on_sqlite
def test_a_new_form_limits_exposure_as_far_as_its_pool_allows(api):
    set_up(api)
    for name, pool, rules, limit in [
        ("large", IDS, {"max_items": 5}, 0.25),
        ("scarce", IDS, {"max_items": 10, "blueprint": {"X": 0.6}}, 0.6),
        ("small", IDS[20:30], {"max_items": 8}, 0.9),
        ("whole", IDS[20:28], {"max_items": 8}, 1),
        ("open", IDS, {"max_items": 5, "max_exposure": 1}, 1),
    ]:
        form = api.put(f"{BANK}/forms/{name}", {"items": pool, "adaptive": rules})
        assert form["adaptive"]["max_exposure"] == limit
        responses = sit_adaptive(api, name, name, by_turns)
        assert put(api, responses, name, form_id=name)["score"]["level"]
    firsts = {
        name: {
            sit_adaptive(api, name, str(at), by_turns, until=1)[0]["item_id"] for at in range(12)
        }
        for name in ("large", "open")
    }
    assert len(firsts["large"]) > len(firsts["open"]) == 1


@on_sqlite
@pytest.mark.parametrize("stored_limit", [None, 0.25])
def test_a_used_form_can_be_sent_again_and_keeps_its_limit(api, stored_limit):
    set_up(api)
    sent = {"items": IDS, "adaptive": {"max_items": 5}}
    rules = api.put(FORM, sent)["adaptive"] | {"max_exposure": stored_limit}
    with api.services.changing("exam") as (connection, _):  # 0.2.0 stored no limit
        connection.execute(form_rows.update().values(adaptive=rules))
    put(api, sit(api))
    api.post(f"{BANK}/items", {"items": [{"id": name, "status": "retired"} for name in IDS[15:]]})
    for again in (sent, sent | {"adaptive": rules}):
        assert api.put(FORM, again, status=200)["adaptive"] == rules
