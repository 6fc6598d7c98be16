"""Pairs and clusters of records whose answers are too alike."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array

from ogive.engine.analysis.security.matches import Meetings, upper_tails
from ogive.engine.analysis.security.nominal import NODES, Nominal
from ogive.engine.analysis.security.screen import shortlist
from ogive.engine.arrays import Indices, Mask, slices
from ogive.engine.calibration.progress import Progress, stage, unwatched
from ogive.engine.errors import TooLittleData

ALPHA = 0.05
USUAL = 0.95  # the share of honest pairs that a pair's usual range covers

_CELLS_AT_ONCE = 1 << 20
_SCREENING = 0.9  # of the work


@dataclass(frozen=True, slots=True)
class Pair:
    """Two records, and what chance gives to two people of their abilities on their items."""

    records: tuple[int, int]  # positions, rising
    p_value: float
    items: int  # that were compared
    matches: int
    expected_matches: float
    usual_matches: tuple[int, int]
    least_to_name: int  # the fewest matches that would have named this pair
    wrong_matches: int
    expected_wrong_matches: float


@dataclass(frozen=True)
class Similarity:
    pairs: list[Pair]  # the smallest p-value first
    clusters: list[list[int]]  # the records of three or more people that pairs join, largest first
    pairs_compared: int
    threshold: float  # that a p-value must be under
    reach: float  # the share of the records whose exact copy would be named
    is_whole: bool  # False if there were so many pairs that only each record's closest were tested


def find_pairs(
    model: Nominal, people: Indices, *, alpha: float = ALPHA, progress: Progress = unwatched
) -> Similarity:
    """Name the pairs that are too alike, so that at most `alpha` of honest exams name anyone.

    `people` numbers the person behind each record, since one's own sittings are no pair. The bound
    is Bonferroni's, which holds however the pairs depend on each other.
    """
    has_answers = np.diff(model.answers.offsets) > 0
    sittings = np.bincount(people[has_answers])
    compared = int(sittings.sum() ** 2 - sittings @ sittings) // 2
    if not compared:
        raise TooLittleData("There are not two people with answers to compare.")
    meetings, threshold = Meetings(model), alpha / compared
    listed = shortlist(meetings, people, threshold, stage(progress, 0, _SCREENING))
    first, second = np.sort([listed.first, listed.second], axis=0)
    pairs: list[Pair] = []
    width = len(meetings.matching_rows[0]) + len(model.coefficients)
    for part in slices(len(first), _CELLS_AT_ONCE // width):
        progress(_SCREENING + (1 - _SCREENING) * part.start / len(first))
        pairs += tested(meetings, first[part], second[part], threshold)
    pairs.sort(key=lambda pair: (pair.p_value, pair.records))
    reach = float(_would_name_copy(meetings, threshold)[has_answers].mean())
    return Similarity(pairs, _clusters(pairs, people), compared, threshold, reach, listed.is_whole)


def tested(meetings: Meetings, first: Indices, second: Indices, threshold: float) -> list[Pair]:
    """Test these pairs of records exactly, and return those with a p-value under the threshold."""
    trials = meetings.trials(first, second)
    tails, matches = upper_tails(trials.chance), trials.is_match.sum(axis=1)
    p_values = tails[np.arange(len(first)), matches]

    def least_with_tail_under(at: int, probability: float) -> int:
        return int(np.count_nonzero(tails[at] >= probability))

    return [
        Pair(
            (int(first[at]), int(second[at])),
            float(p_values[at]),
            int(trials.common[at]),
            int(matches[at]),
            float(trials.chance[at].sum()),
            (
                least_with_tail_under(at, (1 + USUAL) / 2) - 1,
                least_with_tail_under(at, (1 - USUAL) / 2) - 1,
            ),
            least_with_tail_under(at, threshold),
            int(trials.is_wrong_match[at].sum()),
            float(trials.wrong_chance[at].sum()),
        )
        for at in np.flatnonzero(p_values < threshold).tolist()
    ]


def _would_name_copy(meetings: Meetings, threshold: float) -> Mask:
    """Tell for each record whether another with all the same answers would be named with it."""
    model, answers = meetings.model, meetings.model.answers
    table = model.probabilities(NODES)
    chances = answers.curve_totals(table**2 * answers.can_match[:, None])
    logs = np.log(chances, out=np.zeros_like(chances), where=chances > 0)
    node, totals = model.node, []
    for part in slices(len(answers), 1024):
        records = np.arange(len(answers))[part]
        rows, owner = answers.rows_of(records)
        totals.append(np.bincount(owner, logs[rows, node[records][owner]], len(records)))
    return np.asarray(np.concatenate(totals) < np.log(threshold))


def _clusters(pairs: list[Pair], people: Indices) -> list[list[int]]:
    from scipy.sparse.csgraph import connected_components  # slow to load, so kept out of start-up

    ends = np.array([pair.records for pair in pairs], np.intp).reshape(-1, 2).T
    links = coo_array((np.ones(len(pairs)), (ends[0], ends[1])), shape=(len(people), len(people)))
    component = connected_components(links, directed=False)[1]
    members: dict[int, list[int]] = {}
    for record in np.unique(ends).tolist():
        members.setdefault(component[record], []).append(record)
    clusters = [records for records in members.values() if len(set(people[records])) > 2]
    return sorted(clusters, key=len, reverse=True)
