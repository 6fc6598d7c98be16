"""Holding and voiding records, and bringing them back. Everything here needs the bank locked."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import holds, queries, store
from ogive.service.domain.records.queries import Condition
from ogive.service.domain.records.tables import records
from ogive.service.domain.results import issuing, ledger
from ogive.service.domain.results.decisions import Intent
from ogive.service.domain.results.issuing import Issuer, Plan
from ogive.service.domain.results.schemas import Reason, RecordsChanged, Return
from ogive.service.domain.results.tables import scores
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.domain.webhooks.outbox import Outbox
from ogive.service.kit.bulk import in_chunks, is_among


class Withholder(NamedTuple):
    """Acts on the records with the given numbers, within one transaction."""

    connection: sa.Connection
    scorers: Scorers
    outbox: Outbox
    bank: Bank

    def hold(self, numbers: Sequence[int], reason: str | None, note: str | None) -> RecordsChanged:
        """Hold records, and withdraw any scores that they have."""
        which = is_among(records.c.number, numbers)
        placed = holds.place(self.connection, which, reason or holds.NO_REASON)
        withdrawn = ledger.withdraw(self.connection, self.outbox, self.bank, which, "held", note)
        return RecordsChanged(changed=placed, issued=0, withdrawn=withdrawn, level_changes=[])

    def void(self, numbers: Sequence[int], note: str | None) -> RecordsChanged:
        """Void records. Each gets an entry in its history, whether or not it had a score."""
        changed = self._numbers(is_among(records.c.number, numbers) & ~records.c.voided)
        which = is_among(records.c.number, changed)
        store.update(self.connection, which, voided=True)
        withdrawn = ledger.withdraw(self.connection, self.outbox, self.bank, which, "voided", note)
        self._note_those_with_no_entry(which, "voided", note)
        return RecordsChanged(changed=len(changed), issued=0, withdrawn=withdrawn, level_changes=[])

    def release(self, numbers: Sequence[int], reasons: frozenset[str], how: Return) -> list[Plan]:
        """Release these holds, and give the due score to the records that have no other."""
        return self._settle(numbers, Intent("released", release=reasons), how)

    def reinstate(self, numbers: Sequence[int], how: Return) -> list[Plan]:
        """Undo voiding. A record that had a score, or whose peers have one, gets its due score."""
        changed = self._numbers(is_among(records.c.number, numbers) & records.c.voided)
        which = is_among(records.c.number, changed)
        store.update(self.connection, which, voided=False)
        plans = self._settle(changed, Intent("reinstated"), how)
        self._note_those_with_no_entry(which, "reinstated", how.note)
        return plans

    def _numbers(self, which: Condition) -> list[int]:
        query = sa.select(records.c.number).where(which).order_by(records.c.number)
        return list(self.connection.scalars(query))

    def _settle(self, numbers: Sequence[int], intent: Intent, how: Return) -> list[Plan]:
        issuer, plans = Issuer(self.connection, self.scorers, self.bank), []
        for part in in_chunks(numbers):
            cases = issuer.read(list(queries.by_number(self.connection, part).values()))
            plans += (made := issuer.plan(cases, intent._replace(keep_passes=how.keep_passes)))
            changes = [plan.change for plan in made]
            issuing.apply(self.connection, self.outbox, self.bank, changes, how.note)
        return plans

    def _note_those_with_no_entry(self, which: Condition, reason: Reason, note: str | None) -> None:
        lacks = scores.c.reason.is_distinct_from(reason)
        ledger.append_empty(self.connection, self.outbox, self.bank, which & lacks, reason, note)


def summary(plans: Sequence[Plan], changed: int) -> RecordsChanged:
    """Sum up the plans of a release or a reinstatement."""
    return RecordsChanged(
        changed=changed,
        issued=sum(plan.decision.outcome in ("issued", "kept") for plan in plans),
        withdrawn=0,
        level_changes=list(filter(None, (plan.level_change for plan in plans))),
    )
