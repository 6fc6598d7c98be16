"""Storing sittings and issuing their scores. Every function here needs the bank locked."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from ogive.service.domain.access import audit
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import from_json, queries, store, validation
from ogive.service.domain.records.schemas import NewRecord
from ogive.service.domain.records.sheets import Sheets
from ogive.service.domain.records.submission import Heads
from ogive.service.domain.scores import issuing, ledger
from ogive.service.domain.scores.decisions import Decision, Occasion
from ogive.service.domain.scores.issuing import Issuer
from ogive.service.domain.scores.schemas import StoreOptions, SubmitOptions
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.domain.versions import activation
from ogive.service.domain.webhooks.outbox import Outbox
from ogive.service.kit.errors import Faults


class Submitted(NamedTuple):
    decision: Decision
    is_new: bool


def submit(
    connection: sa.Connection,
    scorers: Scorers,
    outbox: Outbox,
    caller: Caller,
    bank: Bank,
    sent: Sequence[NewRecord],
    options: SubmitOptions,
) -> list[Submitted]:
    """Each came in a request of its own, so a fault's place does not name the record."""
    catalogue, heads = scorers.catalogue(connection, bank), from_json.heads(sent, "")
    validation.check_heads(heads, len(sent), faults := Faults())
    sheets = validation.check(from_json.submission(sent, ""), catalogue, faults, to_store=True)
    stored = store_records(connection, caller, bank, heads, sheets, options)
    # Only the version that chose an adaptive sitting's items can say whether it reached a stop.
    adaptive = [
        sent[at]["id"] for at in stored.new if sent[at].get("form_id") in catalogue.adaptive_forms
    ]
    pin = options.version or bank.active_version
    issuing.mark_unscored(connection, bank, adaptive, pin=pin, hold=False)
    found, new = queries.by_id(connection, bank, heads.ids), set(stored.new)
    records = [found[record_id] for record_id in heads.ids]
    for at in stored.changed:
        number = records[at].number
        audit.record(connection, caller.key_id, "record.replaced", bank.id, record_number=number)

    issuer = Issuer(connection, scorers, bank)
    cases = [issuer.case(record, () if at in new else None) for at, record in enumerate(records)]
    decisions = issuer.decide(cases, Occasion("submitted", bank.active_version))
    decided = list(zip(records, decisions, strict=True))
    entries = [ledger.entry(r, made.score, made.reason) for r, made in decided if made.reason]
    ledger.append(connection, outbox, bank, entries, are_first=len(new) == len(sent))
    issuer.explain_scores([(r, made.score) for r, made in decided if made.score], options.include)
    return [Submitted(decision, at in new) for at, decision in enumerate(decisions)]


def store_records(
    connection: sa.Connection,
    caller: Caller,
    bank: Bank,
    heads: Heads,
    sheets: Sheets,
    options: StoreOptions,
) -> store.Stored:
    if options.replace:
        caller.require("score")
    if options.version is not None:
        activation.check_pin(connection, bank, caller, options.version)
    stored = store.store(
        connection, bank, heads, sheets, replace=options.replace, pinned_version=options.version
    )
    pin = options.version if stored.unchanged else None
    issuing.mark_unscored(connection, bank, heads.ids, pin=pin, hold=options.hold)
    return stored
