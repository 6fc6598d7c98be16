"""Removing records with every trace of them, from a locked bank."""

from collections import defaultdict
from collections.abc import Sequence

import sqlalchemy as sa

from ogive.service.domain.analyses.security import own_findings
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.delivery import starts
from ogive.service.domain.personal_data import mentions, redaction
from ogive.service.domain.personal_data.mentions import Traces
from ogive.service.domain.personal_data.schemas import Erased
from ogive.service.domain.records import attributes, store
from ogive.service.domain.records.tables import records, revisions
from ogive.service.domain.reports.tables import signers
from ogive.service.domain.results import ledger
from ogive.service.domain.results.tables import scores
from ogive.service.domain.webhooks.tables import deliveries
from ogive.service.kit.bulk import is_among
from ogive.service.kit.database import Row

_TRACED = "attributes", "responses", "answers"


def banks_of(connection: sa.Connection, examinee_id: str) -> list[str]:
    """List the banks that have this id. Locking them in this order cannot deadlock."""
    current = sa.select(records.c.bank).where(records.c.examinee_id == examinee_id)
    earlier = (
        sa.select(records.c.bank).join(revisions).where(revisions.c.examinee_id == examinee_id)
    )
    return sorted(connection.scalars(current.union(earlier)))


def erase_examinee(connection: sa.Connection, bank: Bank, examinee_id: str) -> Erased:
    """Erase an examinee's records, and their name wherever someone has typed it."""
    erased, traces = _erase(connection, bank, records.c.examinee_id == examinee_id, examinee_id)
    _clear(connection, bank, traces)
    return erased


def erase_record(connection: sa.Connection, bank: Bank, number: int) -> None:
    """Erase a record, and its id wherever someone has typed it."""
    _clear(connection, bank, _erase(connection, bank, records.c.number == number)[1])


def discard(connection: sa.Connection, bank: Bank, numbers: Sequence[int]) -> None:
    """Delete records that were stored by mistake. Notes stay, as ids such as 7 are words too."""
    _erase(connection, bank, is_among(records.c.number, numbers))


def _clear(connection: sa.Connection, bank: Bank, traces: Traces) -> None:
    """A discarded record keeps its start, since it may be sent again and must then be checked."""
    mentions.blot_out(connection, bank, traces)
    starts.forget(connection, bank, [*traces.record_ids.values()])


def _erase(
    connection: sa.Connection,
    bank: Bank,
    which: sa.ColumnElement[bool],
    examinee_id: str | None = None,
) -> tuple[Erased, Traces]:
    """Delete records with their revisions, scores, events and links, and return their traces.

    A record that was replaced under another examinee's id stays, without its past.
    """
    ours = sa.select(records.c.number).where(records.c.bank == bank.uuid)
    numbers = ours.where(which)

    def concerned(record: sa.Column[int]) -> list[sa.ColumnElement[bool]]:
        """List the conditions on a table. Each has its own statement, so it can use an index."""
        in_bank = ours.where(records.c.number == record).exists()
        by_examinee = [(record.table.c.examinee_id == examinee_id) & in_bank]
        return [record.in_(numbers), *(by_examinee if examinee_id else [])]

    gone = connection.execute(numbers.add_columns(records.c.id, *records.c[_TRACED])).all()
    contents = list(gone)
    for past in concerned(revisions.c.record):
        contents += connection.execute(
            revisions.delete().where(past).returning(*revisions.c[_TRACED])
        )
    for pending in concerned(deliveries.c.record_number):
        connection.execute(deliveries.delete().where(pending))
    for signer in concerned(signers.c.record):
        connection.execute(signers.delete().where(signer))
    erased = Erased(
        scores=ledger.expunge(connection, bank, concerned(scores.c.record_number)),
        records=store.delete(connection, bank, which),
    )
    values = _values_lost(connection, bank, contents)
    traces = Traces(examinee_id, {row.number: row.id for row in gone}, values)
    redaction.redact(connection, bank, values, contents)  # which reads requests as they were
    mentions.forget(connection, bank, traces)
    own_findings.forget(connection, bank)
    return erased, traces


def _values_lost(
    connection: sa.Connection, bank: Bank, contents: Sequence[Row]
) -> set[tuple[str, str]]:
    """Find the attributes' values that only the erased records had, by their folded names."""
    theirs = defaultdict(set)
    for row in contents:
        for name, value in (row.attributes or {}).items():
            theirs[name].add(value)
    lost = set()
    for name, values in theirs.items():
        column = attributes.value(bank, name)
        left = sa.select(column).where(records.c.bank == bank.uuid, is_among(column, [*values]))
        lost |= {
            (name.casefold(), x) for x in values.difference(connection.scalars(left.distinct()))
        }
    return lost
