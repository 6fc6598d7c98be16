"""Fixing the key of an item that was calibrated under the wrong one."""

import numpy as np
import pytest

from ogive.engine import Responses, calibrate, score, simulate
from ogive.engine.simulation import standard_bank
from ogive.service.domain.calibrations import refits
from tests.support.api import BANK, places
from tests.support.databases import on_sqlite

EXAMINEES, ITEMS = 600, 20


def miskeyed_version(api, model):
    """The right answer is always A, but the bank thinks that q01's is B."""
    truth = standard_bank(model, ITEMS, seed=0)
    right = simulate(truth, EXAMINEES, seed=0).responses.outcome.reshape(EXAMINEES, ITEMS)
    answers = np.where(right, "A", np.random.default_rng(0).choice(list("BCD"), right.shape))
    ids = [item.id for item in truth.items]
    api.create_bank({"id": id, "answer_keys": ["B" if id == "q01" else "A"]} for id in ids)
    lines = [["id", *ids], *([f"r{at}", *row] for at, row in enumerate(answers))]
    file = "\n".join(map(",".join, lines))
    api.post(f"{BANK}/records", content=file)
    return api.publish(api.calibrate(model)), file, Responses.from_matrix(right, items=ids)


def fix(api, status=201, **keys):
    request = {"from_version": 1, "answer_keys": keys, "activate": True}
    return api.post(f"{BANK}/versions", request, status=status)


@pytest.mark.parametrize("model", ["cllm", "2pl"])
def test_scores_become_those_of_a_bank_that_never_had_the_fault(api, model):
    first, file, marked = miskeyed_version(api, model)
    second = fix(api, q01=["A"], q02=["a"])
    assert second["source"]["refitted_items"] == ["q01"]
    assert second["curves"][1:] == first["curves"][1:]
    assert (second["population"], second["scale"]) == (first["population"], 1)

    faultless = calibrate(marked, model)
    expected, found = faultless.curves()[0], second["curves"][0]
    assert abs(first["curves"][0]["b"] - expected["b"]) > 10 * expected["b_se"]
    for name in faultless.parameters.model.parameter_names:
        assert found[name] == pytest.approx(expected[name], abs=expected[f"{name}_se"] / 2)
    theta = [each["theta"] for each in api.post(f"{BANK}/score/batch", content=file)["scores"]]
    assert np.mean(theta - score(faultless.parameters, marked).theta) == pytest.approx(0, abs=0.01)


def test_keys_that_change_no_mark_change_no_curve(api):
    first, _, _ = miskeyed_version(api, "cllm")
    second = fix(api, q02=["A", "E"])
    assert "refitted_items" not in second["source"]
    assert second["curves"] == first["curves"]


def test_a_key_list_that_was_wrong_throughout_needs_a_new_calibration(api):
    first, _, _ = miskeyed_version(api, "cllm")
    problem = fix(api, 409, **{item["id"]: ["C"] for item in first["items"]})
    assert "calibrate again" in problem["detail"]
    assert api.get(f"{BANK}/items")["items"] == first["items"]


def test_a_key_that_nobody_chose_is_refused(api):
    miskeyed_version(api, "cllm")
    assert places(fix(api, 422, q01=["A,C"])) == [("unchosen_key", "answer_keys.q01")]


def test_a_calibration_cannot_be_published_under_other_keys_than_its_own(api):
    first, _, _ = miskeyed_version(api, "cllm")
    api.force_keys("q01", ["A"])
    stale = {"id": first["source"]["calibration_id"]}
    assert "q01. Calibrate again" in api.publish(stale, status=409)["detail"]
    api.publish(api.calibrate("cllm"))


def test_a_replay_gives_the_first_reply_and_fits_nothing(api, monkeypatch):
    miskeyed_version(api, "cllm")
    request, key = {"from_version": 1, "answer_keys": {"q01": ["A"]}}, {"Idempotency-Key": "fix"}
    first = api.post(f"{BANK}/versions", request, headers=key)
    monkeypatch.delattr(refits, "curves")
    assert api.post(f"{BANK}/versions", request, headers=key) == first


@on_sqlite
def test_an_item_that_only_the_abler_cohort_took_is_not_made_too_easy(api):
    truth, size = standard_bank("rasch", 10, seed=0), 2000
    theta = np.random.default_rng(0).normal(np.repeat([0.8, -0.8], size), 0.6)
    right = simulate(truth, 2 * size, 0, theta=theta).responses.outcome.reshape(-1, 10)
    marks = right.astype(float)
    marks[:size, 7:] = marks[size:, :3] = np.nan
    ids = [item.id for item in truth.items]
    api.create_bank({"id": id, "answer_keys": ["B" if id == "q01" else "A"]} for id in ids)
    answers = np.where(np.isnan(marks), "", np.where(right, "A", "B"))
    lines = [["id", *ids], *([f"r{at}", *row] for at, row in enumerate(answers))]
    api.post(f"{BANK}/records", content="\n".join(map(",".join, lines)))
    api.publish(api.calibrate("rasch"))
    found = np.array([curve["b"] for curve in fix(api, q01=["A"])["curves"]])
    expected = calibrate(Responses.from_matrix(marks, items=ids), "rasch").parameters.b50
    errors = found - expected
    assert errors[0] == pytest.approx(errors[1:7].mean(), abs=0.05)
