"""All that a bank holds on one examinee. What a record held under another id is left out."""

from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json

from ogive.service.domain.access.caller import Caller
from ogive.service.domain.analyses.security import own_findings
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.personal_data import mentions
from ogive.service.domain.personal_data.schemas import Hold, PersonalData, RunLevelChange
from ogive.service.domain.records import queries
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.tables import holds, records, revisions
from ogive.service.domain.results import ledger
from ogive.service.domain.results.tables import scores
from ogive.service.domain.webhooks.tables import deliveries


def gather(
    connection: sa.Connection, bank: Bank, catalogue: Catalogue, caller: Caller, examinee_id: str
) -> PersonalData:
    """Read an examinee's records, scores, holds, level changes, undelivered events and findings."""

    def theirs(table: sa.Table) -> sa.Select[Any]:
        whose = table.c.bank == bank.uuid, table.c.examinee_id == examinee_id
        return table.select().where(*whose).order_by(table.c.number)

    latest = queries.select(bank, records.c.examinee_id == examinee_id)
    stored = list(map(StoredRecord._make, connection.execute(latest)))
    findings = own_findings.of_examinee(connection, bank, examinee_id, {r.id for r in stored})
    earlier = sa.select(revisions.c.record, revisions.c.revision).join(records)
    past = connection.execute(
        earlier.where(records.c.bank == bank.uuid, revisions.c.examinee_id == examinee_id)
    ).all()
    now = queries.by_number(connection, [number for number, _ in past])
    stored += [queries.revision(connection, now[number], revision) for number, revision in past]
    held = latest.join(holds).with_only_columns(
        records.c.id.label("record_id"),
        sa.func.nullif(holds.c.reason, "").label("reason"),
        *holds.c["placed_at", "released_at"],
    )
    events = {row.event_id: row.body for row in connection.execute(theirs(deliveries))}
    return PersonalData(
        bank_id=bank.id,
        examinee_id=examinee_id,
        records=[
            queries.as_sent(record, catalogue)
            for record in sorted(stored, key=lambda record: (record.number, record.revision))
        ],
        scores=list(map(ledger.issued, connection.execute(theirs(scores)))),
        holds=[
            Hold(**row._mapping) for row in connection.execute(held.order_by(holds.c.placed_at))
        ],
        level_changes=[
            RunLevelChange(**change, scoring_run_id=run)
            for run, result in mentions.run_results(connection, bank)
            for change in result["level_changes"]
            if change["examinee_id"] == examinee_id
        ],
        webhook_events=list(map(from_json, events.values())),
        security_findings=list(findings) if caller.may("admin") else None,
    )
