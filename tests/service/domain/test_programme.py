"""A programme over the years, against counts of the scores and each form's own figures."""

import numpy as np
import pytest

from tests.service.domain.calibrations.test_links import begin, cut_on, link
from tests.support import exam
from tests.support.api import BANK, right
from tests.support.console import HOME, Visitor
from tests.support.databases import on_sqlite
from tests.support.records import DIFFICULTIES, PASS_AT_520


def assert_describes(found, scores):
    values = np.array([each["scale_score"] for each in scores])
    passed = np.array([each["level"] == "pass" for each in scores])
    assert (found["n"], found["levels"]["pass"]) == (len(scores), passed.sum())
    assert found["pass_rates"]["pass"] == pytest.approx(passed.mean())
    assert found["pass_rate_se"]["pass"] == pytest.approx(passed.std() / len(scores) ** 0.5)
    assert (found["mean"], found["sd"]) == pytest.approx((values.mean(), values.std(ddof=1)))
    assert found["mean_se"] == pytest.approx(values.std(ddof=1) / len(scores) ** 0.5)


def test_forms_and_cohorts_describe_the_scores_that_are_issued(api):
    sent = exam.store(api, 80)
    exam.publish(api)
    scores = exam.issue(api)
    api.post(f"{BANK}/records/r0/void", {})
    api.post(f"{BANK}/records/r1/hold", {"reason": "proctor"})
    found = api.get(f"{BANK}/programme?period=month")
    assert [each["period"] for each in found["cohorts"]] == ["2027-02", "2027-01"]
    for cohort in found["cohorts"]:
        own = (each for each in sent[2:] if each["taken_at"].startswith(cohort["period"]))
        assert_describes(cohort, [scores[each["id"]] for each in own])
    assert [each["form_id"] for each in found["forms"]] == ["B", "A"]
    for form in found["forms"]:
        own = (each for each in sent[2:] if each["form_id"] == form["form_id"])
        assert_describes(form, [scores[each["id"]] for each in own])
        assert form["cuts"][0]["raw_score"] == cut_on(api, form["form_id"])["raw_score"]


def test_years_are_in_utc_and_scales_are_kept_apart(api):
    def sit(record_id, taken_at):
        sitting = {"responses": right(4, DIFFICULTIES), "taken_at": taken_at}
        api.put(f"{BANK}/records/{record_id}", sitting)

    api.create_bank(DIFFICULTIES)
    assert api.get(f"{BANK}/programme") == {"forms": [], "cohorts": []}
    api.import_version(DIFFICULTIES, "rasch", reporting=PASS_AT_520)
    sit("eve", "2026-12-31T22:00:00-05:00")
    sit("undated", None)
    api.import_version(DIFFICULTIES, activate=True, new_scale=True)
    sit("later", "2027-06-01T09:00:00Z")
    cohorts = api.get(f"{BANK}/programme")["cohorts"]
    assert [(each["period"], each["scale_of"], each["n"]) for each in cohorts] == [
        *(("2027", 2, 1), ("2027", 1, 1), (None, 1, 1))
    ]
    assert "means cannot be compared" in Visitor(api).get(f"{HOME}/programme").text


@on_sqlite
def test_a_form_that_is_edited_before_anyone_sits_it_gets_its_new_cut(api):
    api.create_bank(DIFFICULTIES)
    api.import_version(DIFFICULTIES, "rasch", reporting=PASS_AT_520)
    for items in ("abcdef", "abc"):
        api.put(f"{BANK}/forms/A", {"items": list(items)})
        (form,) = api.get(f"{BANK}/programme")["forms"]
        assert (form["n"], form["cuts"][0]["max_score"]) == (0, len(items))


@on_sqlite
@pytest.mark.slow
def test_each_form_has_the_error_of_its_own_links(api):
    begin(api)
    api.run_job("scoring-runs", {})
    for form in "BC":
        link(api, form, mean=0.3)
        api.run_job("scoring-runs", {})
    forms = api.get(f"{BANK}/programme")["forms"]
    assert [(each["form_id"], each["version"]) for each in forms] == [("C", 3), ("B", 2), ("A", 1)]
    errors = [each["cuts"][0]["link_se"] for each in forms]
    assert errors == [cut_on(api, form)["link_se"] for form in "CBA"]
    assert errors[0] > errors[1] > errors[2] == 0
