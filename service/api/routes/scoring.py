"""Scoring one examinee, and storing nothing."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic_core import to_json

from ogive.service.api.bodies import Json
from ogive.service.api.dependencies import Injected, Platform
from ogive.service.api.direct import direct
from ogive.service.api.parameters import BankId
from ogive.service.domain.scoring import actions
from ogive.service.domain.scoring.schemas import Score, ScoreOptions, ScoreRequest

PATH = "/v1/banks/{bank}/score"

router = APIRouter(tags=["scoring"])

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
