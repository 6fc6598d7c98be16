"""Labelling records by an attribute, their form, their period or their attempt."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

import sqlalchemy as sa

from ogive.engine.errors import listed
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations import snapshot
from ogive.service.domain.records import attributes
from ogive.service.domain.records.selection import RecordSelection, repeat_attempts
from ogive.service.domain.records.tables import records
from ogive.service.kit.errors import Faults

PERIODS = ("month", "quarter", "year")
BUILT_IN = ("form", "form_id", *PERIODS, "attempt")
DESCRIPTION = "An attribute, `form`, `month`, `quarter`, `year`, or `attempt` (first or repeat)."

Labels = list[str | None]


class Grouping(NamedTuple):
    column: sa.ColumnElement[Any]
    label: Callable[[Any], str]

    def labels(self, values: Sequence[Any]) -> Labels:
        """Label each value from the column. A record that lacks one is in the group None."""
        known = {value: self.label(value) for value in set(values) if value}
        return list(map(known.get, values))


def is_attribute(bank: Bank, name: str) -> bool:
    """Tell whether the bank has an attribute of this name, in any letter case."""
    return name.casefold() in map(str.casefold, bank.attribute_names)


def check(bank: Bank, names: Sequence[str], path: str) -> None:
    """Refuse any name that is neither an attribute nor a built-in grouping.

    `path` is where the request has each name, with {} for its position.
    """
    faults = Faults()
    for position, name in enumerate(names):
        if not (name in BUILT_IN or is_attribute(bank, name)):
            known = listed([*bank.attribute_names, "form", *PERIODS, "attempt"], 30)
            message = f"No record has the attribute {name!r}. Group by one of these: {known}."
            faults.add("unknown_attribute", message, {"path": path.format(position)})
    faults.raise_any()


def named(connection: sa.Connection, bank: Bank, name: str) -> Grouping:
    """Find the grouping of a name. An attribute called "month" or "form" outranks the built-in."""
    if is_attribute(bank, name) or name not in BUILT_IN:
        return Grouping(attributes.value(bank, name), str)
    if name in PERIODS:
        return Grouping(records.c.taken_at, partial(period, name))
    if name == "attempt":
        repeats = repeat_attempts(connection, bank)
        return Grouping(records.c.number, lambda number: "repeat" if number in repeats else "first")
    return Grouping(records.c.form_id, str)


def labels(connection: sa.Connection, bank: Bank, selection: RecordSelection, name: str) -> Labels:
    """Label each of the selected records by a grouping, in a snapshot's order."""
    grouping = named(connection, bank, name)
    return grouping.labels(
        connection.scalars(snapshot.select(bank, selection, grouping.column)).all()
    )


def period(length: str, moment: datetime) -> str:
    """Label the month, quarter or year that a time falls in, in UTC. The labels sort by date."""
    moment = moment.astimezone(UTC)
    parts = {"quarter": f"-Q{(moment.month + 2) // 3}", "month": f"-{moment.month:02}"}
    return f"{moment.year:04}{parts.get(length, '')}"
