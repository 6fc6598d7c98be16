"""Screening all the pairs of records by matrix products, for the few worth an exact test."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ogive.engine.analysis.security.answers import Matrix
from ogive.engine.analysis.security.matches import Meetings
from ogive.engine.analysis.security.nominal import Nominal
from ogive.engine.arrays import Floats, Indices
from ogive.engine.blocks import in_blocks
from ogive.engine.calibration.progress import Progress

MOST_PAIRS = 200_000
PARTNERS = 5  # that each record keeps, if there are more pairs than that

# A sum of trials that is z standard deviations high has a tail of about exp(-z² / 2), and of
# exp(-z²) at the lightest, where nearly every trial is sure. This leaves room beyond even that,
# and for the screen's rounding of each ability to a node.
_ROOM = 2 / 3


class Shortlist(NamedTuple):
    first: Indices
    second: Indices
    z: Floats
    is_whole: bool = True


class _Tile(NamedTuple):
    """Some records that are at one node."""

    node: int
    records: Indices
    answers: Matrix
    curves: Matrix


def shortlist(
    meetings: Meetings, people: Indices, threshold: float, progress: Progress
) -> Shortlist:
    """List the pairs of different people whose p-value could be under the threshold."""
    everyone = np.arange(len(people))
    tiles, found, done = _tiles(meetings.model, everyone), list[Shortlist](), 0
    for at, tile in enumerate(tiles):
        listed = _alike(meetings, tile, tiles[at:], np.sqrt(-_ROOM * np.log(threshold)))
        for other, (first, second, z, _) in zip(tiles[at:], listed, strict=True):
            kept = (people[first] != people[second]) & ((other is not tile) | (first < second))
            found.append(Shortlist(first[kept], second[kept], z[kept]))
        found = [_joined(found)]
        done += len(tile.records)
        progress(1 - (1 - done / len(people)) ** 2)
    return found[0]


def count_partners(meetings: Meetings, among: Indices, least_z: float) -> Indices:
    """Count for each record those `among` some others whose matches with it reach this z."""
    everyone = np.arange(len(meetings.model.theta))
    tiles, counts = _tiles(meetings.model, everyone), np.zeros_like(everyone)
    for tile in _tiles(meetings.model, among):
        for first, second, *_ in _alike(meetings, tile, tiles, least_z):
            np.add.at(counts, second[first != second], 1)
    return counts


def _tiles(model: Nominal, records: Indices) -> list[_Tile]:
    answers, node = model.answers, model.node[records]
    return [
        _Tile(
            at,
            part,
            answers.matrix(part, answers.answer, answers.can_match),
            answers.matrix(part, answers.curve),
        )
        for at in np.unique(node).tolist()
        for part in in_blocks(records[node == at])
    ]


def _alike(
    meetings: Meetings, tile: _Tile, others: Sequence[_Tile], least_z: float
) -> Iterator[Shortlist]:
    """Yield the pairs between one tile and each of the others that have at least this z."""
    table, between = meetings.model.at_nodes, meetings.curves.astype(np.float32)
    chances = meetings.match_chances(table, table[:, [tile.node]])
    given, met = _columns(tile.answers), _columns(tile.curves)

    def summed(by_meeting: Floats, other: _Tile) -> NDArray[np.float32]:
        between.data[:] = by_meeting
        return np.asarray(other.curves @ (between @ met))

    for other in others:
        p = chances[:, other.node]
        excess = other.answers @ given - summed(p, other)
        variance = summed(p * (1 - p), other) + np.float32(1e-3)
        cells = np.flatnonzero(excess * np.abs(excess) > np.float32(least_z**2) * variance)
        theirs, ours = np.divmod(cells, len(tile.records))
        z = excess.take(cells) / np.sqrt(variance.take(cells))
        yield Shortlist(tile.records[ours], other.records[theirs], z)


def _columns(matrix: Matrix) -> NDArray[np.float32]:
    return np.ascontiguousarray((matrix.toarray() if isinstance(matrix, csr_array) else matrix).T)


def _joined(parts: list[Shortlist]) -> Shortlist:
    """Join lists. If a crowd all match each other, keep only each record's closest partners."""
    first, second, z = (np.concatenate([part[at] for part in parts]) for at in range(3))
    if len(z) <= MOST_PAIRS:
        return Shortlist(first, second, z, all(part.is_whole for part in parts))
    ends = np.concatenate([first, second])
    order = np.lexsort((-np.tile(z, 2), ends))
    rank = np.arange(len(order)) - ends[order].searchsorted(ends[order])
    kept = np.unique(order[rank < PARTNERS] % len(z))
    return Shortlist(first[kept], second[kept], z[kept], False)
