import json

import numpy as np
import pytest

from ogive.engine import Responses
from ogive.service.cli.simulated import as_items, as_records
from studies.cohorts import changed, cohort, ids, mixed_bank
from tests.shared_data import DATA, needs_shared_data, read_rows
from tests.support.api import BANK, places
from tests.support.databases import on_sqlite
from tests.support.records import DIFFICULTIES, PASS_AT_520, simulated

TRUTH = mixed_bank("cllm", 14, 1)
OLD, NEW = ids(TRUTH)[:10], ids(TRUTH)[2:]
PRIOR = {"family": "normal", "mean": 0, "sd": 1}


def store(api, responses: Responses, prefix, **fields):
    """q03 is answered by letter, and A is right."""
    records = as_records(responses)
    for record in records:
        record |= {"id": prefix + record["id"], "examinee_id": prefix + record["id"], **fields}
        for response in record["responses"]:
            if response["item_id"] == "q03":
                response["answer"] = "A" if response.pop("correct") else "B"
    api.post(f"{BANK}/records", {"records": records})


@pytest.fixture
def first(api):
    """Version 1 has the true curves of ten items. Four more are on trial."""
    api.create_bank(
        item
        | {"status": "scored" if item["id"] in OLD else "pretest"}
        | ({"answer_keys": ["A"]} if item["id"] == "q03" else {})
        for item in as_items(TRUTH)
    )
    version = {"model": "cllm", "population": PRIOR, "curves": TRUTH.only(OLD).curves()}
    return api.post(f"{BANK}/versions", version | {"reporting": PASS_AT_520})


@pytest.fixture
def abler(api, first):
    store(api, cohort(TRUTH, 400, 1, 0.5, forms=[NEW]), "new")


def curves(version, item_ids):
    return [curve for curve in version["curves"] if curve["item_id"] in item_ids]


def warned(result, code):
    return [warning["item_id"] for warning in result["warnings"] if warning["code"] == code]


def compared(api, version, **options):
    return api.run_job("version-comparisons", {"version": version, **options})["result"]


def correct(api, **corrections):
    return api.post(f"{BANK}/versions", {"from_version": 1, "activate": True, **corrections})


def test_a_fixed_link_adds_items_and_changes_no_score(api, first, abler):
    calibration = api.calibrate("cllm", link={})
    link = {"version": 1, "method": "fixed", "anchors": None, "drop_drifted": True}
    assert calibration["request"]["link"] == link
    result = calibration["result"]
    assert result["link"]["anchors"] == OLD[2:]
    assert result["population"]["mean"] == pytest.approx(0.5, abs=0.12)
    assert [item["item_id"] for item in result["item_fit"]["items"]] == NEW

    second = api.publish(calibration)
    assert (second["active"], second["scale"], second["population"]) == (False, 1, PRIOR)
    assert second["reporting"] == first["reporting"]
    assert curves(second, OLD) == first["curves"]
    found = compared(api, 2)
    assert (found["records"], found["theta"]["changed"], found["levels_changed"]) == (400, 0, 0)
    assert (found["same_scale"], found["curves"]) == (True, [])
    assert found["changes"] == [
        {"item_id": item, "field": "status", "before": None, "after": "pretest"} for item in NEW[8:]
    ]
    api.put(f"{BANK}/active-version", {"version": 2})


@pytest.mark.parametrize("method", ["stocking_lord", "haebara"])
@on_sqlite
def test_a_link_by_constants_renews_the_curves_that_were_seen(api, first, abler, method):
    calibration = api.calibrate("cllm", link={"method": method}, standard_errors=False)
    link = calibration["result"]["link"]
    assert (link["slope"], link["shift"]) == (1, pytest.approx(0.5, abs=0.12))
    second = api.publish(calibration, activate=True)
    assert curves(second, OLD[:2]) == curves(first, OLD[:2])
    assert curves(second, NEW) == calibration["result"]["curves"]
    assert {curve["b_se"] for curve in second["curves"]} == {None}
    found = compared(api, 2, from_version=1)
    assert {curve["item_id"] for curve in found["curves"]} == set(OLD[2:])
    assert abs(found["theta"]["mean"]) < 0.04 < found["theta"]["highest"] - found["theta"]["lowest"]


@on_sqlite
def test_a_drifted_anchor_gets_a_new_curve_unless_it_is_kept(api, first):
    store(api, cohort(changed(TRUTH, ["q05"], -1.2), 400, 1, 0.5), "new")
    calibration = api.calibrate("cllm", link={})
    assert warned(calibration["result"], "anchor_drift") == ["q05"]
    api.publish(calibration)
    (change,) = compared(api, 2)["curves"]
    assert (change["item_id"], change["b50_shift"]) == ("q05", pytest.approx(-1.2, abs=0.3))
    kept = api.calibrate("cllm", link={"drop_drifted": False})
    assert warned(kept["result"], "anchor_drift") == ["q05"]
    assert curves(api.publish(kept), OLD) == first["curves"]


@on_sqlite
def test_records_that_predate_the_curves_do_not_hide_drift(api, first):
    store(api, cohort(TRUTH, 600, 2, forms=[OLD]), "old", attributes={"year": "old"})
    store(api, cohort(TRUTH, 50, 3, 0.5, forms=[NEW]), "trial", attributes={"year": "new"})
    version = {"model": "cllm", "population": PRIOR, "curves": first["curves"]}
    link = {"version": api.post(f"{BANK}/versions", version)["version"]}
    moved = changed(TRUTH, ["q05"], -1.2)
    store(api, cohort(moved, 400, 1, 0.5, forms=[NEW]), "new", attributes={"year": "new"})

    result = api.calibrate("cllm", link=link)["result"]
    assert (result["records"], warned(result, "anchor_drift")) == (450, ["q05"])
    assert result["population"]["mean"] == pytest.approx(0.5, abs=0.12)
    chosen = api.calibrate("cllm", link=link, where={"year": ["old", "new"]})
    assert chosen["result"]["records"] == 1050


@on_sqlite
def test_a_link_that_cannot_hold_is_refused_or_fails(api, abler):
    def refused(status=422, **request):
        return api.post(f"{BANK}/calibrations", {"model": "cllm"} | request, status=status)

    request = {"model": "lpe", "link": {}, "population": {"sd": 1}}
    assert places(refused(**request)) == [("link_mismatch", "population")]
    request = {"link": {"method": "haebara"}, "population": {"mean": 1}}
    assert places(refused(**request)) == [("link_mismatch", "population")]
    assert places(refused(link={}, items=NEW[6:])) == [("too_few_anchors", "link.anchors")]
    assert places(refused(link={"anchors": ["q04", "q14", "q01"]}, items=NEW)) == [
        ("unknown_item", "link.anchors[1]"),
        ("unfit_anchor", "link.anchors[2]"),
    ]
    refused(404, link={"version": 7})
    error = api.calibrate("cllm", link={"anchors": OLD[1:]}, ending="failed")["error"]
    assert error["code"] == "too_few_anchors"
    assert "q02" in error["message"]


def test_corrections_hold_through_a_link_even_if_made_after_it(api, abler):
    earlier = api.calibrate("cllm", link={"method": "haebara"})
    corrected = correct(api, exclude_items=["q04"], credit_items=["q05"])
    later = api.calibrate("cllm", link={"version": 1})
    assert later["result"]["link"]["anchors"] == ["q03", *OLD[5:]]
    for calibration in (earlier, later):
        version = api.publish(calibration)
        assert (version["excluded_items"], version["credited_items"]) == (["q04"], ["q05"])
        assert curves(version, ["q05"]) == curves(corrected, ["q05"])
    assert compared(api, version["version"])["theta"]["changed"] == 0
    problem = api.post(
        f"{BANK}/calibrations", {"model": "cllm", "link": {"anchors": OLD[2:]}}, status=422
    )
    assert "'q04' is excluded" in problem["detail"]


@on_sqlite
def test_an_old_curve_is_never_published_under_other_keys(api, abler):
    earlier = api.calibrate("cllm", link={})
    api.force_keys("q03", ["B"])
    assert "q03" in api.publish(earlier, status=409)["detail"]
    later = api.calibrate("cllm", link={})
    assert warned(later["result"], "keys_changed") == ["q03"]
    api.publish(later)
    change = {"item_id": "q03", "field": "answer_keys", "before": ["A"], "after": ["B"]}
    assert change in compared(api, 2)["changes"]
    # The version still marks by its own keys, and under those nothing is amiss.
    assert api.run_job("item-fits", {})["result"]["warnings"] == []


@needs_shared_data
@pytest.mark.parametrize("model", ["cllm", "lpe"])
@on_sqlite
@pytest.mark.slow
def test_the_licensure_pretest_items_join_the_scale_and_no_score_changes(api, model):
    name = "credential_form1_with_pretest"
    roles = {row["item_id"]: row["role"] for row in read_rows(f"{name}.items")}
    api.create_bank({"id": item, "status": role} for item, role in roles.items())
    upload = {"content": (DATA / f"{name}.csv").read_bytes()}
    api.post(f"{BANK}/records", headers={"Content-Type": "text/csv"}, **upload)
    scored = [item for item, role in roles.items() if role == "scored"]
    first = api.publish(api.calibrate(model, items=scored, standard_errors=False))
    before = api.post(f"{BANK}/score/batch", headers={"Content-Type": "text/csv"}, **upload)

    # The pretest blocks went to unlike groups. Version 1 saw one population, as must the rest.
    one = {"equivalent_groups": True}
    second = api.publish(api.calibrate(model, link={"version": 1}, **one), activate=True)
    assert (len(first["curves"]), len(second["curves"]), second["scale"]) == (170, 200, 1)
    after = api.post(f"{BANK}/score/batch", headers={"Content-Type": "text/csv"}, **upload)
    assert [score | {"version": 2} for score in before["scores"]] == after["scores"]
    assert len(after["scores"]) == 1636
    together = api.calibrate(model, standard_errors=False, **one)["result"]
    linked, joint = ([c["b50"] for c in each["curves"][170:]] for each in (second, together))
    assert np.median(np.abs(np.subtract(linked, joint))) < 0.05


def test_records_are_selected_by_date_and_attempt(api):
    api.create_bank(DIFFICULTIES)

    def sittings(prefix, examinees, taken_at):
        records = simulated(len(examinees), prefix, taken_at=taken_at)
        named = [
            r | {"examinee_id": e and f"e{e}"} for r, e in zip(records, examinees, strict=True)
        ]
        api.post(f"{BANK}/records", {"records": named})

    sittings("june", range(21, 81), "2026-06-01T01:00:00+02:00")  # stored first, but taken later
    sittings("january", range(1, 41), "2026-01-10T00:00:00Z")
    sittings("undated", [*[None] * 25, 1, 81], None)

    def records(**selection):
        return api.calibrate("cllm", **selection)["result"]["records"]

    assert records(taken_before="2026-05-31T23:00:00Z") == 40
    assert records(taken_from="2026-05-31T23:00:00Z") == 60
    assert records(first_attempts=True) == 81 + 25
    assert records(first_attempts=True, taken_from="2026-03-01T00:00:00Z") == 40
    api.post(f"{BANK}/records/january39/void", {})
    assert records(first_attempts=True, taken_from="2026-03-01T00:00:00Z") == 41
    backwards = {"taken_from": "2026-03-01T00:00:00Z", "taken_before": "2026-01-01T00:00:00Z"}
    api.post(f"{BANK}/calibrations", {"model": "cllm", **backwards}, status=422)


def test_dif_by_attribute_over_time_and_against_a_version(api, first):
    spring = {"attributes": {"langue": "en"}, "taken_at": "2026-04-01T01:00:00+02:00"}
    autumn = {"attributes": {"langue": "fr"}, "taken_at": "2026-10-01T00:00:00Z"}
    store(api, cohort(changed(TRUTH, ["q06", "q13"], 1.2), 400, 2, 0.5), "b", **autumn)
    store(api, cohort(TRUTH, 300, 1), "a", **spring)
    store(api, cohort(TRUTH, 2, 3), "c", attributes={"langue": "a-rare-one"})

    def found(**request):
        result = api.run_job("dif-runs", request)["result"]
        assert "a-rare-one" not in json.dumps(result)
        labels = [group["label"] for group in result["groups"]]
        return labels, {
            (e["item_id"], e["group"], e["shift"] > 0) for e in result["items"] if e["flagged"]
        }

    assert found(attribute="langue") == (["fr", "en"], {("q06", "en", False)})
    assert found(attribute="langue", reference="en", model="cllm")[1] == {
        ("q06", "fr", True),
        ("q13", "fr", True),
    }
    assert found(period="quarter") == (["2026-Q1", "2026-Q4"], {("q06", "2026-Q4", True)})
    assert found(split_at=["2026-10-01T02:00:00+02:00"])[0] == [
        "before 2026-10-01T00:00:00Z",
        "from 2026-10-01T00:00:00Z",
    ]
    assert found(where={"langue": "fr"}) == (["all"], {("q06", "all", True)})
    assert found(period="month", against_version=True)[1] == {("q06", "2026-10", True)}

    error = api.run_job("dif-runs", {"attribute": "typo"}, ending="failed")["error"]
    assert "'typo'" in error["message"]
    for request in ({"attribute": "a", "period": "year"}, {"model": "cllm"}, {"anchors": ["typo"]}):
        api.post(f"{BANK}/dif-runs", request, status=422)


@on_sqlite
def test_a_versions_own_records_do_not_hide_drift_from_it(api, first):
    api.put(f"{BANK}/forms/A", {"items": OLD})
    store(api, cohort(TRUTH, 1500, 1, forms=[OLD]), "old", attributes={"year": "old"}, form_id="A")
    api.publish(api.calibrate("cllm", standard_errors=False), activate=True, new_scale=True)
    moved = changed(TRUTH, ["q05"], -0.8)
    store(api, cohort(moved, 150, 2, forms=[OLD]), "new", attributes={"year": "new"}, form_id="A")

    def found(**request):
        result = api.run_job("dif-runs", request)["result"]
        return result["flagged"], result["records_left_out"]

    assert found() == found(form_id="A") == (["q05"], 1500)
    assert found(where={"year": "old"}) == ([], 0)
    assert found(version=1)[1] == 0  # imported curves owe nothing to any record


@on_sqlite
def test_the_reference_is_the_earliest_period_that_took_the_items(api, first):
    for year, form in ((2024, NEW[8:]), (2025, OLD), (2026, OLD)):
        taken_at = f"{year}-05-01T00:00:00Z"
        store(api, cohort(TRUTH, 40, year, forms=[form]), str(year), taken_at=taken_at)
    result = api.run_job("dif-runs", {"period": "year"})["result"]
    assert (result["reference"], result["records_left_out"]) == ("2025", 40)


def test_item_fit_of_a_version_on_chosen_records(api, abler):
    store(api, cohort(changed(TRUTH, ["q07"], 1.5), 300, 2), "x", attributes={"site": "x"})
    result = api.run_job("item-fits", {"where": {"site": "x"}})["result"]
    assert (result["records"], warned(result, "misfit")) == (300, ["q07"])
    assert [item["item_id"] for item in result["item_fit"]["items"]] == OLD
    failed = api.run_job("item-fits", {"where": {"site": "y"}}, ending="failed")
    assert failed["error"]["code"] == "too_little_data"


def test_a_comparison_agrees_with_a_dry_run_and_names_nobody(api, abler):
    api.run_job("scoring-runs", {})
    correct(api, credit_items=["q04"], activate=False)
    found = compared(api, 2)
    dry = api.run_job("scoring-runs", {"version": 2, "rescore": True, "dry_run": True})["result"]
    assert found["levels_changed"] == len(dry["level_changes"]) > 0
    assert {"before": "below", "after": "pass", "records": found["levels_changed"]} in found[
        "levels"
    ]
    assert found["scale_score"]["mean"] == pytest.approx(100 * found["theta"]["mean"], abs=0.2)
    assert found["changes"] == [
        {"item_id": "q04", "field": "status", "before": "scored", "after": "credited"}
    ]
    assert "sim-" not in json.dumps(found)
    assert compared(api, 2, where={"site": "none"})["theta"] is None
    api.post(f"{BANK}/version-comparisons", {"version": 3}, status=404)
