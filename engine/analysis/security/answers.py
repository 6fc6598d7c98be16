"""The answers that can be compared between candidates, numbered for counting."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ogive.engine.arrays import Floats, Indices, Mask, runs
from ogive.engine.blocks import DENSE_SHARE, distinct
from ogive.engine.errors import TooLittleData
from ogive.engine.responses import Responses, is_score

LONG_RUN = 10  # of one answer in a row
NO_OPTION = -1

Matrix = NDArray[np.float32] | csr_array


@dataclass(frozen=True, eq=False)
class Answers:
    """Each record's answers, laid out like `Responses`.

    An *answer* is an option of an item or, where that is not known, a score on it. A *curve* is an
    item at one scheduled count, with its options known or not. A *row* is one answer on one curve.
    The answers that only one record gave share a number, and match nothing.
    """

    offsets: Indices
    row: NDArray[np.int32]  # by response
    curve: Indices  # by row, rising
    answer: Indices  # by row
    credit: Floats  # by row: the share of the item's points that it earns
    can_match: Mask  # by row
    item: Indices  # by curve, rising

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def _by_curve(self) -> csr_array:
        return summing(self.curve, len(self.item))

    def curve_totals(self, by_row: Floats) -> Floats:
        """Sum the rows of each curve, and give each row its curve's sum."""
        return np.asarray((self._by_curve @ by_row)[self.curve])

    def rows_of(self, records: Indices) -> tuple[Indices, Indices]:
        """List some records' rows, and for each the place of its record among those asked for."""
        lengths = self.offsets[records + 1] - self.offsets[records]
        rows = self.row[runs(self.offsets[records], lengths)]
        return rows.astype(np.intp), np.arange(len(records)).repeat(lengths)

    def matrix(self, records: Indices, column: Indices, weight: Mask | None = None) -> Matrix:
        """Mark each of some records' rows in its `column`, unless its `weight` is False."""
        rows, owner = self.rows_of(records)
        ones = np.ones(len(rows), np.float32) if weight is None else weight[rows].astype("f4")
        shape = len(records), int(column.max()) + 1
        ends = owner.searchsorted(np.arange(len(records) + 1))
        marked = csr_array((ones, column[rows], ends), shape=shape)
        return marked if len(rows) < DENSE_SHARE * shape[0] * shape[1] else marked.toarray()


def summing(labels: Indices, count: int) -> csr_array:
    """Make the matrix whose product with an array sums its rows by their labels."""
    entries = np.ones(len(labels)), (labels, np.arange(len(labels)))
    return csr_array(entries, shape=(count, len(labels)))


def answers_of(responses: Responses, options: NDArray[Any], compared: Mask) -> Answers:
    """Number the `compared` responses, each of which has its option's code or `NO_OPTION`."""
    if not compared.any():
        raise TooLittleData("None of the records chosen has answers to compare.")
    responses, options = responses.without(~compared), options[compared]
    codes = 256 + int(options.max(initial=0)) + 1  # outcomes come first, and then options
    has_option = options != NO_OPTION
    key = responses.item * np.int64(codes) + np.where(has_option, 256 + options, responses.outcome)
    key = (key * 256 + responses.scheduled) * 256 + responses.outcome
    kinds, first, counts = np.unique(key, return_index=True, return_counts=True)

    given = np.unique(kinds >> 16, return_inverse=True)[1]
    can_match = np.bincount(given, counts)[given] > 1
    item = responses.item[first].astype(np.intp)
    answer = distinct(np.where(can_match, given + 1, 0), len(kinds) + 1)[1]
    conditions = (item * 256 + responses.scheduled[first]) * 2 + has_option[first]
    curves, curve = np.unique(conditions, return_inverse=True)
    _, one, row = np.unique(curve * (len(kinds) + 1) + answer, True, True)

    most = np.array([each.max_score for each in responses.items])
    credit = np.bincount(row, counts * responses.points[first] / most[item]) / np.bincount(
        row, counts
    )
    by_response = row.astype(np.int32)[kinds.searchsorted(key)]
    parts = curve[one], answer[one], credit, can_match[one]
    return Answers(responses.offsets, by_response, *parts, curves // 512)


def comparable(responses: Responses, options: NDArray[Any], order: Indices | None = None) -> Mask:
    """Mark the responses that say something of who copied: those answered, but not filled in.

    Two honest people who run out of time may both leave the rest blank, or both fill it in with C.
    So a long run of one answer is left out, if it is mostly wrong. `order` lists the responses as
    each record's were shown, if that is not as they are stored.
    """
    answered = is_score(responses.outcome)
    entries = np.flatnonzero(answered) if order is None else order[answered[order]]
    given = np.where(options == NO_OPTION, -1 - responses.outcome.astype(np.int16), options)[
        entries
    ]
    starts = np.ones(len(entries) + 1, bool)
    starts[1:-1] = given[1:] != given[:-1]
    starts[np.flatnonzero(answered).searchsorted(responses.offsets)] = True
    edges = np.flatnonzero(starts)
    is_long = np.diff(edges) >= LONG_RUN
    lengths = np.diff(edges)[is_long]
    in_runs = entries[runs(edges[:-1][is_long], lengths)]
    right = np.bincount(np.arange(len(lengths)).repeat(lengths), responses.points[in_runs] > 0)
    answered[in_runs[(right < lengths / 2).repeat(lengths)]] = False
    return answered
