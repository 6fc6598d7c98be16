"""Removing records with every trace of them, from a locked bank."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.banks.tables import replies
from ogive.service.domain.jobs.tables import jobs
from ogive.service.domain.records import store
from ogive.service.domain.records.tables import records, revisions
from ogive.service.domain.scores import ledger
from ogive.service.domain.scores.schemas import Erased, ScoringRun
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
    numbers = sa.select(records.c.number).where(records.c.bank == bank.uuid)
    theirs = numbers.where(records.c.examinee_id == examinee_id)
    erased = erase_records(connection, bank, connection.scalars(theirs).all(), examinee_id)
    # A record that was replaced under another examinee's id stays, without its past.
    past = revisions.c.examinee_id == examinee_id
    in_bank = numbers.where(records.c.number == revisions.c.record).exists()
    connection.execute(revisions.delete().where(past, in_bank))
    return erased


def erase_records(
    connection: sa.Connection, bank: Bank, numbers: Sequence[int], examinee_id: str | None = None
) -> Erased:
    """Also takes whatever else in the bank bears `examinee_id`."""

    def concerned(table: sa.Table) -> sa.ColumnElement[bool]:
        by_record = table.c.record_number.in_(numbers)
        by_examinee = (table.c.examinee_id == examinee_id) & (table.c.bank == bank.uuid)
        return by_record | by_examinee if examinee_id else by_record

    connection.execute(deliveries.delete().where(concerned(deliveries)))
    _forget_record_ids(connection, bank, numbers)
    _forget_level_changes(connection, bank, set(numbers), examinee_id)
    return Erased(
        scores=ledger.expunge(connection, bank, concerned(scores)),
        records=store.delete(connection, bank, records.c.number.in_(numbers)),
    )


def _forget_record_ids(connection: sa.Connection, bank: Bank, numbers: Sequence[int]) -> None:
    """In runs' requests, and in the replies that are kept for replays."""
    gone = set(connection.scalars(sa.select(records.c.id).where(records.c.number.in_(numbers))))

    def without(request: dict[str, Any]) -> dict[str, Any]:
        return request | {
            "record_ids": [name for name in request["record_ids"] if name not in gone]
        }

    runs = sa.select(jobs.c.id, jobs.c.request).where(
        jobs.c.bank == bank.uuid, jobs.c.kind == ScoringRun.kind
    )
    for job_id, request in connection.execute(runs).all():
        if gone.intersection(request.get("record_ids") or ()):
            connection.execute(
                jobs.update().where(jobs.c.id == job_id), {"request": without(request)}
            )
            of_job = replies.c.bank == bank.uuid, replies.c.reply["id"].as_string() == job_id
            if reply := connection.scalar(sa.select(replies.c.reply).where(*of_job)):
                scrubbed = reply | {"request": without(reply["request"])}
                connection.execute(replies.update().where(*of_job), {"reply": scrubbed})


def _forget_level_changes(
    connection: sa.Connection, bank: Bank, numbers: set[int], examinee_id: str | None
) -> None:
    finished = jobs.c.bank == bank.uuid, jobs.c.kind == ScoringRun.kind, jobs.c.result.is_not(None)
    for job_id, result in connection.execute(
        sa.select(jobs.c.id, jobs.c.result).where(*finished)
    ).all():
        others = [
            change
            for change in result["level_changes"]
            if change["record_number"] not in numbers
            and not (examinee_id and change["examinee_id"] == examinee_id)
        ]
        if len(others) < len(result["level_changes"]):
            update = jobs.update().where(jobs.c.id == job_id)
            connection.execute(update, {"result": result | {"level_changes": others}})
