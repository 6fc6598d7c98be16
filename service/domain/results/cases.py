"""Stored records, each with what the ledger knows of it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from ogive.service.domain.records import holds, queries
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.tables import records
from ogive.service.domain.results import ledger
from ogive.service.domain.results.decisions import Past, Result
from ogive.service.domain.results.tables import scores
from ogive.service.domain.scoring.schemas import Score
from ogive.service.domain.versions.editions import Editions
from ogive.service.kit.bulk import is_among
from ogive.service.kit.database import Row

_ENTRY = (
    scores.c.number.label("entry"),
    scores.c.revision.label("scored_revision"),
    ledger.EDITION.label("edition"),  # null if the entry has no score
    scores.c.score,
    scores.c.in_place_of,
)
_FOR_RESULTS: list[sa.ColumnElement[Any]] = [
    sa.null().label(name) if name in ("positions", "durations", "stored_at") else records.c[name]
    for name in StoredRecord._fields
]
_HISTORIES = (
    sa.select(*scores.c["record_number", "current", "reason"], *_ENTRY)
    .add_columns(ledger.IS_UNDONE.label("is_undone"))
    .where(is_among(scores.c.record_number, sa.bindparam("records")))
    .order_by(scores.c.number)
)


class Case(NamedTuple):
    record: StoredRecord
    past: Past
    then: StoredRecord  # the revision that `past.last` was for
    entry: int | None = None  # the number of its current entry in the ledger
    issued: Score | None = None  # the latest that it was issued, even if since withdrawn
    first: Score | None = None  # that this revision was issued; known only to `read`

    @property
    def shown(self) -> Score | None:
        """The issued score that it has now."""
        return self.issued if self.past.is_shown else None


def paper(record: StoredRecord) -> tuple[object, ...]:
    """Pick out all of a record that its score depends on, for comparing two revisions."""
    return record.responses, record.answers, record.form_id, record.pinned_version


def read(
    connection: sa.Connection,
    editions: Editions,
    stored: Sequence[StoredRecord],
    new: Collection[int] = (),
) -> list[Case]:
    """Read these records' histories. Those whose numbers are in `new` are known to have none.

    What a record was scored for the content of an undone upload has no bearing on it now.
    """
    histories = defaultdict(list)
    if numbers := [record.number for record in stored if record.number not in new]:
        for row in connection.execute(_HISTORIES, {"records": numbers}):
            histories[row.record_number].append(row)
    earlier = queries.earlier(connection, [each.number for each in stored if each.revision > 1])
    reasons = holds.reasons(connection, [record.number for record in stored if record.held])

    no_holds = frozenset[str]()

    @cache  # most records share one
    def unscored(pin: int | None, voided: bool, held_for: frozenset[str], pending: bool) -> Past:
        return Past(edition=pin, voided=voided, holds=held_for, pending=pending)

    def case(record: StoredRecord, history: Sequence[Row]) -> Case:
        pin = record.pinned_version and editions.edition_of(record.pinned_version)
        past = unscored(pin, record.voided, reasons.get(record.number, no_holds), record.pending)
        if not history:
            return Case(record, past, record)
        current = next((row for row in reversed(history) if row.current), None)
        issued = [row for row in history if row.edition and row.reason != "withheld"]
        past, then = past._replace(is_shown=bool(current and current.edition)), record
        if scored := [row for row in history if row.edition and not row.is_undone]:
            last = scored[-1]
            then = earlier.get((record.number, last.scored_revision), record)
            result = Result(last.score, editions.edition_of(last.edition), last.in_place_of)
            past = past._replace(
                last=result,
                edition=result.edition if then.pinned_version == record.pinned_version else pin,
                same_paper=paper(then) == paper(record),
                same_revision=then is record,
            )
        first = next((row.score for row in issued if row.scored_revision == record.revision), None)
        return Case(
            record,
            past,
            then,
            current.entry if current else None,
            issued[-1].score if issued else None,
            first,
        )

    return [case(record, histories.get(record.number, ())) for record in stored]


def in_parts(
    connection: sa.Connection, editions: Editions, selected: sa.Select[Any]
) -> Iterator[list[Case]]:
    """Read the records of a query from `queries.select`, a part at a time.

    Most need only their current entry. The others have their histories read. Each record's
    `positions`, `durations` and `stored_at` are left unread, since no result depends on them.
    """
    query = selected.select_from(ledger.WITH_CURRENT_SCORE).with_only_columns(*_FOR_RESULTS)
    query = query.add_columns(*_ENTRY)
    edition_of = {version: editions.edition_of(version) for version in editions.members}
    for rows in queries.in_parts(connection, query.order_by(records.c.number)):
        plain, others, new = list[Case](), list[StoredRecord](), set[int]()
        for *fields, entry, revision, edition, score, in_place_of in rows:
            record = StoredRecord._make(fields)
            if edition and revision == record.revision and not (record.held or record.voided):
                result = Result(score, edition_of[edition], in_place_of)
                plain.append(Case(record, Past(result, result.edition, True), record, entry, score))
            else:
                others.append(record)
                if entry is None and record.revision == 1 and not (record.held or record.pending):
                    new.add(record.number)
        every = plain + read(connection, editions, others, new)
        yield sorted(every, key=lambda case: case.record.number) if plain and others else every
