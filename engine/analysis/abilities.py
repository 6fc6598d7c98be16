"""Averaging a smooth function of ability over a population."""

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.population import Population
from ogive.engine.quadrature import Grid


def weighted_abilities(
    population: Population, depth: float = 12, spacing: float = 0.1
) -> tuple[Floats, Floats]:
    """θ at every `spacing` SDs, until the log-density has fallen by `depth`, and their weights."""
    grid = Grid.covering(population.standard, *population.standard.span(depth), spacing)
    return population.theta(grid.nodes), np.exp(grid.log_weights)
