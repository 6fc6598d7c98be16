"""The responses that a job works on, read at one moment."""

from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import sqlalchemy as sa

from ogive import engine
from ogive.service.banks import items
from ogive.service.banks.catalogue import Catalogue
from ogive.service.banks.schemas import Bank
from ogive.service.calibrations.schemas import RecordSelection, Selection
from ogive.service.records import queries
from ogive.service.records.tables import records


@dataclass(frozen=True)
class Snapshot:
    responses: engine.Responses

    @property
    def digest(self) -> str:
        responses = self.responses
        digest = sha256(repr(responses.items).encode())
        for array in (responses.offsets, responses.item, responses.scheduled, responses.outcome):
            digest.update(array.data)
        return digest.hexdigest()


def selected_items(catalogue: Catalogue, selection: Selection) -> list[str]:
    if selection.items is None:
        return [item.id for item in catalogue.items if item.status != "retired"]
    return [item.id for item in catalogue.require(selection.items, "items[{}]")]


def conditions(bank: Bank, selection: RecordSelection) -> list[queries.Condition]:
    wanted = {name: [v] if isinstance(v, str) else v for name, v in selection.where.items()}
    found = [queries.with_attributes(wanted)]
    if selection.taken_from:
        found.append(records.c.taken_at >= selection.taken_from)
    if selection.taken_before:
        found.append(records.c.taken_at < selection.taken_before)
    if selection.first_attempts:
        found.append(_is_first_attempt(bank))
    return found


def _is_first_attempt(bank: Bank) -> queries.Condition:
    """Judged over the whole bank, or a retake would pass for a first in a later period."""
    every = records.alias()
    when = sa.func.coalesce(every.c.taken_at, every.c.stored_at)
    attempt = sa.func.row_number().over(
        partition_by=every.c.examinee_id, order_by=[when, every.c.number]
    )
    attempts = (
        sa.select(every.c.number, every.c.examinee_id, attempt.label("attempt"))
        .where(every.c.bank == bank.uuid, ~every.c.voided)
        .subquery()
    )
    is_first = (attempts.c.attempt == 1) | attempts.c.examinee_id.is_(None)
    return records.c.number.in_(sa.select(attempts.c.number).where(is_first))


def select(bank: Bank, selection: RecordSelection, *columns: Any) -> sa.Select[Any]:
    """Some columns of the records that `take` would load, in the same order."""
    chosen = queries.select(bank, ~records.c.voided, *conditions(bank, selection))
    return chosen.with_only_columns(*columns).order_by(records.c.number)


def take(
    connection: sa.Connection, bank: Bank, selection: Selection, catalogue: Catalogue | None = None
) -> Snapshot:
    """Answers are marked by the keys of `catalogue`, which is by default the bank's."""
    catalogue = catalogue or items.catalogue(connection, bank)
    responses = queries.load(connection, bank, *conditions(bank, selection)).mark(catalogue)
    return Snapshot(responses.only(selected_items(catalogue, selection)))
