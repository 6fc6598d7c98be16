"""Long lists, a page at a time.

A program follows a cursor, which misses no row however the list changes. A person searches, sorts,
and goes to a page by its number.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Generic, Self, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ogive.service.kit import folding
from ogive.service.kit.bulk import is_among, read_columns
from ogive.service.kit.database import Row, Timestamp
from ogive.service.kit.errors import Invalid

T = TypeVar("T")
U = TypeVar("U")
Column = sa.ColumnElement[Any]


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(description="Pass as `after` for the next page; null on the last.")
    # The rest is for numbered pages, and no reply has it.
    number: int = Field(1, exclude=True)
    skipped: int = Field(0, exclude=True)
    total: int | None = Field(None, exclude=True)  # None where it would take long to count

    def with_items(self, items: Sequence[U]) -> "Page[U]":
        """Give the same page, with other things in its rows."""
        return Page(**dict(self) | {"items": items})


@dataclass(frozen=True)
class Paging:
    """Which page is wanted: the one `after` a cursor, or the one with a `number`, from 1.

    `sort` names what a numbered page is sorted by, after a minus if the highest comes first.
    """

    limit: int = 100
    after: str | None = None
    number: int | None = None
    search: str = ""
    sort: str = ""
    searched: tuple[Column, ...] = ()
    sorted_by: Column | None = None

    def searching(self, *columns: Column) -> Self:
        """Have `fetch` keep only the rows that hold each word of the search in these columns."""
        return replace(self, searched=columns if self.search else ())

    def sorting(self, **columns: Column) -> Self:
        """Have `fetch` sort by the one of these columns that `sort` names, if it names any."""
        return replace(self, sorted_by=columns.get(self.sort.removeprefix("-")))

    def finds(self, *texts: str | None) -> bool:
        """Tell whether the texts hold each word of the search, whatever its case and accents."""
        text = folding.fold(" ".join(filter(None, texts)))
        return all(word in text for word in self._words)

    def fetch(
        self,
        connection: sa.Connection,
        query: sa.Select[Any],
        order: sa.Column[Any],
        build: Callable[[Row], T],
        *,
        counted: bool = True,
    ) -> Page[T]:
        """Read one page of `query`, whose rows must include the unique column `order`.

        Unless they are sorted, numbered pages begin with the newest row, or with the first id.
        """
        if self.searched or self.sorted_by is not None:
            return self._fetch_by_keys(connection, query, order, build)
        if self.after is not None:
            query = query.where(order > self._position(order))
        ordered = query.order_by(order.desc() if self._is_newest_first(order) else order)
        rows = connection.execute(ordered.offset(self._skipped or None).limit(self.limit + 1)).all()
        shown, has_more, total = rows[: self.limit], len(rows) > self.limit, None
        if not has_more and (rows or not self._skipped):
            total = self._skipped + len(rows)
        elif self.number and counted:
            total = connection.scalar(sa.select(sa.func.count()).select_from(query.subquery()))
        cursor = str(shown[-1]._mapping[order]) if has_more else None
        return self._page(list(map(build, shown)), cursor, total)

    def keys(
        self, connection: sa.Connection, query: sa.Select[Any], order: sa.Column[Any]
    ) -> list[Any]:
        """List the primary keys of all the rows that the search finds, in the pages' order."""
        key, by = _key_beside(order), order if self.sorted_by is None else self.sorted_by
        # A time is sent as its seconds, since its text depends on the server's time zone.
        value = sa.extract("epoch", by) if isinstance(by.type, Timestamp) else by
        wanted = [key] if by is key else [key, value.label("value")]
        if self.searched:
            wanted.append(joined(self.searched).label("text"))
        keys, values = list[Any](), list[Any]()
        for part in read_columns(connection, query.with_only_columns(*wanted)):
            found = self._found_in(part[-1]) if self.searched else range(len(part[0]))
            keys += (part[0][at] for at in found)
            values += (part[by is not key][at] for at in found)
        is_falling = self._is_newest_first(order) if self.sorted_by is None else self._is_falling
        return _sorted(keys, values, is_falling)

    def take(self, rows: Sequence[T], /, **sorts: Callable[[T], Any]) -> Page[T]:
        """Cut a numbered page out of a list in memory. Each keyword is a way to sort it."""
        if value_of := sorts.get(self.sort.removeprefix("-")):
            rows = _sorted(rows, list(map(value_of, rows)), self._is_falling)
        end = self._skipped + self.limit
        return self._page(
            rows[self._skipped : end], str(end) if len(rows) > end else None, len(rows)
        )

    def _fetch_by_keys(
        self,
        connection: sa.Connection,
        query: sa.Select[Any],
        order: sa.Column[Any],
        build: Callable[[Row], T],
    ) -> Page[T]:
        key, found = _key_beside(order), self.take(self.keys(connection, query, order))
        rows = connection.execute(query.where(is_among(key, found.items))).all()
        by_key = {row._mapping[key]: row for row in rows}
        return found.with_items([build(by_key[each]) for each in found.items])

    def _found_in(self, texts: list[str]) -> Sequence[int]:
        folded = list(map(folding.fold, texts))
        found: Sequence[int] = range(len(texts))
        for word in self._words:
            found = [at for at in found if word in folded[at]]
        return found

    @cached_property
    def _words(self) -> list[str]:
        return folding.words(self.search)

    @property
    def _is_falling(self) -> bool:
        return self.sort.startswith("-")

    def _is_newest_first(self, order: sa.Column[Any]) -> bool:
        return bool(self.number) and order.type.python_type is not str

    @property
    def _skipped(self) -> int:
        return ((self.number or 1) - 1) * self.limit

    def _page(self, items: Sequence[T], cursor: str | None, total: int | None) -> Page[T]:
        number = self.number or 1
        return Page(items=[*items], next=cursor, number=number, skipped=self._skipped, total=total)

    def _position(self, order: sa.Column[Any]) -> Any:
        if order.type.python_type is str:
            return self.after
        if not (self.after and self.after.isdecimal() and len(self.after) < 19):
            raise Invalid.at("query.after", "bad_cursor", "Pass the `next` of an earlier page.")
        return sa.literal(int(self.after), sa.BigInteger)


def joined(columns: Iterable[Column]) -> Column:
    """Select the texts of those columns that are not null, with a space after each."""
    texts: list[Column] = [sa.func.coalesce(sa.cast(each, sa.Text) + " ", "") for each in columns]
    return reduce(operator.add, texts) if texts else sa.literal("")


def _key_beside(order: sa.Column[Any]) -> Column:
    """Find what tells a list's rows apart: the primary key, less any bank that it begins with."""
    key: Column = list(order.table.primary_key)[-1]
    return key


def _sorted(rows: Sequence[T], values: Sequence[Any], is_falling: bool) -> list[T]:
    """Sort rows by their values. Those that have none come last, either way."""
    ranks = [folding.sort_key(value) if isinstance(value, str) else value for value in values]
    known = [at for at, rank in enumerate(ranks) if rank is not None]
    known.sort(key=ranks.__getitem__)
    unknown = [row for row, rank in zip(rows, ranks, strict=True) if rank is None]
    return [rows[at] for at in (known[::-1] if is_falling else known)] + unknown
