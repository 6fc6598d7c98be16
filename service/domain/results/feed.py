"""The current scores, in the order of issue, behind a cursor that misses no change."""

import re
from typing import Annotated, Any, NamedTuple, Self

import sqlalchemy as sa
from pydantic import AfterValidator, Field

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import attributes
from ogive.service.domain.records.queries import with_attributes
from ogive.service.domain.results import ledger
from ogive.service.domain.results.schemas import IssuedScore, ScoreFeed
from ogive.service.domain.results.tables import scores
from ogive.service.domain.scoring.schemas import Explanations
from ogive.service.kit.database import Row
from ogive.service.kit.errors import Conflict, Invalid
from ogive.service.kit.schema import AttributeName, Id, Label, Moment, Text, adapter

_ENTRIES = sa.select(scores.c.number, scores.c.issued_at, scores.c.bank)


def _names_an_attribute(pair: str) -> str:
    name, equals, _ = pair.partition("=")
    if not equals:
        raise ValueError("Write it as name=value.")
    adapter(AttributeName).validate_python(name)
    return pair


class FeedQuery(Explanations):
    examinee_id: Id | None = None
    attribute: list[Annotated[Text, AfterValidator(_names_an_attribute)]] = Field(
        [], max_length=50, description="As name=value; several values of one name mean any of them."
    )
    issued_from: Moment | None = None
    issued_before: Moment | None = None
    taken_from: Moment | None = None
    taken_before: Moment | None = None
    limit: int = Field(100, ge=1, le=1000, description="CSV has no limit.")
    after: Label | None = Field(None, description="An earlier reply's `next` or `cursor`.")


class StaleCursor(Conflict):
    code = "stale-cursor"


class Cursor(NamedTuple):
    position: int
    start: int  # the ledger's end when the reader began: it never saw what was withdrawn by then
    stamp: int  # of the entry at `position`, since a restored database hands numbers out again

    def at(self, bank: Bank, entry: Row | IssuedScore) -> Self:
        """Move the cursor to this entry."""
        # An archive's entries keep their times but not their numbers, so no old cursor may fit.
        shift = 1 + bank.restored_at.microsecond % 999_999 if bank.restored_at else 0
        stamp = (entry.issued_at.microsecond + shift) % 1_000_000
        return self._replace(position=entry.number, stamp=stamp)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a cursor that an earlier reply gave, and refuse any other text."""
        if not (numbers := re.fullmatch(r"([0-9]{1,18})-([0-9]{1,18})-([0-9]{1,6})", text)):
            raise Invalid.at("query.after", "bad_cursor", "Pass an earlier `next` or `cursor`.")
        return cls(*map(int, numbers.groups()))

    def __str__(self) -> str:
        return "-".join(map(str, self))


class Span(NamedTuple):
    """The stretch of the ledger that is new to a reader."""

    cursor: Cursor
    last: Cursor


def span(connection: sa.Connection, bank: Bank, asked: FeedQuery) -> Span:
    """Find the stretch of the ledger after the reader's cursor, and refuse a stale cursor."""
    current = _ENTRIES.where(scores.c.bank == bank.uuid, scores.c.current)
    latest = connection.execute(current.order_by(scores.c.number.desc()).limit(1)).first()
    end = latest.number if latest else 0
    cursor = Cursor.parse(asked.after) if asked.after else Cursor(0, end, 0)
    if cursor.position and not _is_ours(connection, bank, cursor, end):
        raise StaleCursor(
            "This cursor is another bank's, or dates from before the bank was restored. "
            "Empty your copy, and read again without `after`."
        )
    return Span(cursor, cursor.at(bank, latest) if latest else cursor)


def _is_ours(connection: sa.Connection, bank: Bank, cursor: Cursor, end: int) -> bool:
    if seen := connection.execute(_ENTRIES.where(scores.c.number == cursor.position)).first():
        return bool(seen.bank == bank.uuid and cursor.at(bank, seen) == cursor)
    # Release 0.1.0 deleted the entries that it erased. A deleted bank's precede all of ours.
    earlier = _ENTRIES.where(scores.c.bank == bank.uuid, scores.c.number < cursor.position)
    is_among_ours = cursor.position < end and connection.execute(earlier.limit(1)).first()
    return bool(is_among_ours) and not bank.restored_at


def select(bank: Bank, asked: FeedQuery, new: Span) -> sa.Select[Any]:
    """Make the query for the current entries in a span, in the order of issue.

    It includes entries with no score for the records that a reader should drop from its copy.
    """
    numbers = new.cursor.position, new.cursor.start, new.last.position
    position, start, end = (sa.literal(number, sa.BigInteger) for number in numbers)
    query = scores.select().where(
        scores.c.bank == bank.uuid,
        scores.c.number > position,
        scores.c.number <= end,
        scores.c.current,
        scores.c.score.is_not(None) | (scores.c.number > start),
    )
    if filters := _filters(bank, asked, scores):
        # The reader may hold a record that no longer matches, or of which nothing is left to match.
        seen, matches = scores.alias(), sa.and_(*filters)
        matched = sa.exists().where(
            seen.c.record_number == scores.c.record_number,
            seen.c.number <= position,
            sa.and_(*_filters(bank, asked, seen)) | (seen.c.reason == ledger.BLANK),
        )
        left = (scores.c.number > start) & ((scores.c.reason == "deleted") | matched)
        query = query.where(matches | (left if asked.after else sa.false()))
        # It is sent with no score, which is what tells a reader to drop its copy.
        score = sa.case((matches, scores.c.score)).label("score")
        query = query.with_only_columns(*(c for c in scores.c if c.name != "score"), score)
    return query.order_by(scores.c.number)


def _filters(bank: Bank, asked: FeedQuery, table: sa.FromClause) -> list[sa.ColumnElement[bool]]:
    filters = []
    if asked.examinee_id is not None:
        filters.append(table.c.examinee_id == asked.examinee_id)
    if wanted := attributes.wanted(asked.attribute):
        filters.append(with_attributes(bank, wanted, table))
    for column, earliest, too_late in (
        (table.c.issued_at, asked.issued_from, asked.issued_before),
        (table.c.taken_at, asked.taken_from, asked.taken_before),
    ):
        if earliest:
            filters.append(column >= earliest)
        if too_late:
            filters.append(column < too_late)
    return filters


def page(connection: sa.Connection, bank: Bank, asked: FeedQuery) -> ScoreFeed:
    """Read a page of the feed, with the cursor from which to go on."""
    new = span(connection, bank, asked)
    rows = connection.execute(select(bank, asked, new).limit(asked.limit + 1)).all()
    entries = [ledger.issued(row) for row in rows[: asked.limit]]
    following = str(new.cursor.at(bank, entries[-1])) if len(rows) > asked.limit else None
    return ScoreFeed(items=entries, next=following, cursor=following or str(new.last))
