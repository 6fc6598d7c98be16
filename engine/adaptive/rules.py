"""The rules of an adaptive test, and whether a pool can meet them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ogive.engine.arrays import Indices
from ogive.engine.errors import EngineError
from ogive.engine.pool import PoolContent, Shortfall, stratum_name


@dataclass(frozen=True, eq=False)
class Rules:
    """The length, stop, blueprint and exposure limit of an adaptive test.

    Lengths are in items that count. With neither `se` nor `confidence`, the length is fixed.
    """

    min_items: int
    max_items: int
    se: float | None = None
    confidence: float | None = None
    blueprint: Mapping[str, float] = field(default_factory=dict)  # the rest is for other domains
    max_exposure: float | None = None
    pretest_items: int = 0  # in each sitting
    judged_as_it_stands: bool = False  # once time runs out; or else what is not reached is wrong

    def __post_init__(self) -> None:
        if not 1 <= self.min_items <= self.max_items:
            raise EngineError("min_items must be at least 1, and no more than max_items.")
        if sum(self.blueprint.values()) > 1 + 1e-9:
            raise EngineError("The shares of a blueprint cannot add up to more than 1.")

    @cached_property
    def quotas(self) -> Indices:
        """How many items each stratum has in a test of each length: (max_items + 1, strata).

        Each further item goes to the stratum that is furthest behind its share (Kingsbury and
        Zara's rule), so that a test keeps to the blueprint wherever it stops.
        """
        shares = np.array([*self.blueprint.values(), 1 - sum(self.blueprint.values())])
        quotas = np.zeros((self.max_items + 1, len(shares)), np.intp)
        for length in range(1, self.max_items + 1):
            quotas[length:, (shares * length - quotas[length]).round(9).argmax()] += 1
        return quotas

    def shortfalls(self, item_ids: Sequence[str], content: PoolContent) -> Iterator[Shortfall]:
        """Yield the rules that a pool of these items is too small to meet."""
        named, pairs = list(self.blueprint), content.enemy_pairs(item_ids)
        strata = content.strata(item_ids, named)
        within = pairs[strata[pairs[:, 0]] == strata[pairs[:, 1]]]
        can_be_given = np.bincount(
            strata[_surely_given(within, len(strata))], minlength=len(named) + 1
        )
        sizes = np.bincount(strata, minlength=len(named) + 1)
        columns = np.vstack([self.quotas[[self.min_items, -1]], sizes, can_be_given])
        for stratum, (fewest, most, size, sure) in enumerate(columns.T.tolist()):
            name = stratum_name(named, stratum)
            spread = ceil(round(fewest / (self.max_exposure or 1), 9))
            if sure < most:
                has = (
                    f"{size}"
                    if sure == size
                    else f"only {sure} that can be given together without enemies"
                )
                message = (
                    f"{name} is {most - sure} short. One sitting can need {most} items from it, "
                    "and it has"
                )
                yield Shortfall(
                    "blueprint" if named else "max_items",
                    most - sure,
                    f"{message} {has}. Add items, or shorten the test.",
                )
            elif size < spread:
                yield Shortfall(
                    "max_exposure",
                    spread - size,
                    f"{name} is {spread - size} short. Every sitting needs {fewest} items from "
                    f"it, and no item may go to more than {(self.max_exposure or 1) * 100:g}% of "
                    f"examinees. That takes {spread} items, and it has {size}. Add items, or "
                    "raise max_exposure.",
                )


def _surely_given(enemies: Indices, count: int) -> Indices:
    """Return as many items as a sitting is sure to get before enemies rule out all the rest.

    In each connected set of enemies, at worst every item given is the one that rules out the most.
    """
    graph = coo_array((np.ones(len(enemies)), (enemies[:, 0], enemies[:, 1])), (count, count))
    component = connected_components(graph, directed=False)[1]
    rules_out = 1 + np.bincount(enemies.ravel(), minlength=count)
    left, given = np.bincount(component), []
    for item in np.argsort(-rules_out).tolist():
        if left[component[item]] > 0:
            left[component[item]] -= rules_out[item]
            given.append(item)
    return np.array(given, np.intp)
