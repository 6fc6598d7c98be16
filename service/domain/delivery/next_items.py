"""The next item of an adaptive sitting."""

from typing import Annotated, NotRequired

from pydantic import Field, with_config
from typing_extensions import TypedDict

from ogive.engine.adaptive.form import PoolExhausted
from ogive.engine.adaptive.stopping import Stop
from ogive.service.domain.delivery.adaptive import cannot_give
from ogive.service.domain.delivery.starts import Start
from ogive.service.domain.records import from_json, validation
from ogive.service.domain.records.schemas import Responses
from ogive.service.domain.scoring.scorer import VersionScorer
from ogive.service.kit.schema import CLOSED, Id, VersionNumber, example


@with_config(CLOSED | example({"record_id": "r-1001", "responses": []}))
class NextItemRequest(TypedDict):
    record_id: Annotated[Id, Field(description="The id under which the sitting will be PUT.")]
    examinee_id: NotRequired[
        Annotated[
            Id | None,
            Field(description="In the first call, keeps out the items of their earlier sittings."),
        ]
    ]
    responses: NotRequired[Responses]
    version: NotRequired[
        Annotated[
            VersionNumber | None,
            Field(
                description="By default, that of the sitting's first reply, or else the active one."
            ),
        ]
    ]


class NextItem(TypedDict):
    item_id: Annotated[str | None, Field(description="Null at a stop.")]
    scheduled_options: Annotated[
        int | None, Field(description="For a DOMC item, where to put its last key.")
    ]
    version: Annotated[
        int, Field(description="The sitting stays on it, even if another is activated.")
    ]
    stop: Stop | None


def step(scorer: VersionScorer, form_id: str, start: Start, sent: NextItemRequest) -> NextItem:
    """Choose a sitting's next item, or its stop, on a form that the scorer has frozen for it."""
    frozen, responses = scorer.adaptive.frozen[form_id, start.terms], sent.get("responses", [])
    submission = from_json.submission([{"form_id": form_id, "responses": responses}], "")
    sitting = scorer.mark(validation.check(submission, scorer.catalogue))
    lot = frozen.lot(sent["record_id"], start.earlier)
    try:
        item, count, stop = frozen.form.next_with(sitting, lot)
    except PoolExhausted as error:
        raise cannot_give(scorer.version, form_id, [str(error)]) from None
    return {
        "item_id": item.id if item else None,
        "scheduled_options": count,
        "version": scorer.version.version,
        "stop": stop,
    }
