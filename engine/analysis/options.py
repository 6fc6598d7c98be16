"""Option analysis: who picks each option of an item, and whether another would be a better key.

An option's `item_rest` is the point-biserial correlation between picking it and the rest score,
which is the share of the points earned on the record's other items or, where items follow ability,
the θ that they show. It is taken over those who were shown the option. A distractor
d is a better key than the weakest key k when

    r_d √n_d > 1.645   and   r_d √n_d − r_k √n_k > 2   and   r_d ≥ 0.1

that is, when abler examinees favour it at the one-sided 5% level, and clearly more than the key.

A counts the distinct answers, O the options, and G the groups of ability.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.calibration.rest_abilities import RestAbilities
from ogive.engine.errors import FitWarning
from ogive.engine.points import TWELFTHS
from ogive.engine.responses import Outcome, Responses

ABILITY_GROUPS = 5
MOST_OPTIONS = 20  # of an item, besides its keys; typed answers can be without number
OTHER = "(other)"

_FAVOURED_Z, _AHEAD_Z, _LEAST_CORRELATION = 1.645, 2.0, 0.1
_LEAST_SHOWN = 20


class Answer(NamedTuple):
    """One way of answering one item."""

    item: int  # its position among the responses' items
    picked: Collection[str]
    shown: Collection[str] | None = None  # None if all the options were shown at once


@dataclass(frozen=True, slots=True)
class Option:
    """The statistics of one option of an item."""

    option: str | None  # None stands for omitting the item
    key: bool
    n: int  # who picked it
    shown: int
    share: float | None
    item_rest: float | None
    by_ability: list[float | None]  # the share in each fifth of the rest scores, from the lowest


def option_statistics(
    responses: Responses,
    answers: Sequence[Answer],
    given: Indices,
    keys: Mapping[str, Collection[str]],
    abilities: RestAbilities | None = None,
) -> dict[str, list[Option]]:
    """Describe the options of each item that has answers, by id.

    `given` has the position in `answers` of each response, or −1 if only its mark is known.
    An answer can pick `OTHER`, in place of an option that is not to be named.
    """
    sums = _sums(responses, given, len(answers), abilities)
    by_item = defaultdict(list)
    for position in np.flatnonzero(sums[: len(answers), 0].any(axis=1)).tolist():
        by_item[answers[position].item].append(position)
    return {
        responses.items[item].id: _options(
            [answers[position] for position in positions],
            sums[positions],
            sums[len(answers) + item],
            keys.get(responses.items[item].id, ()),
        )
        for item, positions in sorted(by_item.items())
    }


def better_key(options: Sequence[Option]) -> Option | None:
    """Return the distractor that behaves most like a key, or None without good evidence of one."""
    weakest = min((_z(each) for each in options if each.key), default=0)
    rivals = [
        each
        for each in options
        if not each.key
        and each.option not in (None, OTHER)
        and each.shown >= _LEAST_SHOWN
        and (each.item_rest or 0) >= _LEAST_CORRELATION
        and _z(each) > max(_FAVOURED_Z, weakest + _AHEAD_Z)
    ]
    return max(rivals, key=_z, default=None)


def miskey_warnings(by_item: Mapping[str, Sequence[Option]]) -> Iterator[FitWarning]:
    """Yield a warning for each item that seems to have a better key, the clearest first."""
    rivals = {item: rival for item, options in by_item.items() if (rival := better_key(options))}
    for item, rival in sorted(rivals.items(), key=lambda pair: -_z(pair[1])):
        message = f"Abler examinees tend to pick the option {_described(rival)}"
        if key := min((each for each in by_item[item] if each.key), key=_z, default=None):
            message += f", and not the key {_described(key)}"
        message += f". Check whether {rival.option} should be a key."
        yield FitWarning("possible_miskey", item, message)


def _described(option: Option) -> str:
    correlation = "" if option.item_rest is None else f", item-rest r = {option.item_rest:z.2f}"
    return f"{option.option} ({option.share or 0:.0%}{correlation})"


def _z(option: Option) -> float:
    return (option.item_rest or 0) * sqrt(option.shown)


def _sums(
    responses: Responses, given: Indices, answers: int, abilities: RestAbilities | None
) -> Floats:
    """n, Σx and Σx² of the rest score x: (A + I, 3, G). The last I rows are for omissions."""
    max_scores = np.array([item.max_score for item in responses.items])
    totals = [
        earned[possible > 0] / possible[possible > 0]
        for earned, possible in (_totals(chunk, max_scores) for chunk in responses.chunks())
    ]
    if abilities:
        totals = [abilities.total[responses.offsets[:-1][responses.lengths > 0]]]
    cells = (answers + len(max_scores)) * ABILITY_GROUPS
    sums, start = np.zeros((3, cells)), 0
    if sum(map(len, totals)):
        edges = np.quantile(np.concatenate(totals), np.arange(1, ABILITY_GROUPS) / ABILITY_GROUPS)
        for chunk in responses.chunks():
            row = given[entries := slice(start, start := start + len(chunk.item))]
            row = np.where(chunk.outcome == Outcome.OMITTED, answers + chunk.item.astype(int), row)
            rest = abilities.rest[entries] if abilities else _rest_scores(chunk, max_scores)
            used = (row >= 0) & (chunk.outcome != Outcome.NOT_REACHED)
            rest = rest[used]
            cell = row[used] * ABILITY_GROUPS + edges.searchsorted(rest)
            sums += [np.bincount(cell, terms, cells) for terms in (None, rest, rest**2)]
    return sums.reshape(3, -1, ABILITY_GROUPS).swapaxes(0, 1)


def _rest_scores(responses: Responses, max_scores: Floats) -> Floats:
    earned, possible = (each.repeat(responses.lengths) for each in _totals(responses, max_scores))
    return (earned - responses.points) / np.maximum(
        possible - max_scores[responses.item], 1 / TWELFTHS
    )


def _totals(responses: Responses, max_scores: Floats) -> tuple[Floats, Floats]:
    """Each record's points, and those that it could have earned on the items that it reached."""
    record = responses.record
    most = max_scores[responses.item] * (responses.outcome != Outcome.NOT_REACHED)
    earned, possible = (
        np.bincount(record, each, len(responses)).astype(float) for each in (responses.points, most)
    )
    return earned, possible


def _options(
    answers: Sequence[Answer], sums: Floats, omitted: Floats, keys: Collection[str]
) -> list[Option]:
    """Describe one item's options, from its answers' (A, 3, G) sums and its omissions' (3, G)."""
    counts = Counter[str]()
    for answer, n in zip(answers, sums[:, 0].sum(axis=1).tolist(), strict=True):
        counts.update(dict.fromkeys(answer.shown or (), 0) | dict.fromkeys(answer.picked, n))
    named = [name for name, _ in counts.most_common() if name != OTHER]
    listed = {*keys, *named[:MOST_OPTIONS]}
    everyone = sums.sum(axis=0) + omitted
    options = []
    for name in sorted(listed, key=lambda name: (len(name), name.casefold())):
        picked = sums[[name in answer.picked for answer in answers]].sum(axis=0)
        shown = sums[[answer.shown is None or name in answer.shown for answer in answers]]
        # Someone who omits a DOMC item has not seen its options.
        passed_over = omitted * (answers[0].shown is None)
        options.append(_option(name, name in keys, picked, shown.sum(axis=0) + passed_over))
    if len(listed) < len(listed.union(counts)):
        rare = sums[[not listed.issuperset(answer.picked) for answer in answers]].sum(axis=0)
        options.append(_option(OTHER, False, rare, everyone))
    if omitted[0].any():
        options.append(_option(None, False, omitted, everyone))
    return options


def _option(name: str | None, is_key: bool, picked: Floats, shown: Floats) -> Option:
    """Both arrays are n, Σx and Σx² by group: (3, G)."""
    (n, own, _), (total, first, second) = picked.sum(axis=1).tolist(), shown.sum(axis=1).tolist()
    share, correlation = n / total if total else None, None
    if 0 < n < total and (spread := second - first**2 / total) > 1e-10 * second:
        correlation = (own - n * first / total) / sqrt(n * (1 - n / total) * spread)
    groups = zip(picked[0].tolist(), shown[0].tolist(), strict=True)
    by_ability = [round(some / every, 4) if every else None for some, every in groups]
    return Option(name, is_key, round(n), round(total), share, correlation, by_ability)
