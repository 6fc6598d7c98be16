"""Even grids over ability.

On an even grid the plain sum of a smooth, vanishing integrand converges faster than any power
of the spacing, so a grid can be checked against its own every second node. Grids are laid out
in the population's standard units, u = (θ − mean) / sd.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, floor, log

import numpy as np

from ogive.engine.arrays import Floats, slices
from ogive.engine.population import Family, Population

# exp of anything far lower is a denormal, and arithmetic on those is very slow.
LOG_FLOOR = -300.0
_FLOORS = {np.float64: LOG_FLOOR, np.float32: -80.0}
_CELLS = 1 << 18  # rows × nodes evaluated at once


@dataclass(frozen=True, eq=False)
class Grid:
    """Evenly spaced nodes, in a population's standard units."""

    family: Family
    nodes: Floats
    spacing: float

    @classmethod
    def covering(cls, family: Family, low: float, high: float, spacing: float) -> "Grid":
        """Build the shortest grid of multiples of `spacing` that covers `low` to `high`."""
        steps = np.arange(floor(low / spacing), ceil(high / spacing) + 1, dtype=float)
        return cls(family, spacing * steps, spacing)

    @cached_property
    def log_weights(self) -> Floats:
        """The log of each node's probability under the family: (Q,)."""
        return self.family.log_density(self.nodes) + log(self.spacing)

    def log_weights_of(self, means: Floats, sds: Floats) -> Floats:
        """Return the log weights of groups with these moments, in the grid's units: (G, Q)."""
        own = (self.nodes - means[:, None]) / sds[:, None]
        return np.asarray(self.family.log_density(own) + np.log(self.spacing / sds)[:, None])

    def midpoints(self) -> "Grid":
        """Return the grid moved up by half its spacing."""
        return Grid(self.family, self.nodes + self.spacing / 2, self.spacing)


def weighted_abilities(
    population: Population, depth: float = 12, spacing: float = 0.1
) -> tuple[Floats, Floats]:
    """Return abilities and weights, both (Q,), for averaging over a population.

    They are `spacing` SDs apart, and run until the log-density has fallen by `depth`.
    """
    grid = Grid.covering(population.standard, *population.standard.span(depth), spacing)
    return population.theta(grid.nodes), np.exp(grid.log_weights)


def pieces(nodes: int, rows: int) -> list[slice]:
    """Slice the nodes so that a table of so many rows takes little memory on each slice."""
    return slices(nodes, _CELLS // max(1, rows))


def exponentiate(logs: Floats) -> Floats:
    """Turn each column of logs, in place, into heights whose peak is 1. Return the peaks' logs."""
    peaks: Floats = logs.max(axis=0)
    logs -= peaks
    logs.clip(_FLOORS[logs.dtype.type], 0, out=logs)  # three times as fast as `maximum`
    np.exp(logs, out=logs)
    return peaks
