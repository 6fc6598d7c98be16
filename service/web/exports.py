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
from ogive.service.kit.files.writing import Format, Part
from ogive.service.web.downloads import spooled_reply, table_reply

BYTES_PER_SCORE = 300


async def scores(
    services: Services,
    caller: Caller,
    bank_id: str,
    asked: feed.FeedQuery,
    file_format: Format = "csv",
) -> Response:
    """Reply with the feed of scores as a file, and with its cursor in X-Cursor."""
    count = await services.helpers.run(0, actions.count_new_scores, bank_id, asked)
    size = BYTES_PER_SCORE * (1 + 10 * len(asked.include)) * count
    return await table_reply(services, "scores", file_format, size, _scores, caller, bank_id, asked)


def _scores(
    services: Services, caller: Caller, bank_id: str, asked: feed.FeedQuery
) -> Generator[Part, None, dict[str, str]]:
    return {"X-Cursor": (yield from actions.export_scores(services, caller, bank_id, asked))}


async def records(
    services: Services,
    bank_id: str,
    examinee_id: str | None = None,
    with_voided: bool = False,
    file_format: Format = "csv",
) -> Response:
    """Reply with a bank's records, or one examinee's, as a file."""
    size = 0 if examinee_id else await workloads.RECORDS_AS_CSV.size(services, bank_id)
    which = bank_id, examinee_id, with_voided
    return await table_reply(
        services, "records", file_format, size, export_records, *which, file_format
    )


async def pending_marks(services: Services, bank_id: str, file_format: Format = "csv") -> Response:
    """Reply with the sheet of the marks that are awaited."""
    size = await workloads.EACH_RECORD.size(services, bank_id)
    return await table_reply(services, "marks", file_format, size, export_pending_marks, bank_id)


async def examinee(services: Services, bank_id: str, examinee_id: str) -> Response:
    """Reply with all that a bank holds about one examinee, as JSON."""
    size = await workloads.EACH_RECORD.size(services, bank_id)
    return await spooled_reply(services, "application/json", size, _examinee, bank_id, examinee_id)


def _examinee(services: Services, bank_id: str, examinee_id: str) -> Iterator[bytes]:
    yield export_examinee(services, bank_id, examinee_id).model_dump_json().encode()
