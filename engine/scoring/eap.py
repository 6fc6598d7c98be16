"""Scores under fixed parameters. The EAP and its SE are within 1e-6 of the exact integrals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.curves import RowFinder
from ogive.engine.design import Forms, blocks
from ogive.engine.errors import EngineError, InvalidResponses
from ogive.engine.parameters import Parameters
from ogive.engine.responses import Item, Responses
from ogive.engine.scoring import modes
from ogive.engine.scoring.pointwise import Pointwise
from ogive.engine.scoring.posterior import Posterior, search
from ogive.engine.scoring.table import ScoringTable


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
        self._tables: dict[int, ScoringTable] = {}

    def score(self, responses: Responses, method: str = "eap") -> Scores:
        if method not in modes.METHODS:
            raise EngineError(f"The method must be one of {', '.join(modes.METHODS)}.")
        if len(responses) == 1 and method == "eap":
            rows = self._rows_of(responses)
            if found := self._table(len(rows)).score_one(rows):
                return Scores(*(np.array([number]) for number in found[:4]))
        theta, se = np.empty((2, len(responses)))
        items, right = np.empty((2, len(responses)), dtype=np.intp)
        for part in self.posteriors(responses):
            theta[part.records], se[part.records] = self._estimate(part, responses, method)
            items[part.records], right[part.records] = part.items_scored, part.raw_score
        theta[items == 0] = se[items == 0] = np.nan
        return Scores(theta, se, items, right)

    def posteriors(self, responses: Responses) -> Iterator[Posterior]:
        """Every record's posterior, once, in groups that share a grid and in no set order."""
        return (posterior for _, posterior in self._posteriors(responses))

    def pointwise(self, responses: Responses, *, averaged: bool = False) -> Pointwise:
        return Pointwise(self.parameters, self._finder, responses, averaged)

    def _posteriors(self, responses: Responses) -> Iterator[tuple[ScoringTable | None, Posterior]]:
        self._check(responses)
        lengths, mild = responses.lengths, self.parameters.model.mild_outcome
        for block in blocks(responses, Forms.of(responses), self._finder, mild):
            left = block.records
            table = self._table(int(lengths[left].max()))
            for posterior in table.posteriors(block):
                whole = len(posterior.records) == len(left)
                left = left[:0] if whole else np.setdiff1d(left, posterior.records)
                yield table, posterior
            for record in left:
                yield None, search(self.parameters, record, self._rows_of(responses.take([record])))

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

    def _table(self, length: int) -> ScoringTable:
        # Short records from a large bank need far fewer nodes than the whole bank would.
        longest = 64
        while longest < min(length, len(self.parameters.items)):
            longest *= 4
        if longest not in self._tables:  # racing threads would only build equal tables
            self._tables[longest] = ScoringTable(self.parameters, longest)
        return self._tables[longest]


def score(parameters: Parameters, responses: Responses, method: str = "eap") -> Scores:
    """By `eap`, `map`, `wle` or `ml`. Under `ml`, θ is NaN where the likelihood has no maximum."""
    return Scorer(parameters, responses.items).score(responses, method)


def log_likelihoods(parameters: Parameters, responses: Responses) -> Floats:
    """Each record's marginal log-likelihood. As in calibration, items not reached are left out."""
    found = np.empty(len(responses))
    for part in Scorer(parameters, responses.items).posteriors(responses.reached()):
        found[part.records] = np.where(part.items_scored, part.log_likelihood, 0)
    return found
