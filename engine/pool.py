"""Items to choose from, as both assembly and adaptive tests see them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.parameters import Parameters


@dataclass(frozen=True, eq=False)
class PoolContent:
    """The domains and enemies of a pool's items, by id."""

    domains: Mapping[str, str | None] = field(default_factory=dict)
    enemies: Collection[tuple[str, str]] = ()  # pairs that no examinee may both see

    def strata(self, item_ids: Sequence[str], named: Iterable[str]) -> Indices:
        """Number each item by its domain's place in `named`. All others get the next number."""
        places: dict[str | None, int] = {domain: place for place, domain in enumerate(named)}
        found = [places.get(self.domains.get(item_id), len(places)) for item_id in item_ids]
        return np.array(found, np.intp)

    def enemy_pairs(self, item_ids: Sequence[str]) -> Indices:
        """Return each pair of enemies among these items once, as positions: (pairs, 2)."""
        places = {item_id: place for place, item_id in enumerate(item_ids)}
        pairs = {
            tuple(sorted((places[one], places[other])))
            for one, other in self.enemies
            if one in places and other in places and one != other
        }
        return np.array(sorted(pairs), np.intp).reshape(-1, 2)


class Shortfall(NamedTuple):
    """A rule that the pool cannot meet."""

    rule: str  # the field that states it
    short_by: int  # in items
    message: str


def stratum_name(named: Sequence[str], stratum: int) -> str:
    """Name one of the strata that `PoolContent.strata` numbers, to start a message."""
    if stratum < len(named):
        return f"The domain {named[stratum]!r}"
    return "The pool outside the blueprint's domains" if named else "The pool"


def item_information(parameters: Parameters, theta: Floats) -> Floats:
    """Return each item's information: (I, Q).

    A DOMC item's is averaged over P(k), since its count is drawn and never chosen.
    """
    return parameters.index.averaged(parameters.functions.information(theta))


def item_scores(parameters: Parameters, theta: Floats) -> Floats:
    """Return each item's expected points, averaged over P(k): (I, Q)."""
    return parameters.index.averaged(parameters.expected_scores(theta))
