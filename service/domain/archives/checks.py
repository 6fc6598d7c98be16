"""Refusing an archive whose lines each have the right fields, but which no bank could hold.

The rest of ogive trusts what is stored, so these stand in for the checks that it passed then.
"""

import re
from collections.abc import Collection
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
import sqlalchemy as sa

from ogive.engine import EngineError
from ogive.engine.adaptive.rules import Rules
from ogive.engine.responses import Outcome, is_score
from ogive.service.domain.archives import members
from ogive.service.domain.archives.reading import Part, fault, place, validating
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.items import option_faults
from ogive.service.domain.banks.schemas import Bank, Item
from ogive.service.domain.forms.rules import MAX_LENGTH
from ogive.service.domain.job_kinds import KINDS
from ogive.service.domain.records import packing
from ogive.service.domain.records.submission import CHOSEN, PENDING
from ogive.service.domain.records.tables import holds, records
from ogive.service.domain.results.tables import scores
from ogive.service.domain.versions import editions, versions
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.schema import adapter, fits

NO_FORM, NO_VERSION = "The archive has no such form.", "The archive has no such version."
NO_ITEM, NO_JOB = "It names an item that the archive lacks.", "The archive has no such job."

_OR_ITSELF = "scale", "edition"
_LOG = re.compile(r"[YN]*/[YN]*(/.+)?")


def check_items(part: Part) -> None:
    """Refuse an item that could not have been added."""
    for at, line in enumerate(part.lines):
        with validating(part.member.name, part.first + at):
            item = Item(**{name: value for name, value in line.items() if name != "slot"})
        for _, field, message in option_faults(item):
            raise part.fault(at, field, message)


def check_forms(part: Part, bank_items: Catalogue) -> None:
    """Refuse a form with unknown or repeated items, or with two kinds of rules."""
    for at, line in enumerate(part.lines):
        item_ids = [*line["items"], *line["pretest"]]
        if len(bank_items.slots.keys() & item_ids) < len(item_ids):
            raise part.fault(at, "items", "It has an item twice, or one that the archive lacks.")
        if line["adaptive"] and line["drawn"]:
            raise part.fault(at, "drawn", "A form cannot be both adaptive and drawn.")


def check_version_lines(
    part: Part, catalogue: Catalogue, count: int, job_ids: Collection[str]
) -> None:
    """Refuse a version that is out of place, or refers to what the archive lacks."""
    for at, line in enumerate(part.lines):
        if line["version"] != part.first + at:
            raise part.fault(at, "version", "Versions must be numbered 1, 2, 3 and so on.")
        links = {name: line[name] for name in ("parent", "scale", "edition")}
        for field, other in (links | {"source": line["source"].get("from_version")}).items():
            if other is not None and not 0 < other < line["version"] + (field in _OR_ITSELF):
                raise part.fault(at, field, "It can refer only to an earlier version.")
    part.require("follows", lambda other: other <= count, NO_VERSION)
    part.require("source", lambda own: own.get("calibration_id") in {None, *job_ids}, NO_JOB)
    part.require("items", lambda own: all(x["id"] in catalogue.slots for x in own), NO_ITEM)


def check_stored_versions(connection: sa.Connection, bank: Bank, count: int) -> None:
    """Refuse versions of which none is in force for some edition, or that could not score."""
    where = place(members.VERSIONS.name)
    if (bank.active_version or 0) > count:
        raise fault(place(members.BANK.name, 1, "active_version"), NO_VERSION)
    # Without an active version, `load` follows no chain, which so far could go round for ever.
    lined = editions.load(connection, bank.model_copy(update={"active_version": None})).members
    try:
        TopologicalSorter({n: [*filter(None, [m.follows])] for n, m in lined.items()}).prepare()
        known = editions.load(connection, bank)
        for number in lined:
            known.in_force(number), known.status(number)
        is_sound = known.versions_in_force[-1:] == [*filter(None, [bank.active_version])]
    except (CycleError, KeyError, StopIteration):
        is_sound = False
    if not is_sound or len(known.current) < sum(each.current for each in lined.values()):
        message = "The editions must lead back from the active one, each with one current version."
        raise fault(where, message)
    for number in lined:
        try:
            _prepare(versions.get(connection, bank, number))
        except EngineError as error:
            raise fault(place(members.VERSIONS.name, number), str(error)) from None


def _prepare(version: Version) -> None:
    version.parameters()
    if version.reporting:
        version.reporting.for_engine()


def is_sound_terms(content: dict[str, Any]) -> bool:
    """Tell whether a form could have chosen a sitting's items on these terms."""
    item_ids, rules = content["items"], content["pool"]["rules"]
    if not fits(Rules, rules):
        return False
    rules = adapter(Rules).validate_python(rules)
    is_short = max(rules.max_items, rules.pretest_items) <= MAX_LENGTH
    return is_short and len(content["eligibility"]) == len(item_ids)


def check_responses(part: Part, catalogue: Catalogue) -> None:
    """Refuse a record or revision whose packed responses are not responses to the bank's items."""
    for at, line in enumerate(part.lines):
        count, spare = divmod(len(line["responses"]), packing.ENTRY.itemsize)
        lengths = {
            "responses": count + spare,
            "answers": line["answers"] and line["answers"].count(packing.SEPARATOR) + 1,
            "positions": line["positions"] and len(line["positions"]) / 2,
            "durations": line["durations"] and len(line["durations"]) / 4,
        }
        for field, length in lengths.items():
            if length not in (None, count):
                raise part.fault(at, field, "It must have one whole entry for each response.")
    sheets = packing.unpack(part.column("responses"), part.column("answers"))
    record = np.arange(len(sheets)).repeat(np.diff(sheets.offsets))

    def refuse(wrong: Any, field: str, message: str) -> None:
        if wrong.any():
            raise part.fault(int(record[wrong.argmax()]), field, message)

    slot, outcome, scheduled = sheets.slot, sheets.outcome, sheets.scheduled
    refuse(~np.isin(slot, [*catalogue.slots.values()]), "responses", NO_ITEM)
    refuse((slot[1:] <= slot[:-1]) & (np.diff(record) == 0), "responses", "Its slots must rise.")
    has_text = sheets.detail.codes >= 0 if sheets.detail else np.zeros(len(slot), bool)
    is_marked = catalogue.gives[slot, outcome]
    is_chosen = (outcome == CHOSEN) & has_text  # a version may have keys that the item has not
    is_open = np.isin(outcome, [Outcome.OMITTED, Outcome.NOT_REACHED, PENDING])
    refuse(~(is_marked | is_chosen | is_open), "responses", "An item cannot have this outcome.")
    in_range = (catalogue.fewest[slot] <= scheduled) & (scheduled <= catalogue.most[slot])
    may_lack = (scheduled == 0) & ~is_score(outcome)
    refuse(~(in_range | may_lack), "responses", "An item cannot have this scheduled count.")
    if sheets.detail:
        is_log = np.array([*(bool(_LOG.fullmatch(text)) for text in sheets.detail.values), True])
        is_domc = catalogue.most[slot] > 0
        refuse(is_domc & ~is_log[sheets.detail.codes], "answers", "A DOMC item's log is garbled.")
    if (differs := sheets.is_pending != part.column("pending")).any():
        raise part.fault(int(differs.argmax()), "pending", "It disagrees with the responses.")


def check_jobs(part: Part) -> None:
    """Refuse a job of an unknown kind, or whose request or result is not of its kind."""
    part.require("kind", KINDS.__contains__, "This release of ogive has no such kind of job.")
    for at, line in enumerate(part.lines):
        with validating(part.member.name, part.first + at):
            KINDS[line["kind"]].shape.model_validate(line | {"bank_id": ""})
        if (line["status"] == "succeeded") != (line["result"] is not None):
            raise part.fault(at, "result", "A job has a result if it has succeeded, and only then.")


def check_audit_entries(part: Part) -> None:
    """Refuse the entries that would mislead the queries that read the log."""
    part.require("action", "bank.deleted".__ne__, "The log of a bank cannot hold its deletion.")
    for at, line in enumerate(part.lines):
        edits = line["details"].get("items") if line["action"] == "items.saved" else []
        if not (fits(list[dict[str, Any]], edits) and all("id" in edit for edit in edits)):
            raise part.fault(at, "details", "It must list the items that were saved.")


def check_results(connection: sa.Connection, bank: Bank) -> None:
    """Refuse a bank in which a record has two current scores, or disagrees with its holds."""
    # No join: the planner knows nothing of these rows yet, and could choose a quadratic one.
    current = sa.select(scores.c.record_number).where(scores.c.bank == bank.uuid, scores.c.current)
    twice = current.group_by(scores.c.record_number).having(sa.func.count() > 1)
    if record_id := connection.scalar(twice.with_only_columns(sa.func.max(scores.c.record_id))):
        message = f"The record {record_id!r} has more than one current entry."
        raise fault(place(members.SCORES.name), message)
    standing = sa.exists().where(holds.c.record == records.c.number, holds.c.released_at.is_(None))
    wrong = sa.select(records.c.id).where(records.c.bank == bank.uuid, records.c.held != standing)
    if record_id := connection.scalar(wrong):
        message = f"The record {record_id!r} has other holds than its `held` says."
        raise fault(place(members.HOLDS.name), message)
