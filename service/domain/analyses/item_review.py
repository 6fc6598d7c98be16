"""Items with what is known of them: a list of many, and the story of one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic_core import to_json

from ogive.service.domain.access.tables import audit_log
from ogive.service.domain.analyses import corrected_warnings, item_estimates
from ogive.service.domain.analyses.corrected_warnings import Remaining
from ogive.service.domain.analyses.item_estimates import CurveSource, InCalibration, InVersion
from ogive.service.domain.banks import items
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Bank, Item
from ogive.service.domain.calibrations.warnings import FitWarning
from ogive.service.domain.versions.schemas import Curve, VersionSummary
from ogive.service.domain.versions.tables import versions
from ogive.service.kit.paging import Page, Paging

LATEST_EDITS = 10
HARMS = {"flagged": ("high", "medium"), "doubted": ("high",)}  # of a warning, for an item to be so


class ListedItem(NamedTuple):
    item: Item
    role: str  # its status in the bank, unless the active version has corrected it
    curves: list[Curve]
    warnings: list[FitWarning]


@dataclass(frozen=True)
class Sources:
    """Warnings come from the calibration. Curves come from it too if it was asked for by id."""

    version: InVersion | None
    calibration: InCalibration | None
    of_curves: CurveSource | None
    remaining: Remaining

    @cached_property
    def warnings(self) -> dict[str | None, list[FitWarning]]:
        """By item, the warnings that no correction has answered."""
        found = defaultdict(list)
        for warning in self.remaining.warnings:
            found[warning.item_id].append(warning)
        return dict(found)


class Appearance(NamedTuple):
    """An item in one version."""

    version: VersionSummary
    role: str | None
    item: Item | None
    curves: list[Curve]


class Edit(NamedTuple):
    at: datetime
    fields: dict[str, Any]


@dataclass(frozen=True)
class ItemStory:
    item: Item
    sources: Sources
    forms: dict[str, bool]  # whether it counts on each
    history: Page[Appearance]
    edits: list[Edit]


def sources(connection: sa.Connection, bank: Bank, calibration_id: str | None) -> Sources:
    """Load the active version, and the calibration that is asked for or else the usual one."""
    version = InVersion(connection, bank, bank.active_version) if bank.active_version else None
    job_id = calibration_id or item_estimates.usual_calibration(connection, bank)
    calibration = InCalibration(connection, bank, job_id) if job_id else None
    left = (
        corrected_warnings.remaining(connection, bank, job_id) if job_id else Remaining([], {}, {})
    )
    of_curves = calibration if calibration_id else version or calibration
    return Sources(version, calibration, of_curves, left)


def open_warnings(connection: sa.Connection, bank: Bank) -> list[FitWarning]:
    """List the warnings of the items that are `flagged`, and those of the whole calibration."""
    job_id = item_estimates.usual_calibration(connection, bank)
    found = corrected_warnings.remaining(connection, bank, job_id).warnings if job_id else []
    return [each for each in found if each.harm in HARMS["flagged"]]


def listed(
    bank_items: Sequence[Item], known: Sources, paging: Paging, state: str
) -> Page[ListedItem]:
    """Give a page of the items that match the search and `state`, with curves and warnings.

    `state` is a role, or one of `HARMS`, or empty for all.
    """
    warned = known.warnings

    def role(item: Item) -> str:
        own = known.version and known.version.role(item.id)
        return own if own in ("excluded", "credited") else item.status

    def is_wanted(item: Item) -> bool:
        if state in HARMS:
            return any(each.harm in HARMS[state] for each in warned.get(item.id, ()))
        return state in ("", role(item))

    def curves(item_id: str) -> list[Curve]:
        return known.of_curves.curves(item_id) if known.of_curves else []

    def harms(item: Item) -> list[int]:
        own = [each.harm for each in warned.get(item.id, ())]
        return [own.count(harm) for harm in ("high", "medium", "low")]

    found = paging.take(
        [item for item in bank_items if paging.finds(item.id, item.domain) and is_wanted(item)],
        item=lambda item: item.id,
        status=role,
        domain=lambda item: item.domain,
        responses=lambda item: sum(each.n or 0 for each in curves(item.id)) or None,
        difficulty=lambda item: min(
            (each.b50 for each in curves(item.id) if each.b50 is not None), default=None
        ),
        flags=harms,
    )
    rows = [ListedItem(i, role(i), curves(i.id), warned.get(i.id, [])) for i in found.items]
    return found.with_items(rows)


def story(
    connection: sa.Connection,
    bank: Bank,
    catalogue: Catalogue,
    item_id: str,
    calibration_id: str | None,
    paging: Paging,
) -> ItemStory:
    """Gather an item's forms, its latest edits, and a page of its history in the versions."""
    item, known = items.find(connection, bank, item_id), sources(connection, bank, calibration_id)

    def appearance(number: int) -> Appearance:
        active = known.version if number == bank.active_version else None
        own = active or InVersion(connection, bank, number)
        return Appearance(own.version, own.role(item_id), own.item(item_id), own.curves(item_id))

    numbers = sa.select(versions.c.version).where(versions.c.bank == bank.uuid)
    history = paging.fetch(connection, numbers, versions.c.version, lambda row: appearance(row[0]))
    forms = {
        form_id: item_id in form.counted
        for form_id, form in catalogue.forms.items()
        if item_id in form.counted or item_id in form.pretest
    }
    return ItemStory(item, known, forms, history, _edits(connection, bank, item_id))


def _edits(connection: sa.Connection, bank: Bank, item_id: str) -> list[Edit]:
    mention = f'"id":{to_json(item_id).decode()}'
    query = (
        sa.select(*audit_log.c["at", "details"])
        .filter_by(bank_id=bank.id, action="items.saved")
        .where(audit_log.c.at >= bank.created_at)  # and not of an earlier bank with this id
        .where(sa.cast(audit_log.c.details, sa.Text).contains(mention, autoescape=True))
        .order_by(audit_log.c.number.desc())
    )
    return [
        Edit(at, {name: value for name, value in stated.items() if name != "id"})
        for at, details in connection.execute(query.limit(LATEST_EDITS))
        for stated in details["items"]
        if stated["id"] == item_id
    ]
