"""Checking stored adaptive sittings, by choosing their items again as they were first chosen."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import sqlalchemy as sa

from ogive.engine.adaptive import replay
from ogive.engine.errors import InvalidResponses
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.delivery import starts, tunings
from ogive.service.domain.delivery.adaptive import FrozenForm
from ogive.service.domain.delivery.starts import Start
from ogive.service.domain.records import queries
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.domain.scoring.scorer import VersionScorer
from ogive.service.kit.errors import Conflict


def check(
    connection: sa.Connection,
    scorers: Scorers,
    bank: Bank,
    form_id: str,
    stored: Sequence[StoredRecord],
) -> dict[int, str]:
    """Find the faults of one adaptive form's records, by their numbers.

    A record with no start is checked as if it began now. Until the bank has a version, its forms
    choose no items, so its records are history to calibrate on.
    """
    begun = starts.find(connection, bank, form_id, [record.id for record in stored])
    by_version, faults = defaultdict(list), {}
    for record in stored:
        start = starts.under(begun.get(record.id, ()), record.pinned_version)
        if version := start.version if start else record.pinned_version or bank.active_version:
            by_version[version].append((record, start))
    for version, pairs in by_version.items():
        scorer = scorers.get(connection, bank, version)
        sheets = queries.sheets_as_sent([record for record, _ in pairs])
        marked, shown = scorer.mark(sheets), sheets.as_shown
        for at, (first, end) in enumerate(pairwise(sheets.offsets.tolist())):
            record, start = pairs[at]
            try:
                frozen = as_begun(connection, bank, scorer, form_id, start)
                lot = frozen.lot(record.id, start.earlier if start else ())
                fault = replay.fault(frozen.form, marked.take([at]), shown[first:end] - first, lot)
            except (Conflict, InvalidResponses):  # the version cannot give the form, or the item
                fault = "items"
            if fault:
                faults[record.number] = str(fault)
    return faults


def as_begun(
    connection: sa.Connection, bank: Bank, scorer: VersionScorer, form_id: str, start: Start | None
) -> FrozenForm:
    """Return the form as it was at a sitting's start, or with no start, as it is now."""
    forms = scorer.adaptive
    if start:
        return forms.frozen.get((form_id, start.terms)) or forms.freeze(
            form_id, starts.read_terms(connection, bank, form_id, start.terms)
        )
    forms.make_ready(form_id)
    if (ready := forms.ready[form_id]).needs_tuning:
        ready.adopt(tunings.latest(connection, bank.uuid, scorer.version.version, form_id))
    return forms.freeze(form_id, ready.terms)
