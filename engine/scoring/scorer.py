"""Scores under fixed parameters. The EAP and its SE are within 1e-6 of the exact integrals."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.blocks import ItemSets, block_of, in_blocks, steep_rows
from ogive.engine.curves import RowFinder
from ogive.engine.errors import EngineError, InvalidResponses, listed
from ogive.engine.groups import Mixture, by_population
from ogive.engine.items import Item
from ogive.engine.parallel import parallel_map
from ogive.engine.parameters import Parameters
from ogive.engine.responses import Responses
from ogive.engine.scoring import modes, sufficient
from ogive.engine.scoring.characteristic import CharacteristicTable
from ogive.engine.scoring.pointwise import Pointwise
from ogive.engine.scoring.posterior import PatternLikelihood, Posterior, search
from ogive.engine.scoring.raw_scores import RawScorer
from ogive.engine.scoring.table import NARROW, WIDE, ScoringTable, grid_for, length_class

T = TypeVar("T")

NUMBER_CORRECT = ("summed_eap", "tcc")  # these see the raw score, and not which items were right
METHODS = ("eap", "map", "wle", "ml", *NUMBER_CORRECT)

_RAW_RECORDS = 16_384  # at once

Columns = tuple[Indices, list[Any]]  # some records, and an array for each field of their scores


@dataclass(frozen=True, eq=False)
class Scores:
    """Scores, with an entry for each record. `theta` and `se` are NaN if nothing was scored."""

    theta: Floats
    se: Floats
    items_scored: Indices
    raw_score: Indices | Floats  # the sum of the points; integers unless an item has fractions


class Scorer:
    """Scores responses to `items` under fixed parameters. Threads may share one.

    Items are matched by id, and those that the parameters lack are ignored. An unanswered item
    earns no points.
    """

    def __init__(self, parameters: Parameters, items: Sequence[Item]) -> None:
        self.parameters = parameters
        self.items = tuple(items)
        self._finder = RowFinder(parameters.index, self.items)
        self._tables: dict[tuple[int, bool], ScoringTable] = {}
        self._raw = RawScorer(parameters)
        self._characteristic: CharacteristicTable | None = None

    def score(self, responses: Responses, method: str = "eap") -> Scores:
        """Score each record by one of `METHODS`."""
        if method not in METHODS:
            raise EngineError(f"The method must be one of {', '.join(METHODS)}.")
        if len(responses) == 1 and method == "eap":
            rows = self._rows_of(responses)
            if alone := self._table(len(rows), wide=False).score_few(rows[None])[0][0]:
                theta, se, items, raw = (np.array([number]) for number in alone)
                return Scores(theta, se, items, self.parameters.index.categories.raw_scores(raw))
        if method in NUMBER_CORRECT:
            return self.convert(responses, None, method)
        if method == "eap" and (found := self._expansion(responses)):
            return Scores(*found[-1])
        columns = self._summaries(responses, lambda _, part: self._columns(part, responses, method))
        return self._gathered(len(responses), columns)

    def convert(
        self, responses: Responses, raw_scores: Indices | Floats | None, method: str
    ) -> Scores:
        """Score by a number-correct method, using `raw_scores`, if given, for the records' own."""
        if method == "tcc":
            return self._by_characteristic(responses, raw_scores)
        parts = self._given_raw_scores(responses, raw_scores)
        return self._gathered(len(responses), (self._columns(p, responses, method) for p in parts))

    def posteriors(self, responses: Responses) -> Iterator[Posterior]:
        """Yield every record's posterior once, in groups that share a grid and in no set order."""
        return self._summaries(responses, lambda _, posterior: posterior)

    def pointwise(self, responses: Responses, *, averaged: bool = False) -> Pointwise:
        """Prepare to evaluate the responses at any θ, with counts `averaged` over P(k) if asked."""
        return Pointwise(self.parameters, self._finder, responses, averaged)

    def _expansion(self, responses: Responses) -> sufficient.Expansion | None:
        self._check(responses)
        table_for = partial(self._table, wide=True)
        return sufficient.expand(self.parameters, self._finder, responses, table_for)

    def _summaries(
        self, responses: Responses, summarise: Callable[[ScoringTable | None, Posterior], T]
    ) -> Iterator[T]:
        """Each record is tried on a narrow table, then a wide one, then a grid of its own."""
        self._check(responses)
        lengths, steep = responses.lengths, steep_rows(self.parameters.functions)

        def on_table(wide: bool, records: Indices) -> tuple[list[T], Indices]:
            table = self._table(int(lengths[records].max()), wide)
            posterior, left = table.posteriors(block_of(responses, self._finder, steep, records))
            return [summarise(table, posterior)] if len(left) < len(records) else [], left

        left, batches = np.arange(0), ItemSets.from_responses(responses).batches()
        for wide in (False, True):
            failed = [left[:0]]
            for summaries, unscored in parallel_map(partial(on_table, wide), batches):
                yield from summaries
                failed.append(unscored)
            left = np.concatenate(failed)
            batches = in_blocks(left)
        # On a short test these are a few extreme patterns, which many records share.
        alike = defaultdict(list)
        for record in left.tolist():
            alike[self._finder.rows(responses.take([record])).tobytes()].append(record)
        for records in alike.values():
            rows = self._finder.rows(responses.take(records[:1]))
            found = search(self.parameters.population, PatternLikelihood(self.parameters, rows))
            for block in in_blocks(np.array(records)):
                yield summarise(None, found.shared_by(block))

    def _by_characteristic(
        self, responses: Responses, raw_scores: Indices | Floats | None = None
    ) -> Scores:
        if self._characteristic is None:
            self._characteristic = CharacteristicTable(self.parameters, self._finder)
        table = self._characteristic

        def columns(records: Indices) -> Columns:
            own = responses if len(records) == len(responses) else responses.take(records)
            rows = self._rows_of(own)
            items, raw = self._totals(own, rows)
            raw = raw if raw_scores is None else raw_scores[records]
            estimates = np.where(items, table.scores(own, rows, raw), np.nan)
            return records, [*estimates, items, raw]

        blocks = in_blocks(np.arange(len(responses)))
        return self._gathered(len(responses), parallel_map(columns, blocks))

    def _totals(self, responses: Responses, rows: Indices) -> tuple[Indices, Indices | Floats]:
        """Each record's number of scored items, and its raw score."""
        index, record = self.parameters.index, responses.record
        items, raw = (
            np.bincount(record, each, len(responses))
            for each in (rows != index.ignored_row, index.row_points.take(rows))
        )
        return items.astype(np.intp), index.categories.raw_scores(np.asarray(raw, float))

    def _given_raw_scores(
        self, responses: Responses, raw_scores: Indices | Floats | None = None
    ) -> Iterator[Posterior]:
        """Every record's posterior given its raw score alone."""
        start = 0
        for chunk in responses.chunks(_RAW_RECORDS) if len(responses) > 1 else [responses]:
            rows = self._rows_of(chunk)
            scored = np.flatnonzero(rows != self.parameters.index.ignored_row)
            curves, points = self._raw.curves_of(rows[scored])
            offsets = scored.searchsorted(chunk.offsets)
            lengths = offsets[1:] - offsets[:-1]
            for length in set(lengths.tolist()):
                own = np.flatnonzero(lengths == length)
                entries, records = offsets[own, None] + np.arange(length), start + own
                totals = points[entries].sum(axis=1) if raw_scores is None else raw_scores[records]
                for part in self._raw.posteriors(curves[entries], totals):
                    yield replace(part, records=records[part.records])
            start += len(chunk)

    def _columns(self, part: Posterior, responses: Responses, method: str) -> Columns:
        theta, se = part.theta, part.se
        if method not in ("eap", "summed_eap"):
            points = self.pointwise(responses.take(part.records))
            theta, se = modes.maximise(method, points, self.parameters.population, part.peaks, se)
        estimates = np.where(part.items_scored, [theta, se], np.nan)
        return part.records, [*estimates, part.items_scored, part.raw_score]

    def _rows_of(self, responses: Responses) -> Indices:
        self._check(responses)
        return self._finder.rows(responses)

    def _check(self, responses: Responses) -> None:
        if responses.items is not self.items and responses.items != self.items:
            raise InvalidResponses("These responses list other items than the scorer was made for.")

    def _table(self, length: int, wide: bool) -> ScoringTable:
        longest = length_class(length, len(self.parameters.items))
        if (longest, wide) not in self._tables:  # racing threads would only build equal tables
            grid = grid_for(self.parameters, longest, WIDE if wide else NARROW)
            # A large bank's grids are cut short, and can then be the same.
            built = list(self._tables.values())
            same = (table for table in built if np.array_equal(table.grid.nodes, grid.nodes))
            self._tables[longest, wide] = next(same, None) or ScoringTable(self.parameters, grid)
        return self._tables[longest, wide]

    def _gathered(self, count: int, parts: Iterator[Columns]) -> Scores:
        theta, se, raw = np.empty((3, count))
        items = np.empty(count, dtype=np.intp)
        for records, columns in parts:
            theta[records], se[records], items[records], raw[records] = columns
        return Scores(theta, se, items, self.parameters.index.categories.raw_scores(raw))


def score(parameters: Parameters, responses: Responses, method: str = "eap") -> Scores:
    """Score each record by one of `METHODS`. Under `ml`, θ is NaN where there is no maximum."""
    known = {item.id for item in parameters.items}
    if known and known.isdisjoint(item.id for item in responses.items):
        raise InvalidResponses(
            f"These responses name none of the parameters' items: {listed(sorted(known))}."
        )
    return Scorer(parameters, responses.items).score(responses, method)


def log_likelihoods(
    parameters: Parameters, responses: Responses, mixture: Mixture | None = None
) -> Floats:
    """Return each record's marginal log-likelihood, leaving out items that were not reached.

    With the `mixture` of a fit to these records, each is integrated over its own group.
    """
    found = np.empty(len(responses))
    for population, records in by_population(parameters.population, mixture, len(responses)):
        scorer = Scorer(replace(parameters, population=population), responses.items)
        for part in scorer.posteriors(responses.take(records).reached()):
            found[records[part.records]] = np.where(part.items_scored, part.log_likelihood, 0)
    return found
