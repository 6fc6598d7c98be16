"""A bank's attribute names. Two that differ only in case are one, spelt as it was first sent."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import sqlalchemy as sa

from ogive.service.domain.banks import banks
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records.submission import RecordDetails
from ogive.service.domain.records.tables import records
from ogive.service.kit.errors import Faults

MAX_NAMES = 200  # each is a column of every export

Attributes = dict[str, str] | None


def value(bank: Bank, name: str, table: sa.FromClause = records) -> sa.ColumnElement[str]:
    """Select a row's value of the attribute, under any of the spellings that 0.1.0 allowed."""
    alike = (known for known in bank.attribute_names if known.casefold() == name.casefold())
    first, *others = (table.c.attributes[n].as_string() for n in dict.fromkeys([name, *alike]))
    found: sa.ColumnElement[str] = sa.func.coalesce(first, *others) if others else first
    return found


def register(connection: sa.Connection, bank: Bank, details: RecordDetails) -> Sequence[Attributes]:
    """Add new names to a locked bank, and return each record's attributes as it spells them."""
    sent = dict.fromkeys(chain.from_iterable(filter(None, details.attributes)))
    known = set(bank.attribute_names)
    if known.issuperset(sent):
        return details.attributes
    first = {name.casefold(): name for name in reversed(bank.attribute_names)}
    spelling = {n: n if n in known else first.setdefault(n.casefold(), n) for n in sent}
    new = [name for name in dict.fromkeys(spelling.values()) if name not in known]
    faults = Faults()
    if beyond := new[max(MAX_NAMES - len(known), 0) :]:
        at = next(at for at, found in enumerate(details.attributes) if beyond[0] in (found or ()))
        message = (
            f"A bank can have at most {MAX_NAMES} attribute names, and {beyond[0]!r} would be one "
            "too many. Put what varies in an attribute's value, and not in its name."
        )
        faults.add("too_many_attributes", message, details.place(at))
        faults.raise_any()
    if new:
        banks.update(connection, bank, attribute_names=[*bank.attribute_names, *new])
    if len(new) == len(sent.keys() - known):
        return details.attributes

    def respelt(at: int, found: dict[str, str]) -> dict[str, str]:
        merged: dict[str, str] = {}
        for name, text in found.items():
            if merged.setdefault(spelling[name], text) != text:
                message = (
                    f"This record gives two values for the attribute {name!r}, since names that "
                    "differ only in case are one. Send only one."
                )
                faults.add("duplicate_attribute", message, details.place(at))
        return merged

    attributes = [found and respelt(at, found) for at, found in enumerate(details.attributes)]
    faults.raise_any()
    return attributes


def wanted(pairs: Iterable[str]) -> dict[str, Any]:
    """Gather a query's `name=value` pairs into the values of each name."""
    found: dict[str, list[str]] = {}
    for name, _, text in (pair.partition("=") for pair in pairs):
        found.setdefault(name, []).append(text)
    return found
