"""The posterior of ability given the raw score alone, whose mean is the summed-score EAP.

Lord and Wingersky's recursion adds one item at a time to the raw score's distribution:

    L_j(s | θ) = Σ_x L_(j−1)(s − x | θ) P_j(x | θ)

A DOMC item enters with the curve of the count that the examinee was scheduled, or with its curves
averaged over P(k) if there is none. In shapes, n counts a record's items, X the scores that one
can give (0 included), and S the raw scores. Where items have halves, thirds or quarters, the
recursion counts in parts of a point.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import gcd

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import logsumexp, rel_entr

from ogive.engine.arrays import Floats, Indices
from ogive.engine.blocks import in_blocks, salts
from ogive.engine.errors import EngineError
from ogive.engine.items import Item
from ogive.engine.parallel import parallel_map
from ogive.engine.parameters import Parameters
from ogive.engine.points import TWELFTHS, exact, from_parts, in_parts, parts_of, written
from ogive.engine.quadrature import pieces
from ogive.engine.scoring.posterior import Posterior, moment_rows, moments, search
from ogive.engine.scoring.table import AGREEMENT, TAIL, WIDE, grid_for, length_class

_WINDOW_DEPTH = 31.0  # below the peak of a bound on the log-posterior
_SMALLEST_PEAK = 1e-200  # below this, underflow could eat into the tails
_SHARED_RECORDS = 8  # so many with the same curves share one recursion
_CELLS = 1 << 17  # of a batch's distributions, which then stay in the cache


def distribution(
    items: Sequence[tuple[Sequence[int], Floats]], shape: tuple[int, ...], in_logs: bool = False
) -> Floats:
    """Return the raw score's distribution, (S, *shape).

    Each item is its scores, rising from 0, and their chances, (X, *shape). The coarsest are added
    first, so that a few half points do not double the work for all the rest.
    """
    times, plus = (np.add, np.logaddexp) if in_logs else (np.multiply, np.add)
    found = np.full((1 + sum(scores[-1] for scores, _ in items), *shape), times.identity, float)
    found[1:], most, stride = plus.identity, 0, 0
    for scores, chances in sorted(items, key=lambda item: -gcd(*item[0])):
        reached = found[: most + 1 : stride or 1]
        gains = times(chances[1:, None], reached)
        times(reached, chances[0], out=reached)
        for points, gain in zip(scores[1:], gains, strict=True):
            higher = found[points : points + most + 1 : stride or 1]
            plus(higher, gain, out=higher)
        most, stride = most + scores[-1], gcd(stride, *scores)
    return found


def possible_scores(items: Iterable[Item]) -> Indices | Floats:
    """Return the raw scores that can occur, rising. Items that are worth 0 or 2 leave gaps."""
    kinds = [item.scores for item in items]
    parts, totals = parts_of(set().union(*kinds)), {0}
    for scores in sorted(kinds, key=parts_of):
        own = [round(score * parts) for score in scores]
        totals = {total + points for total in totals for points in own}
    return from_parts(np.array(sorted(totals)), parts)


class RawScorer:
    """Finds posteriors of ability given raw scores alone.

    In its `curves`, the C curves keep their numbers, and item i's average over P(k) is C + i.
    """

    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self.tables: dict[int, _Chances] = {}

    def curves_of(self, rows: Indices) -> tuple[Indices, Floats]:
        """Return the curve and the points of each table row, which must not be the ignored one."""
        index = self._parameters.index
        has_count = rows < index.ignored_row
        curves = np.where(
            has_count, index.categories.curve[rows * has_count], len(index) + index.row_item[rows]
        )
        return curves, index.row_points[rows]

    def posteriors(self, curves: Indices, totals: Indices | Floats) -> Iterator[Posterior]:
        """Yield, in any order, the posteriors of records with these (R, n) `curves`."""
        raw_scores = in_parts(totals, self._parameters.index.categories.parts)
        for parts in parallel_map(
            partial(self._batch, curves, raw_scores), _batches(curves, raw_scores)
        ):
            yield from parts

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
    if len(curves) < _SHARED_RECORDS:
        return [np.arange(len(curves))]
    hashes = curves.astype(np.uint64) @ salts(curves.shape[1])
    _, form, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
    keys = np.where(sizes[form] >= _SHARED_RECORDS, -1 - form, raw_scores)
    order = np.argsort(keys, kind="stable")
    *shared, rest = np.split(order, np.flatnonzero(np.diff(keys[order].clip(max=0), append=0)) + 1)
    room = max(_CELLS // (50 * (curves.shape[1] + 1)), 1)  # a window has about 50 nodes
    return [*shared, *in_blocks(rest, room)]


class _Layout:
    """The scores that the curves give, and then the items' averages, in parts of a point."""

    def __init__(self, parameters: Parameters) -> None:
        self._parameters, index = parameters, parameters.index
        categories, curves = index.categories, np.append(np.arange(len(index)), index.first)
        self.parts = categories.parts
        points = np.append(0, in_parts(categories.points, self.parts))
        self.scores, columns = np.unique(points, return_inverse=True)  # (X,): any curve's
        self._columns = columns[1:]
        self.most = in_parts(categories.max_score, self.parts)[curves]
        self.strides = categories.strides[curves] * self.parts // TWELFTHS

    def columns(self, most: int, stride: int) -> Indices:
        """Find those of `scores` that a curve with this maximum and stride might give."""
        return np.flatnonzero((self.scores <= most) & (self.scores % stride == 0))

    def log_chances(self, theta: Floats) -> Floats:
        """Return log P of each of `scores`: (C + I, X, Q)."""
        index = self._parameters.index
        logs = np.full((len(index), len(self.scores), len(theta)), -np.inf)
        logs[index.categories.curve, self._columns] = self._parameters.functions.logs(theta)
        weighted = logs + np.log(index.probability)[:, None, None]
        return np.concatenate([logs, np.logaddexp.reduceat(weighted, index.first)])


class _Chances:
    """The chances on one grid, of which each record uses a window."""

    def __init__(self, parameters: Parameters, length: int) -> None:
        self._population = parameters.population
        self._grid = grid_for(parameters, length, WIDE)
        self._layout = layout = _Layout(parameters)
        theta = self._population.theta(self._grid.nodes)
        self._chances = np.empty((len(layout.most), len(layout.scores), len(theta)))
        for part in pieces(len(theta), parameters.index.row_count):
            self._chances[..., part] = np.exp(layout.log_chances(theta[part]))
        self._means = layout.scores @ self._chances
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
            from_parts(raw_scores[passed], self._layout.parts),
        )
        return posterior, everyone[~passed]

    def _by_score(self, sets: Indices, starts: Indices, width: int) -> Floats:
        """The distribution of each set's raw score, on its own window: (S, sets, width)."""
        windows = sliding_window_view(self._chances, width, axis=2)
        # At each place in a record.
        most = self._layout.most[sets].max(axis=0, initial=0)
        strides = np.gcd.reduce(self._layout.strides[sets], axis=0)
        items: list[tuple[Sequence[int], Floats]] = []
        for top, stride in set(zip(most.tolist(), strides.tolist(), strict=True)):
            columns = self._layout.columns(top, stride)
            scores, alike = (
                self._layout.scores[columns].tolist(),
                (most == top) & (strides == stride),
            )
            items += (
                (scores, own) for own in windows[sets.T[alike, None], columns[:, None], starts]
            )
        return distribution(items, (len(sets), width))

    def _windows(self, sets: Indices, raw_scores: Indices) -> tuple[Indices, int]:
        """The first node of each set's window, and the width of all. `raw_scores` is (·, sets).

        Outside it those scores' posteriors have no mass, by Hoeffding's bound on the likelihood.
        """
        max_scores = self._layout.most[sets]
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
        self._parameters, self._curves, self._layout = parameters, curves, _Layout(parameters)
        self.items, self._in_parts = len(curves), raw_score
        self.raw_score = exact(raw_score / self._layout.parts)
        self.steepest = parameters.functions.steepest
        self._columns = [
            self._layout.columns(self._layout.most[at], self._layout.strides[at]) for at in curves
        ]

    def at(self, theta: Floats) -> Floats:
        """P(s) is no more than P(at most s), which falls with θ, times P(at least s)."""
        parts = pieces(len(theta), self._parameters.index.row_count)
        return np.hstack([self._split(theta[part]) for part in parts])

    def _split(self, theta: Floats) -> Floats:
        chances, scores = self._layout.log_chances(theta)[self._curves], self._layout.scores
        pairs = zip(self._columns, chances, strict=True)
        items = [(scores[columns].tolist(), own[columns]) for columns, own in pairs]
        logs, at = distribution(items, theta.shape, in_logs=True), self._in_parts
        if not 0 <= at < len(logs) or np.isneginf(logs[at]).any():
            raise EngineError(f"These items cannot give a raw score of {written(self.raw_score)}.")
        tails = logs[: at + 1], logs[at:]
        return np.stack([logs[at], *(logsumexp(tail, axis=0) for tail in tails)])
