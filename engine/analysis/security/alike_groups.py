"""Groups, such as test centres, whose members' answers are more alike than chance makes them.

A record's residuals are its answers less their chances. Two honest records' residuals are
unrelated, so the statistic is the sum of their products, over all the pairs in a group. Each item
adds about a centred χ² to it, whose variance is bounded by Cauchy and Schwarz's inequality.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.engine.analysis.comparison.chi_square_sums import upper_tail
from ogive.engine.analysis.security.answers import summing
from ogive.engine.analysis.security.nominal import Nominal
from ogive.engine.analysis.security.similarity import ALPHA
from ogive.engine.arrays import Indices, slices
from ogive.engine.calibration.progress import Progress, unwatched

FEWEST_PEOPLE = 5

_CELLS_AT_ONCE = 1 << 20


@dataclass(frozen=True, slots=True)
class AlikeGroup:
    label: str
    people: int
    extra_matches: float  # the answers that two members share beyond chance, on average
    extra_se: float  # its standard error, if the members are unrelated
    p_value: float
    stands_out: bool  # with the error rate controlled over all the groups


def find_groups(
    model: Nominal,
    labels: Sequence[str | None],
    people: Indices,
    *,
    alpha: float = ALPHA,
    progress: Progress = unwatched,
) -> list[AlikeGroup]:
    """Test each group of five people or more, and list them with the smallest p-value first.

    Only a person's first record in a group counts, since their own sittings are bound to be alike.
    """
    firsts: dict[str, dict[int, int]] = defaultdict(dict)
    for record in np.flatnonzero(np.diff(model.answers.offsets)).tolist():
        if (label := labels[record]) is not None:
            firsts[label].setdefault(people[record], record)
    large = {label: own for label, own in firsts.items() if len(own) >= FEWEST_PEOPLE}
    found: list[AlikeGroup] = []
    for label, own in large.items():
        progress(len(found) / len(large))
        total, sd, p_value = _likeness(model, np.fromiter(own.values(), np.intp))
        pairs = len(own) * (len(own) - 1) / 2
        stands_out = p_value < alpha / len(large)
        found.append(AlikeGroup(label, len(own), total / pairs, sd / pairs, p_value, stands_out))
    return sorted(found, key=lambda group: (group.p_value, -group.extra_matches, group.label))


def _likeness(model: Nominal, records: Indices) -> tuple[float, float, float]:
    """Sum the products of residuals over all the pairs. Give the sum, its SD and its p-value."""
    answers = model.answers
    by_answer = summing(answers.answer, int(answers.answer.max()) + 1)
    by_item = summing(answers.item[answers.curve], int(answers.item[-1]) + 1)
    residual_sum, own_products = np.zeros(by_answer.shape[0]), 0.0
    spread_sum, own_spreads = np.zeros((2, by_item.shape[0]))
    for part in slices(len(records), _CELLS_AT_ONCE // len(answers.curve)):
        rows, owner = answers.rows_of(records[part])
        given = np.zeros((len(answers.curve), len(records[part])))
        given[rows, owner] = 1
        counted = answers.curve_totals(given) * answers.can_match[:, None]
        p = model.probabilities(model.theta[records[part]]) * counted
        residuals = by_answer @ (given * counted - p)
        residual_sum += residuals.sum(axis=1)
        own_products += np.square(residuals).sum()
        squares = by_item @ (p * p)
        spreads = (squares - 2 * (by_item @ (p * p * p)) + squares**2).clip(0)  # |diag p - pp'|²
        spread_sum += np.sqrt(spreads).sum(axis=1)
        own_spreads += spreads.sum(axis=1)
    total = float(residual_sum @ residual_sum - own_products) / 2
    variances = ((spread_sum**2 - own_spreads) / 2).clip(0)
    if (sd := float(np.sqrt(variances.sum()))) < 1e-6:  # they have no item in common
        return 0.0, 0.0, 1.0
    weights = np.sqrt(variances / 2)
    return total, sd, upper_tail(weights, total + weights.sum())
