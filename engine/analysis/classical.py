"""Classical item statistics by scheduled count, and summaries by the number of keys."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.engine.arrays import Floats, Mask
from ogive.engine.curves import CurveIndex, RowFinder
from ogive.engine.models.base import ROWS
from ogive.engine.parameters import Parameters, as_rows
from ogive.engine.responses import Outcome, Responses

Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class ClassicalStatistics:
    """Rows with `n`, `p_value`, `item_total` and `item_rest`, which are None where undefined."""

    records: int  # those with a response to use
    items: list[Row]  # each item with responses; a DOMC item has rows of its own in `by_count`
    by_keys: list[Row]  # means over the DOMC items, by number of keys and scheduled count


def classical_statistics(responses: Responses) -> ClassicalStatistics:
    """As in calibration, an omitted item is wrong and one not reached is left out.

    Total and rest scores are proportions right, so that forms may differ in length.
    """
    index, reached = CurveIndex(responses.items), responses.reached()
    sums, curves = _sums(reached, index), len(index)
    wrong, right = sums[:curves], sums[curves : 2 * curves]
    uncounted = sums[index.ignored_row + 1 :]
    n, by_item = _statistics(index.per_item(wrong) + uncounted, index.per_item(right))
    items: list[Row] = [
        {"item_id": item.id, "n": int(count), **row, "by_count": []}
        for item, count, row in zip(index.items, n, as_rows(by_item), strict=True)
    ]
    n, by_curve = _statistics(wrong, right)
    for item, count, given, row in zip(
        index.item, index.scheduled.tolist(), n, as_rows(by_curve), strict=True
    ):
        if count:
            items[item]["by_count"].append({"scheduled_options": count, "n": int(given), **row})
    by_keys = [
        {**head, "n": int(n[own].sum()), **_means(by_curve, own)}
        for head, own in _by_keys(index, n > 0)
    ]
    records = int(np.count_nonzero(reached.lengths))
    return ClassicalStatistics(records, [item for item in items if item["n"]], by_keys)


def parameter_by_keys(parameters: Parameters) -> list[Row]:
    """The mean and SD over items of the parameter that the count moves: xi, or else b."""
    values = parameters.values[ROWS[parameters.model.scheduled_parameter]]
    return [
        {
            **head,
            "mean": float(values[own].mean()),
            "sd": float(values[own].std(ddof=1)) if head["items"] > 1 else None,
        }
        for head, own in _by_keys(parameters.index, np.ones(len(values), dtype=bool))
    ]


def _by_keys(index: CurveIndex, usable: Mask) -> Iterator[tuple[Row, Mask]]:
    keys = index.scheduled[index.first][index.item]
    for key, count in np.unique([keys[usable], index.scheduled[usable]], axis=1).T.tolist():
        if count:
            own = usable & (keys == key) & (index.scheduled == count)
            yield {"keys": key, "scheduled_options": count, "items": int(own.sum())}, own


def _means(columns: Mapping[str, Floats], own: Mask) -> Row:
    defined = {name: column[own & ~np.isnan(column)] for name, column in columns.items()}
    return {name: float(each.mean()) if each.size else None for name, each in defined.items()}


def _sums(responses: Responses, index: CurveIndex) -> Floats:
    """By table row, for the total score and then the rest score: n, Σx and Σx². (rows, 2, 3)"""
    finder, sums = RowFinder(index, responses.items), np.zeros((index.row_count, 2, 3))
    for chunk in responses.chunks():
        rows, right = finder.rows(chunk), chunk.outcome == Outcome.RIGHT.value
        record = np.arange(len(chunk)).repeat(chunk.lengths)
        raw, length = np.bincount(record, right)[record], chunk.lengths[record]
        for kind, (points, out_of) in enumerate([(raw, length), (raw - right, length - 1)]):
            share = points / np.maximum(out_of, 1)
            for power, terms in enumerate([out_of > 0, share, share**2]):
                sums[:, kind, power] += np.bincount(rows, terms, index.row_count)
    return sums


def _statistics(wrong: Floats, right: Floats) -> tuple[Floats, dict[str, Floats]]:
    n, first, second = (wrong + right).T
    n_right, first_right, _ = right.T
    with np.errstate(divide="ignore", invalid="ignore"):
        p = n_right / n
        spreads = n * p * (1 - p), second - first**2 / n
        varies = (spreads[0] > 0) & (spreads[1] > 1e-10 * second)
        r = np.where(varies, (first_right - p * first) / np.sqrt(spreads[0] * spreads[1]), np.nan)
    total, rest = r.clip(-1, 1)
    return n[0], {"p_value": p[0], "item_total": total, "item_rest": rest}
