"""The banks and fits that the studies of Shim, Bonifay and Wiedermann (2023) share."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ogive.engine import (
    EngineError,
    Fit,
    Item,
    Parameters,
    Population,
    Responses,
    calibrate,
    simulate,
)
from ogive.engine.arrays import Floats
from ogive.engine.simulation import Simulated

MODELS = {"cllm": "CLLM", "rasch": "Rasch", "2pl": "2PL", "3pl": "3PL"}
NINE_DIFFICULTIES = np.linspace(-2, 2, 9)


def streams(replications: int, *condition: int) -> Iterator[np.random.Generator]:
    """A generator for each replication, so that a short run repeats the start of a long one."""
    return (np.random.default_rng([*condition, number]) for number in range(replications))


def bank(model: str, population: Population, **columns: Floats) -> Parameters:
    curves = [
        {"item_id": str(number), **dict(zip(columns, values, strict=True))}
        for number, values in enumerate(zip(*columns.values(), strict=True), 1)
    ]
    items = [Item(curve["item_id"]) for curve in curves]
    return Parameters.from_curves(model, population, items, curves)


def administer(parameters: Parameters, examinees: int, rng: np.random.Generator) -> Simulated:
    return simulate(parameters, examinees, int(rng.integers(2**32)))


def attempt(responses: Responses, model: str, estimator: str = "ml", **options: Any) -> Fit | None:
    try:
        return calibrate(responses, model, estimator=estimator, standard_errors=False, **options)
    except EngineError:
        return None


def ml_or_map(responses: Responses, model: str) -> Fit:
    """Where the likelihood has no maximum, the posterior mode stands in. The studies count those.

    Dropping such samples would leave only the ones that are kind to the larger models.
    """
    return attempt(responses, model) or calibrate(responses, model, standard_errors=False)
