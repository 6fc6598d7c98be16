"""Responses as blocks of indicator matrices, so that sums over them are matrix products."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ogive.engine.arrays import Floats, Indices, Mask, Precision
from ogive.engine.curves import ILLEGAL, CurveIndex, RowFinder
from ogive.engine.functions import ResponseFunctions
from ogive.engine.responses import Outcome, Responses

BLOCK_RECORDS = 1024  # a block's posteriors stay in the cache
OWN_BLOCK_RECORDS = 100  # sets of items with fewer records are pooled
DENSE_SHARE = 0.07  # with fewer cells filled, a sparse product is the faster

_MATRIX_CELLS = 1 << 18


@dataclass(frozen=True, eq=False)
class ItemSets:
    """Records grouped by the set of items that they were given."""

    order: Indices  # the records, set after set
    sizes: Indices
    block_records: int = BLOCK_RECORDS

    @classmethod
    def from_responses(cls, responses: Responses) -> "ItemSets":
        """Group the records by their items."""
        if responses.is_matrix:
            # A short test needs more records in a block, or its threads would wait for the GIL.
            room = min(_MATRIX_CELLS // responses.common_length, len(responses) // 8)
            room = min(max(room, 2 * BLOCK_RECORDS), 4 * BLOCK_RECORDS)
            return cls(np.arange(len(responses)), np.array([len(responses)]), room)
        # Two sets with one hash would only share a block.
        by_item = salts(len(responses.items))
        hashes = [by_item[:0]]
        for chunk in responses.chunks():
            running = np.zeros(len(chunk.item) + 1, np.uint64)
            np.cumsum(by_item.take(chunk.item), out=running[1:])
            hashes.append(np.diff(running[chunk.offsets]))
        joined = np.concatenate(hashes)
        return cls(np.argsort(joined, kind="stable"), np.unique(joined, return_counts=True)[1])

    @property
    def examples(self) -> Indices:
        """The position of one record of each set."""
        return self.order.take(np.cumsum(self.sizes) - self.sizes)

    @property
    def number(self) -> Indices:
        """The number of each record's set: (R,)."""
        found = np.empty_like(self.order)
        found[self.order] = np.arange(len(self.sizes)).repeat(self.sizes)
        return found

    def batches(self, rank: NDArray[Any] | None = None) -> list[Indices]:
        """Split the records into batches for blocks, giving each large set batches of its own.

        Given a `rank` for each record, neighbours in it share a batch.
        """
        large = self.sizes >= OWN_BLOCK_RECORDS
        in_large = np.repeat(large, self.sizes)
        parts = np.split(self.order[in_large], np.cumsum(self.sizes[large]))
        parts.append(np.sort(self.order[~in_large]))
        if rank is not None:
            parts = [part[np.argsort(rank[part], kind="stable")] for part in parts]
        return [batch for part in parts for batch in in_blocks(part, self.block_records)]

    def among(self, chosen: Mask) -> "ItemSets":
        """Keep only the chosen records, without renumbering them."""
        kept = chosen[self.order]
        sizes = np.add.reduceat(kept, np.cumsum(self.sizes) - self.sizes, dtype=np.intp)
        return replace(self, order=self.order[kept], sizes=sizes[sizes > 0])


@lru_cache(maxsize=4)
def salts(count: int) -> NDArray[np.uint64]:
    """Return fixed random 64-bit numbers, whose sums serve as hashes."""
    return np.random.default_rng(0).integers(2**63, size=count, dtype=np.uint64)


def in_blocks(records: Indices, size: int = BLOCK_RECORDS) -> list[Indices]:
    """Split records into the fewest nearly equal parts of at most `size`."""
    return np.array_split(records, -(-len(records) // size)) if len(records) else []


@dataclass(frozen=True, eq=False)
class Block:
    """Some records as an indicator matrix: 1 at [r, j] if `records[r]` has the row `rows[j]`."""

    records: Indices
    rows: Indices
    matrix: NDArray[Any] | csr_array

    def as_floats(self, precision: Precision = np.float64) -> "Block":
        """Return the block with its matrix in floats. It is kept as bytes between passes."""
        if self.matrix.dtype == precision:
            return self
        if isinstance(sparse := self.matrix, csr_array):  # its `astype` would sort each row
            parts = sparse.data.astype(precision), sparse.indices, sparse.indptr
            return replace(self, matrix=csr_array(parts, shape=sparse.shape))
        return replace(self, matrix=self.matrix.astype(precision))

    def sums(self, table: Floats, constant: Floats) -> Floats:
        """Return `constant` plus the sum of each record's rows of `table`: (Q, R)."""
        sums: Floats = table[self.rows].T @ self.matrix.T
        sums += constant[:, None]
        return sums

    @property
    def all_rows(self) -> Indices:
        """The table rows that `counts` reports on."""
        return self.rows

    def counts(self, weights: Floats) -> Floats:
        """Sum the (Q, R) weights of the records that have each of `all_rows`: (rows, Q)."""
        return np.asarray(weights @ self.matrix).T

    def add_counts(self, weights: Floats, counts: Floats) -> None:
        """Add the block's `counts` to an array that has every row of the table."""
        counts[self.all_rows] += self.counts(weights)


@dataclass(frozen=True, eq=False)
class CompleteBlock(Block):
    """A block whose records all have every item, so one base category of each needs no column.

    That halves the products on right-or-wrong items. The matrix ends in a column of ones, which
    carries the sum of `bases`.
    """

    bases: Indices  # (I,) table rows
    owner: Indices  # the item of each of `rows`, rising

    def sums(self, table: Floats, constant: Floats) -> Floats:
        """Return `constant` plus the sum of each record's rows, as steps from the bases: (Q, R)."""
        base = table[self.bases]
        steps, common = table[self.rows] - base[self.owner], base.sum(axis=0) + constant
        return np.asarray(np.concatenate([steps, common[None]]).T @ self.matrix.T)

    @property
    def all_rows(self) -> Indices:
        """The rows that have columns, and then the bases."""
        return np.concatenate([self.rows, self.bases])

    def counts(self, weights: Floats) -> Floats:
        """Sum the weights for each of `all_rows`, finding the bases' by subtraction."""
        found = super().counts(weights)
        own = by_item = found[:-1]
        if len(self.rows) > len(self.bases):
            by_item = np.add.reduceat(own, self.owner.searchsorted(np.arange(len(self.bases))))
        return np.concatenate([own, found[-1] - by_item])


def steep_rows(functions: ResponseFunctions) -> Mask:
    """Mark, of the first K + 1 table rows, those that fall too steeply to be a block's base."""
    steep = np.zeros(len(functions.categories) + 1, dtype=bool)
    for block in functions.blocks:
        steep[block.curves] = block.model.has_steep_failure
    return steep


def block_of(responses: Responses, finder: RowFinder, steep: Mask, records: Indices) -> Block:
    """Lay out the chosen records as a block, which is complete if they form a matrix."""
    source = responses if responses.is_matrix else responses.take(records)
    if (lookup := finder.columns(source)) is not None:
        outcomes = source.outcome.reshape(len(source), -1)
        own = outcomes.take(records, axis=0) if source is responses else outcomes
        if (lookup[:, : int(own.max()) + 1] == ILLEGAL).any():
            finder.rows(responses.take(records))  # refuses a score that an item lacks
        return _complete(records, own, lookup, finder.index, steep)
    return _indicators(records, responses.take(records) if source is responses else source, finder)


def distinct(rows: Indices, row_count: int) -> tuple[Indices, Indices]:
    """Return the table rows that occur, and each entry's place among them, without sorting."""
    used = np.zeros(row_count, dtype=bool)
    used[rows] = True
    return np.flatnonzero(used), (np.cumsum(used) - 1)[rows]


def _complete(
    records: Indices, outcomes: NDArray[np.uint8], lookup: Indices, index: CurveIndex, steep: Mask
) -> Block:
    """`lookup` has the table row of each item and outcome."""
    bases = lookup[:, Outcome.WRONG].copy()
    has_column = (lookup >= len(index)) & (lookup < index.ignored_row)
    has_column[bases == index.ignored_row, Outcome.RIGHT] = True
    owner, codes = np.nonzero(has_column)
    rows, swapped = lookup[owner, codes], steep[bases[owner]]
    matrix = np.ones((len(records), len(rows) + 1), dtype=bool)
    columns = outcomes if len(rows) == len(bases) else outcomes.take(owner, axis=1)
    np.equal(columns, codes.astype(np.uint8), out=matrix[:, :-1])
    if swapped.any():  # such an item has two categories, and its upper one becomes the base
        matrix ^= np.append(swapped, False)
        rows[swapped], bases[owner[swapped]] = bases[owner[swapped]], rows[swapped]
    return CompleteBlock(records, rows, matrix.view(np.uint8), bases, owner)


def _indicators(records: Indices, batch: Responses, finder: RowFinder) -> Block:
    rows = finder.rows(batch)
    used, columns = distinct(rows, finder.index.row_count)
    shape = (len(batch), len(used))
    if len(rows) < DENSE_SHARE * shape[0] * shape[1]:
        entries = (np.ones(len(rows), np.uint8), columns.astype(np.int32))
        sparse = csr_array((*entries, batch.offsets.astype(np.int32)), shape=shape)
        return Block(records, used, sparse)
    matrix = np.zeros(shape, np.uint8)
    matrix.ravel()[np.repeat(np.arange(shape[0]) * shape[1], batch.lengths) + columns] = 1
    return Block(records, used, matrix)
