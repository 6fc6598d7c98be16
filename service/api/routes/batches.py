"""Scoring many records, and storing nothing."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from ogive.service.api.bodies import JsonOrFile
from ogive.service.api.dependencies import Injected, Platform
from ogive.service.api.formats import OR_CSV, WantsCsv
from ogive.service.api.parameters import BankId
from ogive.service.domain.records.schemas import RecordList
from ogive.service.domain.scoring import actions
from ogive.service.domain.scoring.actions import BatchOptions
from ogive.service.domain.scoring.schemas import BatchScores
from ogive.service.kit.files.upload import Upload
from ogive.service.web.downloads import csv_reply, spooled_reply

router = APIRouter(prefix="/v1/banks/{bank}/score", tags=["scoring"])


@router.post("/batch", response_model=BatchScores, responses=OR_CSV)
async def score_batch(
    _: Platform,
    services: Injected,
    bank_id: BankId,
    options: Annotated[BatchOptions, Query()],
    upload: Annotated[Upload, Depends(JsonOrFile(RecordList))],
    as_csv: WantsCsv,
) -> Response:
    """Score many records. Each gets the score that it would get alone."""
    size = upload.unzipped_size * (1 + len(options.include))
    if as_csv:
        return await csv_reply(
            services, "scores", size, actions.export_batch, bank_id, upload, options
        )
    return await spooled_reply(
        services, "application/json", size, actions.score_batch, bank_id, upload, options
    )
