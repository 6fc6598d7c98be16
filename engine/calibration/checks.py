"""What stops a calibration, and what its user should be warned of."""

from collections.abc import Iterator
from math import sqrt

import numpy as np

from ogive.engine.arrays import Floats, Indices, Mask
from ogive.engine.calibration.parameterisation import Parameterisation
from ogive.engine.calibration.sample import RestScores, Sample
from ogive.engine.errors import DisconnectedDesign, FitWarning, TooLittleData, listed, no_maximum
from ogive.engine.points import written
from ogive.engine.responses import Responses

MIN_RECORDS = 20
MIN_VARYING_ITEMS = 3

_THIN_ITEM, _THIN_CURVE = 50, 10  # responses
_THIN_LINK_ITEMS, _THIN_LINK_RECORDS = 5, 10
_WEAK_CORRELATION = 0.1
# Balanced schedules tie a count very slightly to the rest score, so z alone would warn of them.
_SHOWN_Z, _SHOWN_CORRELATION = 5.0, 0.05


def require_records(records: int) -> None:
    """Refuse a calibration that has too few records."""
    if records < MIN_RECORDS:
        raise TooLittleData(
            f"Only {records} records have responses to use, but at least {MIN_RECORDS} are "
            "needed. Add records, or choose more of them."
        )


def require_variation(sample: Sample) -> None:
    """Refuse a calibration in which too few items have scores that vary."""
    varying = int(_varies(sample).sum())
    if varying < MIN_VARYING_ITEMS:
        raise TooLittleData(
            f"Only {varying} items have scores that vary, and a calibration needs "
            f"{MIN_VARYING_ITEMS}. Add items or records, and check the answer keys."
        )


def require_finite_likelihood(sample: Sample, layout: Parameterisation) -> None:
    """Refuse items whose counts alone show that the likelihood has no maximum."""
    index, categories = layout.index, layout.index.categories
    wrong = sample.by_category[: len(index)]
    right = sample.by_curve - wrong
    hopeless = ~_varies(sample)[index.item]
    lacks_a_score = categories.per_curve(1.0 * (sample.by_category == 0)) > 0
    hopeless |= lacks_a_score & ((categories.steps > 1) | (layout.effect in ("free", "separate")))
    if layout.effect == "ordered":
        hopeless |= right + wrong == 0
        last = np.append(index.first[1:], len(index)) - 1
        hopeless[index.first] |= wrong[index.first] == 0
        hopeless[last] |= right[last] == 0
    if item_ids := index.ids(hopeless & ~layout.anchored[index.item]):
        raise no_maximum(
            item_ids, "one of their scores was never earned, overall or at some scheduled count"
        )


def link_warnings(forms: Responses, sizes: Indices, anchored: Mask) -> list[FitWarning]:
    """Refuse forms that no common items link, and warn of the first thin link.

    The search spreads from the anchors, or else the commonest form, through the items that forms
    share.

    `forms` has one record of each form, and `sizes` says how many took it.
    """
    reached = anchored.copy()
    if not reached.any():
        reached[forms.take([sizes.argmax()]).item] = True
    warnings: list[FitWarning] = []
    while True:
        known = np.concatenate(
            [
                np.add.reduceat(reached[part.item], part.offsets[:-1], dtype=np.intp)
                for part in forms.chunks()
            ]
        )
        pending = known < forms.lengths
        if not pending.any():
            return warnings[:1]
        bridges = pending & (known > 0)
        touched = np.zeros_like(reached)
        touched[forms.item[np.repeat(bridges if bridges.any() else pending, forms.lengths)]] = True
        names = listed(forms.items[item].id for item in np.flatnonzero(touched & ~reached))
        if not bridges.any():
            raise DisconnectedDesign(
                f"No record links these items to the others: {names}. Differences between the "
                "groups who took them would be lost. Give the forms items in common, calibrate "
                "them apart, or set equivalent_groups if the forms were assigned at random."
            )
        items, records = int((touched & reached).sum()), int(sizes[bridges].sum())
        # A part that is no larger than its link, or lies wholly in it, is not thinly linked.
        sides = (touched & ~reached).sum(), _THIN_LINK_ITEMS if anchored.any() else reached.sum()
        few_items = items < min(_THIN_LINK_ITEMS, *sides)
        if sizes[pending].sum() >= MIN_RECORDS and (few_items or records < _THIN_LINK_RECORDS):
            message = (
                f"Only {items} items and {records} records link these items to the others: "
                f"{names}. Their place on the scale is therefore uncertain. Give the forms more "
                "items in common."
            )
            warnings.append(FitWarning("thin_link", None, message))
        reached |= touched


def data_warnings(sample: Sample, rest: RestScores, anchored: Mask) -> Iterator[FitWarning]:
    """Yield warnings about thin data, constant items, doubtful keys and miscoded counts."""
    index, given, r = sample.index, sample.given, rest.by_item
    if rest.with_count > max(_SHOWN_CORRELATION, _SHOWN_Z / sqrt(max(rest.counted, 1))):
        yield FitWarning(
            "shown_options",
            None,
            "Abler examinees have larger values of scheduled_options (r = "
            f"{rest.with_count:.2f}), which cannot happen if the order of options is fixed in "
            "advance. The values look like the numbers of options shown, and would bias every "
            "score. Send the position of the last key as scheduled_options.",
        )
    estimated, categories = ~anchored, index.categories
    unused = (sample.by_category == 0) & (categories.steps > 1)[categories.curve]
    unused_item = index.item[categories.curve[unused]]
    rarest = np.minimum.reduceat(sample.by_curve, index.first)
    typical = np.median(r[np.isfinite(r)]) if np.isfinite(r).any() else 0.0
    miskeyed = r * np.sqrt(given) < -2
    # Low, and lower than the bank's other items by more than chance.
    weak = (r < min(_WEAK_CORRELATION, typical / 2)) & ((typical - r) * np.sqrt(given) > 2)
    rules = {
        "all_correct": (
            estimated & (_points_lost(sample) == 0),
            "All {n:.0f} answers to this item were right, so its estimate rests on the prior. "
            "Calibrate it again when there are more responses.",
        ),
        "all_wrong": (
            estimated & (sample.points == 0),
            "All {n:.0f} answers to this item were wrong, so its estimate rests on the prior. "
            "Check the key.",
        ),
        "unused_category": (
            estimated & _varies(sample) & (np.bincount(unused_item, minlength=len(given)) > 0),
            "No one scored {unused}, so this item's steps next to that score rest on the prior. "
            "Check the rubric.",
        ),
        "thin_data": (
            estimated & (given < _THIN_ITEM),
            "This item has only {n:.0f} responses, so its estimate is rough. Calibrate it again "
            "when there are more.",
        ),
        "thin_count": (
            estimated & (given >= _THIN_ITEM) & (rarest < _THIN_CURVE),
            "One position of this item's last key has only {rarest:.0f} responses, so the curve "
            "for that position is rough.",
        ),
        "possible_miskey": (
            miskeyed,
            "Abler examinees get this item wrong more often than weaker ones (item-rest r = "
            "{r:.2f}). Check the key.",
        ),
        "low_discrimination": (
            weak & ~miskeyed,
            "This item barely tells abler examinees from weaker ones (item-rest r = {r:.2f}). "
            "Check the key and the wording.",
        ),
    }
    for code, (flagged, text) in rules.items():
        for item in sorted(np.flatnonzero(flagged), key=lambda item: np.nan_to_num(r[item])):
            scores = " or ".join(written(x) for x in categories.points[unused][unused_item == item])
            message = text.format(n=given[item], r=r[item], rarest=rarest[item], unused=scores)
            yield FitWarning(code, index.items[item].id, message)


def _varies(sample: Sample) -> Mask:
    """Whether an item's responses are other than all the lowest score, or all the highest."""
    return (sample.points > 0) & (_points_lost(sample) > 0)


def _points_lost(sample: Sample) -> Floats:
    """Sum the points that were missed on each item, without the rounding error of thirds."""
    most = sample.index.categories.max_score[sample.index.first]
    return np.asarray(sample.given * most - sample.points).round(3)
