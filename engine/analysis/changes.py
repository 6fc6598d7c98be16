"""What would change if other curves were to score: the curves, the scores, and the levels."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from math import isfinite

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.parameters import Parameters
from ogive.engine.quadrature import pieces, weighted_abilities

_NO_CHANGE = 1e-6  # scores are exact to no more than this


@dataclass(frozen=True, slots=True)
class CurveChange:
    """How one curve differs between two sets of parameters.

    Differences are the later less the earlier, averaged over the earlier population.
    """

    item_id: str
    scheduled_options: int | None
    b50_shift: float | None
    mean_difference: float  # in the expected score, as a share of the maximum
    rms_difference: float


@dataclass(frozen=True, slots=True)
class ScoreChanges:
    """The distribution of the later score less the earlier, among records that have both."""

    records: int
    changed: int
    mean: float
    sd: float
    lowest: float
    p05: float
    median: float
    p95: float
    highest: float


@dataclass(frozen=True, slots=True)
class LevelMove:
    """The number of records that have one level before and another, or the same, after."""

    before: str | None
    after: str | None
    records: int


def curve_changes(before: Parameters, after: Parameters) -> list[CurveChange]:
    """List the curves that both have and that differ, the most changed first.

    Models may differ.
    """
    source = after.index.positions_in(before.index)
    common = np.flatnonzero(source >= 0)
    theta, weights = weighted_abilities(before.population)
    means, squares = np.zeros((2, len(common)))
    for part in pieces(len(theta), max(before.index.row_count, after.index.row_count)):
        earlier, later = (each.functions.expected_shares(theta[part]) for each in (before, after))
        gaps = later[common] - earlier[source[common]]
        means, squares = means + gaps @ weights[part], squares + gaps**2 @ weights[part]
    shifts, labels = after.b50[common] - before.b50[source[common]], after.index.labels()
    figures = np.stack([shifts, means, np.sqrt(squares)], axis=1).tolist()
    changes = [
        CurveChange(*labels[at], shift if isfinite(shift) else None, mean, rms)
        for at, (shift, mean, rms) in zip(common, figures, strict=True)
    ]
    changed = [each for each in changes if each.rms_difference > 1e-12]
    return sorted(changed, key=lambda each: -each.rms_difference)


def score_changes(before: Floats, after: Floats) -> ScoreChanges | None:
    """Summarise how the same records' scores moved, or return None if none has both.

    NaN marks a record without a score.
    """
    moves = after - before
    moves = moves[~np.isnan(moves)]
    if not len(moves):
        return None
    return ScoreChanges(
        len(moves),
        int((np.abs(moves) > _NO_CHANGE).sum()),
        float(moves.mean()),
        float(moves.std()),
        *np.quantile(moves, [0, 0.05, 0.5, 0.95, 1]).tolist(),
    )


def level_moves(before: Iterable[str | None], after: Iterable[str | None]) -> list[LevelMove]:
    """Count the records that have each pair of levels, the commonest pair first."""
    pairs = Counter(zip(before, after, strict=True))
    return [LevelMove(*pair, records) for pair, records in pairs.most_common()]
