"""The files that grow with a bank's records."""

from collections.abc import Generator, Iterator

from fastapi import Response

from ogive.service.domain import workloads
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.marks.actions import export_pending_marks
from ogive.service.domain.personal_data.actions import export_examinee
from ogive.service.domain.records.actions import export_records
from ogive.service.domain.results import actions, feed
from ogive.service.domain.services import Services
from ogive.service.web.downloads import csv_reply, spooled_reply

BYTES_PER_SCORE = 300


async def scores(
    services: Services, caller: Caller, bank_id: str, asked: feed.FeedQuery
) -> Response:
    """Reply with the feed of scores as a CSV file, and with its cursor in X-Cursor."""
    count = await services.helpers.run(0, actions.count_new_scores, bank_id, asked)
    size = BYTES_PER_SCORE * (1 + 10 * len(asked.include)) * count
    return await csv_reply(services, "scores", size, _scores, caller, bank_id, asked)


def _scores(
    services: Services, caller: Caller, bank_id: str, asked: feed.FeedQuery
) -> Generator[bytes, None, dict[str, str]]:
    return {"X-Cursor": (yield from actions.export_scores(services, caller, bank_id, asked))}


async def records(
    services: Services, bank_id: str, examinee_id: str | None = None, with_voided: bool = False
) -> Response:
    """Reply with a bank's records, or one examinee's, as a CSV file."""
    size = 0 if examinee_id else await workloads.RECORDS_AS_CSV.size(services, bank_id)
    return await csv_reply(
        services, "records", size, export_records, bank_id, examinee_id, with_voided
    )


async def pending_marks(services: Services, bank_id: str) -> Response:
    """Reply with the sheet of the marks that are awaited."""
    size = await workloads.EACH_RECORD.size(services, bank_id)
    return await csv_reply(services, "marks", size, export_pending_marks, bank_id)


async def examinee(services: Services, caller: Caller, bank_id: str, examinee_id: str) -> Response:
    """Reply with all that a bank holds about one examinee, as JSON."""
    size = await workloads.EACH_RECORD.size(services, bank_id)
    return await spooled_reply(
        services, "application/json", size, _examinee, caller, bank_id, examinee_id
    )


def _examinee(
    services: Services, caller: Caller, bank_id: str, examinee_id: str
) -> Iterator[bytes]:
    yield export_examinee(services, caller, bank_id, examinee_id).model_dump_json().encode()
