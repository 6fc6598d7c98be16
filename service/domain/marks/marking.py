"""Storing late marks. A sitting's last one issues its score."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from ogive.engine.arrays import Indices
from ogive.service.domain.access import audit
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import marks, queries, store
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.sheets import AnswerSheets
from ogive.service.domain.records.submission import PENDING, RecordDetails
from ogive.service.domain.results import issuing
from ogive.service.domain.results.decisions import Intent
from ogive.service.domain.results.issuing import Issuer
from ogive.service.domain.results.schemas import MarksStored
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.domain.webhooks.outbox import Outbox
from ogive.service.kit.bulk import in_chunks
from ogive.service.kit.errors import Conflict, Cure, Described, Faults


class AlreadyMarked(Conflict):
    code = "already-marked"


class Marker(NamedTuple):
    """Stores the marks that one caller sends, within one transaction on a locked bank."""

    connection: sa.Connection
    scorers: Scorers
    outbox: Outbox
    caller: Caller
    bank: Bank

    def mark(
        self, details: RecordDetails, given: AnswerSheets, replace: bool, upload: int | None = None
    ) -> MarksStored:
        """Store all of the marks or none, and issue the scores that were waiting for them."""
        connection, scorers, outbox, caller, bank = self
        if replace:
            caller.require("score")
        if given.doubts:
            given.doubts.raise_any()
        stored = self._records(details)
        sheets = queries.sheets_as_sent(stored)
        news = self._news(details, sheets, given, replace)
        changes = np.count_nonzero(sheets.outcome[news.target] != PENDING)
        marks.copy(sheets, given, news)
        described = RecordDetails(
            details.ids,
            [record.examinee_id for record in stored],
            [record.local_time for record in stored],
            [record.attributes for record in stored],
            details.place,
        )
        changed = store.store(
            connection, bank, described, sheets, caller, replace=True, upload=upload
        ).changed
        if changes:
            audit.record(connection, caller.key_id, "marks.replaced", bank.id, count=int(changes))

        done = MarksStored(marks=len(news.target), records=len(changed))
        issuer = Issuer(connection, scorers, bank)
        for part in in_chunks(sorted(stored[at].number for at in changed)):
            revised = list(queries.by_number(connection, part).values())
            plans = issuer.plan(issuer.read(revised), Intent("marked"))
            issuing.apply(connection, outbox, bank, [plan.change for plan in plans])
            done.issued += sum(plan.decision.outcome in ("issued", "kept") for plan in plans)
            done.pending += sum(record.pending for record in revised)
            done.level_changes += filter(None, (plan.level_change for plan in plans))
        return done

    def _records(self, details: RecordDetails) -> list[StoredRecord]:
        found, faults = queries.by_id(self.connection, self.bank, details.ids), Faults()
        faults.add_each(
            "unknown_record",
            [at for at, record_id in enumerate(details.ids) if record_id not in found],
            lambda at: (f"The bank has no record {details.ids[at]!r}.", details.place(at)),
        )
        faults.raise_any()
        stored = [found[record_id] for record_id in details.ids]
        named = zip(details.examinee_ids, stored, strict=True)
        faults.add_each(
            "other_examinee",
            [at for at, (who, it) in enumerate(named) if who not in (None, it.id, it.examinee_id)],
            lambda at: (
                f"The record {details.ids[at]!r} is not this examinee's.",
                details.place(at),
            ),
        )
        faults.raise_any()
        return stored

    def _news(
        self, details: RecordDetails, sheets: AnswerSheets, given: AnswerSheets, replace: bool
    ) -> marks.Pairs:
        """Find the marks that change something, and refuse those that may not."""
        items, record = self.scorers.catalogue(self.connection, self.bank).items, given.record
        faults, pairs = Faults(), marks.pair(sheets, given)

        def refuse(
            code: str, entries: Indices, why: Callable[[str, str], str], *cures: Cure
        ) -> None:
            def described(entry: int) -> Described:
                whose = int(record[entry])
                message = why(details.ids[whose], items[given.slot[entry]].id)
                return message, details.place(whose), *cures

            faults.add_each(code, entries, described)

        refuse(
            "not_in_record",
            np.setdiff1d(np.flatnonzero(given.outcome != PENDING), pairs.source),
            "The record {!r} has no response to {!r}, so there is nothing to mark.".format,
        )
        faults.raise_any()
        differs = marks.differ(sheets, given, pairs)
        if not replace:
            # A repeat is let pass only from a key that knows the record, or it could guess answers.
            known = queries.known_to(self.connection, self.bank, self.caller, details.ids)
            is_known = np.array([each in known for each in details.ids], bool)[record[pairs.source]]
            refuse(
                "already_marked",
                pairs.source[(sheets.outcome[pairs.target] != PENDING) & (differs | ~is_known)],
                "The record {!r} already has a mark for {!r}.".format,
                Cure("replace", "true", "to change it"),
            )
            faults.raise_any(AlreadyMarked)
        return pairs.where(differs)
