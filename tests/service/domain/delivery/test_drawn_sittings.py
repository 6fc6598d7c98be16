"""Drawn forms over HTTP: from declaring one to calibrating on its sittings."""

from collections import Counter

import numpy as np
import pytest

from ogive.engine import Scorer
from ogive.service.domain.forms import forms
from tests.support.api import BANK, places
from tests.support.drawn import draw, sit_drawn
from tests.support.pools import as_bank, ids_of, mixed_pool, sitting_of

POOL, CONTENT = mixed_pool(96)
IDS, FORM = ids_of(POOL), f"{BANK}/forms/drawn"
MOST = {item.id: item.max_score for item in POOL.items}
RULES = {"length": 18, "blueprint": {"X": 8, "Y": 6}}
SEEDS = ["s0", "s1", "s2"]
PASS = {"cuts": [{"label": "pass", "theta": 0}]}


@pytest.fixture(autouse=True)
def repeatable_secrets(monkeypatch):
    monkeypatch.setattr(forms, "token_bytes", np.random.default_rng(1).bytes)


def set_up(api, reporting=PASS, **form):
    items, version = as_bank(POOL, CONTENT)
    api.create_bank([*items, *({"id": seed, "status": "pretest"} for seed in SEEDS)])
    declared = api.put(FORM, {"items": IDS, "drawn": RULES} | form, status=201)
    api.post(f"{BANK}/versions", version | {"reporting": reporting})
    return declared


def full_marks(item_id, count):
    return MOST.get(item_id, 1)


def ids_in(found):
    return [each["item_id"] for each in found]


def submit(api, body, record_id="r", query="", **options):
    return api.put(f"{BANK}/records/{record_id}{query}", body, **options)


def hold_of(api, record_id="r"):
    return api.get(f"{BANK}/records/{record_id}").get("hold_reason")


@pytest.mark.parametrize("method", ["eap", "tcc", "summed_eap"])
def test_a_platform_draws_a_form_and_gets_its_score(api, method):
    declared = set_up(
        api, PASS | {"method": method}, pretest=SEEDS, drawn=RULES | {"pretest_items": 2}
    )
    assert declared["drawn"]["max_exposure"] == 0.5  # twice 8 of 32
    key = api.create_key("submit")
    body, version = sit_drawn(api, "r", lambda item, _: int(item[-1] > "2"), key=key)
    counted = [each for each in body["responses"] if each["item_id"] in IDS]
    assert Counter(CONTENT.domains[item] for item in ids_in(counted)) == {"X": 8, "Y": 6, "Z": 4}
    assert all((r["scheduled_options"] is not None) == (r["item_id"] in IDS[::4]) for r in counted)
    score = submit(api, body, key=key, status=201)["score"]
    answers = {each["item_id"]: (each["score"], each["scheduled_options"]) for each in counted}
    alone = Scorer(POOL, POOL.items).score(sitting_of(POOL, answers), method)
    assert score["theta"] == pytest.approx(alone.theta[0])
    assert (score["version"], score["method"], score["items_scored"]) == (version, method, 18)
    assert len(score["unscored_items"]) == 2
    assert score["level"] is not None


def test_a_request_keeps_its_form_whatever_happens_to_the_bank(api):
    set_up(api, pretest=SEEDS[:1])
    first, (body, _) = draw(api, "r", "e"), sit_drawn(api, "r", full_marks, "e")
    assert ids_in(draw(api, "other")["items"]) != ids_in(first["items"])
    submit(api, sit_drawn(api, "elsewhere", full_marks, "e")[0], "elsewhere")
    retired, excluded = [item for item in ids_in(first["items"]) if item in IDS][:2]
    api.post(f"{BANK}/items", {"items": [{"id": retired, "status": "retired"}]})
    api.put(FORM, {"items": IDS, "drawn": RULES, "pretest": SEEDS[1:]})
    correction = {"from_version": 1, "exclude_items": [excluded], "activate": True}
    api.post(f"{BANK}/versions", correction)
    assert draw(api, "r", "e") == first
    score = submit(api, body)["score"]
    assert (score["version"], score["items_scored"], score["level"]) == (2, 17, "pass")
    for at in range(30):
        later = draw(api, f"later {at}")
        assert (later["version"], len(later["items"])) == (2, 20)
        assert not {retired, excluded, SEEDS[0]}.intersection(ids_in(later["items"]))


def test_a_sitting_stays_in_the_edition_that_drew_it(api):
    set_up(api)
    body, _ = sit_drawn(api, "r", full_marks)
    harder = {"cuts": [{"label": "pass", "theta": 1}]}
    change = {"from_version": 1, "reporting": harder, "retroactive": False, "activate": True}
    api.post(f"{BANK}/versions", change)
    assert submit(api, body)["score"]["version"] == 1


def test_a_retake_has_no_item_that_the_candidate_has_seen(api):
    set_up(api)
    seen = set()
    for attempt in "abc":
        body, _ = sit_drawn(api, attempt, full_marks, "e")
        assert seen.isdisjoint(ids_in(body["responses"]))
        seen.update(ids_in(body["responses"]))
        assert submit(api, body, attempt)["score"]["level"] == "pass"


def test_a_sitting_that_is_not_its_draw_is_held(api):
    set_up(api)

    def exchanged(responses):
        other = next(item for item in IDS[2::4] if item not in ids_in(responses))
        return [*responses[1:], {"item_id": other, "score": 1}]

    def with_other_keys(responses):
        return [
            r | {"scheduled_options": (k := r["scheduled_options"]) and k % 4 + 1}
            for r in responses
        ]

    changes = {
        "exchanged": (exchanged, "not the form's items"),
        "longer": (lambda own: own[:1] + exchanged(own), "not the form's items"),
        "keys": (with_other_keys, "not the form's key positions"),
    }
    for record_id, (change, reason) in changes.items():
        body, _ = sit_drawn(api, record_id, full_marks)
        receipt = submit(api, body | {"responses": change(body["responses"])}, record_id)
        assert (receipt["score"], receipt["held"], hold_of(api, record_id)) == (None, True, reason)
        assert submit(api, body, record_id, "?replace=true")["score"]["level"] == "pass"
    assert submit(api, body, "never drawn")["held"]


def test_dropping_the_wrong_answers_gives_no_level(api):
    set_up(api)
    body, _ = sit_drawn(api, "r", full_marks)
    score = submit(api, body | {"responses": body["responses"][1:]})["score"]
    assert (score["level"], score["flags"]) == (None, ["incomplete"])
    unanswered = {"item_id": body["responses"][0]["item_id"], "unanswered": "not_reached"}
    whole = body | {"responses": [*body["responses"][:0:-1], unanswered]}
    assert submit(api, whole, query="?replace=true")["score"]["level"] == "pass"


def test_a_wide_file_has_blanks_for_the_items_that_were_not_drawn(api):
    items = {f"q{at:02}": at / 20 - 1 for at in range(40)}
    api.create_bank(items)
    api.put(FORM, {"items": [*items], "drawn": {"length": 10}})
    api.import_version(items, reporting=PASS)
    given = {record_id: ids_in(draw(api, record_id)["items"]) for record_id in "ab"}
    rows = [["record_id", "form_id", *items]] + [
        [record_id, "drawn", *("1" if item in given[own] else "" for item in items)]
        for record_id, own in zip("abc", "aba", strict=True)
    ]
    content, headers = "\n".join(map(",".join, rows)), {"Content-Type": "text/csv"}
    api.post(f"{BANK}/records", content=content, headers=headers)
    api.run_job("scoring-runs", {})
    scores = {each["record_id"]: each["score"] for each in api.get(f"{BANK}/scores")["items"]}
    found = {name: (own["items_scored"], own["level"]) for name, own in scores.items()}
    assert found == {"a": (10, "pass"), "b": (10, "pass")}
    assert hold_of(api, "c") == "not the form's items"


@pytest.mark.parametrize(
    ("form", "fault"),
    [
        ({"drawn": {"length": 97}}, ("pool_too_small", "drawn.length")),
        ({"drawn": {"length": 5, "blueprint": {"x": 5}}}, ("pool_too_small", "drawn.blueprint")),
        ({"drawn": RULES | {"max_exposure": 0.2}}, ("pool_too_small", "drawn.max_exposure")),
        ({"drawn": RULES | {"pretest_items": 1}}, ("too_few_items", "drawn.pretest_items")),
        ({"drawn": RULES, "adaptive": {"max_items": 5}}, ("conflicting_fields", "drawn")),
    ],
)
def test_rules_that_cannot_be_met_are_refused(api, form, fault):
    api.create_bank(as_bank(POOL, CONTENT)[0])
    assert places(api.put(FORM, {"items": IDS} | form, status=422)) == [fault]


def test_a_blueprint_is_in_items_or_in_shares(api):
    set_up(api)
    for at, blueprint in enumerate(({"X": 1}, {"X": 0.1}, {"X": 0.1, "Y": 0.5, "Z": 0.4})):
        api.put(f"{FORM}{at}", {"items": IDS, "drawn": {"length": 10, "blueprint": blueprint}})
        given = ids_in(draw(api, "r", form_id=f"drawn{at}")["items"])
        assert (len(given), [CONTENT.domains[item] for item in given].count("X")) == (10, 1)
    for blueprint in ({"X": 11}, {"X": 0.7, "Y": 0.7}, {"X": 2.5}):
        rules = {"length": 10, "blueprint": blueprint}
        assert "adds up to" in str(api.put(FORM, {"items": IDS, "drawn": rules}, status=422))


def test_what_needs_fixed_items_refuses_a_drawn_form(api):
    set_up(api)
    api.get(f"{FORM}/conversion-table", status=409)
    api.post(f"{FORM}/next-item", {"record_id": "r"}, status=409)
    api.post(f"{BANK}/assemblies", {"forms": ["B"], "like": "drawn"}, status=422)
    refused = api.post(f"{BANK}/schedules", {"form_id": "drawn"}, status=422)
    assert places(refused) == [("drawn_form", "form_id")]
    cuts = [{"label": "pass", "raw_score": 12, "form_id": "drawn"}]
    refused = api.post(
        f"{BANK}/versions", {"from_version": 1, "reporting": {"cuts": cuts}}, status=422
    )
    assert places(refused) == [("drawn_form", "reporting.cuts[0].form_id")]
    api.put(f"{BANK}/forms/fixed", {"items": IDS[:5]})
    draw(api, "r", form_id="fixed", status=409)
    draw(api, "r", form_id="absent", status=404)


def test_a_draft_draws_only_for_an_administrator(api):
    set_up(api)
    api.post(f"{BANK}/versions", {"from_version": 1, "exclude_items": IDS[:1], "activate": False})
    assert api.post(f"{FORM}/draws?version=2", {"record_id": "r"})["version"] == 2
    for query in ("?version=2", ""):
        key = api.create_key("submit")
        api.post(f"{FORM}/draws{query}", {"record_id": "r"}, key=key, status=403)


def test_a_form_shows_its_trial_draws_or_why_it_has_none(api):
    set_up(api)
    found = api.get(FORM)
    (cut,) = found["trial"]["cuts"]
    by_curve = dict(zip(POOL.index.labels(), POOL.expected_scores(np.zeros(1))[:, 0], strict=True))
    draws = [draw(api, f"r{at}")["items"] for at in range(40)]
    expected = [sum(by_curve[tuple(item.values())] for item in each) for each in draws]
    assert cut["expected_score"] == pytest.approx(np.mean(expected), abs=0.05)
    assert np.ptp(expected) <= cut["difference"] < 2
    assert 0.7 < cut["consistency"] < cut["accuracy"] < 0.95
    assert 0.25 <= found["trial"]["highest_exposure"] < 0.4
    assert found["trial"]["items_used"] == 96

    gone = [{"id": item, "status": "retired"} for item in IDS[::3][:28]]
    api.post(f"{BANK}/items", {"items": gone})
    assert "The domain 'X' is 4 short" in api.get(FORM)["obstacles"][0]
    assert "The domain 'X' is 4 short" in draw(api, "new", status=409)["detail"]
    assert draw(api, "r0")["items"] == draws[0]


def test_a_form_keeps_its_rules_while_sittings_are_under_way(api):
    set_up(api)
    draw(api, "r")
    shorter = {"items": IDS, "drawn": {"length": 5}}
    api.put(FORM, shorter, status=409)
    api.delete(FORM)
    api.put(FORM, shorter, status=201)
    assert len(draw(api, "r")["items"]) == 5


def test_a_blueprint_must_give_every_section_that_has_a_minimum(api):
    minimums = [{"domain": "Z", "theta": -1}]
    set_up(api, {"cuts": [{"label": "pass", "theta": 0, "minimums": minimums}]})
    assert "'Z' has a minimum" in draw(api, "r", status=409)["detail"]
    api.put(FORM, {"items": IDS, "drawn": {"length": 18, "blueprint": {"Z": 5}}})
    for record_id, failed, level in (("a", None, "pass"), ("b", "Z", "below")):
        marks = {item: MOST[item] * (CONTENT.domains[item] != failed) for item in IDS}
        body, _ = sit_drawn(api, record_id, lambda item, _, marks=marks: marks[item])
        score = submit(api, body, record_id)["score"]
        assert (score["theta"] > 0, score["level"]) == (True, level)


def test_erasing_a_candidate_forgets_their_draws(api):
    set_up(api)
    submit(api, sit_drawn(api, "first", full_marks, "e")[0], "first")
    submit(api, sit_drawn(api, "second", full_marks, "e")[0], "second")
    retake = draw(api, "second", "e")
    api.delete(f"{BANK}/examinees/e")
    assert draw(api, "second", "e") != retake


def test_drawn_sittings_are_calibrated_and_reported_on(api):
    set_up(api, pretest=SEEDS[:1])
    rng = np.random.default_rng(4)

    def sit(record_id, theta):
        means = dict(zip(POOL.index.labels(), POOL.expected_scores(theta)[:, 0], strict=True))

        def score_of(item_id, count):
            most = MOST.get(item_id, 1)
            return int(rng.binomial(most, means.get((item_id, count), 0.5) / most))

        return {"id": record_id} | sit_drawn(api, record_id, score_of)[0]

    records = [sit(f"r{at}", rng.normal(size=1)) for at in range(150)]
    api.post(f"{BANK}/records", {"records": records})
    assert api.run_job("scoring-runs", {})["result"]["issued"] == 150
    report = api.run_job("technical-reports", {})["result"]
    assert (report["forms"], report["precision"]["records"]) == ([], 150)
    (reported,), (tried,) = report["precision"]["cuts"], api.get(FORM)["trial"]["cuts"]
    assert reported["accuracy"] == pytest.approx(tried["accuracy"], abs=0.04)
    fit = api.calibrate("2pl")["result"]
    assert (fit["records"], len({curve["item_id"] for curve in fit["curves"]})) == (150, 97)
    assert len(fit["groups"]) == 1  # though no two sittings have the same items
    refused = api.post(f"{BANK}/impact-table", {"metric": "raw_score"}, status=422)
    assert places(refused) == [("adaptive_form", "metric")]
