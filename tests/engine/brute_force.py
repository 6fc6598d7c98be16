"""The models and the posterior, written again with none of the engine's numerics."""

import numpy as np
from scipy import special, stats

from ogive.engine import MODELS, Item, Parameters, Population, Responses


def log_one_minus_exp(x):
    with np.errstate(divide="ignore"):
        return np.log(-np.expm1(x))


def log_chances(model, curve, theta):
    """log(1 − P) and log P."""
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
    """`answers` holds (curve, correct, how many such responses)."""
    return integrate(
        population,
        lambda theta: sum(n * log_chances(model, curve, theta)[y] for curve, y, n in answers),
    )


def bank(model, curves, population=None):
    """Parameters for standard items named "1", "2" and so on."""
    items = [Item(str(number + 1)) for number in range(len(curves))]
    names = MODELS[model].parameter_names
    rows = [
        {"item_id": item.id, **{name: curve[name] for name in names}}
        for item, curve in zip(items, curves, strict=True)
    ]
    return Parameters.from_curves(model, population or Population(), items, rows)


def patterns(*texts):
    return Responses.from_matrix([[int(mark) for mark in text] for text in texts])
