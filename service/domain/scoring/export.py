"""Scores as a table."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice, product
from typing import Any, TypeVar, get_type_hints

import sqlalchemy as sa

from ogive.service.domain.banks import items
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.scoring.explanations import NO_DOMAIN
from ogive.service.domain.scoring.schemas import (
    DomainScore,
    ItemContribution,
    Luck,
    Part,
    PersonFit,
    Score,
)
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.reporting import Reporting
from ogive.service.kit.files import writing

T = TypeVar("T")

ALWAYS = [name for name in Score.__annotations__ if name in Score.__required_keys__]
CELLS_PER_PART = 100_000
_OF_ANY_NAME = {"attributes": str, "level_probabilities": float, "minimums": float}


def columns(connection: sa.Connection, bank: Bank, include: Collection[Part]) -> list[str]:
    """Every column that a score of this bank can fill, whichever are exported."""
    summaries = versions.latest(connection, bank, 1_000_000)[::-1]
    levels = (v.reporting.levels for v in summaries if v.reporting and v.reporting.cuts)
    names = [*ALWAYS, "scale_score", "scale_se", "level"]
    names += [f"level_probabilities.{level}" for ladder in levels for level in ladder]
    names += _of_minimums(v.reporting for v in summaries if v.reporting)
    item_ids: dict[str, None] = {}
    domains = set()
    if {"domains", "items"}.intersection(include):
        domains = {item.domain for item in items.catalogue(connection, bank).items}
        for version in versions.every(connection, bank):
            item_ids |= dict.fromkeys(item.id for item in version.items)
            domains |= {item.domain for item in version.items}
    by_part = {
        "domains": _nested(sorted(d or NO_DOMAIN for d in domains if any(domains)), DomainScore),
        "luck": list(Luck.__annotations__),
        "person_fit": list(PersonFit.__annotations__),
        "items": _nested(item_ids, ItemContribution),
    }
    names += [f"{part}.{name}" for part in by_part if part in include for name in by_part[part]]
    names += [f"attributes.{name}" for name in bank.attribute_names]
    return list(dict.fromkeys([*names, "excluded_items", "undecided_items"]))


def _of_minimums(reportings: Iterable[Reporting]) -> Iterator[str]:
    """A bank that has never had a minimum has none of these columns."""
    for reporting in reportings:
        for at, cut in enumerate(reporting.cuts):
            for each in cut.minimums:
                needed = (f"needed.{label}" for label in reporting.levels[at + 1 :])
                yield "missed_minimums"
                for name in ("raw_score", "max_score", *needed):
                    yield f"minimums.{each.domain}.{name}"


def _nested(names: Iterable[str], shape: Any) -> list[str]:
    """Name the columns of a list's entries. An entry's first field is its name, so has none."""
    return list(map(".".join, product(names, list(shape.__annotations__)[1:])))


def in_parts(rows: Iterable[T], width: int) -> Iterator[list[T]]:
    """Split rows into parts of about the same number of cells, and so of the same memory."""
    remaining = iter(rows)
    return iter(lambda: list(islice(remaining, CELLS_PER_PART // width + 1)), [])


def to_table(parts: Iterable[Sequence[writing.Row]]) -> Iterator[writing.Part]:
    """Write a row for each score, with columns such as `level_probabilities.pass` when nested."""
    return writing.from_rows(parts, ("id", *ALWAYS), typed_by())


def typed_by(*shapes: Any) -> Callable[[str], Any]:
    """Make the function that gives a column's type, from the fields of a score and of `shapes`.

    The type must not depend on the values, or one day's export would not join the next day's.
    """
    fields: dict[str, Any] = {}
    for shape in (DomainScore, Luck, PersonFit, ItemContribution, Score, *shapes):
        fields |= get_type_hints(shape)

    def type_of(column: str) -> Any:
        first, *rest = column.split(".")
        if rest and first in _OF_ANY_NAME:
            return _OF_ANY_NAME[first]
        hint = fields.get(rest[-1] if rest else first)
        return next((t for t in (bool, int, float, datetime) if hint in (t, t | None)), str)

    return type_of
