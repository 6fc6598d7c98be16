"""Scoring that stores nothing."""

from collections.abc import Iterator
from typing import Any

from starlette.concurrency import run_in_threadpool

from ogive.service.domain.records import from_json, uploads, validation
from ogive.service.domain.records.files.options import RecordFileOptions
from ogive.service.domain.scoring import export, schedules
from ogive.service.domain.scoring.schedules import ScheduleRequest, Schedules
from ogive.service.domain.scoring.schemas import Score, ScoreOptions, ScoreRequest
from ogive.service.domain.scoring.scorer import VersionScorer
from ogive.service.domain.services import Services
from ogive.service.domain.versions import versions
from ogive.service.kit.database import in_chunks
from ogive.service.kit.errors import Invalid
from ogive.service.kit.files.upload import Upload


class BatchOptions(RecordFileOptions, ScoreOptions):
    pass


async def score(
    services: Services, bank_id: str, sent: ScoreRequest, options: ScoreOptions
) -> Score:
    """Nearly always without a query or a thread."""
    bank = await services.leased_banks.get(bank_id)
    number = versions.chosen(bank, options.version)
    scorer = services.scorers.ready(bank, number) or await run_in_threadpool(
        _scorer, services, bank_id, number
    )
    sheets = validation.check(from_json.submission([sent], ""), scorer.catalogue)
    if options.include:
        (found,) = await run_in_threadpool(scorer.score, sheets, options)
    else:
        (found,) = scorer.score(sheets, options)
    if not found["items_scored"]:
        message = "None of these responses is to an item that counts."
        raise Invalid.at("responses", "no_scored_items", message)
    return found


def score_batch(
    services: Services, bank_id: str, upload: Upload, options: BatchOptions
) -> dict[str, Any]:
    scorer = _scorer(services, bank_id, options.version)
    batch = uploads.read(upload, services.settings, options, scorer.catalogue)
    scores = zip(batch.heads.ids, scorer.score(batch.sheets, options), strict=True)
    report = {} if batch.ignored_columns is None else {"ignored_columns": batch.ignored_columns}
    return {**report, "scores": [{"id": record_id, **found} for record_id, found in scores]}


def export_batch(
    services: Services, bank_id: str, upload: Upload, options: BatchOptions
) -> Iterator[bytes]:
    scores = score_batch(services, bank_id, upload, options)["scores"]
    return export.to_csv(in_chunks(scores), ["id", *export.ALWAYS])


def draw_schedules(services: Services, bank_id: str, request: ScheduleRequest) -> Schedules:
    return schedules.draw(_scorer(services, bank_id, request.version), request)


def _scorer(services: Services, bank_id: str, version: int | None) -> VersionScorer:
    with services.reading(bank_id) as (connection, bank):
        return services.scorers.get(connection, bank, versions.chosen(bank, version))
