"""From ratings as they were typed to expected points: proportions, percentages or points."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ogive.engine.points import written
from ogive.service.domain.files.ratings.layouts import Line
from ogive.service.domain.files.ratings.schemas import RatingFileOptions, Unit
from ogive.service.kit.errors import Cure, Faults, Invalid, Place
from ogive.service.kit.files import cells

_FEW = 10  # some panels rate out of ten, so numbers up to this do not show a percentage
_WORDS = {"proportion": "proportions", "percent": "percentages", "points": "points"}


class _Rating(NamedTuple):
    judge: str
    item_id: str
    value: float
    max_score: float
    has_sign: bool  # of per cent
    place: Place


def number(text: str) -> float | None:
    """Read a number that may be followed by %."""
    return cells.number(text.removesuffix("%").rstrip())


def in_points(
    judges: Sequence[Line],
    max_scores: Mapping[str, float],
    options: RatingFileOptions,
    faults: Faults,
) -> dict[str, dict[str, float]]:
    """Return each judge's ratings in points. One-point items share a unit, and so do the others."""
    ratings = []
    for judge in judges:
        for item_id, (text, place) in judge.cells.items():
            if (value := number(text)) is not None and value >= 0:
                most = max_scores[item_id]
                ratings.append(_Rating(judge.name, item_id, value, most, "%" in text, place))
            elif text:
                message = f"{text[:200]!r} is not a rating. Write one number, such as 0.7 or 70%."
                faults.add("invalid_cell", message, place)
    faults.raise_any()
    bare = [rating for rating in ratings if rating.value and not rating.has_sign]
    single = options.unit or _unit_of_single([r for r in bare if r.max_score == 1])
    others = [rating for rating in bare if rating.max_score != 1]
    partial = options.partial_credit_unit or _unit_of_partial(others, single)
    found: dict[str, dict[str, float]] = {judge.name: {} for judge in judges}
    for rating in ratings:
        value, most = rating.value, rating.max_score
        option, unit = ("unit", single) if most == 1 else ("partial_credit_unit", partial)
        unit = "percent" if rating.has_sign else unit
        is_stated = rating.has_sign or getattr(options, option)
        full = {"proportion": 1, "percent": 100, "points": most}[unit]
        if value > max(full, round(full, 2)):
            message = f"These are {_WORDS[unit]}, so {value:g} is over the most, {written(full)}."
            faults.add("invalid_rating", message, rating.place)
        elif unit == "percent" and not is_stated and 0 < value <= min(most, _FEW):
            message = f"Most ratings are percentages, but {value:g} does not look like one."
            cure = Cure(option, unit, f"if it means {value:g}%")
            faults.add("ambiguous_unit", message, rating.place, cure)
        found[rating.judge][rating.item_id] = min(round(value * most / full, 12), most)
    faults.raise_any()
    return found


def _are_over(ratings: Sequence[_Rating]) -> bool:
    """Tell whether most ratings exceed their item's points, so that one slip does not decide."""
    return 2 * sum(rating.value > rating.max_score for rating in ratings) > len(ratings)


def _unit_of_single(ratings: Sequence[_Rating]) -> Unit:
    if not _are_over(ratings):
        return "proportion"
    if max(rating.value for rating in ratings) > _FEW:
        return "percent"
    message = "No rating is over 10. If they are out of ten, multiply them by ten."
    cure = Cure("unit", "percent", "if they are percentages")
    raise Invalid.at(ratings[0].place, "ambiguous_unit", message, cure)


def _unit_of_partial(ratings: Sequence[_Rating], single: Unit) -> Unit:
    highest = max((rating.value for rating in ratings), default=_FEW)
    if _are_over(ratings) and highest > _FEW:
        return "percent"
    if highest > 1 and not (single == "percent" and highest > _FEW):
        return "points"
    other = "percent" if highest > 1 else "proportion"
    message = (
        f"{ratings[0].item_id!r} is worth {written(ratings[0].max_score)} points, and its ratings "
        f"could be points or {_WORDS[other]}."
    )
    cures = (Cure("partial_credit_unit", u, f"if they are {_WORDS[u]}") for u in ("points", other))
    raise Invalid.at(ratings[0].place, "ambiguous_unit", message, *cures)
