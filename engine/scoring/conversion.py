"""Between raw scores and reported scores on one form: its conversion table, and its raw cuts.

Under a number-correct method on standard items the two decide alike. Otherwise a raw cut and a
reported cut are equivalent when the same share of the population reaches each (equipercentile
equating), which is found by simulation with a fixed seed.
"""

from functools import cached_property
from math import ceil, inf
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ogive.engine.arrays import Floats, Indices
from ogive.engine.errors import EngineError
from ogive.engine.parameters import Parameters
from ogive.engine.points import as_step, exact, total, written
from ogive.engine.responses import Outcome, Responses, codes_of
from ogive.engine.scoring.characteristic import invert
from ogive.engine.scoring.raw_scores import possible_scores
from ogive.engine.scoring.reporting import Scale
from ogive.engine.scoring.scorer import NUMBER_CORRECT, Scorer, Scores
from ogive.engine.simulation import simulate

_EXAMINEES = 12_000
_MOST_RESPONSES = 3_000_000
_SAME_THETA = 1e-6
_MIDWAY = 0.5
_MARGIN = 0.001  # of the way between two scores, so that their last digits decide nothing
_REACH = 6.0  # in SEs about a cut: beyond that, the two rules agree


class RawCut(NamedTuple):
    """A cut as both a raw score and a reported score, and how far the two disagree."""

    raw_score: float
    score: float  # on the scale
    disagreement: float  # the share of the population that reaches only one of the two


class _Sample(NamedTuple):
    """Examinees near a cut, from the highest reported score down."""

    scores: Floats
    raw_scores: Indices | Floats
    shares: Floats  # of the population

    def cut(self, raw_score: float, score: float) -> RawCut:
        differ = (self.raw_scores >= raw_score) != (self.scores >= score)
        return RawCut(raw_score, score, float(self.shares[differ].sum()))


class Conversion:
    """Converts between raw and reported scores on one form.

    `form` holds the items that count, and `method` gives the scores that are judged.
    """

    def __init__(self, form: Parameters, method: str, scale: Scale) -> None:
        self._form, self._method, self._scale = form, method, scale
        self._scorer = Scorer(form, form.items)
        self.max_score = total(item.max_score for item in form.items)
        self.parts = form.index.categories.parts
        self.is_exact = method in NUMBER_CORRECT and not any(item.domc for item in form.items)

    @cached_property
    def table(self) -> Scores:
        """A row for each raw score that can occur, with DOMC items averaged over P(k).

        A pattern method has no table of its own, and gets the summed-score EAP's.
        """
        raw_scores = possible_scores(self._form.items)
        method = self._method if self._method in NUMBER_CORRECT else NUMBER_CORRECT[0]
        return self._scorer.convert(self._blank.take([0] * len(raw_scores)), raw_scores, method)

    @cached_property
    def highest(self) -> float:
        """The reported score of a perfect paper, with every DOMC item at its hardest count."""
        counts = np.array([item.domc.options if item.domc else 0 for item in self._form.items])
        best = codes_of([item.max_score for item in self._form.items])
        theta = self._scorer.score(self._record(counts, best), self._method).theta[0]
        return self._scale.score(theta) if np.isfinite(theta) else inf

    def place(self, raw_score: float) -> RawCut:
        """Find the cut on the scale that stands for this raw score or more.

        One of the form's steps goes midway between its score and the one below, so that on another
        form, or with an item less, the cut is no harder or easier. Any other fraction says where
        between them it is.
        """
        step = as_step(raw_score, self.parts)
        row = int(self.table.raw_score.searchsorted(step or raw_score))
        if row == len(self.table.raw_score):
            raise EngineError(
                f"No one can reach a raw score of {raw_score:g}, because the test is out of "
                f"{written(self.max_score)}."
            )
        lowest, below, reached = (
            exact(self.table.raw_score[row]),
            *self._reported[row - 1 : row + 1],
        )
        if self.table.theta[row] - self.table.theta[0] < _SAME_THETA:
            raise EngineError(
                f"Guessing alone is expected to earn a raw score of {written(lowest)} or more, "
                "so no ability stands for it. State a higher cut."
            )
        if self.is_exact and max(self._reported[:row]) > min(self._reported[row:]):
            raise EngineError(
                f"On these items, {self._method} puts some raw scores under {written(lowest)} "
                "above some that reach it, so no cut can separate them. Use the method tcc."
            )
        if below == reached:
            raise EngineError(
                f"The raw scores {written(self.table.raw_score[row - 1])} and {written(lowest)} "
                f"are both reported as {reached:g}, so no cut can separate them. Give the scale "
                "more decimals, a larger slope or wider limits."
            )
        way = _MIDWAY if step else self._way_to(row, raw_score)
        if self.is_exact:
            return RawCut(lowest, self._between(below, reached, way), 0.0)
        sample = self._near(row)
        # Each raw score's examinees are spread evenly about it, and a fraction cuts through them.
        divided = sample.raw_scores == self.table.raw_score[row - (way < _MIDWAY)]
        passing = sample.shares @ ((sample.raw_scores >= lowest) + (_MIDWAY - way) * divided)
        steps = np.flatnonzero(np.diff(sample.scores))
        last = steps[np.abs(sample.shares.cumsum()[steps] - passing).argmin()]
        return sample.cut(lowest, self._between(sample.scores[last + 1], sample.scores[last], way))

    def raw_cut(self, score: float) -> RawCut | None:
        """Find the raw score that a cut on the scale stands for, or None if no one can reach it."""
        if score > self.highest:
            return None
        # The summed-score EAP can fall as the raw score rises, if a total betrays its items.
        misses = np.less(self._reported, score)
        row = min(int(misses.sum()), len(misses) - 1)
        if self.is_exact and misses[:row].all():
            return RawCut(exact(self.table.raw_score[row]), score, 0.0)
        sample, raw_scores = self._near(row), self.table.raw_score
        rows = raw_scores.searchsorted(sample.raw_scores)
        reaching = np.bincount(rows, sample.shares)[::-1].cumsum()[::-1]
        gaps = np.abs(reaching - sample.shares[sample.scores >= score].sum())
        return sample.cut(exact(raw_scores[gaps.argmin()]), score)

    @cached_property
    def _reported(self) -> list[float]:
        return [self._scale.score(theta) for theta in np.nan_to_num(self.table.theta, nan=-1e3)]

    def _way_to(self, row: int, fraction: float) -> float:
        """How much of the way from the row below to this one a fractional raw score lies."""
        at, ends = fraction, self.table.raw_score[row - 1 : row + 1].astype(float)
        if self._method == "tcc":  # then θ is where the fraction is expected, as in equating
            points, ends = self._scorer.pointwise(self._blank), self.table.theta[row - 1 : row + 1]
            (at,), _ = invert(points, np.array([fraction]), ends[1:], np.ones(1))
        return float(np.clip((at - ends[0]) / (ends[1] - ends[0]), _MARGIN, 1 - _MARGIN))

    def _between(self, below: float, reached: float, way: float) -> float:
        """The first reported score that is at least `way` from one to the other."""
        steps: int = 10**self._scale.decimals
        low, high = round(below * steps), round(reached * steps)
        return (low + ceil(way * (high - low))) / steps

    @cached_property
    def _blank(self) -> Responses:
        return self._record(np.zeros(len(self._form.items)), Outcome.OMITTED)

    def _near(self, row: int) -> _Sample:
        """Simulate examinees near a row's score, with weights, so a rare cut is placed as well."""
        around = self._scorer.convert(self._blank, self.table.raw_score[[row]], NUMBER_CORRECT[0])
        count = min(_EXAMINEES, _MOST_RESPONSES // len(self._form.items))
        theta = around.theta + around.se * np.linspace(-_REACH, _REACH, count)
        found = self._scorer.score(
            simulate(self._form, count, 0, theta=theta).responses, self._method
        )
        shares = np.exp(self._form.population.log_density(theta)) * (theta[1] - theta[0])
        # A perfect paper is added, since it may be too rare to be drawn.
        scores = [*map(self._scale.score, np.nan_to_num(found.theta, nan=-1e3)), self.highest]
        order = np.argsort(scores, kind="stable")[::-1]
        columns = np.array(scores), np.append(found.raw_score, self.max_score), np.append(shares, 0)
        return _Sample(*(column[order] for column in columns))

    def _record(self, counts: Floats | Indices, outcome: ArrayLike) -> Responses:
        length = len(counts)
        return Responses(
            self._scorer.items,
            np.array([0, length]),
            np.arange(length, dtype=np.uint16),
            counts.astype(np.uint8),
            np.full(length, outcome, np.uint8),
        )
