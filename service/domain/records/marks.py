"""Marks that arrive after their sitting, and take the place of its pending responses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ogive.engine.arrays import Indices, Mask
from ogive.service.domain.records import packing
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.sheets import AnswerSheets
from ogive.service.domain.records.submission import PENDING, Coded


class Pairs(NamedTuple):
    """Entries of two sets of the same records' responses, which are to the same items."""

    target: Indices
    source: Indices

    def where(self, chosen: Mask) -> "Pairs":
        """Keep some of the pairs."""
        return Pairs(self.target[chosen], self.source[chosen])


def pair(target: AnswerSheets, source: AnswerSheets) -> Pairs:
    """Pair each response in `source` that is not pending with the one to its item in `target`."""
    ours, theirs = (each.record.astype(np.int64) << 16 | each.slot for each in (target, source))
    pairs = Pairs(*np.intersect1d(ours, theirs, assume_unique=True, return_indices=True)[1:])
    return pairs.where(source.outcome[pairs.source] != PENDING)


def differ(target: AnswerSheets, source: AnswerSheets, pairs: Pairs) -> Mask:
    """Tell whether the two responses of each pair have different outcomes or answers."""
    ours, theirs = (
        np.array([*sheets.detail.values, ""], object)[sheets.detail.codes[entries]]
        if sheets.detail
        else ""
        for sheets, entries in zip((target, source), pairs, strict=True)
    )
    outcomes = target.outcome[pairs.target] != source.outcome[pairs.source]
    return np.asarray(outcomes | (ours != theirs))


def copy(target: AnswerSheets, source: AnswerSheets, pairs: Pairs) -> None:
    """Give the target's responses the source's outcomes. Their times and order stay."""
    into, out_of = pairs
    target.outcome[into] = source.outcome[out_of]
    counts = source.scheduled[out_of]
    target.scheduled[into] = np.where(counts > 0, counts, target.scheduled[into])
    ours, theirs = (
        each.detail or Coded(np.full(len(each.slot), -1), []) for each in (target, source)
    )
    codes, given = ours.codes.astype(np.int32), theirs.codes[out_of]
    codes[into] = np.where(given >= 0, given + len(ours.values), -1)
    target.detail = Coded(codes, [*ours.values, *theirs.values]) if (codes >= 0).any() else None


def keep(sent: AnswerSheets, stored: Sequence[StoredRecord | None]) -> None:
    """Fill pending responses with the marks that their records have, so a retry takes none away."""
    marked = packing.unpack(
        [record.responses if record else b"" for record in stored],
        [record and record.answers for record in stored],
    )
    pairs = pair(sent, marked)
    copy(sent, marked, pairs.where(sent.outcome[pairs.target] == PENDING))
