"""The issued scores, for reporting pipelines."""

from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Query
from starlette.concurrency import run_in_threadpool

from ogive.service.banks import banks
from ogive.service.records.queries import in_parts
from ogive.service.scores import export, feed
from ogive.service.scores.schemas import IssuedScore, ScoreFeed
from ogive.service.services import Services
from ogive.service.web.context import Service
from ogive.service.web.downloads import OR_CSV, WantsCsv, csv_reply
from ogive.service.web.parameters import BankId
from ogive.service.web.permissions import Reporter

router = APIRouter(tags=["scores"])

BYTES_PER_SCORE = 300
_COLUMNS = [
    name for name in IssuedScore.model_fields if name not in ("current", "attributes", "score")
]


@router.get("/v1/banks/{bank}/scores", response_model=ScoreFeed, responses=OR_CSV)
async def list_scores(
    _: Reporter,
    service: Service,
    bank_id: BankId,
    asked: Annotated[feed.FeedQuery, Query()],
    as_csv: WantsCsv,
) -> Any:
    """Each record's current score, in the order of issue.

    Keep `cursor` (with CSV, the header X-Cursor) and pass it as `after` to get every later
    change: new scores, rescores, and entries with no score for voided or deleted records.
    With filters, that includes the entry by which a record has ceased to match them.
    """

    def read() -> Any:
        with service.reading(bank_id) as (connection, bank):
            if as_csv:
                return bank, feed.span(connection, bank, asked)
            return feed.page(connection, bank, asked)

    if not as_csv:
        return await run_in_threadpool(read)
    bank, span = await run_in_threadpool(read)
    size = BYTES_PER_SCORE * min(bank.record_count, span.last.position - span.cursor.position)
    reply = await csv_reply(service, "scores", size, _export, bank.uuid, asked, span)
    reply.headers["X-Cursor"] = str(span.last)
    return reply


def _export(
    services: Services, uuid: str, asked: feed.FeedQuery, span: feed.Span
) -> Iterator[bytes]:
    with services.database.read() as connection:
        parts = in_parts(connection, feed.select(banks.get(connection, uuid), asked, span))
        yield from export.to_csv(
            ([_flat(row._mapping) for row in rows] for rows in parts), _COLUMNS
        )


def _flat(entry: Any) -> dict[str, Any]:
    described = {"attributes": entry["attributes"]} if entry["attributes"] else {}
    return {name: entry[name] for name in _COLUMNS} | (entry["score"] or {}) | described
