"""Number-correct scores, against enumeration of every pattern and against R's mirt."""

import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import special, stats
from scipy.optimize import brentq

from ogive.engine import (
    Domc,
    Item,
    Outcome,
    Parameters,
    Population,
    Responses,
    calibrate,
    score,
    simulate,
)
from ogive.engine.scoring.assessment import Assessor
from ogive.engine.scoring.conversion import Conversion
from ogive.engine.scoring.reporting import Scale
from ogive.engine.simulation import domc_paper_design, standard_bank
from tests.engine.brute_force import DICHOTOMOUS, bank, integrate, log_chances, patterns
from tests.shared_data import SHARED, needs_shared_data, read_matrix


def enumerated(logs, raw_score):
    """The log-likelihood of a raw score, from each item's log(1 − P) and log P."""
    sums = [
        sum(item[mark] for item, mark in zip(logs, marks, strict=True))
        for marks in product((0, 1), repeat=len(logs))
        if sum(marks) == raw_score
    ]
    return special.logsumexp(sums, axis=0)


def small_domc_form():
    truth, _ = domc_paper_design(2)
    form = truth.only(truth.items[at].id for at in (0, 1, 2, 60, 61, 80))
    return form, {(row["item_id"], row["scheduled_options"]): row for row in form.curves()}


def scheduled_curves(curves, record):
    pairs = zip(record.item.tolist(), record.scheduled.tolist(), strict=True)
    return [curves[record.items[item].id, count] for item, count in pairs]


@pytest.mark.parametrize("population", [Population(), Population("gumbel", 0.4, 1.5)])
@pytest.mark.parametrize("model", DICHOTOMOUS)
def test_summed_eap_is_the_posterior_given_the_raw_score(model, population):
    curves = standard_bank(model, 5, seed=3).curves()
    responses = patterns("00000", "01000", "00101", "11010", "01111", "11111")
    found = score(bank(model, curves, population), responses, "summed_eap")
    for raw_score in range(6):
        mean, sd, _ = integrate(
            population,
            lambda at, r=raw_score: enumerated([log_chances(model, c, at) for c in curves], r),
        )
        assert (found.theta[raw_score], found.se[raw_score]) == pytest.approx((mean, sd), abs=1e-6)


@pytest.mark.parametrize(
    ("model", "curve", "sd", "length"),
    [
        ("cllm", {"b": 0.5}, 0.3, 170),
        ("cllm", {"b": -8}, 0.1, 60),
        ("rasch", {"b": 19}, 0.1, 100),
        ("2pl", {"a": 10, "b": 1}, 5, 40),
        ("3pl", {"a": 3, "b": 4, "c": 0.25}, 1, 120),
    ],
)
def test_summed_eap_is_exact_for_remote_and_narrow_posteriors(model, curve, sd, length):
    population, raw_scores = Population("normal", 0, sd), [0, 1, length // 3, length - 1, length]
    responses = Responses.from_matrix(np.arange(length) < np.array(raw_scores)[:, None])
    found = score(bank(model, [curve] * length, population), responses, "summed_eap")
    for at, raw_score in enumerate(raw_scores):
        marks = np.array([length - raw_score, raw_score])
        mean, spread, _ = integrate(population, lambda t, n=marks: n @ log_chances(model, curve, t))
        assert (found.theta[at], found.se[at]) == pytest.approx((mean, spread), abs=1e-6)


def test_both_methods_allow_for_the_examinees_own_counts():
    form, curves = small_domc_form()
    responses = simulate(form, 12, seed=1).responses
    summed, by_curve = (score(form, responses, method) for method in ("summed_eap", "tcc"))
    for at, raw_score in enumerate(summed.raw_score.tolist()):
        own = scheduled_curves(curves, responses.take([at]))
        mean, sd, _ = integrate(
            form.population,
            lambda t, own=own, r=raw_score: enumerated([log_chances("lpe", c, t) for c in own], r),
        )
        assert (summed.theta[at], summed.se[at]) == pytest.approx((mean, sd), abs=1e-6)
        expected = sum(np.exp(log_chances("lpe", c, by_curve.theta[at])[1]) for c in own)
        assert expected == pytest.approx(np.clip(raw_score, 0.3, 5.7), abs=1e-8)
    assert len(set(summed.theta)) > len(set(summed.raw_score))


def test_an_item_with_no_count_and_a_conversion_table_use_the_average_curve():
    form, curves = small_domc_form()

    def averaged(theta):
        return [
            special.logsumexp(
                [
                    np.log(chance) + log_chances("lpe", curves[item.id, count], theta)
                    for count, chance in zip(
                        item.domc.counts, item.domc.count_probabilities, strict=True
                    )
                ],
                axis=0,
            )
            for item in form.items
        ]

    table = Conversion(form, "summed_eap", Scale()).table
    for raw_score in (0, 4):
        mean, sd, _ = integrate(form.population, lambda t, r=raw_score: enumerated(averaged(t), r))
        assert (table.theta[raw_score], table.se[raw_score]) == pytest.approx((mean, sd), abs=1e-6)
    sitting = simulate(form, 1, seed=1).responses
    blank = replace(
        sitting,
        scheduled=0 * sitting.scheduled,
        outcome=0 * sitting.outcome + Outcome.OMITTED.value,
    )
    assert score(form, blank, "summed_eap").theta[0] == pytest.approx(table.theta[0], abs=1e-9)


@pytest.mark.parametrize("model", DICHOTOMOUS)
def test_tcc_inverts_the_expected_score_and_rises_to_the_ends(model):
    form = standard_bank(model, 15, seed=4)
    curves, table = form.curves(), Conversion(form, "tcc", Scale()).table

    def chances(theta):
        return np.exp([log_chances(model, curve, np.float64(theta))[1] for curve in curves])

    for raw_score in (5, 9, 14):
        theta = brentq(lambda t, r=raw_score: chances(t).sum() - r, -30, 30, xtol=1e-12)
        slope = (chances(theta + 1e-5) - chances(theta - 1e-5)).sum() / 2e-5
        se = np.sqrt(chances(theta) @ (1 - chances(theta))) / slope
        assert (table.theta[raw_score], table.se[raw_score]) == pytest.approx((theta, se), abs=1e-6)
    assert (np.diff(table.theta) >= -1e-9).all()
    assert table.theta[-1] > table.theta[-2]


@pytest.mark.parametrize("method", ["summed_eap", "tcc"])
def test_a_record_scores_the_same_alone_and_among_any_others(method):
    truth, forms = domc_paper_design(1)
    for parameters, among in ((truth, forms), (standard_bank("3pl", 30, seed=1), None)):
        responses = simulate(parameters, 300, 1, among).responses
        responses = responses.without(np.arange(len(responses.item)) < 70)
        together = score(parameters, responses, method)
        assert np.isnan(together.theta[0])
        for at in (0, 1, 2, 150, 299):
            alone = score(parameters, responses.take([at]), method)
            assert alone.theta[0] == pytest.approx(together.theta[at], abs=1e-8, nan_ok=True)


def test_tcc_inverts_the_curves_of_each_records_own_counts():
    truth, forms = domc_paper_design(3)
    curves = {(row["item_id"], row["scheduled_options"]): row for row in truth.curves()}
    responses = simulate(truth, 12, 1, forms, theta=np.linspace(-2.5, 2.5, 12)).responses
    found = score(truth, responses, "tcc")

    def surplus(theta, at):
        own = scheduled_curves(curves, responses.take([at]))
        logs = [log_chances("lpe", curve, np.float64(theta))[1] for curve in own]
        return np.exp(logs).sum() - found.raw_score[at]

    inside = np.flatnonzero((found.raw_score > 0) & (found.raw_score < 59))
    assert len(inside) >= 10
    roots = [brentq(surplus, -30, 30, (at,), xtol=1e-12) for at in inside]
    assert found.theta[inside] == pytest.approx(roots, abs=1e-7)


@pytest.mark.parametrize("method", ["summed_eap", "tcc"])
def test_an_assessor_that_has_seen_other_records_gives_the_results_of_a_new_one(method):
    form = standard_bank("2pl", 6, seed=2)
    responses = simulate(form, 20, seed=1).responses.without(np.arange(120) % 7 == 0)
    used = Assessor(form, responses.items, [0.3])
    used.assess(responses, "summed_eap"), used.assess(responses, "tcc")
    for at in range(20):
        own = responses.take([at])
        (seen,), (afresh,) = (
            each.assess(own, method) for each in (used, Assessor(form, responses.items, [0.3]))
        )
        assert [*seen[:4], *seen.above] == pytest.approx([*afresh[:4], *afresh.above], abs=1e-8)


def test_under_tcc_only_a_domc_sitting_has_its_chances_from_all_its_responses():
    items = [Item(f"s{n}") for n in range(4)] + [Item("d", Domc(options=2, keys=1))]
    curves = [{"item_id": f"s{n}", "a": 0.5 + n / 2, "b": 0.0} for n in range(4)]
    curves += [{"item_id": "d", "scheduled_options": k, "a": 1.0, "b": k - 1.5} for k in (1, 2)]
    form = Parameters.from_curves("2pl", Population(), items, curves)
    marks = [[1, 1, 0, 0, 1], [1, 1, 0, 0, np.nan], [0, 0, 1, 1, 1], [0, 0, 1, 1, np.nan]]
    counts = [[0, 0, 0, 0, 2], [0] * 5] * 2
    responses = Responses.from_matrix(marks, items=items, scheduled_options=counts)
    assessor = Assessor(form, responses.items, [0.2])
    by_tcc, by_pattern, by_total = (
        [each.above[0] for each in assessor.assess(responses, method)]
        for method in ("tcc", "eap", "summed_eap")
    )
    assert by_tcc == pytest.approx([by_pattern[0], by_total[1], by_pattern[2], by_total[3]])
    assert by_tcc[2] > by_tcc[0] + 0.1
    thetas = [each.theta for each in assessor.assess(responses, "tcc")]
    assert thetas == pytest.approx(score(form, responses, "tcc").theta)


def test_the_chance_of_a_cut_is_given_the_raw_score():
    curve, population = {"b": 0.2}, Population()
    parameters = bank("cllm", [curve] * 10, population)
    (found,) = Assessor(parameters, parameters.items, [0.4]).assess(
        patterns("1111111000"), "summed_eap"
    )
    theta = np.linspace(-7.6, 8.4, 160_000)
    weights = np.exp([3, 7] @ np.array(log_chances("cllm", curve, theta))) * stats.norm.pdf(theta)
    assert found.above[0] == pytest.approx(weights[theta > 0.4].sum() / weights.sum(), abs=1e-6)


@needs_shared_data
def test_summed_eap_matches_mirt():
    reference = json.loads((SHARED / "reference" / "summed_eap.json").read_text())
    ids, matrix = read_matrix(reference["data"])
    fit = calibrate(Responses.from_matrix(matrix, items=ids), "2pl", estimator="ml")
    table = Conversion(fit.parameters, "summed_eap", Scale()).table
    assert table.raw_score.tolist() == reference["raw_score"]
    assert table.theta == pytest.approx(reference["theta"], abs=2e-4)
    assert table.se == pytest.approx(reference["se"], abs=2e-4)
