"""Whether a dry run still tells what the same run would do."""

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.banks.tables import replies
from ogive.service.domain.jobs.jobs import summary
from ogive.service.domain.jobs.schemas import UNFINISHED, StoredJob
from ogive.service.domain.jobs.tables import jobs
from ogive.service.domain.records.selection import matching
from ogive.service.domain.records.tables import records
from ogive.service.domain.results.schemas import ScoringRun, ScoringRunRequest
from ogive.service.domain.results.tables import scores
from ogive.service.kit.errors import Conflict


def refuse_if_stale(connection: sa.Connection, bank: Bank, request: ScoringRunRequest) -> None:
    """Refuse to confirm a preview whose records have changed. Later sittings do not matter."""
    waiting = sa.select(jobs.c.request).where(
        jobs.c.bank == bank.uuid, jobs.c.kind == ScoringRun.kind, jobs.c.status.in_(UNFINISHED)
    )
    if not all(other["dry_run"] for other in connection.scalars(waiting)):
        raise Conflict("Another run is issuing scores. When it has ended, preview this one again.")
    changed = (
        sa.select(scores.c.number)
        .join(records, records.c.number == scores.c.record_number)
        .where(scores.c.bank == bank.uuid, scores.c.current, *matching(bank, request))
        .where(scores.c.issued_at >= request.stored_before)
        .where(records.c.stored_at < request.stored_before)
    )
    if connection.execute(changed.limit(1)).first():
        raise Conflict(
            "Some of these records have been scored, held or voided since the preview, so "
            "it may no longer be right. Preview it again."
        )


def confirmation_key(preview_id: str) -> str:
    """Give the Idempotency-Key under which a preview is confirmed, so that twice is once."""
    return f"confirms {preview_id}"


def confirming_run(connection: sa.Connection, bank: Bank, preview_id: str) -> StoredJob | None:
    """Find the run that was started by confirming a preview, if it has been confirmed."""
    own = replies.c.bank == bank.uuid, replies.c.key == confirmation_key(preview_id)
    run_id = connection.scalar(sa.select(replies.c.reply["id"].as_string()).where(*own))
    return summary(connection, run_id) if run_id else None
