"""The DOMC study's two kinds of simulated data, its models, and the figures of Bolt et al."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ogive.engine import Parameters, Responses, simulate
from ogive.engine.arrays import Floats
from ogive.engine.simulation import ItemLists, domc_paper_design
from studies.option_bank import OptionBank

EXAMINEES = 648
SOURCES = ("LPE", "Option by option")

# The paper's forms were assigned at random, and it fits one population.
MODELS = {
    "Model 1": {"model": "2pl", "schedule_effect": "none", "equivalent_groups": True},
    "Model 2": {"model": "2pl", "schedule_effect": "separate", "equivalent_groups": True},
    "Model 3": {"model": "2pl", "schedule_effect": "free", "equivalent_groups": True},
    "Model 4": {"model": "lpe", "schedule_effect": "free", "equivalent_groups": True},
    "Model 5": {"model": "lpe", "schedule_effect": "linear", "equivalent_groups": True},
}

# Table 2: pD and DIC.
PAPER_DIC = {
    "Model 1": (732.2, 44_607),
    "Model 2": (1108.1, 41_790),
    "Model 3": (953.6, 41_893),
    "Model 4": (678.9, 41_478),
    "Model 5": (682.1, 41_550),
}

# Tables 1 and 3, by keys and count: the mean p-value, item-total correlation and xi.
PAPER_BY_COUNT = {
    (1, 1): (0.64, 0.22, 0.619),
    (1, 2): (0.49, 0.31, 1.000),
    (1, 3): (0.37, 0.38, 1.487),
    (1, 4): (0.31, 0.40, 1.819),
    (2, 2): (0.47, 0.21, 1.013),
    (2, 3): (0.32, 0.31, 1.629),
    (2, 4): (0.22, 0.34, 2.246),
    (3, 3): (0.34, 0.35, 1.468),
    (3, 4): (0.26, 0.38, 1.832),
    (3, 5): (0.19, 0.35, 2.534),
}


@dataclass(frozen=True, eq=False)
class Sitting:
    """A bank of the paper's design, and its calibration sample."""

    design: Parameters  # the truth only where the source is the LPE
    forms: ItemLists
    chances: Callable[[Floats], Floats]  # the true P of each curve at some abilities, (C, Q)
    responses: Responses
    theta: Floats


def sitting(source: str, seed: int) -> Sitting:
    design, forms = domc_paper_design(seed)

    def chances(theta: Floats) -> Floats:
        return np.asarray(design.expected_scores(theta))

    if source == "LPE":
        data = simulate(design, EXAMINEES, seed, forms)
        return Sitting(design, forms, chances, data.responses, data.theta)
    options = OptionBank.random(design.items, seed)
    data = options.simulate(EXAMINEES, seed, forms)
    return Sitting(design, forms, options.probabilities, data.responses, data.theta)
