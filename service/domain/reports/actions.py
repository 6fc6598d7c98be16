"""A candidate's report, its branding, and the links that open it."""

from datetime import datetime, timedelta
from typing import NamedTuple

from ogive.service.domain.access import audit
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import queries
from ogive.service.domain.reports import branding, links
from ogive.service.domain.reports.schemas import Branding, NewReportLink
from ogive.service.domain.results.actions import get_current_score, get_reported_score
from ogive.service.domain.results.schemas import IssuedScore
from ogive.service.domain.scoring.schemas import Score
from ogive.service.domain.services import Services, bank_query
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.database import now
from ogive.service.kit.errors import Conflict, NotFound


class Report(NamedTuple):
    bank: Bank
    version: Version
    entry: IssuedScore
    score: Score
    branding: Branding

    @property
    def name(self) -> str | None:
        return branding.name_in(self.branding, self.entry.attributes)


get_branding = bank_query(branding.get)


def set_branding(services: Services, caller: Caller, bank_id: str, new: Branding) -> Branding:
    with services.changing(bank_id) as (connection, bank):
        before = dict(branding.get(connection, bank))
        if changed := [name for name, value in new if value != before[name]]:
            branding.save(connection, bank, new)
            audit.record(connection, caller.key_id, "branding.saved", bank.id, changed=changed)
    return new


def get_report(services: Services, bank_id: str, record_id: str) -> Report:
    bank, version, entry, score = get_reported_score(services, bank_id, record_id)
    with services.database.read() as connection:
        return Report(bank, version, entry, score, branding.get(connection, bank))


def create_report_link(
    services: Services, caller: Caller, bank_id: str, record_id: str, new: NewReportLink
) -> tuple[str, datetime]:
    """The token, and when it expires. A record with no score has no report to link to."""
    get_current_score(services, caller, bank_id, record_id, ())
    expires_at = (now() + timedelta(seconds=new.expires_in + 1)).replace(microsecond=0)
    with services.changing(bank_id) as (connection, bank):
        record = queries.find(connection, bank, record_id)
        details = {"record_number": record.number, "expires_at": expires_at.isoformat()}
        audit.record(connection, caller.key_id, "report_link.created", bank.id, **details)
        return links.sign(connection, record, expires_at), expires_at


def withdraw_report_links(services: Services, caller: Caller, bank_id: str, record_id: str) -> None:
    with services.changing(bank_id) as (connection, bank):
        record = queries.find(connection, bank, record_id)
        if links.withdraw(connection, record):
            action = "report_links.withdrawn"
            audit.record(connection, caller.key_id, action, bank.id, record_number=record.number)


def open_report_link(services: Services, token: str) -> Report:
    """The score that is in force now, which may have replaced the one that was first sent."""
    with services.database.read() as connection:
        target = links.verify(connection, token)
    try:
        report = get_report(services, target.bank_id, target.record_id)
    except (NotFound, Conflict):  # whether it is voided or held is for the exam's staff to tell
        raise NotFound("This report is not available at present.") from None
    whose = report.entry.record_number, report.entry.examinee_id
    if whose != (target.record_number, target.examinee_id):  # it changed between the two reads
        raise links.dead()
    return report
