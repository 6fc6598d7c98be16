"""Long lists, a page at a time.

A program follows a cursor, which misses no row however the list changes. A person searches, and
goes to a page by its number.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ogive.service.kit.database import Row
from ogive.service.kit.errors import Invalid

T = TypeVar("T")
U = TypeVar("U")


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
    """Which page is wanted: the one `after` a cursor, or the one with a `number`, from 1."""

    limit: int = 100
    after: str | None = None
    number: int | None = None
    search: str = ""
    searched: tuple[sa.ColumnElement[Any], ...] = ()

    def searching(self, *columns: sa.ColumnElement[Any]) -> Self:
        """Have `fetch` keep only the rows with the search's text in one of these columns."""
        return replace(self, searched=columns)

    def finds(self, *texts: str | None) -> bool:
        """Tell whether any of the texts holds the search's."""
        return any(self.search.casefold() in (text or "").casefold() for text in texts)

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

        Numbered pages begin with the newest row, unless the order is that of an id.
        """
        if self.search and self.searched:
            texts = (sa.cast(column, sa.Text) for column in self.searched)
            query = query.where(sa.or_(*(t.icontains(self.search, autoescape=True) for t in texts)))
        if self.after is not None:
            query = query.where(order > self._position(order))
        is_newest_first = self.number and order.type.python_type is not str
        ordered = query.order_by(order.desc() if is_newest_first else order)
        rows = connection.execute(ordered.offset(self._skipped or None).limit(self.limit + 1)).all()
        shown, has_more, total = rows[: self.limit], len(rows) > self.limit, None
        if not has_more and (rows or not self._skipped):
            total = self._skipped + len(rows)
        elif self.number and counted:
            total = connection.scalar(sa.select(sa.func.count()).select_from(query.subquery()))
        cursor = str(shown[-1]._mapping[order]) if has_more else None
        return self._page(list(map(build, shown)), cursor, total)

    def take(self, rows: Sequence[T]) -> Page[T]:
        """Cut a numbered page out of a list that is in memory."""
        end = self._skipped + self.limit
        return self._page(
            rows[self._skipped : end], str(end) if len(rows) > end else None, len(rows)
        )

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
