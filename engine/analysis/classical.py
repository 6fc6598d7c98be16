"""Classical item statistics by scheduled count, and summaries by the number of keys."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import mode

import numpy as np
from scipy.sparse import coo_array

from ogive.engine.arrays import Floats, Mask
from ogive.engine.calibration.rest_abilities import RestAbilities
from ogive.engine.curve_rows import Row, as_rows
from ogive.engine.curves import CurveIndex, RowFinder
from ogive.engine.models.base import ROWS
from ogive.engine.parameters import Parameters
from ogive.engine.points import TWELFTHS
from ogive.engine.responses import Outcome, Responses


@dataclass(frozen=True, eq=False)
class ClassicalStatistics:
    """Classical statistics by item, and by number of keys.

    Each row has `n`, `p_value`, `item_total` and `item_rest`, which are None where undefined.
    """

    records: int  # those with a response to use
    items: list[Row]  # each item with responses; a DOMC item has rows of its own in `by_count`
    by_keys: list[Row]  # means over the DOMC items, by number of keys and scheduled count


def classical_statistics(
    responses: Responses, abilities: RestAbilities | None = None
) -> ClassicalStatistics:
    """Work out each item's p-value, and its correlations with the total and the rest score.

    The p-value is the mean score as a share of the maximum. Total and rest scores are shares of the
    possible points too, so that forms may differ in length, unless `abilities` replace them. As in
    calibration, an omitted item earns nothing and one not reached is left out.
    """
    index, reached = CurveIndex(responses.items), responses.reached()
    categories = index.categories
    sums = _ability_sums(abilities, index) if abilities else _sums(reached, index)
    shares = categories.points / categories.max_score[categories.curve]
    powers = shares[:, None] ** np.arange(3)
    of_curves = categories.per_curve(powers[:, :, None, None] * sums[: index.ignored_row, None])
    of_items = index.per_item(of_curves).copy()
    of_items[:, 0] += sums[index.ignored_row + 1 :]
    n, by_item = _statistics(of_items)
    items: list[Row] = [
        {"item_id": item.id, "n": int(count), **row, "by_count": []}
        for item, count, row in zip(index.items, n, as_rows(by_item), strict=True)
    ]
    n, by_curve = _statistics(of_curves)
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


def scheduled_parameter(parameters: Parameters) -> str:
    """Name the parameter that the count moves in most of the DOMC items: xi, or else b."""
    pairs = zip(parameters.items, parameters.item_models, strict=True)
    models = [model for item, model in pairs if item.domc] or [parameters.model]
    return mode(model.scheduled_parameter for model in models)


def parameter_by_keys(parameters: Parameters) -> list[Row]:
    """Give the mean and SD of `scheduled_parameter`, by number of keys and scheduled count.

    Only the items in which the count moves that parameter are included.
    """
    index, models = parameters.index, parameters.item_models
    rows = np.array([ROWS[model.scheduled_parameter] for model in models], np.intp)[index.item]
    values = parameters.values[rows, index.categories.first_step]
    moved = rows == ROWS[scheduled_parameter(parameters)]
    return [
        {
            **head,
            "mean": float(values[own].mean()),
            "sd": float(values[own].std(ddof=1)) if head["items"] > 1 else None,
        }
        for head, own in _by_keys(index, moved)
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
    max_scores = index.categories.max_score[index.first][index.row_item]
    # A rest score depends on the record, and on the points earned and possible that it leaves out.
    pairs, pair = np.unique([index.row_points, max_scores], axis=1, return_inverse=True)
    left_out = pairs[:, None, :, None] * [0, 1]
    for chunk in responses.chunks():
        given = finder.indicators(chunk)
        totals = np.array([given @ index.row_points, given @ max_scores])
        points, out_of = totals[:, :, None, None] - left_out
        share = points / np.maximum(out_of, 1 / TWELFTHS)
        terms = np.stack([out_of > 0, share, share**2], axis=3).reshape(-1, 6)
        own = chunk.record * pairs.shape[1] + pair[given.indices]
        by_row = coo_array((given.data, (given.indices, own)), shape=(index.row_count, len(terms)))
        sums += (by_row @ terms).reshape(sums.shape)
    return sums


def _ability_sums(abilities: RestAbilities, index: CurveIndex) -> Floats:
    """As `_sums`, with abilities for scores."""
    responses = abilities.responses
    rows = RowFinder(index, responses.items).rows(responses)
    reached = responses.outcome != Outcome.NOT_REACHED
    sums = [
        np.bincount(rows, reached * theta**power, index.row_count)
        for theta in (abilities.total, abilities.rest)
        for power in range(3)
    ]
    return np.array(sums, float).T.reshape(-1, 2, 3)


def _statistics(sums: Floats) -> tuple[Floats, dict[str, Floats]]:
    """`sums` holds those of `_sums` times each power of the item's own share: (·, 3, 2, 3)."""
    (n, own, own_squares), (first, products, _), (second, _, _) = sums.transpose(3, 1, 2, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        p = own / n
        spreads = own_squares - p * own, second - first**2 / n
        varies = (spreads[0] > 1e-10 * own_squares) & (spreads[1] > 1e-10 * second)
        r = np.where(varies, (products - p * first) / np.sqrt(spreads[0] * spreads[1]), np.nan)
    total, rest = r.clip(-1, 1)
    return n[0], {"p_value": p[0], "item_total": total, "item_rest": rest}
