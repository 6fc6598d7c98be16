"""Scoring one examinee or many, and storing nothing."""

from typing import Annotated

from fastapi import Depends, Query, Response
from pydantic_core import to_json

from ogive.service.api.bodies import Json, JsonOrFile
from ogive.service.api.dependencies import Injected, Platform, Router
from ogive.service.api.direct import direct
from ogive.service.api.parameters import OR_FILE, AsFile, BankId
from ogive.service.domain.records.schemas import RecordList
from ogive.service.domain.scoring import actions
from ogive.service.domain.scoring.actions import BatchOptions
from ogive.service.domain.scoring.schemas import BatchScores, Score, ScoreOptions, ScoreRequest
from ogive.service.kit.files.upload import Upload
from ogive.service.web.downloads import spooled_reply, table_reply

PATH = "/v1/banks/{bank}/score"

router = Router(tags=["scoring"])

read_request = Json(ScoreRequest)


@router.post(PATH, response_model=Score)
async def score(
    _: Platform,
    services: Injected,
    bank_id: BankId,
    options: Annotated[ScoreOptions, Query()],
    sent: Annotated[ScoreRequest, Depends(read_request)],
) -> Response:
    """Score one examinee's responses."""
    found = await actions.score(services, bank_id, sent, options)
    return Response(to_json(found), media_type="application/json")


direct_route = direct(PATH, score, ScoreOptions, read_request)


@router.post(f"{PATH}/batch", response_model=BatchScores, responses=OR_FILE)
async def score_batch(
    _: Platform,
    services: Injected,
    bank_id: BankId,
    options: Annotated[BatchOptions, Query()],
    upload: Annotated[Upload, Depends(JsonOrFile(RecordList))],
    as_file: AsFile,
) -> Response:
    """Score many records. Each gets the score that it would get alone."""
    size = upload.unzipped_size * (1 + len(options.include))
    if as_file:
        return await table_reply(
            services, "scores", as_file, size, actions.export_batch, bank_id, upload, options
        )
    return await spooled_reply(
        services, "application/json", size, actions.score_batch, bank_id, upload, options
    )
