"""Taking an upload back: its new records go, and those that it replaced are restored."""

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.delivery import checks
from ogive.service.domain.records import holds, queries, store, uploads
from ogive.service.domain.records.tables import records, revisions
from ogive.service.domain.records.tables import uploads as upload_rows
from ogive.service.domain.results import issuing, ledger, outstanding
from ogive.service.domain.results.decisions import Intent
from ogive.service.domain.results.issuing import Issuer
from ogive.service.domain.results.schemas import UploadUndone
from ogive.service.domain.results.tables import scores
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.domain.webhooks.outbox import Outbox
from ogive.service.kit.bulk import in_chunks, is_among
from ogive.service.kit.database import now
from ogive.service.kit.errors import Conflict


def undo(
    connection: sa.Connection, scorers: Scorers, outbox: Outbox, bank: Bank, upload_id: str
) -> tuple[UploadUndone, list[int]]:
    """Undo an upload in a locked bank, and return the numbers of the records to delete.

    Each record goes back to its latest revision that no undone upload gave it, and is deleted if
    it has none. So uploads can be undone in any order.
    """
    if (upload := uploads.find(connection, bank, upload_id)).undone_at:
        raise Conflict("This upload has already been undone.")
    this = upload_rows.c.number == upload.number
    connection.execute(upload_rows.update().where(this), {"undone_at": now()})
    sound = sa.select(sa.func.max(revisions.c.revision)).where(
        revisions.c.record == records.c.number, ~uploads.IS_UNDONE
    )
    its_own = sa.select(records.c.number, records.c.upload, sound.scalar_subquery()).where(
        records.c.bank == bank.uuid, uploads.stored_by(upload_id)
    )
    found = connection.execute(its_own).all()
    earlier = {number: to for number, source, to in found if source == upload.number and to}
    made = [number for number, source, to in found if source == upload.number and not to]

    is_made = is_among(records.c.number, made)
    scored = sa.select(sa.func.count()).select_from(ledger.WITH_CURRENT_SCORE)
    undone = UploadUndone(
        scores_deleted=connection.execute(
            scored.where(is_made, outstanding.IS_SCORED)
        ).scalar_one(),
        deleted=len(made),
        restored=len(earlier),
        replaced_since=len(found) - len(earlier) - len(made),
        level_changes=[],
    )
    store.restore(connection, earlier)
    _check_restored(connection, scorers, bank, earlier)
    issuer = Issuer(connection, scorers, bank)
    for part in in_chunks(sorted({*earlier, *holds.take_back(connection, upload.number)})):
        stored = list(queries.by_number(connection, part).values())
        plans = issuer.plan(issuer.read(stored), Intent("restored"))
        issuing.apply(connection, outbox, bank, [plan.change for plan in plans])
        undone.level_changes += filter(None, (plan.level_change for plan in plans))
        unscored = [plan.case.record.number for plan in plans if plan.decision.result is None]
        ledger.withdraw(connection, outbox, bank, is_among(records.c.number, unscored), "restored")
    return undone, made


def _check_restored(
    connection: sa.Connection, scorers: Scorers, bank: Bank, earlier: dict[int, int]
) -> None:
    """Check restored records against their forms, unless that revision was issued a score."""
    issued = sa.select(scores.c.record_number, scores.c.revision).where(
        scores.c.version.is_not(None), scores.c.reason != "withheld"
    )
    for part in in_chunks([*earlier]):
        entries = connection.execute(issued.where(is_among(scores.c.record_number, part)))
        accepted = {number for number, revision in entries if earlier[number] == revision}
        form_ids = {each.id: each.form_id for each in queries.by_number(connection, part).values()}
        checks.hold_or_lift(connection, scorers, bank, form_ids, revised=True, accepted=accepted)
