"""Links through the service: what they keep, what they leave out, and their error."""

import numpy as np
import pytest

from ogive.engine import Responses
from ogive.engine.simulation import standard_bank
from ogive.service.cli.simulated import as_items, as_long_csv
from studies.cohorts import changed, cohort, ids
from studies.programmes import SEEDS, AdaptiveProgramme, expected_score
from tests.support.api import BANK
from tests.support.databases import on_sqlite

TRUTH = standard_bank("2pl", 70, 1)
FORMS = {name: ids(TRUTH)[20 * at :][:30] for at, name in enumerate("ABC")}
PASS = {"cuts": [{"label": "pass", "raw_score": 16, "form_id": "A"}], "method": "tcc"}

pytestmark = on_sqlite


def store(api, responses: Responses, prefix, **options):
    file = b"".join(as_long_csv(responses)).replace(b"sim-", prefix.encode())
    api.post(f"{BANK}/records", content=file, headers={"Content-Type": "text/csv"}, params=options)


def sit(api, form, examinees=200, mean=0.0):
    store(api, cohort(TRUTH, examinees, ord(form), mean, forms=[FORMS[form]]), form, form_id=form)


def begin(api, model="2pl", reporting=PASS):
    api.create_bank(as_items(TRUTH))
    for name, items in FORMS.items():
        api.put(f"{BANK}/forms/{name}", {"items": items})
    sit(api, "A")
    return api.publish(api.calibrate(model), reporting=reporting)


def link(api, form, model="2pl", mean=0.0, examinees=200):
    sit(api, form, examinees, mean)
    return api.publish(api.calibrate(model, link={}), activate=True)


def cut_on(api, form):
    return api.get(f"{BANK}/forms/{form}")["cuts"][0]


def warned(job, code):
    return [each["item_id"] for each in job["result"]["warnings"] if each["code"] == code]


def test_a_link_to_an_abler_cohort_changes_no_score(api):
    """Pattern scores shrink towards the prior, so they would rise if it were the new cohort's."""
    first = begin(api, reporting={"cuts": [{"label": "pass", "theta": 0}], "method": "eap"})
    sheets = {"content": b"".join(as_long_csv(cohort(TRUTH, 30, 9, forms=[FORMS["A"]])))}
    sheets |= {"headers": {"Content-Type": "text/csv"}, "params": {"form_id": "A"}}
    before = api.post(f"{BANK}/score/batch", **sheets)["scores"]
    sit(api, "B", mean=1.0)
    job = api.calibrate("2pl", link={})
    assert job["result"]["population"]["mean"] == pytest.approx(1, abs=0.3)
    second = api.publish(job, activate=True)
    assert second["population"] == first["population"]
    assert second["curves"][:30] == first["curves"]
    after = api.post(f"{BANK}/score/batch", **sheets)["scores"]
    assert after == [score | {"version": 2} for score in before]


def test_a_link_misses_only_the_items_that_its_examinees_should_have_had(api):
    begin(api)
    api.post(f"{BANK}/items", {"items": [{"id": "forgotten"}]})
    sit(api, "B")
    assert warned(api.calibrate("2pl", link={}), "no_responses") == ["forgotten"]


@pytest.mark.slow
def test_a_cuts_error_is_summed_back_to_where_its_standard_was_set(api):
    begin(api)
    assert (cut_on(api, "A")["link_se"], cut_on(api, "A")["halving"]) == (0, None)
    second = link(api, "B")
    assert "design" not in second["source"]
    once = cut_on(api, "B")
    # Each of two cohorts of 200 shows how far 10 anchors lie from their form's 30 items.
    assert once["link_se"] == pytest.approx(
        30 * np.sqrt(2 * 0.2 / 200 * (1 / 10 - 1 / 30)), rel=0.2
    )
    halving = {"examinees": 200, "examinees_needed": 800, "anchors": 10, "anchors_needed": 20}
    assert (once["set_in_version"], once["halving"]) == (1, halving)
    link(api, "C", examinees=150)
    twice = cut_on(api, "C")["link_se"]
    assert twice > 1.4 * once["link_se"]
    assert (cut_on(api, "A")["link_se"], cut_on(api, "B")) == (0, once)

    def correct(number, **changes):
        api.post(f"{BANK}/versions", {"from_version": number, "activate": True, **changes})

    correct(3, exclude_items=[FORMS["A"][0]])
    assert cut_on(api, "C")["link_se"] == pytest.approx(twice, abs=0.02)
    correct(4, reporting={"cuts": [{"label": "pass", "raw_score": 20, "form_id": "C"}]})
    assert (cut_on(api, "C")["link_se"], cut_on(api, "C")["set_in_version"]) == (0, 5)
    assert cut_on(api, "A")["link_se"] == pytest.approx(twice, rel=0.15)


def test_an_import_hides_the_error_of_an_older_standard(api):
    first = begin(api)
    same = {name: first[name] for name in ("model", "population", "curves")}
    api.post(f"{BANK}/versions", same | {"same_scale_as": 1, "activate": True})
    assert cut_on(api, "A")["link_se"] is None


def test_reports_show_a_cuts_error_and_what_would_halve_it(api):
    begin(api)
    link(api, "B")
    job = api.run_job("technical-reports", {"form_id": "B"})
    ((cut,),) = (form["cuts"] for form in job["result"]["forms"])
    assert cut["link_se"] == cut_on(api, "B")["link_se"] > 0
    page = " ".join(api.get(f"/v1/technical-reports/{job['id']}/report").split())
    assert "20 anchors in place of 10, or 800 examinees in place of 200" in page


@pytest.mark.parametrize("model", ["cllm", "lpe"])
@pytest.mark.slow
def test_a_change_of_model_keeps_the_scale_and_the_standard(api, model):
    first = begin(api, "rasch")
    link(api, "B", "rasch", mean=0.3)
    before = [cut_on(api, form) for form in "AB"]
    job = api.calibrate(model, link={})
    assert (job["result"]["records"], warned(job, "model_changed")) == (400, [None])
    assert "<svg" in api.get(f"/v1/calibrations/{job['id']}/report")
    third = api.publish(job, activate=True)
    assert (third["scale"], third["population"]) == (1, first["population"])
    assert {curve["model"] for curve in third["curves"]} == {third["model"]} == {model}
    for form, cut in zip("AB", before, strict=True):
        now = cut_on(api, form)
        assert (now["theta"], now["raw_score"]) == (cut["theta"], cut["raw_score"])
        assert now["link_se"] == pytest.approx(cut["link_se"], abs=0.05)
    moved = api.run_job("version-comparisons", {"version": 3, "from_version": 2})["result"]
    assert (moved["records"], moved["levels_changed"]) == (400, 0)

    link(api, "C", model, mean=0.3)
    true_cut = 15.5 - expected_score(TRUTH, FORMS["A"], 0) + expected_score(TRUTH, FORMS["C"], 0)
    assert cut_on(api, "C")["raw_score"] - 0.5 == pytest.approx(true_cut, abs=1.5)


def test_a_retired_item_that_chose_no_other_is_left_out(api):
    begin(api)
    store(api, cohort(changed(TRUTH, ["q21"], -3), 200, 1, forms=[FORMS["B"]]), "B", form_id="B")
    api.post(f"{BANK}/items", {"items": [{"id": "q21", "status": "retired"}]})
    result = api.calibrate("2pl", link={})["result"]
    assert "q21" not in {curve["item_id"] for curve in result["curves"]}
    assert (result["link"]["anchors"], result["link"]["drifted"]) == (FORMS["B"][1:10], [])


def test_retiring_an_adaptive_exams_most_exposed_items_moves_nothing(api):
    programme = AdaptiveProgramme("2pl", 1000, 1, years=2)
    truth = programme.truth
    pool, seeds = truth.only(ids(truth)[:-SEEDS]), ids(truth)[-SEEDS:]
    api.create_bank(as_items(truth))
    imported = {"model": "2pl", "population": {"mean": 0, "sd": 1}, "curves": pool.curves()}
    first = api.post(f"{BANK}/versions", imported)
    responses = programme.sit_adaptively(pool, 1)
    store(api, responses, "x")
    before = api.calibrate("2pl", link={})["result"]

    exposed = sorted(ids(truth)[at] for at in np.bincount(responses.item)[:-SEEDS].argsort()[-15:])
    api.post(f"{BANK}/items", {"items": [{"id": name, "status": "retired"} for name in exposed]})
    assert api.run_job("dif-runs", {})["result"]["flagged"] == []
    job = api.calibrate("2pl", link={})
    result = job["result"]
    assert (result["retired_items"], result["link"]["drifted"]) == (exposed, [])
    assert not set(exposed) & set(result["link"]["anchors"])
    assert result["population"] == pytest.approx(before["population"], abs=0.03)
    second = api.publish(job)
    assert second["curves"][:-SEEDS] == first["curves"]
    found = [curve["b50"] for curve in second["curves"][-SEEDS:]]
    assert np.median(np.abs(found - truth.only(seeds).b50)) < 0.12
