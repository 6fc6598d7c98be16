"""Scoring many records, and storing nothing."""

from collections.abc import Iterator
from typing import Annotated, Any, NotRequired

from fastapi import APIRouter, Depends, Query, Response
from pydantic import Field
from pydantic_core import to_json

from ogive.service.banks import banks
from ogive.service.database import in_chunks
from ogive.service.files.upload import Upload
from ogive.service.records import uploads
from ogive.service.records.files.options import RecordFileOptions
from ogive.service.records.schemas import RecordList
from ogive.service.scores import export
from ogive.service.scores.schemas import ScoreList, ScoreOptions
from ogive.service.services import Services
from ogive.service.versions import versions
from ogive.service.web.bodies import JsonOrFile
from ogive.service.web.context import Service
from ogive.service.web.downloads import OR_CSV, WantsCsv, csv_reply
from ogive.service.web.parameters import BankId
from ogive.service.web.permissions import Platform

router = APIRouter(prefix="/v1/banks/{bank}/score", tags=["scoring"])


class BatchOptions(RecordFileOptions, ScoreOptions):
    pass


class BatchScores(ScoreList):
    ignored_columns: NotRequired[Annotated[list[str], Field(description="Of a table.")]]


@router.post("/batch", response_model=BatchScores, responses=OR_CSV)
async def score_batch(
    _: Platform,
    service: Service,
    bank_id: BankId,
    options: Annotated[BatchOptions, Query()],
    upload: Annotated[Upload, Depends(JsonOrFile(RecordList))],
    as_csv: WantsCsv,
) -> Response:
    """Score many records. Each gets the score that it would get alone."""
    size = upload.unzipped_size
    if as_csv:
        return await csv_reply(service, "scores", size, _as_csv, bank_id, upload, options)
    body = await service.heavy.run(size, _as_json, bank_id, upload, options)
    return Response(body, media_type="application/json")


def _as_json(services: Services, bank_id: str, upload: Upload, options: BatchOptions) -> bytes:
    return to_json(_score(services, bank_id, upload, options))


def _as_csv(
    services: Services, bank_id: str, upload: Upload, options: BatchOptions
) -> Iterator[bytes]:
    return export.to_csv(in_chunks(_score(services, bank_id, upload, options)["scores"]))


def _score(
    services: Services, bank_id: str, upload: Upload, options: BatchOptions
) -> dict[str, Any]:
    with services.database.read() as connection:
        bank = banks.find(connection, bank_id)
        scorer = services.scorers.get(connection, bank, versions.chosen(bank, options.version))
    batch = uploads.read(upload, services.settings, options, scorer.catalogue)
    scores = zip(batch.heads.ids, scorer.score(batch.sheets, options), strict=True)
    report = {} if batch.ignored_columns is None else {"ignored_columns": batch.ignored_columns}
    return {**report, "scores": [{"id": record_id, **found} for record_id, found in scores]}
