"""The issued scores, for reporting pipelines."""

from typing import Annotated

from fastapi import Query, Response

from ogive.service.api.dependencies import Injected, Reporter, Router
from ogive.service.api.parameters import OR_FILE, AsFile, BankId
from ogive.service.domain.results import actions, feed
from ogive.service.domain.results.schemas import ScoreFeed
from ogive.service.web import exports

router = Router(tags=["scores"])


@router.get("/v1/banks/{bank}/scores", response_model=ScoreFeed, responses=OR_FILE)
async def list_scores(
    caller: Reporter,
    services: Injected,
    bank_id: BankId,
    asked: Annotated[feed.FeedQuery, Query()],
    as_file: AsFile,
) -> ScoreFeed | Response:
    """List each record's current score, in the order of issue.

    Keep `cursor` (with a file, the header X-Cursor) and pass it as `after` to get every later
    change: new scores, rescores, and entries with no score for held, voided or deleted records.
    A record that has ceased to match your filters comes with no score too.
    """
    if not as_file:
        return await services.helpers.run(0, actions.list_scores, caller, bank_id, asked)
    return await exports.scores(services, caller, bank_id, asked, as_file)
