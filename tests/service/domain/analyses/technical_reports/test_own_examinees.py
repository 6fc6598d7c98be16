"""A report's precision, against further sittings of the same simulated examinees."""

import numpy as np
import pytest
from scipy.special import expit

from ogive.engine import Responses, score, simulate
from ogive.engine.adaptive.rules import Rules
from ogive.engine.adaptive.simulation import administer
from ogive.engine.pool import PoolContent
from ogive.engine.simulation import standard_bank
from ogive.service.cli.simulated import as_records
from tests.support.api import BANK
from tests.support.databases import on_sqlite
from tests.support.pools import adaptive_form, as_bank, ids_of

CUT, SITTINGS = 0.4, 20


def cohort(kind, size=1000):
    """None is like the version's population, which is standard normal."""
    rng = np.random.default_rng(size)
    return rng.normal(CUT, 0.4, size) + (rng.choice([-1, 1], size) if kind == "two humps" else 0)


def report_on(api, pool, responses, forms, query="", **reporting):
    items, version = as_bank(pool, PoolContent())
    api.create_bank(items)
    for form_id, form in forms.items():
        api.put(f"{BANK}/forms/{form_id}", form)
    reporting["cuts"] = [{"label": "pass", "theta": CUT}]
    api.post(f"{BANK}/versions", version | {"reporting": reporting})
    api.post(f"{BANK}/records{query}", {"records": as_records(responses)})
    return api.run_job("technical-reports", {})["result"]


def assert_as_in_more_sittings(found, theta, scores, reliable_to=0.02):
    """`scores` has all the examinees' scores in one sitting after another."""
    scores = scores.reshape(SITTINGS, -1)
    passes, (cut,) = scores >= CUT, found["cuts"]
    assert cut["consistency"] == pytest.approx(np.mean(passes[1:] == passes[:-1]), abs=0.02)
    assert cut["accuracy"] == pytest.approx(np.mean(passes == (theta >= CUT)), abs=0.02)
    assert cut["sample_accuracy"] == pytest.approx(cut["accuracy"], abs=0.02)
    squared = np.corrcoef(np.tile(theta, SITTINGS), scores.ravel())[0, 1] ** 2
    assert found["marginal_reliability"] == pytest.approx(squared, abs=reliable_to)


@on_sqlite
@pytest.mark.parametrize(
    ("kind", "method"),
    [("narrow", "eap"), ("narrow", "tcc"), ("two humps", "summed_eap")],
)
@pytest.mark.slow
def test_a_fixed_form_is_rated_on_those_who_took_it(api, kind, method):
    form, theta = standard_bank("rasch", 50, 1), cohort(kind)
    sat = simulate(form, len(theta), 1, theta=theta).responses
    report = report_on(api, form, sat, {"A": {"items": ids_of(form)}}, "?form_id=A", method=method)
    again = simulate(form, SITTINGS * len(theta), 2, theta=np.tile(theta, SITTINGS)).responses
    for found in (report["precision"], report["forms"][0]):
        assert_as_in_more_sittings(found, theta, score(form, again, method).theta, 0.03)


@on_sqlite
@pytest.mark.slow
def test_an_adaptive_form_is_rated_on_those_who_took_it(api):
    pool, theta, rng = standard_bank("2pl", 100, 1), cohort("narrow"), np.random.default_rng(0)
    form = adaptive_form(pool, Rules(25, 25))
    declared = {"cat": {"items": ids_of(pool), "adaptive": {"max_items": 25, "max_exposure": 1}}}
    sat = administer(form, theta, rng).responses(pool)
    report = report_on(api, pool, sat, declared, "?form_id=cat")
    again = administer(form, np.tile(theta, SITTINGS), rng).responses(pool)
    assert_as_in_more_sittings(report["precision"], theta, score(pool, again).theta, 0.03)


@on_sqlite
def test_a_multistage_test_is_rated_by_its_real_paths(api):
    """Ten items send each examinee to twenty that are very easy, or very hard."""
    b, rng = np.repeat([0, -1.5, 1.5], [10, 20, 20]), np.random.default_rng(0)
    pool = standard_bank("2pl", 50, 1)
    curves = [{"item_id": name, "a": 1.5, "b": x} for name, x in zip(ids_of(pool), b, strict=True)]
    pool = pool.from_curves("2pl", pool.population, pool.items, curves)

    def sit(theta):
        marks = 1.0 * (rng.random((len(theta), 50)) < expit(1.5 * (theta[:, None] - b)))
        goes_up = marks[:, :10].sum(axis=1) > 5
        marks[goes_up, 10:30] = marks[~goes_up, 30:] = np.nan
        return Responses.from_matrix(marks, items=pool.items)

    theta = rng.normal(0, 1, 1000)
    report = report_on(api, pool, sit(theta), {}, min_items=30)
    assert len(report["forms"]) == 2
    again = sit(np.tile(theta, SITTINGS))
    assert_as_in_more_sittings(report["precision"], theta, score(pool, again).theta, 0.015)
    assert api.run_job("item-fits", {})["result"]["reliability"] == pytest.approx(
        report["precision"]["marginal_reliability"], abs=0.005
    )


@on_sqlite
def test_each_of_two_cohorts_has_its_own_figures(api):
    pool, rng = standard_bank("rasch", 60, 1), np.random.default_rng(0)
    forms, near_and_far = [ids_of(pool)[:45], ids_of(pool)[15:]], np.tile([CUT, CUT + 1], 600)
    theta = rng.normal(near_and_far, 0.5)
    report = report_on(api, pool, simulate(pool, 1200, 1, forms, theta).responses, {}, min_items=45)
    again = simulate(pool, SITTINGS * 1200, 2, forms, np.tile(theta, SITTINGS)).responses
    scores = score(pool, again).theta
    by_mean = sorted(report["forms"], key=lambda form: form["raw_mean"])
    for first, found in enumerate(by_mean):
        assert_as_in_more_sittings(found, theta[first::2], scores[first::2], 0.04)
