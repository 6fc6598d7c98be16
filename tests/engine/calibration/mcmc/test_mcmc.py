import subprocess
import sys
import threading
from dataclasses import replace
from functools import cache, partial
from itertools import count

import numpy as np
import pytest
from scipy import special, stats

from ogive.engine import (
    MODELS,
    Domc,
    EngineError,
    Item,
    McmcSettings,
    Outcome,
    Parameters,
    Population,
    PopulationSpec,
    Responses,
    calibrate,
    log_likelihoods,
    score,
    simulate,
)
from ogive.engine.calibration.mcmc import posterior
from ogive.engine.calibration.mcmc.chains import run_chains
from ogive.engine.calibration.mcmc.coordinates import Coordinates
from ogive.engine.calibration.mcmc.criteria import averages
from ogive.engine.calibration.mcmc.diagnostics import Diagnostics, check_convergence
from ogive.engine.calibration.mode import find_mode
from ogive.engine.calibration.optimiser import maximise
from ogive.engine.calibration.priors import SampledPrior
from ogive.engine.errors import NotConverged, TooLarge
from ogive.engine.quadrature import Grid
from ogive.engine.simulation import standard_bank
from studies.option_bank import OptionBank
from tests.engine.brute_force import DICHOTOMOUS, bank, log_chances, mixture_of_models
from tests.engine.calibration.support import prepared_for

SHORT = McmcSettings(chains=2, warmup=60, draws=300)
MIXED = (Item("d1", Domc(1, 3)), Item("d2", Domc(2, 3)), *(Item(f"s{n}") for n in range(4)))


@cache
def mixed_responses():
    """DOMC and standard items, with some omissions that have no count."""
    options = OptionBank.random([Item(item.id, item.domc or Domc(1, 1)) for item in MIXED], 1)
    made = options.simulate(150, 1).responses
    scheduled, outcome = np.where(made.item < 2, made.scheduled, 0), made.outcome.copy()
    scheduled[::60], outcome[::60] = 0, Outcome.OMITTED
    return Responses(MIXED, made.offsets, made.item, scheduled.astype(np.uint8), outcome)


def mode_of(responses, model, effect, anchors=None):
    prepared = prepared_for(responses, model, effect, anchors=anchors)
    return find_mode(prepared.objective, prepared.start, lambda _: None)


def density_of(mode):
    coordinates = Coordinates(mode.objective, mode.point)
    objective = replace(mode.objective, prior=SampledPrior(mode.objective.layout))
    return partial(posterior.log_density, objective, coordinates, tick=lambda: None), coordinates


def sample(responses, model, **options):
    return calibrate(responses, model, estimator="mcmc", **{"mcmc": SHORT, **options})


@pytest.mark.slow
def test_it_agrees_with_brute_force_integration():
    """One new LPE item beside anchors: a, b, xi and every ability are integrated on grids."""
    curves = [{"a": 1.3, "b": b, "xi": 1.0} for b in (-1.0, 0.0, 1.0)]
    anchors, truth = bank("lpe", curves), bank("lpe", [*curves, {"a": 1.5, "b": 0.3, "xi": 1.8}])
    responses = simulate(truth, 60, 3).responses
    fit = sample(
        responses,
        "lpe",
        anchors=anchors,
        population=PopulationSpec(mean=0.0, sd=1.0),
        mcmc=McmcSettings(chains=2, warmup=100, draws=4000),  # D̄ then has an SD of 0.08
    )

    axes = np.linspace(-2, 2.2, 29), np.linspace(-6, 7, 105), np.linspace(-2.7, 2.7, 37)
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)
    natural = np.where([True, False, True], np.exp(points), points)
    # The documented priors: beside anchors, a and b have twice an item's variance, and b is
    # measured in units of the new items' slope. One item has no spread.
    priors = stats.norm(np.log(1.3), 0.4 * 2**0.5), stats.norm(0, 1.5 * 2**0.5 / natural[:, 0])
    priors += (stats.norm(0, 0.5 * 2**0.5),)
    theta = np.linspace(-5, 5, 31)
    new = log_chances("lpe", dict(zip(["a", "b", "xi"], natural.T[:, :, None], strict=True)), theta)
    chances, population = np.exp(new), special.softmax(-(theta**2) / 2)
    patterns, counts = np.unique(responses.outcome.reshape(60, 4), axis=0, return_counts=True)
    marginal, conditional, abilities = np.empty((3, len(patterns), len(points)))
    for row, (*old, last) in enumerate(patterns):
        known = sum(log_chances("lpe", c, theta)[y] for c, y in zip(curves, old, strict=True))
        rest, own = population * np.exp(known), chances[last]
        marginal[row] = own @ rest
        conditional[row] = (own @ (rest * known) + (own * new[last]) @ rest) / marginal[row]
        abilities[row] = own @ (rest * theta) / marginal[row]
    log_prior = sum(prior.logpdf(x) for prior, x in zip(priors, points.T, strict=True))
    weights = special.softmax(counts @ np.log(marginal) + log_prior)

    found, row = fit.mcmc, fit.curves()[3]
    mean = weights @ points
    sd = np.sqrt(weights @ (points - mean) ** 2)
    reported = np.array([np.log(row["a"]), row["b"], np.log(row["xi"])])
    assert (abs(reported - mean) < 4 * sd / np.sqrt(found.min_ess)).all()
    tail_error = 4 * np.sqrt(0.025 * 0.975 / found.min_tail_ess)
    for name, own, axis, x in zip(["a", "b", "xi"], natural.T, axes, points.T, strict=True):
        assert row[f"{name}_se"] == pytest.approx(np.cov(own, aweights=weights) ** 0.5, rel=0.12)
        mass = np.bincount(np.searchsorted(axis, x), weights)
        ends = np.array([row[f"{name}_lower"], row[f"{name}_upper"]])
        edges = axis + (axis[1] - axis[0]) / 2
        below = np.interp(ends if name == "b" else np.log(ends), edges, mass.cumsum())
        assert below == pytest.approx([0.025, 0.975], abs=tail_error)

    assert found.d_bar == pytest.approx(-2 * counts @ conditional @ weights, abs=0.3)
    pattern_of = np.unique(responses.outcome.reshape(60, 4), axis=0, return_inverse=True)[1]
    means = (abilities @ weights)[pattern_of]
    assert found.theta == pytest.approx(means, abs=0.015)
    answers = zip(fit.curves(), responses.outcome.reshape(60, 4).T, strict=True)
    d_hat = -2 * sum(np.choose(y, log_chances("lpe", c, found.theta)).sum() for c, y in answers)
    assert (found.d_hat, found.dic) == pytest.approx((d_hat, 2 * found.d_bar - d_hat))
    p_waic = counts @ (np.log(marginal) ** 2 @ weights - (np.log(marginal) @ weights) ** 2)
    assert found.p_waic == pytest.approx(p_waic, rel=0.12)
    waic = -2 * (counts @ np.log(marginal @ weights) - p_waic)
    assert found.waic == pytest.approx(waic, abs=0.4)
    assert np.array_equal(fit.parameters.values[:, :3], anchors.values)
    assert fit.curves()[0]["b_se"] is fit.curves()[0]["b_lower"] is None


def test_the_spread_agrees_with_brute_force_integration():
    """Three Rasch items, too far apart for a fixed SD to give the same posterior."""
    responses = simulate(bank("rasch", [{"b": b} for b in (-4.0, 0.0, 4.0)]), 60, 1).responses
    fit = sample(responses, "rasch", population=PopulationSpec(sd=1.0))
    axes = np.linspace(-10, -1, 25), np.linspace(-1.5, 1.5, 13), np.linspace(1, 10, 25)
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)
    theta = np.linspace(-5, 5, 21)
    logs = log_chances("rasch", {"b": points.T[:, :, None]}, theta)
    patterns, counts = np.unique(responses.outcome.reshape(60, 3), axis=0, return_counts=True)
    population = special.softmax(-(theta**2) / 2)
    marginal = [np.exp(sum(logs[y][i] for i, y in enumerate(ys))) @ population for ys in patterns]
    prior = log_prior_of_b(points, 1.5**2 * np.eye(3) + 9, np.arange(3))
    weights = special.softmax(counts @ np.log(marginal) + prior)
    mean = weights @ points
    sd = np.sqrt(weights @ (points - mean) ** 2)
    assert (abs(fit.parameters.values[1] - mean) < 4 * sd / np.sqrt(fit.mcmc.min_ess)).all()


def log_prior_of_b(b, covariance, item):
    """As documented: a log-normal spread multiplies the items' departures from their mean."""
    same = item[:, None] == item
    departures = same / same.sum(axis=1) - 1 / len(item)
    terms = []
    for log_spread in np.linspace(-3, 3, 151):
        stretch = np.eye(len(item)) + np.expm1(log_spread) * departures
        normal = stats.multivariate_normal(cov=stretch @ covariance @ stretch.T)
        terms.append(normal.logpdf(b) - 0.5 * (log_spread / 0.5) ** 2)
    return special.logsumexp(terms, axis=0)


@pytest.mark.parametrize("effect", ["none", "free"])
def test_the_density_is_the_likelihood_times_the_documented_priors(effect):
    """Without anchors, b's prior is in units of the mean slope, which needs its own Jacobian."""
    mode = mode_of(mixed_responses(), "2pl", effect)
    density, coordinates = density_of(mode)
    layout = mode.objective.layout
    is_b = layout.kind[layout.free] == "b"
    item, k = np.arange(6), np.zeros(6)
    if effect == "free":
        item, k = np.repeat(item, [3, 2, 1, 1, 1, 1]), np.array([1, 2, 3, 2, 3, 0, 0, 0, 0])
    trend = np.log(np.where(k, k / 2.5, 1))
    covariance = 9 + 1.5**2 * (item[:, None] == item) + 0.6**2 * np.diag(k > 0)
    covariance += np.outer(trend, trend)

    def ratio(position):
        vector, log_jacobian, _ = coordinates.vector(position)
        log_a, b = vector[~is_b], vector[is_b]
        prior = stats.multivariate_normal(cov=0.4**2 * np.eye(6) + 1).logpdf(log_a)
        prior += log_prior_of_b(b, covariance / np.exp(2 * log_a.mean()), item)
        likelihood = mode.objective.at(vector).log_likelihoods.sum()
        return density(position)[0] - (likelihood + prior + log_jacobian)

    positions = np.random.default_rng(0).normal(size=(5, layout.size))
    assert np.ptp([ratio(each) for each in positions]) < 1e-9


def test_a_bank_of_like_difficulties_is_not_pushed_along_the_ridge():
    """With a fixed SD of b, the bank's mean log xi falls far below the truth."""
    curves = [{"a": 1.0, "b": b, "xi": 1.0} for b in np.linspace(-0.7, 0.7, 30)]
    mode = mode_of(simulate(bank("lpe", curves), 200, 1).responses, "lpe", "none")
    _, chains = posterior.draw_vectors(mode, McmcSettings(2, 50, 100), 0, lambda _: None)
    low, high = np.quantile(chains.draws[:, :, 2::3].mean(axis=2), [0.025, 0.975])
    assert low < 0 < high


@pytest.mark.parametrize(
    ("model", "effect"),
    [(name, effect) for name, model in MODELS.items() for effect in model.schedule_effects],
)
def test_the_gradient_and_the_jacobian_match_differences(model, effect):
    mode = mode_of(mixed_responses(), model, effect)
    (density, coordinates), size = density_of(mode), mode.objective.layout.size
    position, direction = np.random.default_rng(0).normal(size=(2, size))

    change = density(position + 1e-5 * direction)[0] - density(position - 1e-5 * direction)[0]
    assert density(position)[1] @ direction == pytest.approx(change / 2e-5, rel=1e-5)

    def unexplained_volume(at):
        up, down = (
            [coordinates.vector(at + h)[0] for h in e * np.eye(size)] for e in (1e-5, -1e-5)
        )
        return np.linalg.slogdet(np.subtract(up, down))[1] - coordinates.vector(at)[1]

    assert unexplained_volume(position) == pytest.approx(unexplained_volume(direction), abs=1e-5)
    assert coordinates.vector(0 * position)[0] == pytest.approx(mode.point.vector)
    assert density(1e6 * position)[0] == -np.inf


@pytest.mark.parametrize("model", DICHOTOMOUS)
@pytest.mark.slow
def test_every_model_can_be_sampled(model):
    responses = mixed_responses()
    fit = sample(responses, model, mcmc=replace(SHORT, draws=500 if model == "3pl" else 300))
    mode, rows = calibrate(responses, model), fit.curves()
    for row, at_mode in zip(rows, mode.curves(), strict=True):
        for name in MODELS[model].parameter_names:
            assert row[f"{name}_lower"] < row[name] < row[f"{name}_upper"]
            assert abs(row[name] - at_mode[name]) < 1.5 * row[f"{name}_se"]
    assert (np.diff(fit.parameters.b50[:3]) > 0).all()
    assert fit.log_likelihood == pytest.approx(mode.log_likelihood, abs=3)
    assert 0 < fit.mcmc.p_waic < fit.parameter_count + 3 < fit.mcmc.p_d < len(responses)
    again = Parameters.from_curves(model, fit.parameters.population, MIXED, rows)
    assert log_likelihoods(again, responses).sum() == pytest.approx(fit.log_likelihood)


@pytest.mark.slow
def test_partial_credit_a_shared_slope_and_groups_can_be_sampled():
    truth = mixture_of_models(1, 27, "rasch")
    truth = truth.only(["q01", "q03", "q06", "q07", "q09", "q10", "q12", "q17", "q21"])
    assert set(truth.model_names.values()) == {"cllm", "rasch", "lpe", "pcm", "gpcm", "graded"}
    theta = np.random.default_rng(1).normal(np.resize([-0.4, 0.4], 300), 0.9)
    responses = simulate(truth, 300, 1, theta=theta).responses
    options = {"item_models": truth.model_names, "groups": ["a", "b"] * 150}
    fit, mode = sample(responses, "rasch", **options), calibrate(responses, "rasch", **options)
    for row, at_mode in zip(fit.curves(), mode.curves(), strict=True):
        for name in {"a", "steps" if row["steps"] else "b"} & row.keys():
            low, value, high, se = (
                np.array(row[name + end]) for end in ("_lower", "", "_upper", "_se")
            )
            assert ((low < value) & (value < high)).all()
            assert (abs(value - at_mode[name]) < 1.5 * se).all()
    ours, theirs = (
        np.array([(group.mean, group.sd) for group in each.groups]) / each.parameters.population.sd
        for each in (fit, mode)
    )
    assert ours == pytest.approx(theirs, abs=0.04)
    assert fit.log_likelihood == pytest.approx(mode.log_likelihood, abs=3)
    again = Parameters.from_curves("rasch", fit.parameters.population, truth.items, fit.curves())
    assert log_likelihoods(again, responses, fit.mixture).sum() == pytest.approx(fit.log_likelihood)


def test_anchors_let_it_find_an_abler_cohort():
    truth = standard_bank("2pl", 8, 2)
    abler = replace(truth, population=Population(mean=1.0, sd=0.8))
    fit = sample(simulate(abler, 400, 2).responses, "2pl", anchors=truth.only(["q1", "q2", "q3"]))
    low, high = np.quantile(fit.mcmc.population_draws, [0.005, 0.995], axis=(0, 1))
    assert 0.6 < low[0] < 1.0 < high[0] < 1.4
    assert low[1] < 0.8 < high[1]
    assert low[0] < fit.parameters.population.mean < high[0]


def test_with_every_item_anchored_only_the_population_is_sampled():
    truth = standard_bank("lpe", 5, 2)
    mode = mode_of(simulate(truth, 100, 2).responses, "lpe", "none", truth)
    _, chains = posterior.draw_vectors(mode, replace(SHORT, draws=100), 0, lambda _: None)
    assert chains.draws.mean(axis=(0, 1)) == pytest.approx(mode.point.vector, abs=0.1)


def standard_normal(position, tick):
    tick()
    return -0.5 * position @ position, -position


@pytest.mark.slow
def test_a_seed_fixes_the_result_and_progress_only_rises():
    responses, shares = simulate(standard_bank("rasch", 4, 1), 100, 1).responses, []
    first = sample(responses, "rasch", seed=7, progress=shares.append)
    again, other = (sample(responses, "rasch", seed=seed) for seed in (7, 8))
    assert (first.curves(), first.mcmc.dic) == (again.curves(), again.mcmc.dic)
    assert first.curves() != other.curves()
    assert not np.array_equal(*first.mcmc.draws)
    assert shares == sorted(shares)
    assert shares[-1] == 1
    assert any(0.1 < share < 0.9 for share in shares)


def test_a_cancel_stops_the_chains():
    calls, threads = [], set()

    def density(position, tick):
        calls.append(1)
        return standard_normal(position, tick)

    def cancel(share):
        threads.add(threading.current_thread())
        if share > 0:
            raise KeyError("cancelled")

    with pytest.raises(KeyError, match="cancelled"):
        run_chains(density, 50, McmcSettings(chains=16, draws=20_000), 0, cancel)
    made = len(calls)
    run_chains(standard_normal, 2, SHORT, 0, lambda _: None)
    assert len(calls) == made < 16 * 20_000
    assert threads == {threading.current_thread()}


@pytest.mark.parametrize("good_calls", [0, 3, 500])
def test_an_error_in_a_chain_reaches_the_caller(good_calls):
    calls = count()

    def density(position, tick):
        if next(calls) >= good_calls:
            raise MemoryError
        return standard_normal(position, tick)

    with pytest.raises(MemoryError):
        run_chains(density, 5, SHORT, 0, lambda _: None)


def test_a_grid_that_fails_on_the_draws_is_mended_and_they_are_drawn_again(monkeypatch):
    responses = simulate(standard_bank("rasch", 5, 1), 100, 1).responses
    mode = mode_of(responses, "rasch", "none")
    poor = mode.objective.on(Grid.covering(mode.objective.grid.family, -2, 2, 0.4))
    check, verdicts = posterior._better_grid, []

    def blind_at_first(objective, vectors, leeway):
        verdicts.append(check(objective, vectors, leeway) if verdicts else None)
        return verdicts[-1]

    monkeypatch.setattr(posterior, "_better_grid", blind_at_first)
    mode = replace(mode, objective=poor, point=maximise(poor, mode.point.vector, lambda _: None))
    objective, chains = posterior.draw_vectors(mode, replace(SHORT, draws=100), 0, lambda _: None)
    assert verdicts[1] is not None
    for vector in chains.draws[:, ::25].reshape(8, -1):
        exact = log_likelihoods(
            objective.layout.parameters(objective.layout.decode(vector)), responses
        ).sum()
        assert objective.at(vector).log_likelihoods.sum() == pytest.approx(exact, abs=0.01)


def test_abilities_keep_the_order_of_the_records():
    truth = standard_bank("cllm", 6, 1)
    forms = [["q1", "q2", "q3", "q4"], ["q3", "q4", "q5", "q6"]]
    responses = simulate(truth, 240, 1, forms).responses
    mode = mode_of(responses, "cllm", "none")
    found = averages(mode.objective, np.tile(mode.point.vector, (2, 1)), lambda _: None)
    exact = score(mode.objective.layout.parameters(mode.point.tables.decoded), responses)
    assert found.theta == pytest.approx(exact.theta, abs=0.01)


def test_chains_that_disagree_or_diverge_fail():
    draws, owners = np.random.default_rng(0).normal(size=(4, 500, 2)), ["q1", "q2"]

    def judged(draws, divergences=0):
        warnings = check_convergence(
            Diagnostics.from_draws(draws, lambda _: None), owners, divergences, 2000
        )
        return [warning.code for warning in warnings]

    assert judged(draws) == []
    assert judged(draws[:, :70], 3) == ["few_draws", "divergences"]
    with pytest.raises(NotConverged, match="21 of 2000 draws diverged"):
        judged(draws, 21)
    for spoiled in (draws[0, :, 1] + 1, draws[0, :, 1] * 5, 0.0):
        apart = draws.copy()
        apart[0, :, 1] = spoiled
        with pytest.raises(NotConverged, match="not converged for q2:"):
            judged(apart)


def test_what_cannot_be_sampled_is_refused():
    truth = standard_bank("rasch", 200, 1)
    responses = simulate(truth, 30, 1).responses
    with pytest.raises(TooLarge, match="fewer draws"):
        sample(responses, "rasch", mcmc=McmcSettings(chains=16, draws=20_000))
    with pytest.raises(EngineError, match="nothing can be sampled"):
        sample(responses, "rasch", anchors=truth, population=PopulationSpec(mean=0.0, sd=1.0))
    with pytest.raises(EngineError, match="seed"):
        sample(responses, "rasch", seed=-1)
    with pytest.raises(EngineError, match="need the estimator mcmc"):
        calibrate(responses, "rasch", mcmc=SHORT)
    for name, value in [("chains", 1), ("draws", 200.5), ("target_accept", float("nan"))]:
        with pytest.raises(EngineError, match=name):
            McmcSettings(**{name: value})


def test_the_service_starts_without_importing_the_sampler():
    code = "import sys, ogive.service.app; sys.exit(bool({'nutpie', 'arviz'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(("records", "is_rough"), [(300, True), (20_000, False)])
def test_single_precision_serves_only_where_it_rounds_the_density_little(
    monkeypatch, records, is_rough
):
    errors = []

    def run_chains(density, size, *_):
        for position in np.random.default_rng(5).standard_normal((20, size)):
            used, exact = (density(position, lambda: None, **o) for o in ({}, {"rough": False}))
            errors.append(used[0] - exact[0])
        raise InterruptedError

    monkeypatch.setattr(posterior, "run_chains", run_chains)
    responses = simulate(standard_bank("2pl", 40, 1), records, 1).responses
    with pytest.raises(InterruptedError):
        sample(responses, "2pl")
    assert any(errors) == is_rough
    assert np.std(errors) < 0.003
