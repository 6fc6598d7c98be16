"""Scoring one examinee, and storing nothing."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic_core import to_json

from ogive.service.errors import Invalid
from ogive.service.records import from_json, validation
from ogive.service.scores.schemas import Score, ScoreOptions, ScoreRequest
from ogive.service.web.bodies import Json
from ogive.service.web.context import Service
from ogive.service.web.parameters import BankId
from ogive.service.web.permissions import Platform

router = APIRouter(prefix="/v1/banks/{bank}/score", tags=["scoring"])


@router.post("", response_model=Score)
async def score(
    _: Platform,
    service: Service,
    bank_id: BankId,
    options: Annotated[ScoreOptions, Query()],
    sent: Annotated[ScoreRequest, Depends(Json(ScoreRequest))],
) -> Response:
    """Score one examinee's responses."""
    scorer = await service.scorer(bank_id, options.version)
    sheets = validation.check(from_json.submission([sent["responses"]], ""), scorer.catalogue)
    (found,) = scorer.score(sheets, options)
    if not found["items_scored"]:
        message = "None of these responses is to an item that the version counts."
        raise Invalid.at("responses", "no_scored_items", message)
    return Response(to_json(found), media_type="application/json")
