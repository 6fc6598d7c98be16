"""Expected a posteriori scores, within 1e-6 of the exact integrals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.curves import RowFinder
from ogive.engine.design import Forms, blocks
from ogive.engine.errors import InvalidResponses
from ogive.engine.parameters import Parameters
from ogive.engine.responses import Item, Responses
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

    def score(self, responses: Responses) -> Scores:
        if len(responses) == 1:
            self._check(responses)
            rows = self._finder.rows(responses)
            found = self._table(len(rows)).score_one(rows)
            if found and found[2]:
                estimates, tallies = np.array(found[:2]), np.array(found[2:], dtype=np.intp)
                return Scores(estimates[:1], estimates[1:], tallies[:1], tallies[1:])
        theta, se = np.empty((2, len(responses)))
        items, right = np.empty((2, len(responses)), dtype=np.intp)
        for part in self.posteriors(responses):
            theta[part.records], se[part.records] = part.theta, part.se
            items[part.records], right[part.records] = part.items_scored, part.raw_score
        theta[items == 0] = se[items == 0] = np.nan
        return Scores(theta, se, items, right)

    def posteriors(self, responses: Responses) -> Iterator[Posterior]:
        """Every record's posterior, once, in groups that share a grid and in no set order."""
        self._check(responses)
        lengths, mild = responses.lengths, self.parameters.model.mild_outcome
        for block in blocks(responses, Forms.of(responses), self._finder, mild):
            left = block.records
            for posterior in self._table(int(lengths[left].max())).posteriors(block):
                whole = len(posterior.records) == len(left)
                left = left[:0] if whole else np.setdiff1d(left, posterior.records)
                yield posterior
            for record in left:
                yield search(self.parameters, record, self._finder.rows(responses.take([record])))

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


def score(parameters: Parameters, responses: Responses) -> Scores:
    return Scorer(parameters, responses.items).score(responses)


def log_likelihoods(parameters: Parameters, responses: Responses) -> Floats:
    """Each record's marginal log-likelihood. As in calibration, items not reached are left out."""
    found = np.empty(len(responses))
    for part in Scorer(parameters, responses.items).posteriors(responses.reached()):
        found[part.records] = np.where(part.items_scored, part.log_likelihood, 0)
    return found
