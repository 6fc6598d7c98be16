from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from operator import getitem

import numpy as np
import pytest

from ogive.engine import (
    MODELS,
    PARTIAL_CREDIT,
    EngineError,
    Item,
    Outcome,
    Population,
    Responses,
    Scorer,
    log_likelihoods,
    score,
    simulate,
)
from ogive.engine.simulation import domc_paper_design, standard_bank
from tests.engine import brute_force
from tests.engine.brute_force import DICHOTOMOUS, EVERY_BANK, any_bank, bank, patterns

THREE_ITEMS = [{"a": 0.5, "b": -0.5}, {"a": 0.8, "b": 0}, {"a": 2, "b": 0.5}]


@pytest.mark.parametrize(
    ("model", "curves", "published"),
    [
        (
            "cllm",
            [{"b": b} for b in (-3, -1.5, 0, 1.5, 3)],
            {"10000": -1.474, "01000": -2.131, "11110": 0.864, "11101": 0.712, "11011": 0.284},
        ),
        ("2pl", THREE_ITEMS, {"110": -0.021, "001": 0.352}),
        ("rasch", THREE_ITEMS, {"110": 0.306, "001": -0.306}),
    ],
)
def test_published_scores(model, curves, published):
    scores = score(bank(model, curves), patterns(*published))
    assert scores.theta.round(3).tolist() == list(published.values())


def assert_exact(model, population, answers):
    parameters = bank(model, [curve for curve, _, n in answers for _ in range(n)], population)
    ranks = [y for _, y, n in answers for _ in range(n)]
    marks = [item.scores[y] for item, y in zip(parameters.items, ranks, strict=True)]
    mean, sd, _ = brute_force.posterior(model, population, answers)
    scorer = Scorer(parameters, parameters.items)
    alone = scorer.score(Responses.from_matrix([marks], items=parameters.items))
    assert (alone.theta[0], alone.se[0]) == pytest.approx((mean, sd), abs=1e-6, rel=0), answers
    assert (alone.items_scored[0], alone.raw_score[0]) == (len(marks), sum(marks))
    together = scorer.score(Responses.from_matrix([marks, marks], items=parameters.items))
    assert together.theta == pytest.approx(alone.theta[0], abs=1e-10, rel=0)
    assert together.se == pytest.approx(alone.se[0], abs=1e-10, rel=0)


def extreme_case(model, rng):
    population = Population(
        rng.choice(["normal", "gumbel"]), rng.choice([0, 0, 1.5, -20, 20]), rng.choice([0.1, 1, 5])
    )
    answers = []
    for _ in range(rng.integers(1, 5)):
        curve = {
            "a": rng.choice([0.05, 1, 3, 10]),
            "b": rng.choice([-20, 20, rng.normal(), rng.normal(0, 4)]),
            "c": rng.choice([0, 0.01, 0.2, 0.5]),
            "xi": rng.choice([0.01, 0.5, 3, 100]),
        }
        own = {name: curve[name] for name in MODELS[model].parameter_names}
        if model in PARTIAL_CREDIT:
            own["scores"] = [(0, 2), (0, 1, 2), (0, 1, 3, 4), tuple(range(7))][rng.integers(4)]
            count, width = len(own["scores"]) - 1, rng.choice([0.001, 1, 15])
            steps = np.clip(own["b"], -19 + width, 19 - width) + rng.uniform(-width, width, count)
            own["steps"] = np.sort(steps) if model == "graded" else steps
        category = int(rng.integers(len(own.get("scores", (0, 1)))))
        answers.append((own, category, int(rng.choice([1, 1, 1, 5, 40, 200]))))
    return population, answers


@pytest.mark.parametrize("model", MODELS)
def test_scores_are_exact_at_the_limits(model):
    rng = np.random.default_rng(1)
    for _ in range(15):
        assert_exact(model, *extreme_case(model, rng))


@pytest.mark.parametrize(
    ("model", "population", "answers"),
    [
        ("2pl", Population(), [({"a": 10, "b": 0.3}, y, 1000) for y in (0, 1)]),
        ("cllm", Population(sd=0.1), [({"b": -20}, 0, 2000)]),
        ("cllm", Population("gumbel", 20, 0.1), [({"b": -20}, 0, 2000)]),
        ("nllm", Population("gumbel", 0, 5), [({"b": 20}, 1, 1)]),
        ("lpe", Population(sd=0.1), [({"a": 10, "b": 20, "xi": 100}, 1, 2000)]),
        # Two peaks of like mass; in the second case one lies 30 SDs from the prior's mean.
        ("3pl", Population(), [({"a": 10, "b": 3, "c": 0.2}, 1, 4)]),
        ("3pl", Population(sd=0.1), [({"a": 10, "b": 2.6, "c": 0.2}, 1, 260)]),
        # Middle categories: remote from the prior, hardly ever earned, and as wide as a plateau.
        ("gpcm", Population(sd=0.1), [({"a": 10, "steps": [14, 15]}, 1, 500)]),
        ("gpcm", Population(), [({"a": 10, "steps": [20, -19]}, 1, 3)]),
        ("pcm", Population(sd=5), [({"steps": [-3, 4], "scores": (0, 50, 100)}, 1, 1)]),
        ("graded", Population(sd=5), [({"a": 10, "steps": [-9, 12]}, 1, 200)]),
        ("graded", Population(sd=0.1), [({"a": 10, "steps": [-18, -17.99]}, 1, 2000)]),
        # A sharp edge, more than 4 SDs out in the tail of a wide posterior.
        ("cllm", Population(mean=20, sd=5), [({"b": -3.177}, 1, 200), ({"b": 20}, 0, 1)]),
    ],
)
def test_scores_are_exact_in_the_hardest_cases(model, population, answers):
    assert_exact(model, population, answers)


@pytest.mark.parametrize("name", EVERY_BANK)
def test_ordinary_scores_and_likelihoods_are_exact(name):
    parameters = any_bank(name, 12, seed=1)
    responses = simulate(parameters, 2, seed=1).responses
    scores, marginals = score(parameters, responses), log_likelihoods(parameters, responses)
    for record, marks in enumerate(brute_force.categories_of(responses)):
        expected = brute_force.integrate(
            parameters.population,
            lambda at, own=marks: sum(map(getitem, brute_force.logs_of(parameters, at), own)),
        )
        found = scores.theta[record], scores.se[record], marginals[record]
        assert found == pytest.approx(expected, abs=1e-9)


def designs():
    rng = np.random.default_rng(0)
    large = standard_bank("3pl", 400, seed=0)
    ids = [item.id for item in large.items]
    yield large, [rng.choice(ids, rng.integers(1, 20), replace=False) for _ in range(300)]
    yield standard_bank("cllm", 300, seed=0), None
    yield standard_bank("2pl", 50, seed=0), None
    yield domc_paper_design(seed=0)
    yield standard_bank("gpcm", 30, seed=0), None
    mixed = any_bank("mixed", 40, seed=0)
    yield mixed, [[item.id for item in part] for part in (mixed.items[:30], mixed.items[10:])]


@pytest.mark.parametrize(
    ("parameters", "forms"),
    [*designs()],
    ids=["sparse", "complete", "logistic", "domc", "gpcm", "mixed"],
)
def test_a_record_scores_the_same_alone_in_a_batch_and_on_any_thread(parameters, forms):
    responses = simulate(parameters, 2500, seed=0, forms=forms).responses
    batch, chosen = score(parameters, responses), np.arange(0, 2500, 13)
    scorer = Scorer(parameters, responses.items)
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda record: scorer.score(responses.take([record])), chosen))
    for field in ("theta", "se", "items_scored", "raw_score"):
        found = [getattr(scores, field)[0] for scores in alone]
        assert found == pytest.approx(getattr(batch, field)[chosen], abs=1e-11, rel=0)


@pytest.mark.parametrize("model", DICHOTOMOUS)
def test_turning_a_wrong_answer_right_never_lowers_the_score(model):
    rng = np.random.default_rng(2)
    curves = standard_bank(model, 12, seed=2).curves()
    hard = bank(model, [{**curve, "b": curve["b"] + 5} for curve in curves])
    for marks in rng.integers(2, size=(5, 12)):
        changed = np.maximum(marks, np.eye(12))
        theta = score(hard, Responses.from_matrix(np.vstack([marks, changed]))).theta
        assert (theta[1:] >= theta[0] - 1e-10).all()


def test_an_empty_record_has_no_score_and_spoils_no_other():
    parameters = bank("2pl", THREE_ITEMS)
    responses = Responses.from_matrix([[np.nan] * 3, [1, 1, 0], [np.nan] * 3])
    scores = score(parameters, responses)
    assert np.isnan([scores.theta[[0, 2]], scores.se[[0, 2]]]).all()
    assert scores.theta[1].round(3) == -0.021
    assert scores.items_scored.tolist() == [0, 3, 0]
    assert np.isnan(score(parameters, responses.take([0])).theta).all()
    assert np.isnan(score(parameters.only([]), responses).theta).all()
    assert len(score(parameters, responses.take([])).theta) == 0


def test_items_are_matched_by_id_and_others_ignored():
    responses = Responses.from_matrix([[0, 1, 1, 0, 1]] * 2, items=["3", "x", "1", "y", "2"])
    for chosen in (responses, responses.take([0])):
        scores = score(bank("2pl", THREE_ITEMS), chosen)
        assert (scores.theta[0].round(3), scores.items_scored[0]) == (-0.021, 3)


@pytest.mark.parametrize("outcome", [Outcome.OMITTED, Outcome.NOT_REACHED])
def test_unanswered_items_score_as_wrong(outcome):
    responses = replace(patterns("110"), outcome=np.array([1, 1, outcome], np.uint8))
    assert score(bank("2pl", THREE_ITEMS), responses).theta.round(3) == -0.021


@pytest.mark.parametrize("population", [Population(), Population(mean=20, sd=0.1)])
def test_an_unanswered_domc_item_with_no_count_is_averaged_over_its_counts(population):
    parameters = replace(domc_paper_design(seed=0)[0].only(["q60"]), population=population)
    chances = [1 / 6, 2 / 6, 3 / 6]  # two keys among four options
    omitted = np.array([[0], [0], [Outcome.OMITTED]], np.uint8)
    responses = Responses(parameters.items, np.array([0, 1]), *omitted)

    def log_likelihood(theta):
        logs = [brute_force.log_chances("lpe", curve, theta)[0] for curve in parameters.curves()]
        return np.logaddexp.reduce(np.log(chances)[:, None] + logs)

    scores = score(parameters, responses)
    expected = brute_force.integrate(population, log_likelihood)[:2]
    assert (scores.theta[0], scores.se[0]) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("count", [0, 1, 5])
def test_a_count_that_has_no_curve_is_refused(count):
    responses = Responses.from_matrix([[1], [0]], [[count], [count]], items=["q60"])
    with pytest.raises(EngineError, match="q60 has no curve"):
        score(domc_paper_design(seed=0)[0], responses)


def test_responses_that_name_none_of_the_items_are_refused():
    with pytest.raises(EngineError, match="none of the parameters' items: 1, 2, 3"):
        score(bank("2pl", THREE_ITEMS), Responses.from_matrix([[1, 0, 1]], items="abc"))


def test_a_scorer_refuses_responses_to_another_list_of_items():
    scorer = Scorer(bank("2pl", THREE_ITEMS), [Item("3"), Item("2"), Item("1")])
    with pytest.raises(EngineError, match="other items"):
        scorer.score(patterns("110"))


def test_posteriors_cover_each_record_once_with_weights_that_give_its_score():
    parameters = bank("cllm", [{"b": -1.2}] * 60, Population(sd=0.1))
    responses = patterns("1" * 60, "0" * 60, "1" * 57 + "000")
    scores = score(parameters, responses)
    parts = list(Scorer(parameters, responses.items).posteriors(responses))
    assert len(parts) > 1
    assert sorted(np.concatenate([part.records for part in parts])) == [0, 1, 2]
    for part in parts:
        weights = part.heights / part.heights.sum(axis=0)
        assert part.nodes @ weights == pytest.approx(scores.theta[part.records])
