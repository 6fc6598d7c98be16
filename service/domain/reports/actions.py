"""A candidate's report, its branding, and the links that open it."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from ogive.service.domain.access import audit
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records import queries
from ogive.service.domain.reports import branding, links
from ogive.service.domain.reports.schemas import Branding, NewReportLink
from ogive.service.domain.results import ledger
from ogive.service.domain.results.actions import get_current_score, get_reported_score
from ogive.service.domain.results.issuing import Issuer
from ogive.service.domain.results.schemas import IssuedScore
from ogive.service.domain.scoring.schemas import Score
from ogive.service.domain.services import Services, bank_query
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.database import now
from ogive.service.kit.errors import Conflict, NotFound


class Report(NamedTuple):
    bank: Bank
    version: Version
    entry: IssuedScore
    score: Score
    branding: Branding
    superseded_by: IssuedScore | None = None  # the next entry, if this one is no longer in force

    @property
    def name(self) -> str | None:
        """The candidate's name, from the attribute that the branding names."""
        return branding.name_in(self.branding, self.entry.attributes)


get_branding = bank_query(branding.get)


def set_branding(services: Services, caller: Caller, bank_id: str, new: Branding) -> Branding:
    """Save the look of a bank's score reports, and log which fields changed."""
    with services.changing(bank_id) as (connection, bank):
        before = dict(branding.get(connection, bank))
        if changed := [name for name, value in new if value != before[name]]:
            branding.save(connection, bank, new)
            audit.record(connection, caller.key_id, "branding.saved", bank.id, changed=changed)
    return new


def get_report(services: Services, bank_id: str, record_id: str) -> Report:
    """Gather what a record's score report shows: its score, its version and the branding."""
    bank, version, entry, score = get_reported_score(services, bank_id, record_id)
    with services.database.read() as connection:
        return Report(bank, version, entry, score, branding.get(connection, bank))


def get_past_report(services: Services, bank_id: str, record_id: str, number: int) -> Report:
    """Gather the report of one entry in a record's history, as it stood when it was issued."""
    with services.reading(bank_id) as (connection, bank):
        history = ledger.history(connection, queries.find(connection, bank, record_id).number)
        entry = next((each for each in history if each.number == number), None)
        if entry is None or entry.score is None:
            raise NotFound(f"The record's history has no score with the number {number}.")
        if later := [each for each in history if each.number > number]:
            entry.score["domains"] = []
            with suppress(Conflict, NotFound):  # its items have changed, or its responses are gone
                Issuer(connection, services.scorers, bank).explain([entry], ["domains"])
            version = versions.get(connection, bank, entry.score["version"])
            look = branding.get(connection, bank)
            return Report(bank, version, entry, entry.score, look, later[0])
    return get_report(services, bank_id, record_id)


def create_report_link(
    services: Services, caller: Caller, bank_id: str, record_id: str, new: NewReportLink
) -> tuple[str, datetime]:
    """Sign a link to a record's report, and return its token and expiry.

    A record with no score is refused.
    """
    get_current_score(services, caller, bank_id, record_id, ())
    expires_at = (now() + timedelta(seconds=new.expires_in + 1)).replace(microsecond=0)
    with services.changing(bank_id) as (connection, bank):
        record = queries.find(connection, bank, record_id)
        details = {"record_number": record.number, "expires_at": expires_at.isoformat()}
        audit.record(connection, caller.key_id, "report_link.created", bank.id, **details)
        return links.sign(connection, record, expires_at), expires_at


def withdraw_report_links(services: Services, caller: Caller, bank_id: str, record_id: str) -> None:
    """Make every link to a record's report stop working."""
    with services.changing(bank_id) as (connection, bank):
        record = queries.find(connection, bank, record_id)
        if links.withdraw(connection, record):
            action = "report_links.withdrawn"
            audit.record(connection, caller.key_id, action, bank.id, record_number=record.number)


def open_report_link(services: Services, token: str) -> Report:
    """Read the report that a link opens.

    It shows the score in force now, which may have replaced the one at the time of signing.
    """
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
