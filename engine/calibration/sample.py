"""A calibration's responses, laid out once for many passes, and their classical statistics."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ogive.engine.arrays import Floats
from ogive.engine.curves import CurveIndex, RowFinder
from ogive.engine.design import Forms, block_of
from ogive.engine.models import Model
from ogive.engine.parallel import each
from ogive.engine.responses import Outcome, Responses

_CACHED_CELLS = 1 << 22  # a design this small is kept as floats, ready to multiply
_RANKED_RECORDS = 5000  # with fewer, every block would span most abilities anyway


class Sample:
    def __init__(self, responses: Responses, forms: Forms, index: CurveIndex, model: Model) -> None:
        self.responses, self.index = responses, index
        self.finder = RowFinder(index, responses.items)
        self.is_ranked = len(responses) >= _RANKED_RECORDS  # a block holds records of like scores
        batches = forms.batches(_percentages(responses) if self.is_ranked else None)
        self.blocks = list(
            each(partial(block_of, responses, self.finder, model.mild_outcome), batches)
        )
        if sum(block.matrix.size for block in self.blocks) <= _CACHED_CELLS:
            self.blocks = [block.as_floats() for block in self.blocks]
        tallies = np.zeros((index.row_count, 1))
        for block in self.blocks:
            block.add_counts(np.ones((1, len(block.records))), tallies)
        self.tallies: Floats = tallies[:, 0]  # how many responses have each table row
        self.by_curve: Floats = self.tallies[: index.ignored_row].reshape(2, -1)
        self.uncounted: Floats = self.tallies[index.ignored_row + 1 :]  # omitted with no count
        self.has_uncounted = bool(self.uncounted.any())
        self.given: Floats = index.per_item(self.by_curve.sum(axis=0)) + self.uncounted
        self.right: Floats = index.per_item(self.by_curve[1])

    def __len__(self) -> int:
        return len(self.responses)


def _percentages(responses: Responses) -> NDArray[np.uint8]:
    """Each record's share right, as bytes, which sort fastest. No record may be empty."""
    right = [
        np.add.reduceat(part.outcome == Outcome.RIGHT.value, part.offsets[:-1], dtype=np.uint16)
        for part in responses.chunks()
    ]
    return np.asarray(100 / responses.lengths * np.concatenate(right), np.uint8)


@dataclass(frozen=True, eq=False)
class RestScores:
    """Correlations with the rest score: how far a record's other answers beat the average."""

    by_item: Floats  # of being right, NaN where nothing varies
    with_count: float  # of the scheduled count less its item's mean, over all DOMC responses
    counted: float  # how many responses that is

    @classmethod
    def of(cls, sample: Sample) -> "RestScores":
        index, curves = sample.index, len(sample.index)
        item = np.concatenate([index.item, index.item, [0], np.arange(len(index.items))])
        right = np.zeros(index.row_count)
        right[curves : 2 * curves] = 1
        residual = right - (sample.right / np.maximum(sample.given, 1))[item]

        # A response's rest score is (total − residual) × share. Sum the record's parts by row.
        table, sums = np.stack([residual, np.ones_like(right)], axis=1), np.zeros((len(item), 6))
        for stored in sample.blocks:
            block = stored.as_floats()
            total, length = block.sums(table, np.zeros(2))
            others = length > 1
            share = others / np.maximum(length - 1, 1)
            mean = total * share
            block.add_counts(np.stack([others, mean, share, mean**2, mean * share, share**2]), sums)
        n = sums[:, 0]
        rest = sums[:, 1] - residual * sums[:, 2]
        squares = sums[:, 3] - 2 * residual * sums[:, 4] + residual**2 * sums[:, 5]

        def products(x: Floats, rows: Floats) -> Floats:
            """By item, over some rows: the centred sums of x × rest, x² and rest²."""
            count, sum_x, sum_rest, xy, xx, yy = (
                np.bincount(item, rows * terms)
                for terms in (n, n * x, rest, x * rest, n * x**2, squares)
            )
            means = np.stack([sum_x * sum_rest, sum_x**2, sum_rest**2]) / np.maximum(count, 1)
            return np.asarray(np.stack([xy, xx, yy]) - means)

        scheduled = np.zeros(index.row_count)
        scheduled[: 2 * curves] = np.tile(index.scheduled, 2)
        is_domc = np.sign(scheduled)
        return cls(
            _correlation(products(right, np.ones_like(right))),
            float(_correlation(products(scheduled, is_domc).sum(axis=1))),
            float(n @ is_domc),
        )


def _correlation(products: Floats) -> Floats:
    xy, xx, yy = products
    return np.asarray(xy / np.sqrt(np.where((xx > 1e-9) & (yy > 1e-9), xx * yy, np.nan)))
