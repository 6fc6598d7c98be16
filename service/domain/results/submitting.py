"""Storing sittings and issuing their scores. Every function here needs the bank locked."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from ogive.service.domain.access import audit
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.delivery import checks, starts, time_outs
from ogive.service.domain.records import from_json, holds, queries, store, validation
from ogive.service.domain.records.sheets import AnswerSheets
from ogive.service.domain.records.store import Stored
from ogive.service.domain.records.submission import RecordDetails
from ogive.service.domain.records.tables import records
from ogive.service.domain.results import issuing, ledger
from ogive.service.domain.results.decisions import Intent
from ogive.service.domain.results.issuing import Issuer, Plan
from ogive.service.domain.results.schemas import (
    Receipt,
    StoreOptions,
    SubmitOptions,
    SubmittedRecord,
)
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.domain.versions import activation
from ogive.service.domain.webhooks.outbox import Outbox
from ogive.service.kit.bulk import is_among
from ogive.service.kit.errors import Cure, Faults, Invalid


class Submitter(NamedTuple):
    """Stores what one caller sends, within one transaction."""

    connection: sa.Connection
    scorers: Scorers
    outbox: Outbox
    caller: Caller
    bank: Bank

    def submit(
        self, sent: Sequence[SubmittedRecord], options: SubmitOptions
    ) -> list[tuple[Receipt, bool]]:
        """Store sittings and issue their scores. Each receipt comes with whether it is new.

        Errors omit the record's index, since each sitting was a separate request.
        """
        connection, scorers, outbox, caller, bank = self
        catalogue, details = scorers.catalogue(connection, bank), from_json.details(sent, "")
        validation.check_details(details, len(sent), faults := Faults())
        sheets = validation.check(from_json.submission(sent, ""), catalogue, faults, to_store=True)
        timed_out = [at for at, sitting in enumerate(sent) if sitting.get("timed_out")]
        if any(sent[at].get("form_id") not in catalogue.adaptive_forms for at in timed_out):
            message = "Only an adaptive form takes this. On another, send the rest as not_reached."
            raise Invalid.at("timed_out", "conflicting_fields", message)
        stored, _ = self.store(details, sheets, options, timed_out=timed_out)
        found = queries.by_id(connection, bank, details.ids)
        sittings = [found[record_id] for record_id in details.ids]
        for at in stored.changed:
            number = sittings[at].number
            audit.record(
                connection, caller.key_id, "record.replaced", bank.id, record_number=number
            )

        issuer, new = Issuer(connection, scorers, bank), {sittings[at].number for at in stored.new}
        plans = issuer.plan(issuer.read(sittings, new), Intent("submitted"))
        issuing.apply(connection, outbox, bank, [plan.change for plan in plans])
        receipts = [receipt(plan, bank) for plan in plans]
        for plan, given in zip(plans, receipts, strict=True):
            given.score = given.score and (plan.case.first or given.score)  # for a retry
        pairs = list(zip(sittings, receipts, strict=True))
        issuer.explain_scores(
            [(r, given.score) for r, given in pairs if given.score], options.include
        )
        return [(given, record.number in new) for record, given in pairs]

    def store(
        self,
        details: RecordDetails,
        sheets: AnswerSheets,
        options: StoreOptions,
        upload: int | None = None,
        timed_out: Collection[int] = (),
    ) -> tuple[Stored, int]:
        """Store records with their version and their holds. Also counts the new holds asked for.

        `timed_out` has the positions of the adaptive sittings that are said to be out of time.
        """
        connection, scorers, outbox, caller, bank = self
        if upload:  # it may have added items, which must not be kept if it rolls back
            scorers = Scorers()
        if options.replace:
            caller.require("score")
        if options.version is not None:
            activation.check_pin(connection, bank, caller, options.version)
        sheets = time_outs.completed(
            connection, scorers, bank, details.ids, sheets, options.version, timed_out
        )
        form_ids, begun_under = sheets.form_ids or [None] * len(sheets), {}
        if sheets.form_ids and not options.version:
            otherwise = None if upload else bank.active_version
            begun_under = self._begun_under(scorers, details.ids, form_ids, otherwise)
        stored = store.store(
            connection,
            bank,
            details,
            sheets,
            caller,
            replace=options.replace,
            pinned_version=options.version,
            begun_under=begun_under,
            upload=upload,
        )
        if options.version and stored.unchanged:
            moved = self._pin_again(details, options.version, options.replace, upload)
            stored = Stored(stored.new, stored.changed + moved, stored.unchanged - len(moved))
        new, changed = (
            {details.ids[at]: form_ids[at] for at in places}
            for places in (stored.new, stored.changed)
        )
        # A retry changes nothing, so it is not checked, and undoes no release.
        checks.hold_or_lift(connection, scorers, bank, new)
        if failed := checks.hold_or_lift(connection, scorers, bank, changed, revised=True):
            ledger.withdraw(connection, outbox, bank, is_among(records.c.number, failed), "held")
        if not (options.hold or options.hold_reason):
            return stored, 0
        reason, sent = options.hold_reason or holds.NO_REASON, queries.named(bank.uuid, details.ids)
        placed = holds.place(connection, sent, reason, upload, is_retry=True)
        if changed:
            placed += holds.place(connection, queries.named(bank.uuid, [*changed]), reason, upload)
        if len(stored.new) < len(details.ids):
            ledger.withdraw(connection, outbox, bank, sent & records.c.held, "held")
        return stored, placed

    def _begun_under(
        self,
        scorers: Scorers,
        ids: Sequence[str],
        form_ids: Sequence[str | None],
        otherwise: int | None,
    ) -> dict[str, int]:
        """Find the version that chose each sitting's items, where its form chooses them."""
        (connection, _, _, caller, bank), found = self, dict[str, int]()
        for form_id in checks.checked_forms(scorers.catalogue(connection, bank), form_ids):
            own = [each for each, name in zip(ids, form_ids, strict=True) if name == form_id]
            found |= dict.fromkeys(own, otherwise) if otherwise else {}
            for record_id, begun in starts.find(connection, bank, form_id, own).items():
                found[record_id] = begun[0].version
        for version in {*found.values()} - {bank.active_version or 0}:
            activation.check_pin(connection, bank, caller, version)
        return found

    def _pin_again(
        self, details: RecordDetails, version: int, replace: bool, upload: int | None
    ) -> list[int]:
        """Revise the stored records to which this version is news, and return their positions.

        One that has been issued a level is revised only with `replace`.
        """
        connection, scorers, _, _, bank = self
        issuer, adaptive = (
            Issuer(connection, scorers, bank),
            scorers.catalogue(connection, bank).adaptive_forms,
        )
        others = records.c.pinned_version.is_distinct_from(version)
        sent = queries.select(bank, queries.named(bank.uuid, details.ids), others)
        edition, position = (
            issuer.editions.edition_of(version),
            {i: at for at, i in enumerate(details.ids)},
        )
        moved = {
            position[case.record.id]: (case.record.number, case.issued and case.issued.get("level"))
            for cases in issuer.cases(sent)
            for case in cases
            if case.past.edition != edition or case.record.form_id in adaptive
        }
        message = "The record has been given its result under another version."
        cure = Cure("replace", "true", f"to score it as given under version {version}")
        judged, faults = [at for at, (_, level) in moved.items() if level and not replace], Faults()
        faults.add_each("record_exists", judged, lambda at: (message, details.place(at), cure))
        faults.raise_any(store.RecordExists)
        if numbers := [number for number, _ in moved.values()]:
            store.revise(connection, numbers, pinned_version=version, upload=upload)
        return list(moved)


def receipt(plan: Plan, bank: Bank) -> Receipt:
    """Tell the sender a record's score, or why it has none."""
    outcome, has_version = plan.decision.outcome, bank.active_version or plan.case.past.edition
    holding = plan.case.past.holds - plan.decision.released
    return Receipt.model_construct(
        id=plan.case.record.id,
        score=plan.decision.score,
        voided=outcome == "voided",
        held=outcome == "held",
        hold_reason=min(holding.intersection(checks.REASONS.values()), default=None),
        pending=plan.case.record.pending,
        uncalibrated=outcome == "uncalibrated" and bool(has_version),
    )
