"""Removing records with every trace of them, from a locked bank."""

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import store
from ogive.service.domain.records.tables import records, revisions
from ogive.service.domain.reports.tables import signers
from ogive.service.domain.scores import ledger, mentions
from ogive.service.domain.scores.schemas import Erased
from ogive.service.domain.scores.tables import scores
from ogive.service.domain.webhooks.tables import deliveries


def banks_of(connection: sa.Connection, examinee_id: str) -> list[str]:
    """In the order in which to lock them, so that two erasures cannot deadlock."""
    current = sa.select(records.c.bank).where(records.c.examinee_id == examinee_id)
    earlier = (
        sa.select(records.c.bank).join(revisions).where(revisions.c.examinee_id == examinee_id)
    )
    return sorted(connection.scalars(current.union(earlier)))


def erase_examinee(connection: sa.Connection, bank: Bank, examinee_id: str) -> Erased:
    return _erase(connection, bank, records.c.examinee_id == examinee_id, examinee_id)


def erase_records(connection: sa.Connection, bank: Bank, which: sa.ColumnElement[bool]) -> Erased:
    return _erase(connection, bank, which, None)


def _erase(
    connection: sa.Connection, bank: Bank, which: sa.ColumnElement[bool], examinee_id: str | None
) -> Erased:
    """A record that was replaced under another examinee's id stays, without its past."""
    ours = sa.select(records.c.number).where(records.c.bank == bank.uuid)
    numbers = ours.where(which)

    def concerned(record: sa.Column[int]) -> list[sa.ColumnElement[bool]]:
        """Each for a statement of its own, which can then follow an index."""
        in_bank = ours.where(records.c.number == record).exists()
        by_examinee = [(record.table.c.examinee_id == examinee_id) & in_bank]
        return [record.in_(numbers), *(by_examinee if examinee_id else [])]

    gone = connection.execute(numbers.add_columns(records.c.id, records.c.attributes)).all()
    attributes = [row.attributes for row in gone]
    for past in concerned(revisions.c.record):
        deleted = revisions.delete().where(past).returning(revisions.c.attributes)
        attributes += connection.scalars(deleted)
    for pending in concerned(deliveries.c.record_number):
        connection.execute(deliveries.delete().where(pending))
    for signer in concerned(signers.c.record):
        connection.execute(signers.delete().where(signer))
    erased = Erased(
        scores=ledger.expunge(connection, bank, concerned(scores.c.record_number)),
        records=store.delete(connection, bank, which),
    )
    pairs = {pair for found in filter(None, attributes) for pair in found.items()}
    traces = mentions.Traces(examinee_id, {row.number: row.id for row in gone}, pairs)
    mentions.forget(connection, bank, traces)
    return erased
