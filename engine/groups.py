"""Groups of examinees, each with a mean and SD of its own on one scale."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ogive.engine.arrays import Indices
from ogive.engine.errors import EngineError
from ogive.engine.population import Population


@dataclass(frozen=True, slots=True)
class Subpopulation:
    """One group's number of records, and the mean and SD of its ability."""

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
        """Keep the membership of the chosen records only. The groups stay as they are."""
        return replace(self, membership=self.membership[records])

    def rescaled(self, slope: float, shift: float) -> "Mixture":
        """Return the same groups on the scale θ' = slope × θ + shift."""
        moved = (replace(g, mean=slope * g.mean + shift, sd=slope * g.sd) for g in self.groups)
        return replace(self, groups=tuple(moved))

    def check(self, records: int) -> None:
        """Raise unless the membership is of this many records."""
        if len(self.membership) != records:
            raise EngineError(f"The groups are of {len(self.membership)} records, not {records}.")


def by_population(
    pooled: Population, mixture: Mixture | None, records: int
) -> Iterator[tuple[Population, Indices]]:
    """Yield each group's population and records. With no mixture, all are in the pooled one."""
    if mixture is None:
        yield pooled, np.arange(records)
        return
    mixture.check(records)
    for number, group in enumerate(mixture.groups):
        yield pooled.moved(group.mean, group.sd), np.flatnonzero(mixture.membership == number)
