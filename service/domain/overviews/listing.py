"""One page of a list, found by a search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

from ogive.service.kit.database import Row

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Listing(Generic[T]):
    rows: Sequence[T]
    page: int
    first: int  # the position of the first row, from 1
    has_more: bool
    total: int | None  # None where it would take long to count

    def with_rows(self, rows: Sequence[U]) -> "Listing[U]":
        return Listing(rows, self.page, self.first, self.has_more, self.total)


@dataclass(frozen=True)
class Browse:
    text: str = ""
    page: int = 1
    size: int = 50

    @property
    def skipped(self) -> int:
        return (self.page - 1) * self.size

    def matching(self, *columns: sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
        """Rows that have the text in any of the columns."""
        texts = (sa.cast(column, sa.Text) for column in columns)
        found = (text.icontains(self.text, autoescape=True) for text in texts)
        return sa.or_(*found) if self.text else sa.true()

    def finds(self, *texts: str | None) -> bool:
        return any(self.text.casefold() in (text or "").casefold() for text in texts)

    def fetch(
        self,
        connection: sa.Connection,
        query: sa.Select[Any],
        build: Callable[[Row], T],
        *,
        counted: bool = True,
    ) -> Listing[T]:
        """`query` must be in order."""
        rows = connection.execute(query.offset(self.skipped).limit(self.size + 1)).all()
        has_more, total = len(rows) > self.size, None
        if not has_more and (rows or self.page == 1):
            total = self.skipped + len(rows)
        elif counted:
            every = query.order_by(None).subquery()
            total = connection.scalar(sa.select(sa.func.count()).select_from(every))
        shown = list(map(build, rows[: self.size]))
        return Listing(shown, self.page, self.skipped + 1, has_more, total)

    def take(self, rows: Sequence[T]) -> Listing[T]:
        end = self.skipped + self.size
        shown = rows[self.skipped : end]
        return Listing(shown, self.page, self.skipped + 1, len(rows) > end, len(rows))
