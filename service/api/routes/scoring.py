"""Scoring one examinee, and storing nothing."""

import asyncio
from functools import lru_cache
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic_core import to_json
from starlette.datastructures import QueryParams
from starlette.routing import Route

from ogive.service.api.bodies import Json
from ogive.service.api.dependencies import Injected, Platform, may_score
from ogive.service.api.parameters import BankId
from ogive.service.api.permissions import services_of
from ogive.service.api.queries import parse_query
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


async def _score_directly(request: Request) -> Response:
    request.scope["route"] = direct_route  # for the log and the metrics
    caller, services = await may_score.permit(request), await services_of(request)
    options, sent = _options(request.scope["query_string"]), await read_request(request)
    # Requests that take each stage together find its code and tables in the CPU's caches.
    await asyncio.sleep(0)
    reply = await score(caller, services, request.path_params["bank"], options, sent)
    await asyncio.sleep(0)
    return reply


@lru_cache(256)
def _options(query: bytes) -> ScoreOptions:
    return parse_query(ScoreOptions, QueryParams(query))


# Matched before the route above, which documents it: FastAPI takes twice as long to work out a
# route's dependencies as scoring takes.
direct_route = Route(PATH, _score_directly, methods=["POST"], include_in_schema=False)
