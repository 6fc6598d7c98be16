"""Cohorts, a model for each item, and partial credit, over HTTP."""

import json

import numpy as np
import pytest

from ogive.engine import simulate
from ogive.engine.simulation import standard_bank
from ogive.service.cli.simulated import as_items, as_records
from tests.shared_data import DATA, SHARED, needs_shared_data, read_rows
from tests.support.api import BANK, places
from tests.support.databases import on_sqlite

TRUTH = standard_bank("2pl", 12, seed=1, scores=[(0, 1), (0, 1, 2, 3), (0, 2)])
IDS = [item.id for item in TRUTH.items]
MAX_SCORE = sum(item.max_score for item in TRUTH.items)


def references():
    path = SHARED / "reference" / "mixed.json"
    return json.loads(path.read_text()) if path.exists() else []


def load(api, name):
    """The first records, and the items' rows."""
    items = read_rows(f"{name}.items")
    api.create_bank(
        {"id": row["item_id"], "max_score": int(row["max_score"])}
        if "max_score" in row
        else {"id": row["item_id"], "scores": list(map(int, row.get("scores", "0|1").split("|")))}
        for row in items
    )
    file = (DATA / f"{name}.csv").read_bytes()
    api.post(f"{BANK}/records?not_given=", content=file)
    return b"\n".join(file.splitlines()[:11]), items


def rasch_on_constructed_response(items):
    return {row["item_id"]: "rasch" for row in items if row.get("format") == "CR"}


@needs_shared_data
@on_sqlite
@pytest.mark.parametrize("fit", references(), ids=lambda fit: f"{fit['data']}: {fit['model']}")
def test_mirts_fits_are_matched(api, fit):
    first, items = load(api, fit["data"])
    calibration = api.calibrate(
        fit["model"].split()[0],
        estimator="ml",
        standard_errors=False,
        item_models=rasch_on_constructed_response(items),
        partial_credit="graded" if "graded" in fit["model"] else None,
        group="country" if "country" in fit["model"] else None,
    )
    result = calibration["result"]
    # The reference's grid ends at ±7, which cuts off this one's wide population. With the same
    # settings on ±14, mirt 1.46.1 gives the figure here.
    expected = -10807.6383 if fit["model"] == "rasch + pcm" else fit["log_likelihood"]
    assert result["fit"]["log_likelihood"] == pytest.approx(expected, abs=0.01)
    assert result["fit"]["parameter_count"] == fit["parameter_count"]
    if "theta" not in fit:
        australia, taiwan = result["groups"]
        gap, ratio = taiwan["mean"] - australia["mean"], taiwan["sd"]
        assert np.array([gap, ratio]) / australia["sd"] == pytest.approx(
            [fit["taiwan_mean_in_australian_sds"], fit["taiwan_sd_in_australian_sds"]], abs=0.002
        )
        return
    api.publish(calibration)
    scores = api.post(f"{BANK}/score/batch?not_given=", content=first)["scores"]
    for name in ("theta", "se"):
        assert [score[name] for score in scores] == pytest.approx(fit[name], abs=0.002)


@needs_shared_data
@on_sqlite
def test_a_comparison_prefers_the_mix_on_a_timss_booklet(api):
    _, items = load(api, "timss2011_g8_us_booklet1")
    mix = {"model": "cllm", "item_models": rasch_on_constructed_response(items)}
    job = api.run_job("comparisons", {"models": [{"model": "cllm"}, {"model": "rasch"}, mix]})
    advice = job["result"]["recommendation"]
    assert (advice["model"], advice["tied_with"]) == ("cllm + rasch", [])
    curves = api.publish({"id": advice["calibration_id"]})["curves"]
    assert len({curve["a"] for curve in curves if curve["model"] == "rasch"}) == 1


def store(api, examinees, seed, mean=0.0, items=IDS, **fields):
    theta = np.random.default_rng(seed).normal(mean, 1, examinees)
    records = as_records(simulate(TRUTH, examinees, seed, [items], theta).responses)
    named = [record | {"id": f"{seed}-{record['id']}"} | fields for record in records]
    api.post(f"{BANK}/records", {"records": named})
    return named


@pytest.fixture
def bank(api):
    api.create_bank(as_items(TRUTH))


def test_a_score_must_be_one_that_the_item_gives(api, bank):
    plain, essay, double = IDS[:3]
    for response, fault in (
        ({"item_id": plain, "score": 2}, ("impossible_score", "score")),
        ({"item_id": essay, "score": 4}, ("impossible_score", "score")),
        ({"item_id": double, "score": 1}, ("impossible_score", "score")),
        ({"item_id": essay, "correct": True}, ("missing_score", "correct")),
        (
            {"item_id": essay, "score": 1, "unanswered": "omitted"},
            ("conflicting_fields", "correct"),
        ),
    ):
        problem = api.put(f"{BANK}/records/r", {"responses": [response]}, status=422)
        assert places(problem) == [(fault[0], f"responses[0].{fault[1]}")]
    sent = [
        {"item_id": plain, "score": 1},
        {"item_id": essay, "score": 1},
        {"item_id": double, "correct": True},
    ]
    api.put(f"{BANK}/records/r", {"responses": sent})
    stored = api.get(f"{BANK}/records/r")["responses"]
    assert [response.get("score", response.get("correct")) for response in stored] == [True, 1, 2]
    api.put(f"{BANK}/records/r", {"responses": stored}, status=200)
    problem = api.post(f"{BANK}/items", {"items": [{"id": essay, "max_score": 2}]}, status=409)
    assert places(problem) == [("item_has_responses", "items[0].max_score")]


def test_an_items_scores_are_stated_either_way(api):
    api.create_bank([{"id": "e", "scores": [0, 2]}])
    assert api.get(f"{BANK}/items/e")["max_score"] == 2
    for change, expected in (({"domain": "x"}, [2, [0, 2]]), ({"max_score": 3}, [3, None])):
        api.post(f"{BANK}/items", {"items": [{"id": "e"} | change]})
        assert [api.get(f"{BANK}/items/e")[name] for name in ("max_score", "scores")] == expected
    domc = {"domc": {"keys": 1, "options": 4}}
    for wrong in ({"scores": [1, 2]}, {"scores": [0, 2], "max_score": 3}, {"max_score": 0}, domc):
        api.post(f"{BANK}/items", {"items": [{"id": "e"} | wrong]}, status=422)


def test_keys_and_option_logs_earn_full_marks(api):
    api.create_bank(
        [
            {"id": "k", "scores": [0, 2], "answer_keys": ["B"]},
            {"id": "d", "scores": [0, 3], "domc": {"keys": 1, "options": 2}},
        ]
    )
    curves = [
        {"item_id": "k", "steps": [0]},
        *({"item_id": "d", "scheduled_options": k, "b": k} for k in (1, 2)),
    ]
    api.import_version({}, "rasch", curves=curves)
    log = {"item_id": "d", "schedule": [False, True], "answers": [False, True]}
    first = api.put(f"{BANK}/records/r", {"responses": [{"item_id": "k", "answer": "b"}, log]})
    assert first["score"]["raw_score"] == 5
    assert (
        api.put(f"{BANK}/records/r", {"responses": api.get(f"{BANK}/records/r")["responses"]})
        == first
    )


@on_sqlite
@pytest.mark.parametrize("partial_credit", ["gpcm", "graded"])
@pytest.mark.slow
def test_partial_credit_from_calibration_to_correction(api, bank, partial_credit):
    api.put(f"{BANK}/forms/A", {"items": IDS})
    records = store(api, 400, 1, form_id="A", attributes={"year": "1"})
    calibration = api.calibrate("2pl", partial_credit=partial_credit)
    assert "Steps" in api.get(f"/v1/calibrations/{calibration['id']}/report")
    version = api.publish(calibration, reporting={"cuts": [{"label": "pass", "raw_score": 15}]})
    assert [(c["model"], len(c.get("steps", ()))) for c in version["curves"][:2]] == [
        ("2pl", 0),
        (partial_credit, 3),
    ]
    again = api.post(f"{BANK}/versions", api.get(f"{BANK}/versions/1/curves"))
    assert again["curves"] == version["curves"]

    api.run_job("scoring-runs", {})
    entries = api.get(f"{BANK}/scores?limit=400&include=domains,items,person_fit")["items"]
    for record, entry in zip(records, entries, strict=True):
        points = sum(
            response.get("score", response.get("correct")) for response in record["responses"]
        )
        assert (entry["score"]["raw_score"], entry["score"]["level"] == "pass") == (
            points,
            points >= 15,
        )
    essay = entries[0]["score"]["items"][1]
    assert essay["score"] == records[0]["responses"][1]["score"]
    assert essay["probability"] == pytest.approx(essay["expected_score"] / 3, abs=1e-4)
    assert api.get(f"{BANK}/forms/A/conversion-table")["items"][-1]["raw_score"] == MAX_SCORE

    api.post(f"{BANK}/versions", {"from_version": 1, "credit_items": [IDS[1]], "activate": True})
    api.run_job("scoring-runs", {"rescore": True})
    credited = api.get(f"{BANK}/records/{records[0]['id']}/score")["score"]
    assert credited["raw_score"] == entries[0]["score"]["raw_score"] + 3 - essay["score"]
    expected = api.get(f"{BANK}/versions/3/information?theta_min=-90&theta_max=90&points=2")
    assert expected["average"]["expected_score"] == pytest.approx([3, MAX_SCORE], abs=1e-3)

    store(api, 400, 2, 0.5, attributes={"year": "2"})
    linked = api.calibrate("2pl", link={"method": "haebara"})["result"]
    assert (linked["records"], linked["link"]["drifted"]) == (400, [])
    assert linked["population"]["mean"] == pytest.approx(0.5, abs=0.15)
    assert api.run_job("dif-runs", {"attribute": "year"})["result"]["flagged"] == []
    assert api.run_job("item-fits", {"where": {"year": "1"}})["result"]["warnings"] == []


def test_item_models_are_checked_before_the_job(api, bank):
    request = {"model": "cllm", "item_models": {"typo": "rasch", IDS[1]: "3pl"}}
    assert places(api.post(f"{BANK}/calibrations", request, status=422)) == [
        ("unknown_item", "item_models.typo"),
        ("model_mismatch", f"item_models.{IDS[1]}"),
    ]


def test_each_form_has_its_own_population_unless_asked_otherwise(api, bank):
    for seed, (name, items, mean) in enumerate([("old", IDS[:9], 0), ("new", IDS[3:], 1)]):
        api.put(f"{BANK}/forms/{name}", {"items": items})
        store(api, 400, seed, mean, items, form_id=name, attributes={"year": str(seed)})
    calibration = api.calibrate("2pl", standard_errors=False)
    groups = {group["group"]: group for group in calibration["result"]["groups"]}
    assert (groups["new"]["mean"] - groups["old"]["mean"]) / groups["old"]["sd"] == pytest.approx(
        1, abs=0.25
    )
    assert api.publish(calibration)["population"] == {"family": "normal", "mean": 0, "sd": 1}
    for request, labels in (({"group": "year"}, ["0", "1"]), ({"equivalent_groups": True}, [None])):
        found = api.calibrate("2pl", standard_errors=False, **request)["result"]["groups"]
        assert [group["group"] for group in found] == labels
    assert "'yaer'" in api.calibrate("2pl", ending="failed", group="yaer")["error"]["message"]
    api.post(
        f"{BANK}/calibrations",
        {"model": "2pl", "group": "year", "equivalent_groups": True},
        status=422,
    )


def test_items_that_were_left_out_get_no_warning(api, bank):
    store(api, 100, 1)
    warnings = api.calibrate("rasch", items=IDS[:6], standard_errors=False)["result"]["warnings"]
    assert "no_responses" not in [warning["code"] for warning in warnings]
