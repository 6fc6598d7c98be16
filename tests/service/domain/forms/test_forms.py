"""Declaring forms, and scoring records by them."""

import csv
import io

import numpy as np
import pytest

from tests.support.api import BANK, answered, places, right
from tests.support.records import SCALE

ITEMS = {f"q{n:02}": b for n, b in enumerate(np.linspace(-1.5, 1.5, 20).tolist())}
LONG, SHORT = list(ITEMS), list(ITEMS)[5:15]
RAW_CUT = {"scale": SCALE, "cuts": [{"label": "pass", "raw_score": 14, "form_id": "long"}]}


@pytest.fixture
def exam(api):
    api.create_bank([*ITEMS, "seed"])
    api.put(f"{BANK}/forms/long", {"items": LONG}, status=201)
    api.put(f"{BANK}/forms/short", {"items": SHORT, "pretest": ["seed", "q00"]}, status=201)
    return api.import_version(ITEMS, reporting=RAW_CUT)


def score(api, form_id, responses, query="", **options):
    return api.post(f"{BANK}/score{query}", {"form_id": form_id, "responses": responses}, **options)


def correct(api, version=1, **changes):
    return api.post(f"{BANK}/versions", {"from_version": version, "activate": True} | changes)


def test_a_form_is_fixed_once_a_record_names_it(api, exam):
    path = f"{BANK}/forms/short"
    api.put(path, {"items": SHORT[:9]}, status=200)
    sitting = {"form_id": "short", "responses": right(9, SHORT[:9])}
    assert api.put(f"{BANK}/records/r", sitting)["score"]["level"] == "pass"
    api.put(f"{BANK}/records/r?replace=true", sitting | {"form_id": "long"})
    api.put(path, {"items": SHORT[:9]}, status=200)
    api.put(path, {"items": SHORT}, status=409)
    api.delete(path, status=409)
    api.delete(f"{BANK}/records/r")
    api.delete(path)
    assert api.get(f"{BANK}/forms")["items"] == [{"id": "long", "items": LONG, "pretest": []}]
    problem = api.put(path, {"items": ["q01", "typo"], "pretest": ["q01"]}, status=422)
    assert places(problem) == [("unknown_item", "items[1]"), ("duplicate_item", "pretest[0]")]


def test_a_record_must_fit_its_form(api, exam):
    seed = {"item_id": "q05", "correct": False, "counted": False}
    for form_id, responses, fault in (
        ("typo", right(1, SHORT), ("unknown_form", "form_id")),
        ("short", answered(q05=1, q19=1), ("not_on_form", "responses[1].item_id")),
        ("short", [seed], ("conflicting_fields", "responses[0].counted")),
    ):
        assert places(score(api, form_id, responses, status=422)) == [fault]


def test_a_truncated_long_form_does_not_pass_as_a_short_one(api):
    api.create_bank(ITEMS)
    cuts = [{"label": "pass", "theta": 0}]
    api.import_version(ITEMS, reporting={"cuts": cuts, "min_items": len(SHORT)})
    for name, items in (("long", LONG), ("short", SHORT)):
        api.put(f"{BANK}/forms/{name}", {"items": items})
    whole, truncated = (score(api, name, right(10, SHORT)) for name in ("short", "long"))
    assert (whole["level"], truncated["level"], truncated["flags"]) == (
        "pass",
        None,
        ["incomplete"],
    )


def test_the_form_says_what_counts(api, exam):
    found = score(api, "short", right(7, SHORT) + answered(q00=1, seed=1))
    assert (found["raw_score"], found["unscored_items"]) == (7, ["q00", "seed"])
    assert found == score(api, "short", right(7, SHORT)) | {"unscored_items": ["q00", "seed"]}
    unnamed = score(api, None, right(20, LONG))
    assert (unnamed["level"], unnamed["flags"]) == (None, ["no_form"])


@pytest.mark.parametrize("form_id", [None, "long"])
def test_with_most_items_excluded_there_is_no_level(api, form_id):
    api.create_bank(ITEMS)
    named = {"form_id": form_id} if form_id else {}
    if form_id:
        api.put(f"{BANK}/forms/long", {"items": LONG})
    api.import_version(ITEMS, reporting={"cuts": [{"label": "pass", "theta": 0}], "min_items": 20})
    for version, (left, level) in enumerate([(10, "pass"), (9, None), (1, None)], 1):
        correct(api, version, exclude_items=LONG[:-left])
        found = api.post(f"{BANK}/score", {"responses": right(20, LONG)} | named)
        assert (found["level"], "too_few_items_left" in found["flags"]) == (level, not level)


def test_a_form_waits_for_its_uncalibrated_items_unless_they_are_excluded(api, exam):
    api.put(f"{BANK}/forms/beta", {"items": [*SHORT, "seed"]})
    sitting = {"form_id": "beta", "responses": right(11, [*SHORT, "seed"])}
    assert api.put(f"{BANK}/records/r", sitting)["uncalibrated"]
    assert api.get(f"{BANK}/forms/beta")["uncalibrated_items"] == ["seed"]
    api.get(f"{BANK}/forms/beta/conversion-table", status=409)
    correct(api, exclude_items=["seed"])
    assert api.put(f"{BANK}/records/r", sitting)["score"]["level"] == "pass"


def test_the_conversion_table_is_what_candidates_get(api, exam):
    for form_id, items in (("long", LONG), ("short", SHORT)):
        path = f"{BANK}/forms/{form_id}"
        table, (cut,) = api.get(f"{path}/conversion-table"), api.get(path)["cuts"]
        assert (table["exact"], len(table["items"])) == (True, len(items) + 1)
        for row in table["items"]:
            found = score(api, form_id, right(row["raw_score"], items[::-1]))
            assert row == pytest.approx({name: found[name] for name in row}, abs=2e-9)
            assert (row["level"] == "pass") == (row["raw_score"] >= cut["raw_score"])
    as_csv = api.get(f"{path}/conversion-table?method=summed_eap", headers={"Accept": "text/csv"})
    rows = list(csv.DictReader(io.StringIO(as_csv)))
    other = score(api, "short", right(7, SHORT), "?method=summed_eap")
    assert (float(rows[7]["theta"]), rows[7]["level"]) == (pytest.approx(other["theta"]), "")


def test_a_form_is_rated_on_its_own_items(api, exam):
    long, short = (api.get(f"{BANK}/forms/{name}") for name in ("long", "short"))
    (stated,) = exam["reporting"]["cuts"]
    unlinked = {"link_se": 0, "set_in_version": 1, "halving": None}
    assert long["cuts"][0] | {"form_id": "long"} == stated | unlinked
    assert (long["max_score"], long["cuts"][0]["raw_score"], short["max_score"]) == (20, 14, 10)
    assert short["reliability"] < long["reliability"]
    assert short["cuts"][0]["consistency"] < short["cuts"][0]["accuracy"] < stated["accuracy"]


def test_files_name_forms_by_column_or_query(api, exam):
    header, marks = ",".join(SHORT), ",".join("1" * 10)
    wide = f"id,form_id,{header}\nr1,long,{marks}\nr2,,{marks}\n"
    problem = api.post(f"{BANK}/records", content=wide.replace("long", "typo"), status=422)
    assert places(problem) == [("unknown_form", (2, "form_id"))]
    scores = api.post(f"{BANK}/score/batch?form_id=short", content=wide)["scores"]
    assert [found["level"] for found in scores] == [None, "pass"]
    problem = api.post(f"{BANK}/records?form_id=short", content=wide, status=422)
    assert places(problem) == [("incomplete_form", (2, "form_id"))]
    api.post(f"{BANK}/records?form_id=short&incomplete=true", content=wide)
    exported = api.get(f"{BANK}/records", headers={"Accept": "text/csv"})
    assert api.post(f"{BANK}/records", content=exported)["unchanged"] == 2
    assert api.run_job("scoring-runs", {"form_id": "short"})["result"]["selected"] == 1
    (entry,) = api.get(f"{BANK}/scores")["items"]
    assert (entry["form_id"], entry["score"]["level"]) == ("short", "pass")


def test_an_item_can_be_deleted_while_nothing_has_it(api):
    api.create_bank(["typo", "a", "on-form", "in-version", "last"])
    api.put(f"{BANK}/forms/A", {"items": ["on-form"]})
    api.import_version({"in-version": 0})
    api.put(f"{BANK}/records/r", {"responses": answered(a=1)})
    for item_id, user in {"a": "record", "on-form": "form", "in-version": "version 1"}.items():
        assert user in api.delete(f"{BANK}/items/{item_id}", status=409)["detail"]
    for item_id in ("typo", "last"):
        assert api.get(f"{BANK}/items/{item_id}")["id"] == item_id
        api.delete(f"{BANK}/items/{item_id}")
        api.get(f"{BANK}/items/{item_id}", status=404)
    for unknown in ("typo", "/0"):
        api.put(f"{BANK}/records/x", {"responses": answered(**{unknown: 1})}, status=422)
    api.post(
        f"{BANK}/records?add_items=true", {"records": [{"id": "x", "responses": answered(typo=0)}]}
    )
    listed = api.get(f"{BANK}/items", headers={"Accept": "text/csv"}).splitlines()[1:]
    assert [line.partition(",")[0] for line in listed] == ["a", "on-form", "in-version", "typo"]
    assert api.get(BANK)["item_count"] == 4
    assert [r["responses"] for r in api.get(f"{BANK}/records")["items"]] == [
        answered(a=True),
        answered(typo=False),
    ]
