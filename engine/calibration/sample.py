"""A calibration's responses, laid out once for many passes, and their classical statistics."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ogive.engine.arrays import Floats, Indices
from ogive.engine.blocks import ItemSets, block_of, steep_rows
from ogive.engine.curves import CurveIndex, RowFinder
from ogive.engine.functions import ResponseFunctions
from ogive.engine.likelihood import in_single_precision
from ogive.engine.parallel import parallel_map
from ogive.engine.responses import Responses

_RANKED_RECORDS = 5000  # with fewer, every block would span most abilities anyway


class Sample:
    """A calibration's responses as blocks, with their counts by category, curve and item."""

    def __init__(
        self,
        responses: Responses,
        sets: ItemSets,
        index: CurveIndex,
        functions: ResponseFunctions,
        group: Indices,
    ) -> None:
        """`group` numbers each record's. No block holds records of two groups."""
        self.responses, self.index = responses, index
        self.finder = RowFinder(index, responses.items)
        self.is_ranked = len(responses) >= _RANKED_RECORDS  # a block holds records of like scores
        rank = _mean_points(responses) if self.is_ranked else None
        parts = [sets.among(group == n) for n in range(group.max() + 1)] if group.any() else [sets]
        batches = [batch for part in parts for batch in part.batches(rank)]
        self.block_groups: list[int] = [int(group[batch[0]]) for batch in batches]
        self.blocks = list(
            parallel_map(partial(block_of, responses, self.finder, steep_rows(functions)), batches)
        )
        tallies = np.zeros((index.row_count, 1))
        for block in self.blocks:
            ones = in_single_precision(np.ones((1, len(block.records))))  # whose sums are exact
            block.as_floats(np.float32).add_counts(ones, tallies)
        self.tallies: Floats = tallies[:, 0]  # how many responses have each table row
        self.by_category: Floats = self.tallies[: index.ignored_row]
        self.by_curve: Floats = index.categories.per_curve(self.by_category)
        self.uncounted: Floats = self.tallies[index.ignored_row + 1 :]  # omitted with no count
        self.has_uncounted = bool(self.uncounted.any())
        self.given: Floats = index.per_item(self.by_curve) + self.uncounted
        self.points: Floats = index.per_item(index.categories.total_points(self.by_category))

    def __len__(self) -> int:
        return len(self.responses)


def _mean_points(responses: Responses) -> NDArray[np.uint16]:
    """Of each record, in hundredths: small whole numbers sort fastest. No record may be empty."""
    totals = [
        np.add.reduceat(part.points, part.offsets[:-1], dtype=np.float32)
        for part in responses.chunks()
    ]
    return np.asarray(100 / responses.lengths * np.concatenate(totals), np.uint16)


@dataclass(frozen=True, eq=False)
class RestScores:
    """Correlations with the rest score: how far a record's other answers beat the average."""

    by_item: Floats  # of the points, NaN where nothing varies
    with_count: float  # of the scheduled count less its item's mean, over all DOMC responses
    counted: float  # how many responses that is

    @classmethod
    def from_sample(cls, sample: Sample) -> "RestScores":
        """Work out the correlations in one pass over the sample's blocks."""
        index, item, points = sample.index, sample.index.row_item, sample.index.row_points
        residual = points - (sample.points / np.maximum(sample.given, 1))[item]

        # A response's rest score is (total − residual) × share. Sum the record's parts by row.
        # Single precision serves, as only warnings and starting values come of it.
        table = in_single_precision(np.stack([residual, np.ones_like(points)], axis=1))
        sums = np.zeros((len(item), 6))
        for stored in sample.blocks:
            block = stored.as_floats(np.float32)
            total, length = block.sums(table, np.zeros_like(table[0]))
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
        scheduled[: index.ignored_row] = index.scheduled[index.categories.curve]
        is_domc = np.sign(scheduled)
        return cls(
            _correlation(products(points, np.ones_like(points))),
            float(_correlation(products(scheduled, is_domc).sum(axis=1))),
            float(n @ is_domc),
        )


def _correlation(products: Floats) -> Floats:
    xy, xx, yy = products
    return np.asarray(xy / np.sqrt(np.where((xx > 1e-9) & (yy > 1e-9), xx * yy, np.nan)))
