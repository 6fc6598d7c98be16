"""Holding the sittings that their forms could not have given. It needs the bank locked.

Each kind of form that chooses a sitting's items has one function in `_check_for`.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import sqlalchemy as sa

from ogive.service.domain.banks.catalogue import Catalogue, FormItems
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.delivery import draws, replays
from ogive.service.domain.records import holds, queries
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.tables import records
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.kit.bulk import in_chunks, is_among

# The reasons for these holds, by what is wrong with the sitting.
REASONS = {
    "items": "not the form's items",
    "schedule": "not the form's key positions",
    "length": "past the form's stop",
}

# Takes the records of one form. Gives a key of `REASONS` for each faulty one, by its number.
Check = Callable[[sa.Connection, Scorers, Bank, str, Sequence[StoredRecord]], Mapping[int, str]]


def _check_for(form: FormItems) -> Check | None:
    return replays.check if form.adaptive else draws.check if form.drawn else None


def checked_forms(catalogue: Catalogue, form_ids: Iterable[str | None]) -> dict[str, Check]:
    """Pick out the forms that choose their sittings' items, each with its check."""
    named = filter(None, set(form_ids))
    return {name: check for name in named if (check := _check_for(catalogue.forms[name]))}


def hold_or_lift(
    connection: sa.Connection,
    scorers: Scorers,
    bank: Bank,
    form_ids: Mapping[str, str | None],
    *,
    revised: bool = False,
    accepted: Collection[int] = (),
) -> list[int]:
    """Check records that have just been written, and return the numbers of those that fail.

    `form_ids` has each one's form, by its id. A `revised` record that passes loses these holds.
    Those whose numbers are `accepted` pass unchecked.
    """
    checks = {}
    if any(form_ids.values()):
        checks = checked_forms(scorers.catalogue(connection, bank), form_ids.values())
    ids = [record_id for record_id, name in form_ids.items() if revised or name in checks]
    failed: list[int] = []
    for chunk in in_chunks(ids):
        stored = list(queries.by_id(connection, bank, chunk).values())
        by_form, faults = defaultdict(list), dict[int, str]()
        for record in _not_accepted(connection, stored) if revised else stored:
            if record.number not in accepted:
                by_form[record.form_id].append(record)
        for name in checks.keys() & by_form.keys():
            faults |= checks[name](connection, scorers, bank, name, by_form[name])
        held = [record.number for record in stored if record.held and revised]
        for fault, reason in REASONS.items():
            if mended := [number for number in held if faults.get(number) != fault]:
                holds.lift(connection, mended, reason)
            if numbers := [number for number, own in faults.items() if own == fault]:
                holds.place(connection, is_among(records.c.number, numbers), reason)
        failed += faults
    return failed


def _not_accepted(
    connection: sa.Connection, revised: Sequence[StoredRecord]
) -> Collection[StoredRecord]:
    """Leave out the records that had these same items before, with no such hold.

    Mending a mark changes what the form would have given next, but not what it did give.
    """
    chosen = [record for record in revised if record.form_id]
    earlier = queries.earlier(connection, [record.number for record in chosen])
    reasons = holds.reasons(connection, [record.number for record in chosen if record.held])

    def given(record: StoredRecord) -> tuple[object, ...]:
        return record.form_id, record.pinned_version, queries.sheets_of([record]).slot.tolist()

    return [
        record
        for record in chosen
        if reasons.get(record.number, frozenset()).intersection(REASONS.values())
        or given(record) != given(earlier[record.number, record.revision - 1])
    ]
