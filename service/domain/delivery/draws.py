"""Drawing each sitting its form, and checking stored sittings against what they were drawn.

A draw is stored with the sitting's start, so no later edit, version or release can change it.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Annotated, NotRequired

import sqlalchemy as sa
from pydantic import Field, with_config
from typing_extensions import TypedDict

from ogive.engine.adaptive.form import PoolExhausted
from ogive.service.domain.banks.catalogue import COUNTED
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.delivery import adaptive, drawn, starts
from ogive.service.domain.delivery.starts import Start
from ogive.service.domain.records import queries
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.kit.schema import CLOSED, Id, example


@with_config(CLOSED | example({"record_id": "r-1001", "examinee_id": "e-7"}))
class DrawRequest(TypedDict):
    record_id: Annotated[Id, Field(description="The id under which the sitting will be PUT.")]
    examinee_id: NotRequired[
        Annotated[Id | None, Field(description="The items of their stored sittings are avoided.")]
    ]


class DrawnItem(TypedDict):
    item_id: str
    scheduled_options: Annotated[
        int | None, Field(description="For a DOMC item, where to put its last key.")
    ]


class Draw(TypedDict):
    version: Annotated[int, Field(description="The sitting belongs to its edition.")]
    items: Annotated[list[DrawnItem], Field(description="In order, with the seeds among them.")]


def draw(
    connection: sa.Connection,
    scorers: Scorers,
    bank: Bank,
    form_id: str,
    number: int,
    examinee_ids: Mapping[str, str | None],
) -> dict[str, Start]:
    """Draw forms under a version, for sittings that are given by record id. It stores nothing."""
    scorer, bank_items = scorers.get(connection, bank, number), scorers.catalogue(connection, bank)
    if (form := scorer.drawn.get(form_id)) is None:
        form = scorer.drawn[form_id] = drawn.form_under(scorer.version, bank_items, form_id)
    secret = bank_items.forms[form_id].secret
    earlier = starts.earlier_items(connection, bank, bank_items, examinee_ids)
    try:
        return {
            record_id: Start(number, drawn=dict(form.draw(secret + record_id.encode(), {*seen})))
            for record_id, seen in earlier.items()
        }
    except PoolExhausted as error:
        raise adaptive.cannot_give(scorer.version, form_id, [str(error)]) from None


def as_reply(start: Start) -> Draw:
    """Tell the platform what to give."""
    pairs = (start.drawn or {}).items()
    return {
        "version": start.version,
        "items": [{"item_id": item_id, "scheduled_options": count} for item_id, count in pairs],
    }


def check(
    connection: sa.Connection,
    scorers: Scorers,
    bank: Bank,
    form_id: str,
    stored: Sequence[StoredRecord],
) -> dict[int, str]:
    """Find the faults of one drawn form's records, by their numbers.

    Only the items that count are checked. A record that lacks some of them is incomplete, which
    is no fault. Until the bank has a version it draws nothing, so its records are history.
    """
    if not (bank.active_version or any(record.pinned_version for record in stored)):
        return {}
    catalogue, sheets = scorers.catalogue(connection, bank), queries.sheets_of(stored)
    begun = starts.find(connection, bank, form_id, [record.id for record in stored])
    counts = (catalogue.roles(form_id).take(sheets.slot) == COUNTED).tolist()
    given = list(zip(sheets.slot.tolist(), sheets.scheduled.tolist(), counts, strict=True))
    faults = {}
    for record, (first, end) in zip(stored, pairwise(sheets.offsets.tolist()), strict=True):
        start = starts.under(begun.get(record.id, ()), record.pinned_version)
        own = (start and start.drawn) or {}
        had = {catalogue.items[slot].id: k for slot, k, counted in given[first:end] if counted}
        if not had.keys() <= own.keys():
            faults[record.number] = "items"
        elif any(count and count != own[item_id] for item_id, count in had.items()):
            faults[record.number] = "schedule"
    return faults
