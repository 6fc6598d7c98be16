"""Links when part of the cohort knew the anchors, and when it only seems so."""

from dataclasses import replace

import numpy as np
import pytest

from ogive.engine import MODELS, EngineError, Outcome, calibrate, simulate
from ogive.engine.analysis.linking.link import calibrate_linked
from ogive.engine.simulation import standard_bank
from studies.cohorts import changed, cohort, ids, joined, mixed_bank
from studies.leaks import (
    ANCHORS,
    TwoYears,
    leaked,
    misfitting,
    plain_link,
    raw_score,
    real_tests,
    reports_a_leak,
)
from tests.shared_data import DATA, needs_shared_data

slow = pytest.mark.slow


def codes(fit):
    return [each.code for each in fit.warnings]


@pytest.mark.parametrize(
    "model", [m if m in ("rasch", "2pl") else pytest.param(m, marks=slow) for m in MODELS]
)
def test_a_leak_is_found_and_does_not_move_the_cut(model):
    years = TwoYears(model, 300, 1)
    responses = years.responses(0.3, 14)
    found, honest = years.link(responses), years.link(years.second.responses)
    assert years.plain_error(responses) < honest.error - 3 * honest.link_se
    assert found.error == pytest.approx(honest.error, abs=1.5 * found.link_se)
    assert found.link_se > honest.link_se
    assert found.share == pytest.approx(0.3, abs=0.03)
    assert set(found.named) <= set(years.anchors[:14])
    assert len(found.named) >= 12
    assert found.drifted == 0


@pytest.mark.parametrize("method", ["fixed", "haebara"])
def test_without_a_leak_the_link_is_exactly_the_plain_one(method):
    years = TwoYears("2pl", 300, 2)
    responses = years.second.responses
    fit, link = calibrate_linked(responses, years.base, method)
    assert link.leak is None
    assert fit.curves() == plain_link(responses, years.base, method=method).curves()


def test_the_population_is_everyones_when_the_weak_are_the_knowers():
    years, seen = TwoYears("rasch", 600, 3), []
    responses = years.responses(0.3, 20, weakness=1)
    fit, link = calibrate_linked(responses, years.base, progress=seen.append)
    honest = plain_link(years.second.responses, years.base).parameters.population
    assert fit.parameters.population.mean == pytest.approx(honest.mean, abs=0.06)
    assert fit.parameters.population.sd == pytest.approx(honest.sd, abs=0.06)
    assert fit.groups[0].mean > honest.mean + 0.2
    assert fit.records == 600 - link.leak.records_left_out
    assert codes(fit)[0] == "leaked_anchors"
    assert seen == sorted(seen)


def test_drift_is_still_found_beside_a_leak():
    years = TwoYears("rasch", 600, 4)
    harder = years.anchors[-1]
    later = cohort(changed(years.bank, [harder], 1.0), 600, 9, forms=[years.new])
    responses = leaked(later, np.arange(600) < 150, years.anchors[:14])
    _, link = calibrate_linked(responses, years.base, **years.options)
    _, honest = calibrate_linked(later.take(np.arange(150, 600)), years.base, **years.options)
    drifted = [each.item_id for each in link.drifted]
    assert drifted[0] == harder
    assert set(drifted) <= {each.item_id for each in honest.drifted}
    assert link.leak.share == pytest.approx(0.25, abs=0.03)


def test_items_that_got_easier_for_everyone_are_drift():
    years = TwoYears("rasch", 600, 5)
    later = cohort(changed(years.bank, years.anchors[:6], -1.5), 600, 9, forms=[years.new])
    _, link = calibrate_linked(later, years.base, **years.options)
    assert link.leak is None
    assert {each.item_id for each in link.drifted} == set(years.anchors[:6])


@slow
def test_a_leak_that_breaks_the_plain_link_is_found():
    years = TwoYears("lpe", 1000, 1003)
    responses = years.responses(0.3, 12)
    with pytest.raises(EngineError, match="have drifted"):
        plain_link(responses, years.base, **years.options)
    assert abs(years.link(responses).error) < 0.7


@slow
def test_a_change_of_model_finds_the_leak_among_several_cohorts():
    bank = mixed_bank("2pl", 60, 6)
    old, new = ids(bank)[:40], ids(bank)[20:]
    later = leaked(cohort(bank, 400, 2, 0.3, forms=[new]), np.arange(400) < 120, new[:20])
    both = joined(cohort(bank, 400, 1, forms=[old]), later)
    unanswered = np.random.default_rng(0).random(len(both.item)) < 0.01
    both = replace(
        both,
        outcome=np.where(unanswered, np.uint8(Outcome.OMITTED), both.outcome),
        scheduled=both.scheduled * ~unanswered,
    )
    _, link = calibrate_linked(both, bank, model="lpe")
    assert link.leak.left_out[:400].sum() <= 4
    assert link.leak.left_out[400:520].mean() > 0.85


def test_a_leak_is_found_where_nearly_every_item_is_old():
    bank = standard_bank("2pl", 70, 9)
    responses = leaked(cohort(bank, 400, 1), np.arange(400) < 80, ids(bank)[:25])
    _, link = calibrate_linked(responses, bank.only(ids(bank)[:65]))
    assert link.leak.share == pytest.approx(0.2, abs=0.02)
    assert len(set(link.leak.items) ^ set(ids(bank)[:25])) <= 2


def test_too_few_others_are_refused():
    bank = standard_bank("rasch", 80, 7)
    responses = leaked(simulate(bank, 28, 1).responses, np.arange(28) < 12, ids(bank)[:30])
    with pytest.raises(EngineError, match=r"seem to have known.*needs 20 other records"):
        calibrate_linked(responses, bank.only(ids(bank)[:40]))


@slow
def test_a_large_cohort_is_searched_by_a_sample_and_repaired_whole():
    years = TwoYears("rasch", 8000, 8)
    found = years.link(years.responses(0.2, 20))
    assert found.share == pytest.approx(0.2, abs=0.01)
    assert abs(found.error) < 0.3


@slow
@pytest.mark.parametrize("kind", ["testlets", "two abilities", "short of time"])
def test_misfit_that_both_cohorts_share_is_no_leak(kind):
    responses = misfitting(kind, 3000, np.random.default_rng(1))
    anchors = [item.id for item in responses.items[:ANCHORS]]
    base = calibrate(responses.take(np.arange(1500)).only(anchors), "2pl").parameters
    assert calibrate_linked(responses.take(np.arange(1500, 3000)), base)[1].leak is None


@slow
@needs_shared_data
def test_halves_of_real_tests_seldom_report_a_leak():
    """Under the CLLM, a few items of `hci` hang together enough to look like one."""
    tests, rng = dict(real_tests(DATA)), np.random.default_rng(100)
    found = [reports_a_leak(tests["hci"], "cllm", rng) for _ in range(20)]
    assert found.count(False) >= 19
    assert reports_a_leak(tests["czmatura2019_points"], "2pl", rng) is False


@slow
@needs_shared_data
def test_a_leak_planted_in_a_real_test_is_undone():
    _, responses = next(real_tests(DATA))
    items = [item.id for item in responses.items]
    old, new = items[:60], items[40:100]
    base = calibrate(responses.take(np.arange(0, 1636, 2)).only(old), "rasch").parameters
    honest = responses.take(np.arange(1, 1636, 2)).only(new)
    planted = leaked(honest, np.arange(818) % 5 == 0, new[:20])
    fit, link = calibrate_linked(planted, base)
    fits = plain_link(honest, base), plain_link(planted, base), fit
    true, plain, repaired = (raw_score(each.parameters, new, 0) for each in fits)
    assert link.leak.share == pytest.approx(0.2, abs=0.03)
    assert plain < true - 1.5
    assert repaired == pytest.approx(true, abs=0.5)
