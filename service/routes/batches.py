"""Scoring many records, and storing nothing."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic_core import to_json

from ogive.service.banks import banks
from ogive.service.files.upload import Upload
from ogive.service.records import uploads
from ogive.service.records.schemas import RecordList
from ogive.service.scores.schemas import ScoreList, ScoreOptions
from ogive.service.services import Services
from ogive.service.versions import versions
from ogive.service.web.bodies import JsonOrFile
from ogive.service.web.context import Service
from ogive.service.web.parameters import BankId
from ogive.service.web.permissions import Platform

router = APIRouter(prefix="/v1/banks/{bank}/score", tags=["scoring"])


@router.post("/batch", response_model=ScoreList)
async def score_batch(
    _: Platform,
    service: Service,
    bank_id: BankId,
    options: Annotated[ScoreOptions, Query()],
    upload: Annotated[Upload, Depends(JsonOrFile(RecordList))],
) -> Response:
    """Score many records. Each gets the score that it would get alone."""
    body = await service.heavy.run(upload.size, _score_upload, bank_id, upload, options)
    return Response(body, media_type="application/json")


def _score_upload(services: Services, bank_id: str, upload: Upload, options: ScoreOptions) -> bytes:
    with services.database.read() as connection:
        bank = banks.find(connection, bank_id)
        scorer = services.scorers.get(connection, bank, versions.chosen(bank, options.version))
    heads, sheets = uploads.read(upload, scorer.catalogue, services.settings.max_batch_records)
    scores = zip(heads.ids, scorer.score(sheets), strict=True)
    return to_json({"scores": [{"id": record_id, **found} for record_id, found in scores]})
