"""Taking out of jobs' stored results the text that only erased records had.

A new result repeats no answer and no attribute's value that few people share. But one from release
0.2.0 can, and so can any result once all who shared a value have been erased. Results are edited
as they are stored, so that the rest of each stays just as it was.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from copy import deepcopy

import numpy as np
import sqlalchemy as sa

from ogive.engine.analysis.options import OTHER
from ogive.service.domain.banks import items
from ogive.service.domain.banks.answer_keys import comparable
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.jobs.tables import jobs
from ogive.service.domain.personal_data.mentions import ERASED, Json
from ogive.service.domain.records import packing, queries
from ogive.service.domain.records.named_options import OptionReader
from ogive.service.domain.records.tables import records
from ogive.service.kit.database import Row

_GROUPING_FIELDS = {"calibration": "group", "dif_run": "attribute"}  # of their requests
_WITH_ANSWERS = ("calibration", "item_fit", "technical_report")
_NAMING = ("for the group {}. ", "its gap from {} is ")  # how a warning about DIF names a group

# An attribute's folded name and a value, or an item's id and an answer.
Texts = set[tuple[str, str]]


def redact(connection: sa.Connection, bank: Bank, values: Texts, erased: Sequence[Row]) -> None:
    """Remove from a locked bank's jobs the groups and answers that no record has any longer.

    `values` are the attributes' values that have gone. `erased` has the `responses` and `answers`
    of each record and revision that has just been deleted.
    """
    answers = _lost_answers(connection, bank, erased)
    listing = sa.select(jobs.c.id, jobs.c.kind, jobs.c.request).where(jobs.c.bank == bank.uuid)
    for job_id, kind, request in connection.execute(listing).all():
        labels = _of(values, request.get(_GROUPING_FIELDS.get(kind)) or "")
        is_report = kind == "technical_report"
        if not (labels or (values and is_report) or (answers and kind in _WITH_ANSWERS)):
            continue
        this = jobs.c.id == job_id
        stored = connection.execute(sa.select(jobs.c.result, jobs.c.error).where(this)).one()
        result, error = deepcopy(stored.result), deepcopy(stored.error)
        if result:
            _drop_groups(result, labels)
            _drop_answers(result, answers)
        if result and is_report:
            _drop_report_groups(result, values)
        for label in labels if error else ():  # it can list the groups to choose from
            error["message"] = re.sub(rf"(?<!\w){re.escape(label)}(?!\w)", ERASED, error["message"])
        if (result, error) != tuple(stored):
            edited = {"result": result} if result else {"error": error}
            connection.execute(jobs.update().where(this), edited)


def _lost_answers(connection: sa.Connection, bank: Bank, erased: Sequence[Row]) -> Texts:
    if not any(row.answers for row in erased):
        return set()
    catalogue = items.catalogue(connection, bank)
    lost = set(_typed(catalogue, erased, catalogue.slots))
    answered = queries.select(bank, records.c.answers.is_not(None))
    left = answered.with_only_columns(records.c.responses, records.c.answers)
    for rows in queries.in_parts(connection, left) if lost else ():
        lost.difference_update(_typed(catalogue, rows, {item_id for item_id, _ in lost}))
    return lost


def _typed(
    catalogue: Catalogue, rows: Sequence[Row], item_ids: Collection[str]
) -> Iterator[tuple[str, str]]:
    """The answers to these items that could be personal, in the form that marking compares."""
    if not item_ids:
        return
    sheets = packing.unpack([row.responses for row in rows], [row.answers for row in rows])
    if sheets.detail is None:
        return
    wanted = np.flatnonzero(catalogue.among(item_ids)[sheets.slot] & (sheets.detail.codes >= 0))
    for slot, text in sheets.detail.pairs(sheets.slot, wanted)[0]:
        reader = OptionReader(catalogue.items[slot], catalogue.keys[slot])
        picked, shown = reader.read(text)
        yield from (
            (catalogue.items[slot].id, comparable(x)) for x in reader.typed(shown or picked)
        )


def _of(values: Texts, attribute: str) -> set[str]:
    return {value for name, value in values if name == attribute.casefold()}


def _drop_report_groups(report: Json, values: Texts) -> None:
    for breakdown in report["breakdowns"]:
        name = breakdown["by"]
        lost = _of(values, name)
        breakdown["groups"] = [
            each for each in breakdown["groups"] if each["group"][name] not in lost
        ]
    for each in report["dif"]:
        if each["result"]:
            _drop_groups(each["result"], _of(values, each["attribute"]))


def _drop_groups(result: Json, labels: set[str]) -> None:
    """Take these groups out of a calibration's or a DIF analysis's result."""
    if not labels:
        return
    for field in result.keys() & {"groups", "items"}:
        result[field] = [x for x in result[field] if x.get("label", x.get("group")) not in labels]
    if result.get("reference") in labels:
        result["reference"] = ERASED
    phrases = [phrase.format(label) for label in labels for phrase in _NAMING]
    result["warnings"] = [
        each
        for each in result.get("warnings", ())
        if not any(p in each["message"] for p in phrases)
    ]


def _drop_answers(result: Json, answers: Texts) -> None:
    """Pool lost answers as `(other)`, in a calibration, an item fit or a technical report."""

    def is_lost(item_id: str | None, option: str | None) -> bool:
        return option is not None and (item_id, comparable(option)) in answers

    reported = [each for each in result.get("items", ()) if "options" in each]
    listed = result.get("options", {}) | {each["item_id"]: each["options"] for each in reported}
    for item_id, options in listed.items():
        for option in [x for x in options if not x["key"] and is_lost(item_id, x["option"])]:
            _pool(options, option)
    for each in reported:
        if is_lost(each["item_id"], each["better_key"]):
            each["better_key"] = None
    if "warnings" in result:
        result["warnings"] = [
            each
            for each in result["warnings"]
            if not is_lost(each["item_id"], each.get("better_key"))
        ]


def _pool(options: list[Json], lost: Json) -> None:
    other = next((each for each in options if each["option"] == OTHER), None)
    if other is None:
        lost["option"] = OTHER
        return
    options.remove(lost)
    other["n"] += lost["n"]
    other["share"], other["item_rest"] = other["n"] / max(other["shown"], other["n"], 1), None
    fifths = zip(other["by_ability"], lost["by_ability"], strict=True)
    other["by_ability"] = [
        None if ours is None else round(ours + (theirs or 0), 4) for ours, theirs in fifths
    ]
