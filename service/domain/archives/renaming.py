"""New numbers and ids for a restored bank's rows, since all banks draw on the same ones."""

from array import array
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

import sqlalchemy as sa

from ogive.service.domain.archives.reading import Part
from ogive.service.kit.bulk import in_chunks, is_among
from ogive.service.kit.serials import take_numbers


class Numbering:
    """Gives one table's rows new numbers in their old order, at 16 bytes for each."""

    def __init__(self, connection: sa.Connection, table: sa.Table) -> None:
        self._connection, self._table = connection, table
        self._old, self._new = array("q"), array("q")
        self._deleted: dict[int, int] = {}

    def renumber(self, part: Part) -> None:
        """Give each line a new `number`."""
        new = take_numbers(self._connection, self._table, len(part.lines))
        for at, (line, number) in enumerate(zip(part.lines, new, strict=True)):
            if self._old and line["number"] <= self._old[-1]:
                raise part.fault(at, "number", "The numbers must rise from line to line.")
            self._old.append(line["number"])
            self._new.append(number)
            line["number"] = number

    def get(self, old: int) -> int | None:
        """Give a row's new number, or None if the archive has no such row."""
        at = bisect_left(self._old, old)
        return self._new[at] if at < len(self._old) and self._old[at] == old else None

    def follow(self, part: Part, field: str) -> None:
        """Renumber a field that refers to a row, and refuse one that the archive lacks."""
        for at, line in enumerate(part.lines):
            if (old := line[field]) is not None:
                line[field] = self.get(old)
                if line[field] is None:
                    raise part.fault(at, field, f"The archive has no {field} with this number.")

    def even_if_deleted(self, old: Sequence[int]) -> list[int]:
        """Give rows' new numbers. A row that had been deleted gets one that no row will have."""
        found = list(map(self.get, old))
        gone = {number for number, new in zip(old, found, strict=True) if new is None}
        if unseen := sorted(number for number in gone if number not in self._deleted):
            spare = take_numbers(self._connection, self._table, len(unseen))
            self._deleted.update(zip(unseen, spare, strict=True))
        return [new or self._deleted[number] for number, new in zip(old, found, strict=True)]


def taken(connection: sa.Connection, table: sa.Table, ids: Sequence[str]) -> set[str]:
    """Find which of these ids a row of any bank has."""
    queries = (sa.select(table.c.id).where(is_among(table.c.id, some)) for some in in_chunks(ids))
    return {found for query in queries for found in connection.scalars(query)}


class Renamer:
    """Rewrites the documents that mention jobs, uploads and records.

    An id stays as it was unless it is taken, as it is when the original is in the same database.
    """

    def __init__(self, records: Numbering) -> None:
        self._records = records
        self._ids: dict[str, str] = {}

    def replace(self, ids: set[str]) -> None:
        """Choose a new id for each of these."""
        self._ids |= {old: uuid4().hex for old in ids}

    def rewrite(self, part: Part, *fields: str) -> None:
        """Give these fields the new ids and numbers, however deep in them the old ones are."""
        for line in part.lines:
            for field in fields:
                line[field] = self._rewritten(line[field])

    def renumber(self, mention: dict[str, Any]) -> None:
        """Give a mention of a record its new `record_number`, if it has one."""
        if isinstance(old := mention.get("record_number"), int):
            (mention["record_number"],) = self._records.even_if_deleted([old])

    def _rewritten(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._ids.get(value, value)
        if isinstance(value, list):
            value[:] = map(self._rewritten, value)  # in place, since a run's result can be large
        elif isinstance(value, dict):
            # Keys can be items' ids, so `record_number` alone is no sign of a record.
            if isinstance(value.get("record_id"), str):
                self.renumber(value)
            for key, inner in value.items():
                value[key] = self._rewritten(inner)
        return value
