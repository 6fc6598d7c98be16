"""The posterior of ability given the raw score alone, whose mean is the summed-score EAP.

Lord and Wingersky's recursion adds one item at a time to the raw score's distribution:

    L_j(s | θ) = Σ_x L_(j−1)(s − x | θ) P_j(x | θ)

A DOMC item enters with the curve of the count that the examinee was scheduled, or with its curves
averaged over P(k) if there is none. In shapes, n counts a record's items, X the points that one
can give (0 included), and S the raw scores.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import logsumexp, rel_entr

from ogive.engine.arrays import Floats, Indices
from ogive.engine.blocks import in_blocks, salts
from ogive.engine.errors import EngineError
from ogive.engine.items import Item
from ogive.engine.parallel import parallel_map
from ogive.engine.parameters import Parameters
from ogive.engine.quadrature import pieces
from ogive.engine.scoring.posterior import Posterior, moment_rows, moments, search
from ogive.engine.scoring.table import AGREEMENT, TAIL, WIDE, grid_for, length_class

_WINDOW_DEPTH = 31.0  # below the peak of a bound on the log-posterior
_SMALLEST_PEAK = 1e-200  # below this, underflow could eat into the tails
_SHARED_RECORDS = 8  # so many with the same curves share one recursion
_CELLS = 1 << 17  # of a batch's distributions, which then stay in the cache
_REMEMBERED = 2048  # raw scores on forms


def distribution(
    chances: Sequence[Floats], shape: tuple[int, ...], in_logs: bool = False
) -> Floats:
    """Return the raw score's distribution, (S, *shape), from each item's chances, (X, *shape)."""
    times, plus = (np.add, np.logaddexp) if in_logs else (np.multiply, np.add)
    found = np.full((sum(map(len, chances)) - len(chances) + 1, *shape), times.identity, float)
    found[1:], most = plus.identity, 0
    for item in chances:
        reached = found[: most + 1]
        gains = times(item[1:, None], reached)
        times(reached, item[0], out=reached)
        for points, gain in enumerate(gains, 1):
            higher = found[points : points + len(gain)]
            plus(higher, gain, out=higher)
        most += len(gains)
    return found


def possible_scores(items: Iterable[Item]) -> Indices:
    """Return the raw scores that can occur, rising. Items that are worth 0 or 2 leave gaps."""
    totals = {0}
    for item in items:
        totals = {total + points for total in totals for points in item.scores}
    return np.array(sorted(totals))


class RawScorer:
    """Finds posteriors of ability given raw scores alone.

    In its `curves`, the C curves keep their numbers, and item i's average over P(k) is C + i.
    """

    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self.tables: dict[int, _Chances] = {}
        self._remembered = lru_cache(_REMEMBERED)(self._alone)

    def curves_of(self, rows: Indices) -> tuple[Indices, Indices]:
        """Return the curve and the points of each table row, which must not be the ignored one."""
        index = self._parameters.index
        has_count = rows < index.ignored_row
        curves = np.where(
            has_count, index.categories.curve[rows * has_count], len(index) + index.row_item[rows]
        )
        return curves, index.row_points[rows].astype(np.intp)

    def posteriors(self, curves: Indices, raw_scores: Indices) -> Iterator[Posterior]:
        """Yield, in any order, the posteriors of records with these (R, n) `curves`."""
        if len(curves) == 1:
            yield self._remembered(curves.tobytes(), int(raw_scores[0]))
            return
        for parts in parallel_map(
            partial(self._batch, curves, raw_scores), _batches(curves, raw_scores)
        ):
            yield from parts

    def _alone(self, curves: bytes, raw_score: int) -> Posterior:
        own = np.frombuffer(curves, np.intp)[None]
        return self._batch(own, np.array([raw_score]), np.array([0]))[0]

    def _batch(self, curves: Indices, raw_scores: Indices, records: Indices) -> list[Posterior]:
        length = length_class(curves.shape[1], len(self._parameters.items))
        if length not in self.tables:
            self.tables[length] = _Chances(self._parameters, length)
        found, left = self.tables[length].posteriors(curves[records], raw_scores[records])
        parts = [replace(found, records=records[found.records])] if len(found.records) else []
        alike = defaultdict(list)
        for record in records[left].tolist():
            alike[curves[record].tobytes(), raw_scores[record]].append(record)
        for same in alike.values():
            likelihood = _RawScoreLikelihood(
                self._parameters, curves[same[0]], int(raw_scores[same[0]])
            )
            parts.append(search(self._parameters.population, likelihood).shared_by(np.array(same)))
        return parts


def _batches(curves: Indices, raw_scores: Indices) -> list[Indices]:
    """Batch the records that have the same curves, and then the rest in order of raw score."""
    hashes = curves.astype(np.uint64) @ salts(curves.shape[1])
    _, form, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
    keys = np.where(sizes[form] >= _SHARED_RECORDS, -1 - form, raw_scores)
    order = np.argsort(keys, kind="stable")
    *shared, rest = np.split(order, np.flatnonzero(np.diff(keys[order].clip(max=0), append=0)) + 1)
    room = max(_CELLS // (50 * (curves.shape[1] + 1)), 1)  # a window has about 50 nodes
    return [*shared, *in_blocks(rest, room)]


def _log_chances(parameters: Parameters, theta: Floats) -> Floats:
    """Return log P of each score, on every curve and every item's average: (C + I, X, Q)."""
    index, categories = parameters.index, parameters.index.categories
    points = categories.points.astype(np.intp)
    logs = np.full((len(index), points.max(initial=1) + 1, len(theta)), -np.inf)
    logs[categories.curve, points] = parameters.functions.logs(theta)
    weighted = logs + np.log(index.probability)[:, None, None]
    return np.concatenate([logs, np.logaddexp.reduceat(weighted, index.first)])


def _max_scores(parameters: Parameters) -> Indices:
    """Return the most points on every curve, and on every item's average: (C + I,)."""
    most = parameters.index.categories.max_score.astype(np.intp)
    return np.append(most, most[parameters.index.first])


class _Chances:
    """The chances on one grid, of which each record uses a window."""

    def __init__(self, parameters: Parameters, length: int) -> None:
        self._population = parameters.population
        self._grid = grid_for(parameters, length, WIDE)
        self._max_scores, theta = _max_scores(parameters), self._population.theta(self._grid.nodes)
        points = np.arange(self._max_scores.max(initial=1) + 1)
        self._chances = np.empty((len(self._max_scores), len(points), len(theta)))
        for part in pieces(len(theta), parameters.index.row_count):
            self._chances[..., part] = np.exp(_log_chances(parameters, theta[part]))
        self._means = points @ self._chances
        prior = np.exp(self._grid.log_weights)  # its highest, at a node or beyond it
        self._priors_below = np.maximum.accumulate(prior)
        self._priors_above = np.maximum.accumulate(prior[::-1])[::-1]

    def posteriors(self, curves: Indices, raw_scores: Indices) -> tuple[Posterior, Indices]:
        """The posteriors of the records for which this grid will do, and the rest."""
        everyone, prior = np.arange(len(curves)), self._grid.log_weights
        if (curves == curves[0]).all():
            sets, own, split = curves[:1], 0 * everyone, curves.shape[1]
            ends = np.array([[raw_scores.min()], [raw_scores.max()]])
        else:  # each wants one raw score's chance, and two halves give it for half the work
            sets, own, split, ends = curves, everyone, curves.shape[1] // 2, raw_scores[None]
        starts, width = self._windows(sets, ends)
        first, second = (self._by_score(part, starts, width) for part in np.hsplit(sets, [split]))
        # P(s) = Σ_t P₂(t) P₁(s − t). Raw scores rise with θ, so beyond a window a tail of their
        # distribution is a bound.
        rest, second = raw_scores - np.arange(len(second))[:, None], second[:, own]
        at, (is_reached, is_passed) = rest.clip(0, len(first) - 1), (rest >= 0, rest < len(first))
        second_only = second * (is_reached & is_passed)[:, :, None]
        likelihoods = np.einsum("trq,trq->rq", second_only, first[at, own])
        at_least = first[::-1, :, 0].cumsum(0)[::-1][at, own] * is_passed * second[:, :, 0]
        at_most = first[:, :, -1].cumsum(0)[at, own] * is_reached * second[:, :, -1]
        nodes = starts[own, None] + np.arange(width)
        beyond = np.maximum(
            at_least.sum(axis=0) * self._priors_below[nodes[:, 0]],
            at_most.sum(axis=0) * self._priors_above[nodes[:, -1]],
        )
        window = slice(starts.min(), starts.max() + width)
        heights = np.zeros((window.stop - window.start, len(curves)))
        heights[nodes - window.start, everyone[:, None]] = likelihoods * np.exp(prior)[nodes]
        peaks = np.maximum(heights.max(axis=0), _SMALLEST_PEAK)
        heights = np.maximum(heights / peaks, _SMALLEST_PEAK)
        totals = moment_rows(self._grid.nodes[window]) @ heights
        mean, variance, margin = moments(AGREEMENT, *totals)
        passed = (peaks > _SMALLEST_PEAK) & (margin > 0) & (beyond < peaks * np.exp(TAIL))
        posterior = Posterior(
            everyone[passed],
            self._population.theta(self._grid.nodes[window]),
            heights,
            passed,
            self._population.theta(mean[passed]),
            self._population.sd * np.sqrt(variance[passed]),
            (np.log(peaks) + np.log(totals[0]))[passed],
            np.full(np.count_nonzero(passed), curves.shape[1]),
            raw_scores[passed],
        )
        return posterior, everyone[~passed]

    def _by_score(self, sets: Indices, starts: Indices, width: int) -> Floats:
        """The distribution of each set's raw score, on its own window: (S, sets, width)."""
        windows = sliding_window_view(self._chances, width, axis=2)
        most = self._max_scores[sets].max(axis=0, initial=0)  # at each place in a record
        chances: list[Floats] = []
        for top in set(most.tolist()):
            points = np.arange(top + 1)[:, None]
            chances.extend(windows[sets.T[most == top, None], points, starts])
        return distribution(chances, (len(sets), width))

    def _windows(self, sets: Indices, raw_scores: Indices) -> tuple[Indices, int]:
        """The first node of each set's window, and the width of all. `raw_scores` is (·, sets).

        Outside it those scores' posteriors have no mass, by Hoeffding's bound on the likelihood.
        """
        max_scores = self._max_scores[sets]
        most = max_scores.sum(axis=1, keepdims=True)
        expected = self._means[sets].sum(axis=1).clip(1e-9, np.maximum(most - 1e-9, 1e-9))
        ends = np.minimum(raw_scores[:, :, None], most)
        lost = rel_entr(ends, expected) + rel_entr(most - ends, np.maximum(most - expected, 1e-9))
        bounds = self._grid.log_weights - lost / max_scores.max(initial=1)
        possible = (bounds >= bounds.max(axis=2, keepdims=True) - _WINDOW_DEPTH).any(axis=0)
        count = possible.shape[1]
        starts, stops = possible.argmax(axis=1) - 1, count + 1 - possible[:, ::-1].argmax(axis=1)
        width = min(int((stops - starts).max()), count)
        return starts.clip(0, count - width), width


class _RawScoreLikelihood:
    """The likelihood of one raw score, worked in logs, which is slower but cannot underflow."""

    def __init__(self, parameters: Parameters, curves: Indices, raw_score: int) -> None:
        self._parameters, self._curves = parameters, curves
        self.items, self.raw_score = len(curves), raw_score
        self.steepest = parameters.functions.steepest
        self._max_scores = _max_scores(parameters)[curves].tolist()

    def at(self, theta: Floats) -> Floats:
        """P(s) is no more than P(at most s), which falls with θ, times P(at least s)."""
        parts = pieces(len(theta), self._parameters.index.row_count)
        return np.hstack([self._split(theta[part]) for part in parts])

    def _split(self, theta: Floats) -> Floats:
        chances = zip(
            _log_chances(self._parameters, theta)[self._curves], self._max_scores, strict=True
        )
        logs = distribution([own[: top + 1] for own, top in chances], theta.shape, in_logs=True)
        if not 0 <= self.raw_score < len(logs) or np.isneginf(logs[self.raw_score]).any():
            raise EngineError(f"These items cannot give a raw score of {self.raw_score}.")
        tails = logs[: self.raw_score + 1], logs[self.raw_score :]
        return np.stack([logs[self.raw_score], *(logsumexp(tail, axis=0) for tail in tails)])
