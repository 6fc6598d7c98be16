"""What a calibration warns of, in what order, and its option analysis."""

import csv
import io
from collections import Counter

import numpy as np
import pytest

from ogive.service.console import calibration_report
from ogive.service.domain.banks.actions import get_catalogue
from ogive.service.domain.calibrations.schemas import Calibration
from tests.support import exam
from tests.support.api import BANK, answered
from tests.support.databases import on_sqlite

CSV = {"Accept": "text/csv"}


def marks_to_bank(api, marks):
    ids = [f"q{number}" for number in range(marks.shape[1])]
    lines = [
        ",".join(["id", *ids]),
        *(f"r{n},{','.join(map(str, row))}" for n, row in enumerate(1 * marks)),
    ]
    api.create_bank(ids)
    api.post(f"{BANK}/records", content="\n".join(lines), headers={"Content-Type": "text/csv"})


def simulated(slopes, count):
    rng = np.random.default_rng(1)
    return rng.normal(size=(count, 1)) * slopes > rng.logistic(size=(count, len(slopes)))


def codes(job):
    return [(each["code"], each["item_id"]) for each in job["result"]["warnings"]]


@on_sqlite
def test_a_miskey_leads_with_its_better_key_and_nothing_else_is_said_of_it(api, monkeypatch):
    sent = exam.store(api, miskeyed=["m3"])
    job = api.calibrate("rasch", items=[*exam.LETTERS[1:], "d1", "e1"])
    first, *others = job["result"]["warnings"]
    assert [first[n] for n in ("code", "item_id", "better_key", "harm")] == [
        "possible_miskey",
        "m3",
        "C",
        "high",
    ]
    assert not {each["item_id"] for each in others} & {"m3", "m0", "s1"}
    stored = Calibration.model_validate(job)
    page = calibration_report.page(stored, stored.result, get_catalogue(api.services, "exam"), "")
    assert "Options of m3, by ability" in page
    assert f"<dt>Reliability</dt><dd>{job['result']['reliability']:.2f}" in page
    monkeypatch.setattr(calibration_report, "MOST_ON_SCREEN", 1)
    short, saved = (
        calibration_report.page(stored, stored.result, get_catalogue(api.services, "exam"), root)
        for root in ("", None)
    )
    assert (short.count("Curves of"), "Curves of m3" in short) == (1, True)
    assert saved.count("Curves of") == len(job["result"]["item_fit"]["items"])

    items = {each["item_id"]: each for each in api.post(f"{BANK}/statistics", {})["items"]}
    given = [r.get("answer") for each in sent for r in each["responses"] if r["item_id"] == "m4"]
    expected = Counter(answer and answer.upper() for answer in given)
    assert {each["option"]: each["n"] for each in items["m4"]["options"]} == expected
    (key,) = (each for each in items["m4"]["options"] if each["key"])
    assert (key["share"], key["item_rest"]) == pytest.approx(
        (items["m4"]["p_value"], items["m4"]["item_rest"])
    )
    assert (items["m3"]["better_key"], items["m4"]["better_key"], items["e1"]["options"]) == (
        "C",
        None,
        [],
    )
    rows = csv.DictReader(io.StringIO(api.get(f"{BANK}/statistics", headers=CSV)))
    assert [row["option"] for row in rows if row["item_id"] == "m4"] == ["", *"ABCD", "(omitted)"]


@on_sqlite
def test_a_weak_item_comes_first_and_a_sharp_one_is_only_noted(api):
    marks_to_bank(api, simulated([4, 0.55, 0, *[1.2] * 17], 2000))
    job = api.calibrate("rasch")
    assert codes(job) == [("low_discrimination", "q2"), ("misfit", "q1"), ("overfit", "q0")]
    sharp = job["result"]["warnings"][-1]
    assert (sharp["harm"], "key" in sharp["message"]) == ("low", False)


@on_sqlite
def test_noise_is_called_noise(api):
    marks_to_bank(api, simulated([0] * 15, 300))
    assert codes(api.calibrate("2pl"))[0] == ("low_reliability", None)


@on_sqlite
def test_absentees_are_warned_of_and_left_out(api):
    marks = simulated([1] * 15, 400)
    marks[:120] = False
    marks_to_bank(api, marks)
    by_default, kept = api.calibrate("2pl"), api.calibrate("2pl", without_zero_scores=False)
    assert codes(by_default)[0] == codes(kept)[0] == ("zero_scores", None)
    assert kept["result"]["records"] == 400
    job = api.calibrate("2pl", without_zero_scores=True)
    assert by_default["result"]["curves"] == job["result"]["curves"]
    assert (job["result"]["records"], codes(job)) == (marks.any(axis=1).sum(), [])
    assert np.mean([curve["a"] for curve in job["result"]["curves"]]) == pytest.approx(1, abs=0.15)


@on_sqlite
def test_options_of_a_domc_item_and_of_choose_all_that_apply(api):
    """Both are keyed a, and the truth is b."""
    marks, rng = simulated([1.5] * 14, 200), np.random.default_rng(0)
    domc = {"domc": {"keys": 1, "options": 3}, "option_ids": list("abc"), "answer_keys": ["a"]}
    several = {"answer_keys": ["AD"], "marking": "all"}
    ids = [f"q{number}" for number in range(12)]
    api.create_bank([{"id": "d", **domc}, {"id": "m", **several}, *ids])
    records, shown, accepted = [], Counter(), Counter()
    for number, (knows_d, knows_m, *row) in enumerate(marks.tolist()):
        order, belief = rng.permutation(list("abc")).tolist(), "b" if knows_d else "ac"[number % 2]
        seen = order[: min(order.index("a"), order.index(belief)) + 1]
        shown.update(seen)
        accepted.update({belief}.intersection(seen))
        responses = [
            {"item_id": "d", "order": order, "answers": [each == belief for each in seen]},
            {"item_id": "m", "answer": ["B", "D"] if knows_m else "AD"},
            *answered(**dict(zip(ids, row, strict=True))),
        ]
        records.append({"id": f"r{number}", "responses": responses})
    api.post(f"{BANK}/records", {"records": records})

    d, m = api.get(f"{BANK}/statistics")["items"][:2]
    assert [(each["option"], each["key"], each["n"], each["shown"]) for each in d["options"]] == [
        (name, name == "a", accepted[name], shown[name]) for name in "abc"
    ]
    knew = marks[:, 1].sum()
    assert [(each["option"], each["key"], each["n"]) for each in m["options"]] == [
        *(("A", True, 200 - knew), ("B", False, knew), ("D", True, 200))
    ]
    assert (d["better_key"], m["better_key"]) == ("b", "B")
