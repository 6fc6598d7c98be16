"""No figure, table or page says that a total alone passes, where a cut has minimums."""

import numpy as np
import pytest

from tests.service.domain.versions.test_minimums import (
    DIFFICULTY,
    FORMS,
    correct,
    cut,
    exam,
    paper,
    rasch,
)
from tests.support.api import BANK
from tests.support.console import HOME, Visitor
from tests.support.databases import on_sqlite

pytestmark = on_sqlite
CSV = {"Accept": "text/csv"}


def sit(theta, rng):
    """Simulate form A, and apply the rule of 15 in all and 7 in the labs by counting."""
    marks = rng.random((len(theta), 30)) < rasch(theta, FORMS["A"])
    return marks, (marks.sum(axis=1) >= 15) & (marks[:, 20:].sum(axis=1) >= 7)


def upload(api, marks):
    rows = (",".join(map(str, [f"r{at}", *row])) for at, row in enumerate(marks.astype(int)))
    api.post(f"{BANK}/records?form_id=A", content="\n".join([",".join(["id", *FORMS["A"]]), *rows]))


@pytest.mark.slow
def test_accuracy_and_consistency_match_two_simulated_sittings(api):
    stated = exam(api, cut(Lab=7))["reporting"]["cuts"][0]
    rng = np.random.default_rng(5)
    theta = rng.standard_normal(200_000)
    (marks, once), (_, again) = sit(theta, rng), sit(theta, rng)
    should = theta >= max(stated["theta"], stated["minimums"][0]["theta"])
    expected = [(once == should).mean(), (once == again).mean()]
    upload(api, marks[:2000])
    for at in range(30):  # these get no level, and so are in no rate
        api.put(f"{BANK}/records/theory{at}", paper(at % 20, 0, "theory"))
    report = api.run_job("technical-reports", {})["result"]
    form, reported = api.get(f"{BANK}/forms/A")["cuts"][0], report["forms"][0]["cuts"][0]
    for found in (stated, form, reported, report["precision"]["cuts"][0]):
        assert [found["accuracy"], found["consistency"]] == pytest.approx(expected, abs=0.01)
    assert reported["sample_accuracy"] == pytest.approx(expected[0], abs=0.025)
    assert reported["minimums"] == form["minimums"]
    plain = correct(api, reporting={"cuts": [cut()]})["reporting"]["cuts"][0]
    assert plain["consistency"] > expected[1] + 0.02


def test_a_conversion_table_gives_no_level_that_depends_on_a_minimum(api):
    exam(api, cut(), cut("merit", 22, Lab=7))
    rows = api.get(f"{BANK}/forms/A/conversion-table")["items"]
    found = [(rows[raw]["level"], rows[raw]["level_with_minimums"]) for raw in (14, 15, 22)]
    assert found == [("below", "below"), ("pass", "pass"), (None, "merit")]
    assert "level_with_minimums" in api.get(f"{BANK}/forms/A/conversion-table", headers=CSV)
    correct(api, reporting={"cuts": [cut()]})
    assert "minimums" not in api.get(f"{BANK}/forms/A/conversion-table", headers=CSV)


def test_previews_and_comparisons_count_those_whom_a_minimum_holds_back(api):
    exam(api, cut())
    rng = np.random.default_rng(6)
    marks, passes = sit(rng.standard_normal(80), rng)
    lost = int((marks.sum(axis=1) >= 15).sum() - passes.sum())
    upload(api, marks)
    request = {"from_version": 1, "reporting": {"cuts": [cut(Lab=7)]}}
    impact = api.post(f"{BANK}/versions?dry_run=true", request)["impact"]
    assert (impact["levels"]["pass"], impact["held_back"]) == (passes.sum(), {"Lab": lost})
    assert impact["disagreements"] == {"pass": 0}
    api.post(f"{BANK}/versions", request)
    compared = api.run_job("version-comparisons", {"version": 2})["result"]
    assert compared["levels_changed"] == lost > 0
    assert [change["field"] for change in compared["changes"]] == ["minimums"]
    table = api.post(f"{BANK}/impact-table", {"version": 2, "metric": "raw_score", "cuts": [1, 15]})
    in_labs = (marks[:, 20:].sum(axis=1) >= 7).sum()
    assert [row["passed"] for row in table["items"]] == [in_labs, passes.sum()]


def test_an_adaptive_form_must_measure_each_section_with_a_minimum(api):
    exam(api)

    def obstacles(**rules):
        form = {"items": list(DIFFICULTY), "adaptive": {"max_items": 16, "max_exposure": 1} | rules}
        api.put(f"{BANK}/forms/cat", form)
        return " ".join(api.get(f"{BANK}/forms/cat").get("obstacles", []))

    halves = {"Lab": 0.5, "Theory": 0.5}
    assert "sure to give only 0" in obstacles()
    assert "sure to give only 3" in obstacles(blueprint=halves, min_items=6, stop={"se": 0.5})
    assert "only at the total" in obstacles(blueprint=halves, stop={"confidence": 0.9})
    assert not obstacles(blueprint=halves)
    request = {"form_id": "cat", "examinees": 2000}
    with_minimum = api.run_job("simulations", request)["result"]["cuts"][0]
    sitting = {"record_id": "r1", "responses": []}
    while item := api.post(f"{BANK}/forms/cat/next-item", sitting)["item_id"]:
        sitting["responses"].append({"item_id": item, "correct": item.startswith("t")})
    found = api.post(f"{BANK}/score", {"form_id": "cat", "responses": sitting["responses"]})
    assert (found["level"], found["missed_minimums"]) == ("below", ["Lab"])
    correct(api, reporting={"cuts": [cut()]})
    without = api.run_job("simulations", request)["result"]["cuts"][0]
    assert with_minimum["pass_rate"] < without["pass_rate"] - 0.01


def test_the_console_sets_a_minimum_and_says_who_missed_it(api):
    exam(api, cut())
    for name, lab in (("short", 4), ("sound", 5)):
        api.put(f"{BANK}/records/{name}", paper(20, lab))
    admin, page = Visitor(api), f"{HOME}/versions/1/cuts"
    typed = {"metric": "raw_score", "form_id": "A", "label.0": "pass", "activate": "on"}
    typed |= {"retroactive": "on", "reporting.cuts.0.minimums": "Lab = 5"}
    preview = admin.post(page, typed)
    assert "Held back by “Lab” 1" in preview.text
    assert "15 1 50.0%" in preview.text
    admin.post(page, typed | preview.confirmation)
    api.run_job("scoring-runs", {"rescore": True})
    assert "missed the minimum in Lab" in admin.get(f"{HOME}/records/short").text
    form = admin.get(f"{HOME}/forms/B").text
    assert "with 3 of 10 in Lab" in form
    assert "total for pass" in form
    assert "minimums" not in admin.get(f"{HOME}/forms/B/conversion-table.csv?version=1").text
    assert "with 5 of 10 in Lab" in admin.get(HOME).text
    short, sound = (admin.get(f"{BANK}/records/{name}/report").text for name in ("short", "sound"))
    assert "You did not reach the minimum in Lab" in short
    assert "Lab 4 of 10 5, not met" in short
    assert "Lab 5 of 10 5, met" in sound
    page, typed = f"{HOME}/versions/2/cuts", typed | {"reporting.cuts.0.minimums": ""}
    assert "Held back" in admin.post(page, typed).text
    assert "Held back" not in admin.post(page, typed | {"drop_minimums": "on"}).text


def test_an_assembled_form_shows_its_minimums_or_that_no_one_can_pass(api):
    exam(api)
    request = {"forms": ["C"], "length": 14, "blueprint": {"Lab": 6, "Theory": 8}}
    (form,) = api.run_job("assemblies", request)["result"]["forms"]
    api.put(f"{BANK}/forms/C", form)
    (declared,) = api.get(f"{BANK}/forms/C")["cuts"]
    assert form["cuts"][0]["minimums"] == declared["minimums"]
    request["blueprint"] = {"Theory": 14}
    (form,) = api.run_job("assemblies", request)["result"]["forms"]
    assert form["cuts"][0]["raw_score"] is None
