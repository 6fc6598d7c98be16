"""Adaptive forms over HTTP: from declaring one to correcting its sittings."""

import numpy as np
import pytest

from ogive.engine import Scorer
from ogive.engine.adaptive.rules import Rules
from ogive.engine.adaptive.simulation import administer
from ogive.engine.pool import PoolContent
from ogive.engine.simulation import standard_bank
from ogive.service.cli.simulated import as_records
from ogive.service.domain.forms import forms
from ogive.service.domain.scoring.cache import Scorers
from tests.support.api import BANK, places
from tests.support.databases import on_sqlite
from tests.support.pools import adaptive_form, as_bank, ids_of, mixed_pool, sitting_of

POOL, CONTENT = mixed_pool(60)
IDS, FORM = ids_of(POOL), f"{BANK}/forms/cat"
SCORER = Scorer(POOL, POOL.items)
RULES = {"min_items": 5, "max_items": 15, "stop": {"confidence": 0.95}, "max_exposure": 1}


@pytest.fixture(autouse=True)
def repeatable_secrets(monkeypatch):
    monkeypatch.setattr(forms, "token_bytes", np.random.default_rng(1).bytes)


def cut_at(theta):
    return {"cuts": [{"label": "pass", "theta": theta}]}


def set_up(api, rules=RULES, reporting=None, **form):
    items, version = as_bank(POOL, CONTENT)
    api.create_bank([*items, *({"id": f"s{at}", "status": "pretest"} for at in range(3))])
    api.put(FORM, {"items": IDS, "adaptive": rules} | form, status=201)
    return api.post(f"{BANK}/versions", version | {"reporting": reporting or cut_at(0)})


def ask(api, responses=(), record_id="r", status=None, key=None, **more):
    body = {"record_id": record_id, "responses": responses} | more
    return api.post(f"{FORM}/next-item", body, status=status, key=key)


def sit(api, record_id="r", is_right=lambda responses: True, responses=(), **more):
    responses = list(responses)
    while not (step := ask(api, responses, record_id, **more))["stop"]:
        most = 2 if step["item_id"] in IDS[1::4] else 1
        given = {name: step[name] for name in ("item_id", "scheduled_options")}
        responses.append(given | {"score": most * is_right(responses)})
    assert step["item_id"] is step["scheduled_options"] is None
    return responses, step["stop"]


def theta_of(responses):
    answers = {r["item_id"]: (r["score"], r["scheduled_options"]) for r in responses}
    counted = {name: answer for name, answer in answers.items() if name in IDS}
    return float(SCORER.score(sitting_of(POOL, counted)).theta[0])


def is_below_the_cut(responses):
    """Answering right just then keeps a sitting undecided for long."""
    return theta_of(responses) < 0


def submit(api, responses, record_id="r", query=""):
    return api.put(f"{BANK}/records/{record_id}{query}", {"form_id": "cat", "responses": responses})


def current(api, record_id="r"):
    return api.get(f"{BANK}/records/{record_id}/score")["score"]


def correct(api, version=1, **changes):
    return api.post(f"{BANK}/versions", {"from_version": version, "activate": True} | changes)


def test_only_a_sitting_that_reached_a_stop_gets_a_level(api):
    set_up(api, RULES | {"pretest_items": 2}, pretest=["s0", "s1", "s2"])
    responses, stop = sit(api, key=api.create_key("submit"))
    issued = submit(api, responses)["score"]
    assert (stop, issued["level"], issued["items_scored"]) == ("decided", "pass", 5)
    assert len(issued["unscored_items"]) == 2
    assert issued["theta"] == pytest.approx(theta_of(responses), abs=1e-6)

    responses, _ = sit(api, "long", is_below_the_cut)
    assert len(responses) > 10
    for end in range(3, len(responses)):
        quit_at = api.post(f"{BANK}/score", {"form_id": "cat", "responses": responses[:end]})
        assert (quit_at["level"], quit_at["flags"][0]) == (None, "incomplete")
    assert submit(api, responses, "long")["score"]["level"]


@on_sqlite
def test_any_process_gives_the_same_item_and_no_one_else_can_work_it_out(api):
    rules = {"max_items": 4, "max_exposure": 0.3, "blueprint": {"X": 2, "Y": 1, "Z": 1}}
    set_up(api, rules)
    responses, stop = sit(api)
    assert stop == "max_items"
    assert sorted(CONTENT.domains[r["item_id"]] for r in responses) == list("XXYZ")
    firsts = [ask(api, record_id=f"r{at}") for at in range(12)]
    assert list(firsts[0]) == ["item_id", "scheduled_options", "version", "stop"]
    api.services.scorers = Scorers()
    assert sit(api)[0] == responses
    assert ask(api, responses[2::-1])["item_id"] == responses[3]["item_id"]
    api.put(FORM, {"items": IDS, "adaptive": rules}, status=200)
    assert [ask(api, record_id=f"r{at}") for at in range(12)] == firsts
    api.delete(FORM)
    api.put(FORM, {"items": IDS, "adaptive": rules})
    assert [ask(api, record_id=f"r{at}") for at in range(12)] != firsts
    assert "secret" not in str([api.get(FORM), api.get(f"{BANK}/forms"), api.get("/v1/audit-log")])


@on_sqlite
def test_withdrawn_items_are_never_given(api):
    set_up(api, {"max_items": 6, "max_exposure": 1})
    usual = [response["item_id"] for response in sit(api)[0]]
    api.post(f"{BANK}/items", {"items": [{"id": usual[0], "status": "retired"}]})
    correct(api, exclude_items=[usual[1]], credit_items=[usual[2]])
    api.delete(FORM)
    api.put(FORM, {"items": [*IDS, "s0"], "adaptive": {"max_items": 45}})
    responses, _ = sit(api)
    assert not {*usual[:3], "s0"} & {response["item_id"] for response in responses}
    assert submit(api, responses)["score"]["level"] == "pass"

    correct(api, 2, exclude_items=IDS[40:])
    assert "short" in ask(api, record_id="new", status=409)["detail"]
    assert "short" in api.get(FORM)["obstacles"][0]
    assert ask(api, responses[:2])["item_id"]


@on_sqlite
def test_a_sitting_stays_on_its_version(api):
    set_up(api)
    whole, _ = sit(api)
    submit(api, sit(api, "held")[0], "held", "?hold=true")
    correct(api, reporting=cut_at(2.2))
    assert [ask(api, whole, version=number)["stop"] for number in (2, None)] == [None, "decided"]
    assert sit(api, responses=whole[:2], version=1)[0] == whole
    assert api.post(f"{FORM}/next-item?version=1", {"record_id": "r"})["version"] == 1
    assert submit(api, whole, query="?version=1")["score"]["level"] == "pass"
    # Its first score comes from the correction, and its stop from the version that gave it.
    api.run_job("scoring-runs", {"rescore": True, "record_ids": ["held"]})
    assert (current(api, "held")["version"], current(api, "held")["flags"]) == (2, [])

    draft = correct(api, 2, exclude_items=[IDS[0]], activate=False)["version"]
    assert ask(api, version=draft)["version"] == draft
    ask(api, version=draft, key=api.create_key("score"), status=403)


@on_sqlite
def test_corrections_neither_take_a_stop_away_nor_give_one(api):
    set_up(api)
    whole, _ = sit(api)
    unfinished = sit(api, "quit", is_below_the_cut)[0][:7]
    submit(api, whole)
    assert "incomplete" in submit(api, unfinished, "quit")["score"]["flags"]
    uploaded_whole, _ = sit(api, "uploaded")
    uploaded = {"id": "uploaded", "form_id": "cat", "responses": uploaded_whole}
    api.post(f"{BANK}/records", {"records": [uploaded]})
    api.run_job("scoring-runs", {})

    correct(api, exclude_items=[whole[0]["item_id"]], reporting=cut_at(-2))
    assert ask(api, whole, version=2)["stop"] is None
    assert ask(api, unfinished, "quit", version=2)["stop"] == "decided"
    assert not api.run_job("scoring-runs", {"rescore": True})["result"]["level_changes"]
    after = [current(api, name) for name in ("r", "uploaded", "quit")]
    assert [(s["version"], s["level"]) for s in after] == [(2, "pass"), (2, "pass"), (2, None)]
    assert after[0]["items_scored"] == 4

    mended = [*whole[:-1], whole[-1] | {"score": 0}]
    assert submit(api, mended, query="?replace=true")["score"]["level"] == "pass"
    assert submit(api, whole[:-1], query="?replace=true")["score"]["level"] is None
    correct(api, 2, exclude_items=[response["item_id"] for response in uploaded_whole[1:3]])
    api.run_job("scoring-runs", {"rescore": True})
    assert {*current(api, "uploaded")["flags"]} - {"influential_response"} == {"too_few_items_left"}


@on_sqlite
def test_a_comparison_of_versions_keeps_stops(api):
    set_up(api)
    submit(api, sit(api)[0])
    correct(api, reporting=cut_at(2.2))
    found = api.run_job("version-comparisons", {"from_version": 1, "version": 2})["result"]
    assert [move["after"] is None for move in found["levels"]] == [False]


@on_sqlite
def test_raw_scores_are_for_fixed_forms_alone(api):
    set_up(api)
    raw_cut = {"cuts": [{"label": "pass", "raw_score": 6}], "method": "summed_eap"}
    on_it = {"cuts": [{"label": "pass", "raw_score": 6, "form_id": "cat"}]}
    for reporting, fault in [
        (raw_cut, ("ambiguous_raw_score", "reporting.cuts[0].items")),
        (on_it, ("adaptive_form", "reporting.cuts[0].form_id")),
        (cut_at(4), ("cut_out_of_reach", "reporting.cuts[0]")),
    ]:
        request = {"from_version": 1, "reporting": reporting}
        assert places(api.post(f"{BANK}/versions", request, status=422)) == [fault]
    api.get(f"{FORM}/conversion-table", status=409)
    api.post(f"{BANK}/schedules", {"form_id": "cat"}, status=422)

    api.put(f"{BANK}/forms/A", {"items": IDS[2::4][:10]})
    correct(api, reporting=raw_cut)
    fixed = [{"item_id": name, "correct": True} for name in IDS[2::4][:10]]
    papers = [("A", fixed), ("cat", sit(api)[0]), ("A", fixed[:3])]
    records = [{"id": f"r{n}", "form_id": f, "responses": r} for n, (f, r) in enumerate(papers)]
    scores = api.post(f"{BANK}/score/batch?include=domains", {"records": records})["scores"]
    assert [(s["method"], s["level"]) for s in scores] == [
        ("summed_eap", "pass"),
        ("eap", "pass"),
        ("summed_eap", None),
    ]
    paper = {"form_id": "cat", "responses": papers[1][1]}
    assert api.post(f"{BANK}/score?method=summed_eap", paper)["level"] is None


@on_sqlite
@pytest.mark.parametrize(("is_from_an_earlier_release", "method"), [(False, "wle"), (True, "eap")])
def test_under_tcc_a_sitting_is_not_shrunk_unless_its_edition_began_so(
    api, is_from_an_earlier_release, method
):
    set_up(api, reporting=cut_at(0) | {"method": "tcc"})
    if is_from_an_earlier_release:
        with api.services.changing("exam") as (connection, _):
            connection.exec_driver_sql(
                "UPDATE versions SET reporting = json_remove(reporting, '$.shrinks_adaptive')"
            )
    correct(api, credit_items=[IDS[0]], reporting={"method": "tcc"})
    score = submit(api, sit(api)[0])["score"]
    assert (score["version"], score["method"], score["level"]) == (2, method, "pass")


@on_sqlite
def test_bad_forms_and_calls_name_their_place(api):
    set_up(api)
    for rules, fault in [
        ({"min_items": 9, "max_items": 8}, ("value_error", "adaptive")),
        ({"max_items": 8, "stop": {}}, ("value_error", "adaptive.stop")),
        ({"max_items": 8, "blueprint": {"X": 0.7, "Y": 0.7}}, ("value_error", "adaptive")),
        ({"max_items": 8, "blueprint": {"x": 0.5}}, ("pool_too_small", "adaptive.blueprint")),
        ({"max_items": 55}, ("pool_too_small", "adaptive.max_items")),
        ({"max_items": 20, "max_exposure": 0.2}, ("pool_too_small", "adaptive.max_exposure")),
        ({"max_items": 8, "pretest_items": 1}, ("too_few_items", "adaptive.pretest_items")),
    ]:
        assert places(api.put(FORM, {"items": IDS, "adaptive": rules}, status=422)) == [fault]
    stranger = [{"item_id": "s0", "correct": True}]
    assert places(ask(api, stranger, status=422)) == [("not_on_form", "responses[0].item_id")]
    api.post(f"{FORM}/next-item?version=1", {"record_id": "r", "version": 2}, status=422)
    ask(api, version=7, status=404)
    api.put(f"{BANK}/forms/A", {"items": IDS})
    api.post(f"{BANK}/forms/A/next-item", {"record_id": "r"}, status=409)
    api.post(f"{BANK}/forms/B/next-item", {"record_id": "r"}, status=404)
    submit(api, sit(api)[0])
    api.put(FORM, {"items": IDS, "adaptive": RULES | {"min_items": 4}}, status=409)
    api.put(FORM, {"items": IDS}, status=409)
    correct(api, reporting={"cuts": []})
    assert "no cut" in ask(api, record_id="new", status=409)["detail"]


@on_sqlite
def test_enemies_must_be_other_items_of_the_bank(api):
    api.create_bank([{"id": "a", "enemies": ["b"]}, "b"])
    problem = api.post(f"{BANK}/items", {"items": [{"id": "c", "enemies": ["c", "d"]}]}, status=422)
    assert [code for code, _ in places(problem)] == ["duplicate_item", "unknown_item"]
    api.delete(f"{BANK}/items/b", status=409)
    api.post(f"{BANK}/items", {"items": [{"id": "a", "enemies": None}]})
    api.delete(f"{BANK}/items/b")


@on_sqlite
def test_enemies_go_through_item_files(api):
    def upload(text, **options):
        return api.post(
            f"{BANK}/items", content=text, headers={"PoolContent-Type": "text/csv"}, **options
        )

    api.create_bank(["x,y", {"id": "z", "enemies": ["x,y"]}])
    upload('item_id,enemies\na,"b, c"\nb,c|z\nc,\n')
    listed = [item["enemies"] for item in api.get(f"{BANK}/items")["items"]]
    assert listed == [None, ["x,y"], ["b", "c"], ["c", "z"], None]
    assert upload(api.get(f"{BANK}/items", headers={"Accept": "text/csv"}))["unchanged"] == 5
    problem = upload("item_id,enemies\na,typo\n", status=422)
    assert places(problem) == [("unknown_item", (2, "enemies"))]


@on_sqlite
def test_a_simulation_shows_what_the_form_would_do(api):
    set_up(api, RULES | {"pretest_items": 1}, pretest=["s0", "s1"])
    found = api.run_job("simulations", {"form_id": "cat", "examinees": 1000})["result"]
    assert found["overall"]["length"] == pytest.approx(
        sum(int(length) * share for length, share in found["lengths"].items())
    )
    assert found["stops"]["decided"] + found["stops"]["max_items"] == pytest.approx(1)
    middle, top = found["by_ability"][5], found["by_ability"][-1]
    assert middle["length"] > top["length"] + 3
    (cut,) = found["cuts"]
    assert cut["pass_rate"] == pytest.approx(0.5, abs=0.05)
    assert 0.85 < cut["accuracy"] == pytest.approx(1 - cut["false_passes"] - cut["false_fails"])
    assert (found["max_exposure"], found["warnings"]) == (pytest.approx(1), [])
    assert found["exposure"]["s0"] + found["exposure"]["s1"] == pytest.approx(1)
    assert {found["exposure"][name] for name in found["unused_items"]} == {0}

    abler = {"form_id": "cat", "examinees": 200, "population": {"mean": 1.5, "sd": 0.5}}
    assert api.run_job("simulations", abler)["result"]["cuts"][0]["pass_rate"] > 0.95
    api.put(FORM, {"items": IDS[20:], "adaptive": RULES | {"max_exposure": 0.15}})
    found = api.run_job("simulations", {"form_id": "cat", "examinees": 1000})["result"]
    assert [warning["code"] for warning in found["warnings"]] == ["overexposed"]


@on_sqlite
def test_adaptive_sittings_calibrate_as_one_population(api):
    truth, rng = standard_bank("rasch", 30, seed=1), np.random.default_rng(1)
    form = adaptive_form(truth, Rules(12, 12, max_exposure=0.6))
    form.eligibility[:] = 0.6
    records = as_records(administer(form, rng.normal(size=1000), rng).responses(truth))
    api.create_bank(as_bank(truth, PoolContent())[0])
    api.put(FORM, {"items": ids_of(truth), "adaptive": {"max_items": 12}})
    api.post(f"{BANK}/records", {"records": [each | {"form_id": "cat"} for each in records]})
    found = api.calibrate("rasch")["result"]
    assert len(found["groups"]) == 1
    true_b = {curve["item_id"]: curve["b"] for curve in truth.curves()}
    pairs = [(true_b[curve["item_id"]], curve["b"]) for curve in found["curves"]]
    assert np.polyfit(*np.transpose(pairs), 1)[0] == pytest.approx(1, abs=0.1)
