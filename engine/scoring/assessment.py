"""What an issued score needs beyond θ: the chance of each cut, and influential responses."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import sici

from ogive.engine.arrays import Floats, Indices, Mask
from ogive.engine.blocks import distinct
from ogive.engine.items import Item
from ogive.engine.parameters import Parameters
from ogive.engine.responses import Responses
from ogive.engine.scoring.posterior import PatternLikelihood, Posterior
from ogive.engine.scoring.scorer import NUMBER_CORRECT, Columns, Scorer
from ogive.engine.scoring.sufficient import Series
from ogive.engine.scoring.table import ScoringTable

_LARGEST_LOG = 250.0  # of a reciprocal: small enough that a floored height still adds nothing
_SATURATED = np.exp(_LARGEST_LOG - 10)
_MOST_NODES = 512
_FEW_RESPONSES = 2048  # with more, laying the records out as a matrix is the quicker
_LARGE_BANK_ROWS, _BATCH_RECORDS = 6000, 20
_REMEMBERED = 2048  # raw scores on forms


class Assessment(NamedTuple):
    """One record's score, with what a decision needs. θ and its SE are NaN if nothing counts."""

    theta: float
    se: float
    items_scored: int
    raw_score: float
    above: Sequence[float] = ()  # the posterior probability that θ is above each threshold
    has_influential_response: bool = False  # leaving one out moves the EAP by more than its SE


class Assessor(Scorer):
    """A scorer that also gives the chance of passing each of some `thresholds` on θ."""

    def __init__(
        self, parameters: Parameters, items: Sequence[Item], thresholds: ArrayLike = ()
    ) -> None:
        super().__init__(parameters, items)
        self._thresholds = np.asarray(thresholds, float)
        self._probes: dict[ScoringTable, _Probe] = {}
        self._remembered: dict[Hashable, Assessment] = {}
        domc = {item.id for item in parameters.items if item.domc}
        self._is_domc = np.array([item.id in domc for item in self.items]) if domc else None

    @property
    def table_bytes(self) -> int:
        """The memory in the tables built so far. Each is built when a record first needs it."""
        built = [*set(self._tables.values()), *self._probes.values(), *self._raw.tables.values()]
        built += filter(None, [self._characteristic])
        return sum(getattr(field, "nbytes", 0) for table in built for field in vars(table).values())

    def assess(self, responses: Responses, method: str = "eap") -> list[Assessment]:
        """Assess each record by `method`, in the order given."""
        if part := self._for_batch(responses):
            return part.assess(responses, method)
        if method in NUMBER_CORRECT:
            return self._of_number_correct(responses, method)
        is_small = len(responses) == 1 or len(responses.item) <= _FEW_RESPONSES
        if method == "eap" and is_small and (few := self._of_few(responses)):
            return few
        if method == "eap" and (expansion := self._expansion(responses)):
            return self._of_series(responses, *expansion)
        return self._of_posteriors(responses, method)

    def assess_briefly(self, responses: Responses, method: str = "eap") -> list[Assessment]:
        """Assess more quickly, with no chances and no search for influential responses."""
        found = (self._for_batch(responses) or self).score(responses, method)
        columns = found.theta, found.se, found.items_scored, found.raw_score
        return list(map(Assessment, *(column.tolist() for column in columns)))

    def _of_number_correct(self, responses: Responses, method: str) -> list[Assessment]:
        """Assess by the raw score, under which no response counts as influential.

        The chance of each cut is that given the raw score, so that it is the same for all who have
        that score on a form. No two DOMC sittings are alike, so under `tcc` theirs is given all the
        responses, which is several times quicker to find.
        """
        if method != "tcc" or self._is_domc is None:
            return self._of_raw_scores(responses, method)
        domc = self._is_domc.take(responses.item).nonzero()[0].searchsorted(responses.offsets)
        has_domc = domc[1:] > domc[:-1]
        own = responses if has_domc.all() else responses.take(has_domc)
        scores = self._by_characteristic(own)
        parts = scores.theta.tolist(), scores.se.tolist(), self.assess(own) if len(own) else ()
        assessed = [
            Assessment(theta, se, each.items_scored, each.raw_score, each.above, False)
            for theta, se, each in zip(*parts, strict=True)
        ]
        if own is responses:
            return assessed
        kinds = iter(self._of_raw_scores(responses.take(~has_domc), method)), iter(assessed)
        return [next(kinds[kind]) for kind in has_domc.tolist()]

    def _of_raw_scores(self, responses: Responses, method: str) -> list[Assessment]:
        """Each raw score on a set of curves is worked out once, and remembered for a while."""
        _, raw_scores = self._totals(responses, self._rows_of(responses))
        item, scheduled = responses.item, responses.scheduled
        spans = zip(pairwise(responses.offsets.tolist()), raw_scores.tolist(), strict=True)
        keys = [
            (item[start:end].tobytes(), scheduled[start:end].tobytes(), raw_score, method)
            for (start, end), raw_score in spans
        ]
        known: dict[Hashable, Any] = {key: self._remembered.get(key) for key in keys}
        if new := {key: at for at, key in enumerate(keys) if known[key] is None}:
            some = responses if len(new) == len(keys) else responses.take(list(new.values()))
            by_tcc = self._by_characteristic(some) if method == "tcc" else None

            def columns(part: Posterior) -> Columns:
                records, found = self._columns(part, some, "summed_eap")
                if by_tcc:
                    found[:2] = by_tcc.theta[records], by_tcc.se[records]
                masses = _masses(part.nodes, self._thresholds) @ part.heights
                return records, [*found, (masses[1:] / masses[0]).T, np.zeros(len(records), bool)]

            assessed = _in_order(len(some), map(columns, self._given_raw_scores(some)))
            known.update(zip(new, assessed, strict=True))
            if len(self._remembered) >= _REMEMBERED:
                self._remembered.clear()
            self._remembered.update((key, known[key]) for key in islice(new, _REMEMBERED))
        return [known[key] for key in keys]

    def _of_series(
        self, responses: Responses, series: Series, table: ScoringTable, columns: list[Any]
    ) -> list[Assessment]:
        """Only the records that may have an influential response are integrated one by one."""
        probe, index = self._probe(table), self.parameters.index
        on_form = index.row_item[self._finder.rows(responses.take([0]))]
        rows = np.flatnonzero(np.isin(index.row_item[: index.ignored_row], on_form))
        unsure = np.flatnonzero(probe.may_have_influential(rows, series)[series.nearest])
        if 2 * len(unsure) > len(responses):  # as on a very short test
            return self._of_posteriors(responses, "eap")
        masses = series.integrals(probe.masses)
        columns = [*columns, (masses[1:] / masses[0]).T, np.zeros(len(responses), bool)]
        assessed = list(map(Assessment, *(column.tolist() for column in columns)))
        exact = self._of_posteriors(responses.take(unsure), "eap")
        for record, assessment in zip(unsure.tolist(), exact, strict=True):
            assessed[record] = assessment
        return assessed

    def _of_posteriors(self, responses: Responses, method: str) -> list[Assessment]:
        parts = self._summaries(responses, partial(self._of_patterns, responses, method))
        return _in_order(len(responses), parts)

    def _for_batch(self, responses: Responses) -> "Assessor | None":
        """In a large bank, return an assessor of only the items that a batch has, if they are few.

        Tables of the whole bank are large, and pay only where requests keep coming. If they are
        built already, they serve.
        """
        is_large = self.parameters.index.row_count > _LARGE_BANK_ROWS
        if not is_large or len(responses) < _BATCH_RECORDS or self.table_bytes:
            return None
        taken = np.flatnonzero(np.bincount(responses.item)).tolist()
        part = self.parameters.only(responses.items[at].id for at in taken)
        is_few = 0 < 2 * len(part.items) < len(self.parameters.items)
        return Assessor(part, self.items, self._thresholds) if is_few else None

    def _of_few(self, responses: Responses) -> list[Assessment] | None:
        """Assess a few records by EAP with no matrix product. None unless the tables serve all."""
        rows, by_length = self._rows_of(responses), defaultdict[int, dict[int, Indices]](dict)
        for record, (start, end) in enumerate(pairwise(responses.offsets.tolist())):
            by_length[end - start][record] = rows[start:end]
        assessed: list[Any] = [None] * len(responses)
        for length, left in by_length.items():
            for wide in (False, True):
                table, own = self._table(length, wide), np.array(list(left.values()))
                (found, heights), probe = table.score_few(own), self._probe(table)
                estimates = np.array([each[:2] if each else (0, 0) for each in found])
                influential = probe.has_influential_row(
                    own, heights, *estimates.T[:, :, None]
                ).tolist()
                columns = list(left), found, probe.above(heights.T).T.tolist(), influential
                for record, each, above, is_influential in zip(*columns, strict=True):
                    if each:
                        assessed[record] = Assessment(*each, above, is_influential)
                        del left[record]
                if not left:
                    break
            else:
                return None
        return assessed

    def _of_patterns(
        self, responses: Responses, method: str, table: ScoringTable | None, part: Posterior
    ) -> Columns:
        own = responses.take(part.records)
        if table:
            probe = self._probe(table)
            used, places = distinct(self._finder.rows(own), self.parameters.index.row_count)
            lengths = own.lengths
        else:  # these records have the same responses, and a grid of their own
            highest = np.argsort(part.heights[:, 0])[-_MOST_NODES:]
            pattern = PatternLikelihood(self.parameters, self._finder.rows(own.take([0])))
            logs = pattern.by_response(part.nodes[highest])
            probe = _Probe(logs, part.nodes, highest, self._thresholds)
            used = np.arange(len(logs))
            places, lengths = np.tile(used, len(own)), np.full(len(own), len(used))
        influential = probe.has_influential(used, places, lengths, part)
        records, columns = self._columns(part, responses, method)
        return records, [*columns, probe.above(part.heights).T, influential]

    def _probe(self, table: ScoringTable) -> "_Probe":
        if table not in self._probes:
            every_second = slice(None, None, 2)  # which the table has checked to be enough
            logs = table.logs[:, every_second]
            self._probes[table] = _Probe(logs, table.nodes, every_second, self._thresholds)
        return self._probes[table]


def _in_order(count: int, parts: Iterable[Columns]) -> list[Assessment]:
    assessed: list[Any] = [None] * count
    for records, columns in parts:
        found = map(Assessment, *(column.tolist() for column in columns))
        for record, assessment in zip(records.tolist(), found, strict=True):
            assessed[record] = assessment
    return assessed


def _masses(nodes: Floats, thresholds: Floats) -> Floats:
    """The (1 + thresholds, Q) weights that give a density's whole mass, and that above each.

    A smooth density is the sum of a sinc at each node, so a cut may fall between nodes.
    """
    steps = (nodes - thresholds[:, None]) / (nodes[1] - nodes[0])
    return np.vstack([np.ones_like(nodes), 0.5 + sici(np.pi * steps)[0] / np.pi])


class _Probe:
    """Finds tail probabilities and influential responses, from (Q, R) `heights` on one grid."""

    def __init__(
        self, logs: Floats, nodes: Floats, used: slice | Indices, thresholds: Floats
    ) -> None:
        """`logs` has the log-likelihoods of responses on the `used` nodes."""
        self.masses = _masses(nodes, thresholds)
        # Dividing a posterior by a response's likelihood leaves that response out.
        falls = logs.max(axis=1, keepdims=True) - logs
        self._reciprocals = np.exp(falls.clip(max=_LARGEST_LOG, out=falls), out=falls)
        self._used, self._nodes = used, nodes[used]
        self._powers = np.vander(self._nodes, 2, increasing=True)

    def above(self, heights: Floats) -> Floats:
        """Return the posterior probability above each threshold: (thresholds, R)."""
        if len(self.masses) == 1:
            return heights[:0]
        masses = self.masses.dot(heights)
        return np.asarray(masses[1:] / masses[0])

    def has_influential(
        self, rows: Indices, places: Indices, lengths: Indices, part: Posterior
    ) -> Mask:
        """Tell whether leaving out any one response moves θ by more than its SE: (R,).

        `places` finds each response's table row in `rows`. The records have `lengths` of them.
        """
        reciprocals, heights = self._reciprocals.take(rows, axis=0), part.heights[self._used].T
        cells = places + (np.arange(len(lengths)) * len(rows)).repeat(lengths)
        mass, moment = ((w @ reciprocals.T).take(cells) for w in (heights, heights * self._nodes))
        moves = _moves(mass, moment, part.theta.repeat(lengths), part.se.repeat(lengths))
        return np.bincount(cells[moves] // len(rows), minlength=len(lengths)) > 0

    def has_influential_row(
        self, rows: Indices, heights: Floats, theta: Floats, se: Floats
    ) -> Mask:
        """Tell the same of a few records with these (R, n) `rows`. Here `heights` is (R, Q)."""
        weights = heights[:, self._used, None] * self._powers
        sums = self._reciprocals.take(rows, axis=0) @ weights
        return np.asarray(np.logical_or.reduce(_moves(sums[..., 0], sums[..., 1], theta, se), 1))

    def may_have_influential(self, rows: Indices, series: Series) -> Mask:
        """Tell, for each knot, whether any of `rows` could be influential in a record near it.

        The mean rises with t, both with a response and without, so the next knots bound its move.
        """
        heights, reciprocals = series.heights[self._used], self._reciprocals[rows]
        mass, (mean, variance) = reciprocals @ heights, series.cumulants[:2]
        without = (reciprocals * self._nodes) @ heights / mass
        moves = np.maximum(without.max(0)[1:] - mean[:-1], mean[1:] - without.min(0)[:-1])
        is_large = moves > 0.99 * np.sqrt(np.minimum(variance[1:], variance[:-1]))
        on_either_side = np.append(is_large, False) | np.append(False, is_large)
        return np.asarray(on_either_side | (mass > _SATURATED).any(axis=0))


def _moves(mass: Floats, first_moment: Floats, theta: Floats, se: Floats) -> Mask:
    first_moment /= mass
    first_moment -= theta
    return np.asarray((np.abs(first_moment, out=first_moment) > se) | (mass > _SATURATED))
