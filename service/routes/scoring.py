"""Scoring one examinee, and storing nothing."""

import asyncio
import re
from collections.abc import Awaitable
from functools import lru_cache
from typing import Annotated
from urllib.parse import parse_qs

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import ValidationError
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Receive, Scope, Send

from ogive.service.errors import Invalid
from ogive.service.records import from_json, validation
from ogive.service.scores.schemas import Score, ScoreOptions, ScoreRequest
from ogive.service.web import problems
from ogive.service.web.bodies import Json
from ogive.service.web.context import Service, context_of
from ogive.service.web.parameters import BankId
from ogive.service.web.permissions import Platform, may_score

router = APIRouter(tags=["scoring"])

read_request = Json(ScoreRequest)


@router.post("/v1/banks/{bank}/score", response_model=Score)
async def score(
    _: Platform,
    service: Service,
    bank_id: BankId,
    options: Annotated[ScoreOptions, Query()],
    sent: Annotated[ScoreRequest, Depends(read_request)],
) -> Response:
    """Score one examinee's responses."""
    scorer = await service.scorer(bank_id, options.version)
    sheets = validation.check(from_json.submission([sent["responses"]], ""), scorer.catalogue)
    if options.include:
        (found,) = await run_in_threadpool(scorer.score, sheets, options)
    else:
        (found,) = scorer.score(sheets, options)
    if not found["items_scored"]:
        message = "None of these responses is to an item that the version counts."
        raise Invalid.at("responses", "no_scored_items", message)
    return Response(to_json(found), media_type="application/json")


class Shortcut:
    """Calls `score` with its dependencies directly: FastAPI takes twice as long to work them out
    as scoring takes. A request with a bad query goes the long way, to be told what is wrong."""

    _PATH = re.compile("/v1/banks/([^/]+)/score")

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("method") == "POST" and self._PATH.fullmatch(scope["path"])
        if not path or (options := _options(scope["query_string"])) is None:
            await self._app(scope, receive, send)
            return
        scope["route"], scope["path_params"] = router.routes[0], {"bank": path[1]}
        request = Request(scope, receive)
        try:
            caller, service = await may_score(request), await context_of(request)
            sent = await read_request(request)
            await _let_others_catch_up()
            reply = await score(caller, service, path[1], options, sent)
        except Exception as error:
            reply = await problems.handle(request, error)
        await _let_others_catch_up()
        await reply(scope, receive, send)


def _let_others_catch_up() -> Awaitable[None]:
    """Requests that take each stage together find its code and tables in the CPU's caches."""
    return asyncio.sleep(0)


@lru_cache(256)
def _options(query: bytes) -> ScoreOptions | None:
    given = parse_qs(query.decode("latin-1"), keep_blank_values=True)
    try:
        fields = {
            name: values if name == "include" else values[-1] for name, values in given.items()
        }
        return ScoreOptions.model_validate(fields)
    except ValidationError:
        return None
