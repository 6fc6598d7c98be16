"""Scores under fixed parameters. The EAP and its SE are within 1e-6 of the exact integrals."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.curves import RowFinder
from ogive.engine.design import Forms, block_of, in_blocks
from ogive.engine.errors import EngineError, InvalidResponses, listed
from ogive.engine.parallel import each
from ogive.engine.parameters import Parameters
from ogive.engine.responses import Item, Responses
from ogive.engine.scoring import modes
from ogive.engine.scoring.pointwise import Pointwise
from ogive.engine.scoring.posterior import Posterior, search
from ogive.engine.scoring.table import ScoringTable, Single

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Scores:
    """One entry per record. `theta` and `se` are NaN where there was nothing to score."""

    theta: Floats
    se: Floats
    items_scored: Indices
    raw_score: Indices


class Scorer:
    """Scores responses to `items` under fixed parameters. Threads may share one.

    Items are matched by id, and those that the parameters lack are ignored. An unanswered item
    counts as wrong.
    """

    def __init__(self, parameters: Parameters, items: Sequence[Item]) -> None:
        self.parameters = parameters
        self.items = tuple(items)
        self._finder = RowFinder(parameters.index, self.items)
        self._tables: dict[tuple[int, bool], ScoringTable] = {}

    def score(self, responses: Responses, method: str = "eap") -> Scores:
        if method not in modes.METHODS:
            raise EngineError(f"The method must be one of {', '.join(modes.METHODS)}.")
        if (
            len(responses) == 1
            and method == "eap"
            and (alone := self._one(self._rows_of(responses)))
        ):
            return Scores(*(np.array([number]) for number in alone[1][:4]))

        def estimate(_: ScoringTable | None, part: Posterior) -> tuple[Indices, list[Any]]:
            estimates = self._estimate(part, responses, method)
            return part.records, [*estimates, part.items_scored, part.raw_score]

        theta, se = np.empty((2, len(responses)))
        items, right = np.empty((2, len(responses)), dtype=np.intp)
        for records, columns in self._summaries(responses, estimate):
            theta[records], se[records], items[records], right[records] = columns
        theta[items == 0] = se[items == 0] = np.nan
        return Scores(theta, se, items, right)

    def posteriors(self, responses: Responses) -> Iterator[Posterior]:
        """Every record's posterior, once, in groups that share a grid and in no set order."""
        return self._summaries(responses, lambda _, posterior: posterior)

    def pointwise(self, responses: Responses, *, averaged: bool = False) -> Pointwise:
        return Pointwise(self.parameters, self._finder, responses, averaged)

    def _summaries(
        self, responses: Responses, summarise: Callable[[ScoringTable | None, Posterior], T]
    ) -> Iterator[T]:
        """Each record is tried on a narrow table, then a wide one, then a grid of its own."""
        self._check(responses)
        lengths, mild = responses.lengths, self.parameters.model.mild_outcome

        def on_table(wide: bool, records: Indices) -> tuple[list[T], Indices]:
            table = self._table(int(lengths[records].max()), wide)
            posterior, left = table.posteriors(block_of(responses, self._finder, mild, records))
            return [summarise(table, posterior)] if len(left) < len(records) else [], left

        left, batches = np.arange(0), Forms.of(responses).batches()
        for wide in (False, True):
            failed = [left[:0]]
            for summaries, unscored in each(partial(on_table, wide), batches):
                yield from summaries
                failed.append(unscored)
            left = np.concatenate(failed)
            batches = in_blocks(left)
        for record in left.tolist():
            rows = self._finder.rows(responses.take([record]))
            yield summarise(None, search(self.parameters, record, rows))

    def _one(self, rows: Indices) -> tuple[ScoringTable, Single] | None:
        for wide in (False, True):
            table = self._table(len(rows), wide)
            if found := table.score_one(rows):
                return table, found
        return None

    def _estimate(
        self, part: Posterior, responses: Responses, method: str
    ) -> tuple[Floats, Floats]:
        if method == "eap":
            return part.theta, part.se
        peaks = np.where(part.items_scored, part.nodes[part.heights.argmax(axis=0)], np.nan)
        points = self.pointwise(responses.take(part.records))
        return modes.maximise(method, points, self.parameters.population, peaks, part.se)

    def _rows_of(self, responses: Responses) -> Indices:
        self._check(responses)
        return self._finder.rows(responses)

    def _check(self, responses: Responses) -> None:
        if responses.items is not self.items and responses.items != self.items:
            raise InvalidResponses("These responses list other items than the scorer was made for.")

    def _table(self, length: int, wide: bool) -> ScoringTable:
        # Short records from a large bank need far fewer nodes than the whole bank would.
        longest = 64
        while longest < min(length, len(self.parameters.items)):
            longest *= 4
        if (longest, wide) not in self._tables:  # racing threads would only build equal tables
            self._tables[longest, wide] = ScoringTable(self.parameters, longest, wide)
        return self._tables[longest, wide]


def score(parameters: Parameters, responses: Responses, method: str = "eap") -> Scores:
    """By `eap`, `map`, `wle` or `ml`. Under `ml`, θ is NaN where the likelihood has no maximum."""
    known = {item.id for item in parameters.items}
    if known and known.isdisjoint(item.id for item in responses.items):
        raise InvalidResponses(
            f"These responses name none of the parameters' items: {listed(sorted(known))}."
        )
    return Scorer(parameters, responses.items).score(responses, method)


def log_likelihoods(parameters: Parameters, responses: Responses) -> Floats:
    """Each record's marginal log-likelihood. As in calibration, items not reached are left out."""
    found = np.empty(len(responses))
    for part in Scorer(parameters, responses.items).posteriors(responses.reached()):
        found[part.records] = np.where(part.items_scored, part.log_likelihood, 0)
    return found
