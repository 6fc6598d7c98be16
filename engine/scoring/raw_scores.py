"""The posterior of ability given the raw score alone, whose mean is the summed-score EAP.

Lord and Wingersky's recursion adds one item at a time to the raw score's distribution:

    L_j(s | θ) = Σ_x L_(j−1)(s − x | θ) P_j(x | θ)

A DOMC item enters with the curve of the count that the examinee was scheduled, or with its curves
averaged over P(k) if there is none. In shapes, n counts a record's items, X the points that one
can give (0 included), and S the raw scores.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
from scipy.special import logsumexp, rel_entr

from ogive.engine.arrays import Floats, Indices
from ogive.engine.design import in_blocks
from ogive.engine.parallel import each
from ogive.engine.parameters import Parameters
from ogive.engine.scoring.posterior import Posterior, moment_rows, moments, search
from ogive.engine.scoring.table import AGREEMENT, TAIL, WIDE, grid_for, length_class

_WINDOW_DEPTH = 31.0  # below the peak of a bound on the log-posterior
_SMALLEST_PEAK = 1e-200  # below this, underflow could eat into the tails
_SHARED_RECORDS = 8  # so many with the same curves share one recursion
_CELLS = 1 << 17  # of a batch's distributions, which then stay in the cache
_REMEMBERED = 2048  # raw scores on forms


def distribution(chances: Floats, in_logs: bool = False) -> Floats:
    """From each item's chance of each number of points, (n, X, ...), the raw score's: (S, ...)."""
    times, plus = (np.add, np.logaddexp) if in_logs else (np.multiply, np.add)
    most = chances.shape[1] - 1
    found = np.full((len(chances) * most + 1, *chances.shape[2:]), times.identity, float)
    found[1:] = plus.identity
    for done, item in enumerate(chances):
        reached = found[: done * most + 1]
        gains = times(item[1:, None], reached)
        times(reached, item[0], out=reached)
        for points, gain in enumerate(gains, 1):
            higher = found[points : points + len(gain)]
            plus(higher, gain, out=higher)
    return found


class RawScorer:
    """Its `curves` number the C curves, and then each item's average as C + i."""

    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._tables: dict[int, _Chances] = {}
        self._remembered = lru_cache(_REMEMBERED)(self._alone)

    def curves_of(self, rows: Indices) -> tuple[Indices, Indices]:
        """The curve and the points of each table row. None may be the ignored one."""
        index = self._parameters.index
        has_count = rows < index.ignored_row
        points, curves = np.divmod(rows, len(index))
        return np.where(has_count, curves, rows - len(index) - 1), points * has_count

    def posteriors(self, curves: Indices, raw_scores: Indices) -> Iterator[Posterior]:
        """Of records of one length, with the (R, n) `curves`. They come in no set order."""
        if len(curves) == 1:
            yield self._remembered(curves.tobytes(), int(raw_scores[0]))
            return
        for parts in each(partial(self._batch, curves, raw_scores), _batches(curves, raw_scores)):
            yield from parts

    def _alone(self, curves: bytes, raw_score: int) -> Posterior:
        own = np.frombuffer(curves, np.intp)[None]
        return self._batch(own, np.array([raw_score]), np.array([0]))[0]

    def _batch(self, curves: Indices, raw_scores: Indices, records: Indices) -> list[Posterior]:
        length = length_class(curves.shape[1], len(self._parameters.items))
        if length not in self._tables:
            self._tables[length] = _Chances(self._parameters, length)
        found, left = self._tables[length].posteriors(curves[records], raw_scores[records])
        parts = [replace(found, records=records[found.records])] if len(found.records) else []
        searched: dict[tuple[bytes, int], Posterior] = {}
        for record in records[left].tolist():
            key = curves[record].tobytes(), int(raw_scores[record])
            if key not in searched:
                likelihood = _RawScoreLikelihood(self._parameters, curves[record], key[1])
                searched[key] = search(self._parameters.population, record, likelihood)
            parts.append(replace(searched[key], records=np.array([record])))
        return parts


def _batches(curves: Indices, raw_scores: Indices) -> list[Indices]:
    """Records with the same curves, or else with the same raw score and so the same window."""
    salts = np.random.default_rng(0).integers(2**63, size=curves.shape[1])
    _, form, sizes = np.unique(curves @ salts, return_inverse=True, return_counts=True)
    keys = np.where(sizes[form] >= _SHARED_RECORDS, -1 - form, raw_scores)
    order = np.argsort(keys, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    room = max(_CELLS // (50 * (curves.shape[1] + 1)), 1)  # a window has about 50 nodes
    return [
        batch
        for group in groups
        for batch in ([group] if keys[group[0]] < 0 else in_blocks(group, room))
    ]


def _log_chances(parameters: Parameters, theta: Floats) -> Floats:
    """Of each number of points, on every curve and every item's average: (C + I, X, Q)."""
    index, logs = parameters.index, parameters.log_probabilities(theta).swapaxes(0, 1)
    weighted = logs + np.log(index.probability)[:, None, None]
    return np.concatenate([logs, np.logaddexp.reduceat(weighted, index.first)])


class _Chances:
    """The chances on one grid, of which each batch uses a window."""

    def __init__(self, parameters: Parameters, length: int) -> None:
        self._population = parameters.population
        self._grid = grid_for(parameters, length, WIDE)
        self._chances = np.exp(_log_chances(parameters, self._population.theta(self._grid.nodes)))
        self._means = np.arange(self._chances.shape[1]) @ self._chances

    def posteriors(self, curves: Indices, raw_scores: Indices) -> tuple[Posterior, Indices]:
        """The posteriors of the records for which this grid will do, and the rest."""
        everyone = np.arange(len(curves))
        sets, own = (
            (curves[:1], 0 * everyone) if (curves == curves[0]).all() else (curves, everyone)
        )
        window, prior = self._window(sets, np.unique(raw_scores)), self._grid.log_weights
        chances = self._chances[:, :, window][sets.T].swapaxes(1, 2)
        by_score = distribution(np.ascontiguousarray(chances))
        heights = (by_score[raw_scores, own] * np.exp(prior[window])).T
        # Raw scores rise with θ, so beyond the window a tail of their distribution is a bound.
        at_least, at_most = by_score[::-1, :, 0].cumsum(0)[::-1], by_score[:, :, -1].cumsum(0)
        beyond = np.maximum(
            at_least[raw_scores, own] * np.exp(prior[: window.start + 1].max()),
            at_most[raw_scores, own] * np.exp(prior[window.stop - 1 :].max()),
        )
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

    def _window(self, sets: Indices, raw_scores: Indices) -> slice:
        """Where the posteriors can have any mass, going by Hoeffding's bound on the likelihood."""
        most = sets.shape[1] * (self._chances.shape[1] - 1)
        expected = self._means[sets].sum(axis=1).clip(1e-9, max(most - 1e-9, 1e-9))
        ends = raw_scores[[0, -1], None, None]
        bounds = self._grid.log_weights - rel_entr(ends, expected)
        bounds -= rel_entr(most - ends, np.maximum(most - expected, 1e-9))
        possible = bounds >= bounds.max(axis=2, keepdims=True) - _WINDOW_DEPTH
        nodes = np.flatnonzero(possible.any(axis=(0, 1)))
        return slice(max(nodes[0] - 1, 0), min(nodes[-1] + 2, possible.shape[2]))


class _RawScoreLikelihood:
    """In logs, which is slower and cannot underflow."""

    def __init__(self, parameters: Parameters, curves: Indices, raw_score: int) -> None:
        self._parameters, self._curves = parameters, curves
        self.items, self.raw_score = len(curves), raw_score
        self.steepest = float(parameters.values[0].max(initial=1e-3))

    def at(self, theta: Floats) -> Floats:
        """log P(s | at least s), which falls with θ, and log P(at least s), which rises."""
        pieces = np.array_split(theta, 1 + len(theta) * len(self._parameters.index) // _CELLS)
        return np.hstack([self._split(piece) for piece in pieces if len(piece)])

    def _split(self, theta: Floats) -> Floats:
        logs = distribution(_log_chances(self._parameters, theta)[self._curves], in_logs=True)
        rising = logsumexp(logs[self.raw_score :], axis=0)
        return np.stack([logs[self.raw_score] - rising, rising])
