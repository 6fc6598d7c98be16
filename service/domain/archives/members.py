"""The files of an archive: the table behind each, and what is left out and why.

A test fails until every table and column of the database is accounted for here.
"""

from typing import Any, NamedTuple

import sqlalchemy as sa

from ogive.service.domain.access.tables import audit_log
from ogive.service.domain.archives import rows
from ogive.service.domain.banks.schemas import MAX_ITEMS, Bank
from ogive.service.domain.banks.tables import banks, items, replies
from ogive.service.domain.delivery.tables import starts, terms, tunings
from ogive.service.domain.forms.schemas import MAX_FORMS
from ogive.service.domain.forms.tables import forms
from ogive.service.domain.jobs.tables import jobs
from ogive.service.domain.records.tables import holds, records, revisions, uploads
from ogive.service.domain.reports.tables import brandings, signers
from ogive.service.domain.results.tables import scores
from ogive.service.domain.versions.tables import versions
from ogive.service.domain.webhooks.tables import webhooks

Values = dict[str, Any]  # of one line, by field


class Member(NamedTuple):
    """One file of JSON Lines, with a line for each of a bank's rows in a table."""

    name: str
    table: sa.Table
    shape: Any
    order: tuple[str, ...]
    at_once: int = 1000  # rows in memory while it is written; few where one can be large
    most: int | None = None  # lines

    @property
    def fields(self) -> list[str]:
        """The fields of a line, which are named after the table's columns."""
        return list(self.shape.__annotations__)

    def select(self, bank: Bank) -> sa.Select[Any]:
        """Make the query for a bank's lines, in their order."""
        columns = self.table.c
        query = sa.select(*columns[*self.fields]).order_by(*columns[self.order])
        if self.table is banks:
            return query.where(columns.uuid == bank.uuid)
        if self.table is audit_log:
            return query.where(columns.bank_id == bank.id, columns.number > _last_deletion(bank))
        if self.table is replies:  # a webhook's stands for its secret
            query = query.where(columns.reply["webhook_id"].as_string().is_(None))
        if "record" in columns:
            return query.join(records).where(records.c.bank == bank.uuid)
        return query.where(columns.bank == bank.uuid)


def _last_deletion(bank: Bank) -> sa.ScalarSelect[int]:
    """Select where the log of an earlier bank with this id ends. It was perhaps someone else's."""
    log = audit_log.alias()
    latest = sa.select(sa.func.coalesce(sa.func.max(log.c.number), 0))
    return latest.where(log.c.bank_id == bank.id, log.c.action == "bank.deleted").scalar_subquery()


BANK = Member("bank.jsonl", banks, rows.BankLine, ("id",), most=1)
ITEMS = Member("items.jsonl", items, rows.ItemLine, ("slot",), most=MAX_ITEMS)
FORMS = Member("forms.jsonl", forms, rows.FormLine, ("id",), 100, MAX_FORMS)
BRANDING = Member("branding.jsonl", brandings, rows.BrandingLine, ("bank",), most=1)
VERSIONS = Member("versions.jsonl", versions, rows.VersionLine, ("version",), 1)
TUNINGS = Member("tunings.jsonl", tunings, rows.TuningLine, ("version", "form_id", "number"), 10)
TERMS = Member("terms.jsonl", terms, rows.TermsLine, ("form_id", "digest"), 10)
STARTS = Member("starts.jsonl", starts, rows.StartLine, ("form_id", "begun_at"))
UPLOADS = Member("uploads.jsonl", uploads, rows.UploadLine, ("number",))
RECORDS = Member("records.jsonl", records, rows.RecordLine, ("number",))
REVISIONS = Member("revisions.jsonl", revisions, rows.RevisionLine, ("record", "revision"))
HOLDS = Member("holds.jsonl", holds, rows.HoldLine, ("record", "placed_at"))
SIGNERS = Member("report_links.jsonl", signers, rows.SignerLine, ("record", "id"))
SCORES = Member("scores.jsonl", scores, rows.ScoreLine, ("number",))
JOBS = Member("jobs.jsonl", jobs, rows.JobLine, ("number",), 1)
REPLIES = Member("replies.jsonl", replies, rows.ReplyLine, ("key",), 1)
AUDIT_LOG = Member("audit_log.jsonl", audit_log, rows.AuditLine, ("number",), 20)
WEBHOOKS = Member("webhooks.jsonl", webhooks, rows.WebhookLine, ("created_at",), most=100)

# These say what the exam is. The others say who sat it, and what was done.
EXAM = BANK, ITEMS, FORMS, BRANDING, VERSIONS, TUNINGS
HISTORY = (
    *(TERMS, STARTS, UPLOADS, RECORDS, REVISIONS, HOLDS, SIGNERS),
    *(SCORES, JOBS, REPLIES, AUDIT_LOG, WEBHOOKS),
)

# Besides the `bank` of each table.
COLUMNS_LEFT_OUT = {
    "banks": {
        *("uuid", "items_revision", "restored_at"),  # the restored bank has its own
        *("item_count", "record_count", "webhook_count"),  # counted again
    },
    "scores": {"number", "kept_against", "version", "level", "reported"},  # made again
    "jobs": {"number", "starts", "committed"},  # the last two matter only while it runs
    "audit_log": {"number", "bank_id"},
    # A copy must not speak to the original's receivers, so an address is only reported.
    "webhooks": {
        *("id", "secret", "old_secret", "old_secret_until", "status"),
        *("failures", "last_error", "due_at", "created_at"),
    },
}
TABLES_LEFT_OUT = {
    *("api_keys", "key_requests", "console_sessions", "worker_heartbeats"),  # the server's own
    "webhook_deliveries",  # the original goes on trying them
}


def included(with_records: bool) -> tuple[Member, ...]:
    """List the files of a whole archive, or of one without records."""
    return EXAM + HISTORY if with_records else EXAM
