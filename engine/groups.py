"""Groups of examinees, each with a mean and SD of its own on one scale."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ogive.engine.arrays import Indices
from ogive.engine.errors import EngineError
from ogive.engine.population import Population


@dataclass(frozen=True, slots=True)
class Subpopulation:
    group: str | None  # None for the records that are in no other group
    records: int
    mean: float
    sd: float


@dataclass(frozen=True, eq=False)
class Mixture:
    """The groups of a fit, and which of them each record is in."""

    groups: tuple[Subpopulation, ...]
    membership: Indices  # (R,) positions in `groups`

    def take(self, records: Indices) -> "Mixture":
        return replace(self, membership=self.membership[records])

    def rescaled(self, slope: float, shift: float) -> "Mixture":
        moved = (replace(g, mean=slope * g.mean + shift, sd=slope * g.sd) for g in self.groups)
        return replace(self, groups=tuple(moved))

    def check(self, records: int) -> None:
        if len(self.membership) != records:
            raise EngineError(f"The groups are of {len(self.membership)} records, not {records}.")


def by_population(
    pooled: Population, mixture: Mixture | None, records: int
) -> Iterator[tuple[Population, Indices]]:
    """Each group's population and records. Without a mixture, everyone is in the pooled one."""
    if mixture is None:
        yield pooled, np.arange(records)
        return
    mixture.check(records)
    for number, group in enumerate(mixture.groups):
        yield pooled.moved(group.mean, group.sd), np.flatnonzero(mixture.membership == number)
