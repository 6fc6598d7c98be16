"""The responses that a job works on, read at one moment."""

from dataclasses import dataclass
from hashlib import sha256

import sqlalchemy as sa

from ogive import engine
from ogive.service.banks import items
from ogive.service.banks.catalogue import Catalogue
from ogive.service.banks.schemas import Bank
from ogive.service.calibrations.schemas import Selection
from ogive.service.records import queries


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


def conditions(selection: Selection) -> list[queries.Condition]:
    wanted = {name: [v] if isinstance(v, str) else v for name, v in selection.where.items()}
    return [queries.with_attributes(wanted)]


def take(connection: sa.Connection, bank: Bank, selection: Selection) -> Snapshot:
    catalogue = items.catalogue(connection, bank)
    responses = queries.load(connection, bank, *conditions(selection)).mark(catalogue)
    return Snapshot(responses.only(selected_items(catalogue, selection)))
