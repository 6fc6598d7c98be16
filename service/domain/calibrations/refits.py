"""New curves for a correction's items. One that was fitted under a wrong key describes that key."""

from collections.abc import Iterable
from datetime import datetime

import numpy as np
import sqlalchemy as sa

from ogive import engine
from ogive.engine.analysis.dif.detection import MIN_ANCHORS
from ogive.engine.analysis.score_warnings import absentees
from ogive.engine.errors import TooLittleData, listed
from ogive.engine.responses import is_score
from ogive.service.domain.banks import banks
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.calibrations import baseline
from ogive.service.domain.calibrations.baseline import Baseline
from ogive.service.domain.calibrations.results import result_of
from ogive.service.domain.forms import forms
from ogive.service.domain.records import holds, queries
from ogive.service.domain.records.option_logs import have_orders
from ogive.service.domain.records.sheets import AnswerSheets
from ogive.service.domain.records.submission import CHOSEN
from ogive.service.domain.records.tables import records, revisions
from ogive.service.domain.results import ledger
from ogive.service.domain.versions import corrections, versions
from ogive.service.domain.versions.corrections import Refit
from ogive.service.domain.versions.schemas import Curve, NewVersion
from ogive.service.kit.database import Database
from ogive.service.kit.errors import Conflict, Faults

_ENOUGH_ANSWERS = 50  # to be sure that a key which none of them matches is mistyped


def curves(database: Database, bank_id: str, new: NewVersion) -> Refit:
    """Work out the curves of a correction that has new keys.

    Every item whose keys now mark the calibration's records differently is fitted again, and the
    others are held, so the scale stays. Starting from the calibration each time makes the order
    of corrections irrelevant. An imported curve owes nothing to our keys, and is kept.
    """
    with database.read() as connection:
        bank = banks.find(connection, bank_id)
        catalogue = forms.catalogue(connection, bank)
        parent = versions.as_corrected(connection, bank, new.from_version or 0)
        corrected = corrections.draft(parent, new, catalogue)
        origin = versions.origin(connection, bank, parent.version)
        base = baseline.read(connection, bank, origin.version)
        stored = queries.load(connection, bank)
        fitted_on = queries.load_any(connection, bank, _counted_at(origin.created_at))
    after = catalogue.with_keys(item for item in corrected.items if item.answer_keys)
    _refuse_unchosen_keys(stored, stored.mark(after), after, new.answer_keys)
    marked = new.answer_keys.keys() - {*corrected.excluded, *corrected.credited}
    _refuse_unlogged_responses(stored, Baseline(parent, catalogue).marking(), after, marked)
    renewed = _fit(base, fitted_on, after) if origin.source.kind == "calibration" else []
    by_key = {(curve.item_id, curve.scheduled_options): curve for curve in renewed}
    own = [by_key.get((c.item_id, c.scheduled_options), c) for c in base.version.curves]
    changed = {ours.item_id for ours, old in zip(own, parent.curves, strict=True) if ours != old}
    return Refit(own, sorted(changed), parent.version)


def _counted_at(moment: datetime) -> queries.Condition:
    """The records that a calibration could have used then, whatever has become of them since."""
    had_revision = sa.exists().where(
        revisions.c.record == records.c.number, revisions.c.stored_at <= moment
    )
    was_stored = (records.c.stored_at <= moment) | had_revision
    return was_stored & ~ledger.was_voided_at(moment) & ~holds.had_a_reason_at(moment)


def _fit(base: Baseline, sheets: AnswerSheets, after: Catalogue) -> list[Curve]:
    responses = sheets.mark(after)
    slots = np.unique(sheets.slot[responses.outcome != sheets.mark(base.marking()).outcome])
    remarked = {after.items[slot].id for slot in slots.tolist()}
    if not (stale := remarked & set(+base.calibrated_on())):
        return []
    held = {item.id for item in base.version.items} - remarked - base.reshaped
    held -= {*base.version.excluded_items, *base.version.credited_items}
    if len(held) < MIN_ANCHORS:
        raise Conflict(
            "The new keys mean that these items must be fitted again, and too few other items "
            f"are left to hold the scale: {listed(sorted(stale))}. Fix the keys of the bank's "
            "items, and calibrate again."
        )
    responses = responses.only(held | stale)
    try:
        fit = engine.calibrate(
            responses.without(absentees(responses).repeat(responses.lengths)),
            base.version.model,
            item_models=base.parameters().only(stale).model_names,
            population=engine.PopulationSpec(base.version.population.family),
            anchors=base.parameters().only(held),
            forms=sheets.form_ids,
        )
    except TooLittleData:  # the records that gave the curves are gone, so there are no better ones
        return []
    return [curve for curve in result_of(fit, "").curves if curve.item_id in stale]


def _refuse_unlogged_responses(
    sheets: AnswerSheets, before: Catalogue, after: Catalogue, item_ids: Iterable[str]
) -> None:
    """Refuse new DOMC keys if responses lack their order, and so would keep their old marks."""
    codes, texts = sheets.detail or (np.full(len(sheets.slot), -1), [])
    is_ordered = have_orders(texts)[codes]
    unlogged = np.bincount(
        sheets.slot[is_score(sheets.outcome) & ~is_ordered], None, len(after.items)
    )
    faults = Faults()
    for item_id in sorted(item_ids):
        slot = after.slots[item_id]
        if after.most[slot] and unlogged[slot] and before.keys[slot] != after.keys[slot]:
            message = (
                f"{unlogged[slot]:,} stored responses to {item_id!r} do not give the order of its "
                "options, so they cannot be marked by the new keys. Put the item in credit_items "
                "or exclude_items too."
            )
            faults.add("unlogged_responses", message, {"path": f"answer_keys.{item_id}"})
    faults.raise_any()


def _refuse_unchosen_keys(
    sheets: AnswerSheets, marked: engine.Responses, catalogue: Catalogue, item_ids: Iterable[str]
) -> None:
    chosen, faults = sheets.outcome == CHOSEN, Faults()
    slots, size = sheets.slot[chosen], len(catalogue.items)
    answers = np.bincount(slots, None, size)
    right = np.bincount(slots, marked.outcome[chosen], size)
    for item_id in item_ids:
        if answers[slot := catalogue.slots[item_id]] >= _ENOUGH_ANSWERS and not right[slot]:
            message = (
                f"None of the {answers[slot]:,} stored answers to {item_id!r} matches these keys, "
                "so the keys are probably mistyped. List each key separately, spelt as it is in "
                "examinees' answers."
            )
            faults.add("unchosen_key", message, {"path": f"answer_keys.{item_id}"})
    faults.raise_any()
