"""The next item of an adaptive sitting."""

from typing import Annotated, NotRequired

from pydantic import Field, with_config
from typing_extensions import TypedDict

from ogive.engine.adaptive.form import PoolExhausted
from ogive.engine.adaptive.stopping import Stop
from ogive.service.domain.delivery.adaptive import cannot_give
from ogive.service.domain.records import from_json, validation
from ogive.service.domain.records.schemas import Responses
from ogive.service.domain.scoring.scorer import VersionScorer
from ogive.service.kit.schema import CLOSED, Id, VersionNumber, example


@with_config(CLOSED | example({"record_id": "r-1001", "responses": []}))
class NextItemRequest(TypedDict):
    record_id: Annotated[Id, Field(description="The id under which the sitting will be PUT.")]
    responses: NotRequired[Responses]
    version: NotRequired[
        Annotated[
            VersionNumber | None,
            Field(description="That of the sitting's first reply. By default, the active version."),
        ]
    ]


class NextItem(TypedDict):
    item_id: Annotated[str | None, Field(description="Null at a stop.")]
    scheduled_options: Annotated[
        int | None, Field(description="For a DOMC item, where to put its last key.")
    ]
    version: Annotated[int, Field(description="Send it with each later call, and with the PUT.")]
    stop: Stop | None


def step(scorer: VersionScorer, form_id: str, sent: NextItemRequest) -> NextItem:
    """Choose a sitting's next item, or its stop, on a form that the scorer has ready."""
    ready, responses = scorer.adaptive.ready[form_id], sent.get("responses", [])
    if ready.obstacles and not responses:  # a sitting that is under way goes on while it can
        raise cannot_give(scorer.version, form_id, ready.obstacles)
    submission = from_json.submission([{"form_id": form_id, "responses": responses}], "")
    sitting = scorer.mark(validation.check(submission, scorer.catalogue))
    key = scorer.catalogue.forms[form_id].secret + sent["record_id"].encode()
    try:
        item, count, stop = ready.form.next_item(sitting, key)
    except PoolExhausted as error:
        raise cannot_give(scorer.version, form_id, [str(error), *ready.obstacles]) from None
    return {
        "item_id": item.id if item else None,
        "scheduled_options": count,
        "version": scorer.version.version,
        "stop": stop,
    }
