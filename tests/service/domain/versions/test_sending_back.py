"""What a GET gives can be sent back, and means what it meant."""

import numpy as np
import pytest

from ogive.service.domain.forms.schemas import NewForm, RatedForm
from ogive.service.domain.versions import accuracy
from tests.support.api import BANK, places
from tests.support.databases import on_sqlite

pytestmark = on_sqlite
OTHER, CSV = "/v1/banks/other", {"Accept": "text/csv"}
ITEMS = [f"q{n:02}" for n in range(12)]
DIFFICULTY = dict(zip(ITEMS, np.linspace(-1.5, 1.5, 12).tolist(), strict=True))
LINE = {"slope": 100, "intercept": 500, "min": 0, "max": 1000}
MINIMUMS = [{"domain": "Lab", "raw_score": 2}, {"domain": "Theory", "theta": -1}]
RAW = {"label": "pass", "raw_score": 7, "form_id": "A", "minimums": MINIMUMS}
PANEL = {"one": dict.fromkeys(ITEMS, 0.55), "two": dict.fromkeys(ITEMS, 0.65)}
REPORTINGS = {
    "theta": {"cuts": [{"label": "pass", "theta": 0.2, "form_id": "A", "minimums": MINIMUMS}]},
    "raw": {"scale": LINE, "cuts": [RAW, {"label": "merit", "scale_score": 650}]},
    "pinned": {"scale": {"slope": 80, "pin": {"pass": 700}}, "cuts": [RAW]},
    "pinned on theta": {
        "scale": {"pin": {"pass": 700, "merit": 800}},
        "cuts": [{"label": "pass", "theta": 0.123}, {"label": "merit", "theta": 0.9}],
    },
    "panel": {"scale": LINE, "cuts": [{"label": "pass", "form_id": "A", "ratings": PANEL}]},
    "listed": {"cuts": [{"label": "pass", "raw_score": 4, "items": ITEMS[:8]}], "min_items": 8},
}


@pytest.fixture(autouse=True)
def _unrated(monkeypatch):
    """A cut's accuracy takes most of a version's time to simulate."""
    monkeypatch.setattr(accuracy, "rate", lambda *_: None)


def add_bank(api, bank=BANK, **changed):
    items = [
        {"id": item, "answer_keys": ["A"], "domain": "Lab" if at % 3 == 0 else "Theory"}
        | changed.get(item, {})
        for at, item in enumerate(ITEMS)
    ]
    api.create_bank(items, bank.rpartition("/")[2])
    api.put(f"{bank}/forms/A", {"items": ITEMS})
    api.put(f"{bank}/forms/B", {"items": ITEMS[2:]})


def shown(api, name):
    add_bank(api)
    api.import_version(DIFFICULTY, "rasch", reporting=REPORTINGS[name])
    return api.get(f"{BANK}/versions/1")["reporting"]


def corrected(api, reporting=None, status=201, **changes):
    request = {"from_version": 1, "reporting": reporting, **changes}
    reply = api.post(f"{BANK}/versions", request, status=status)
    return reply["reporting"] if status == 201 else places(reply)


def test_a_form_can_be_sent_back(api):
    assert RatedForm.model_fields.keys() <= NewForm.model_fields.keys()
    shown(api, "raw")
    api.put(
        f"{BANK}/forms/drawn", {"items": ITEMS, "drawn": {"length": 6, "blueprint": {"Lab": 2}}}
    )
    rules = {"max_items": 6, "stop": {"confidence": 0.9}, "blueprint": {"Lab": 0.4}}
    api.put(f"{BANK}/forms/cat", {"items": ITEMS[1:], "pretest": ITEMS[:1], "adaptive": rules})
    for name in ("A", "drawn", "cat"):
        form, declared = api.get(path := f"{BANK}/forms/{name}"), api.get(f"{BANK}/forms")
        api.put(path, form, status=200)
        assert api.get(f"{BANK}/forms") == declared


@pytest.mark.parametrize("name", REPORTINGS)
def test_reporting_that_is_sent_back_is_as_if_left_out(api, name):
    reporting = shown(api, name)
    assert corrected(api, reporting) == reporting
    assert corrected(api, reporting, exclude_items=["q03"]) == corrected(api, exclude_items=["q03"])
    moved = {item: b + 0.3 for item, b in DIFFICULTY.items()}
    sent_back, left_out = (
        api.import_version(moved, "rasch", same_scale_as=1, reporting=each)["reporting"]
        for each in (reporting, None)
    )
    assert sent_back == left_out


@pytest.mark.parametrize("name", ["theta", "raw", "pinned", "pinned on theta", "panel"])
def test_it_sets_the_same_standard_in_another_bank(api, name):
    reporting = shown(api, name)
    add_bank(api, OTHER)
    curves = api.get(f"{BANK}/versions/1/curves")
    made = api.post(f"{OTHER}/versions", curves | {"reporting": reporting})["reporting"]
    reporting["cuts"][0].pop("panel", None)  # its ratings are not shown
    if name == "pinned on theta":
        del reporting["pins"]
    assert made == reporting


@pytest.mark.parametrize("name", ["raw", "pinned"])
def test_it_is_refused_where_its_figures_no_longer_agree(api, name):
    reporting, harder = shown(api, name), {item: b + 0.5 for item, b in DIFFICULTY.items()}
    refused = api.import_version(harder, "rasch", status=422, reporting=reporting)
    assert places(refused)[0][0] == "conflicting_fields"


def test_one_from_before_an_exclusion_does_not_set_its_raw_score_on_the_shorter_form(api):
    reporting = shown(api, "raw")
    corrected(api, exclude_items=["q01"], activate=True)
    assert corrected(api, reporting, 422) == [
        ("conflicting_fields", "reporting.cuts[0].scale_score")
    ]


@pytest.mark.parametrize(
    ("name", "edit", "meant"),
    [
        ("raw", {"raw_score": 8}, {"raw_score": 8, "form_id": "A"}),
        ("raw", {"form_id": "B"}, {"raw_score": 7, "form_id": "B"}),
        ("raw", {"scale_score": 520}, {"scale_score": 520}),
        ("pinned", {"raw_score": 8}, {"raw_score": 8, "form_id": "A"}),
        ("theta", {"theta": 0.5}, {"theta": 0.5}),
        ("panel", {"raw_score": 9}, {"raw_score": 9, "form_id": "A"}),
        ("listed", {"raw_score": 5}, {"raw_score": 5, "items": ITEMS[:8]}),
    ],
)
def test_the_figure_that_was_edited_rules(api, name, edit, meant):
    reporting = shown(api, name)
    kept = [{"label": cut["label"], "keep": True} for cut in reporting["cuts"][1:]]
    expected = corrected(api, {"cuts": [{"label": "pass", **meant}, *kept]})
    assert expected != reporting
    reporting["cuts"][0] |= edit
    assert corrected(api, reporting) == expected


def test_edits_of_a_minimum_a_pin_and_two_figures(api):
    reporting = shown(api, "pinned")
    assert corrected(api, reporting | {"pins": {"pass": 750}})["cuts"][0]["scale_score"] == 750
    steeper = reporting | {"scale": reporting["scale"] | {"slope": 90}}
    assert corrected(api, steeper, 422) == [("conflicting_fields", "reporting.pins")]
    (cut,) = reporting["cuts"]
    cut["minimums"][0]["raw_score"] = 3
    stated = RAW | {"minimums": [{"domain": "Lab", "raw_score": 3}, MINIMUMS[1]]}
    assert corrected(api, reporting) == corrected(api, {"cuts": [stated]})
    cut |= {"raw_score": 8, "scale_score": 600}
    assert corrected(api, reporting, 422)[0][0] == "conflicting_fields"


@pytest.mark.parametrize("as_table", [False, True])
def test_exported_curves_carry_their_versions_corrections(api, as_table):
    add_bank(api, q04={"status": "pretest"})
    api.import_version(DIFFICULTY, "rasch")
    changes = {"exclude_items": ["q01"], "credit_items": ["q02"], "promote_items": ["q04"]}
    rekeyed = {"answer_keys": {"q02": ["B", "C"], "q03": ["NA"]}, "marking": {"q02": "all"}}
    corrected(api, activate=True, **changes, **rekeyed)
    exported = api.client.get(f"{BANK}/versions/2/curves", headers=CSV if as_table else {}).content

    add_bank(api, OTHER, q04={"status": "pretest"})
    refused = api.post(f"{OTHER}/versions/import", content=exported, status=422)
    assert places(refused) == [
        ("uncorrected_item", field) for field in ("promote_items", "answer_keys", "answer_keys")
    ]
    api.post(f"{OTHER}/items", content=api.get(f"{BANK}/items", headers=CSV))
    version = api.post(f"{OTHER}/versions/import", content=exported)
    assert (version["excluded_items"], version["credited_items"]) == (["q01"], ["q02"])
    paper = {"responses": [{"item_id": i, "answer": "AB"[at % 2]} for at, i in enumerate(ITEMS)]}
    there, here = (api.post(f"{bank}/score", paper) for bank in (OTHER, BANK))
    assert there | {"version": 2} == here
    assert here["theta"] != api.post(f"{BANK}/score?version=1", paper)["theta"]
