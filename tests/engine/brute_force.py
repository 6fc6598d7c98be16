"""The models and the posterior, written again with none of the engine's numerics."""

from itertools import pairwise

import numpy as np
from scipy import special, stats

from ogive.engine import MODELS, PARTIAL_CREDIT, Item, Parameters, Population, Responses
from ogive.engine.simulation import standard_bank

DICHOTOMOUS = [name for name in MODELS if name not in PARTIAL_CREDIT]
EVERY_BANK = [*MODELS, "mixed"]


def log_one_minus_exp(x):
    with np.errstate(divide="ignore"):
        return np.log(-np.expm1(x))


def partial_credit_logs(model, curve, theta):
    """A test may add the item's `scores` to its curve; otherwise they are 0, 1, 2 and so on."""
    a, steps = curve.get("a", 1), curve["steps"]
    if model == "graded":
        # Take the difference of two curves in whichever tail keeps its digits.
        z = [np.inf + 0 * theta, *(a * (theta - step) for step in steps), -np.inf + 0 * theta]
        logs = []
        for upper, lower in pairwise(z):
            high = special.log_expit(np.where(lower > 0, -lower, upper))
            low = special.log_expit(np.where(lower > 0, -upper, lower))
            logs.append(high + log_one_minus_exp(low - high))
        return np.array(logs)
    scores = curve.get("scores", range(len(steps) + 1))
    offsets = np.append(0, np.cumsum(np.diff(scores) * steps))
    sums = [a * (points * theta - offset) for points, offset in zip(scores, offsets, strict=True)]
    return special.log_softmax(sums, axis=0)


def log_chances(model, curve, theta):
    """log P of each category: for a right-or-wrong item, log(1 − P) and log P."""
    if model in PARTIAL_CREDIT:
        return partial_credit_logs(model, curve, theta)
    z = curve.get("a", 1) * (theta - curve["b"])
    if model in ("cllm", "nllm"):
        x = z if model == "cllm" else -z
        steep = -np.exp(np.minimum(x, 500))
        pair = steep, np.where(x < -40, x, log_one_minus_exp(steep))
        return pair if model == "cllm" else pair[::-1]
    if model == "lpe":
        log_p = curve["xi"] * special.log_expit(z)
        return np.where(z > 45, np.log(curve["xi"]) - z, log_one_minus_exp(log_p)), log_p
    c = curve.get("c", 0)
    log_p = np.log(c + (1 - c) * special.expit(z)) if c else special.log_expit(z)
    return np.log1p(-c) + special.log_expit(-z), log_p


def log_prior(population, theta):
    if population.family == "normal":
        return stats.norm.logpdf(theta, population.mean, population.sd)
    scale = population.sd * np.sqrt(6) / np.pi
    with np.errstate(over="ignore"):
        return stats.gumbel_r.logpdf(theta, population.mean - np.euler_gamma * scale, scale)


def integrate(population, log_likelihood):
    """Mean, SD and log marginal likelihood: scan θ densely, then again where the mass is."""
    theta = np.linspace(-300, 300, 60_001)
    for _ in range(2):
        logs = log_likelihood(theta) + log_prior(population, theta)
        kept = np.flatnonzero(logs >= logs.max() - 60)
        assert 0 < kept[0] <= kept[-1] < len(theta) - 1
        theta = np.linspace(theta[kept[0] - 1], theta[kept[-1] + 1], 20_001)
    logs = log_likelihood(theta) + log_prior(population, theta)
    weights = special.softmax(logs - logs.max())
    mean = weights @ theta
    marginal = special.logsumexp(logs) + np.log(theta[1] - theta[0])
    return mean, np.sqrt(weights @ (theta - mean) ** 2), marginal


def posterior(model, population, answers):
    """`answers` holds (curve, category, how many such responses)."""
    return integrate(
        population,
        lambda theta: sum(n * log_chances(model, curve, theta)[y] for curve, y, n in answers),
    )


def bank(model, curves, population=None):
    """Parameters for standard items named "1", "2" and so on."""
    items, rows = [], []
    for number, curve in enumerate(curves, 1):
        names = {*MODELS[model].parameter_names}
        scores = (0, 1)
        if model in PARTIAL_CREDIT:
            names = names - {"b"} | {"steps"}
            scores = curve.get("scores", range(len(curve["steps"]) + 1))
        items.append(Item(str(number), scores=tuple(scores)))
        rows.append({"item_id": str(number), **{name: curve[name] for name in names}})
    return Parameters.from_curves(model, population or Population(), items, rows)


def described(parameters):
    """The rows of the curves, each with its item's scores."""
    scores = {item.id: item.scores for item in parameters.items}
    return [row | {"scores": scores[row["item_id"]]} for row in parameters.curves()]


def logs_of(parameters, theta):
    """For each curve, log P of its categories."""
    return [np.array(log_chances(row["model"], row, theta)) for row in described(parameters)]


def categories_of(responses):
    """Complete responses as a matrix of each score's place among its item's."""
    points = responses.points.reshape(len(responses), -1)
    columns = zip(responses.items, points.T, strict=True)
    return np.transpose([np.searchsorted(item.scores, column) for item, column in columns])


def mixture_of_models(seed, items=20, first="cllm"):
    """Every family in one bank. Rasch and the PCM share a slope."""
    rows, chosen = [], []
    for number, model in enumerate(MODELS):
        own = standard_bank(model, items, seed)
        for item, row in list(zip(own.items, own.curves(), strict=True))[number :: len(MODELS)]:
            family = MODELS[model].family
            slope = {"a": 1.4} if family not in (None, MODELS[first].family) else {}
            chosen.append(item)
            rows.append(row | slope)
    return Parameters.from_curves(first, Population(), sorted(chosen, key=lambda i: i.id), rows)


def any_bank(name, items, seed):
    return mixture_of_models(seed, items) if name == "mixed" else standard_bank(name, items, seed)


def patterns(*texts):
    return Responses.from_matrix([[int(mark) for mark in text] for text in texts])
