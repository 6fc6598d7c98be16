"""Scheduled counts for DOMC forms, drawn so that luck is near zero."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from ogive.engine.scoring.luck import balanced_schedules
from ogive.service.domain.banks.catalogue import Catalogue, unknown_form
from ogive.service.domain.banks.schemas import MAX_RESPONSES
from ogive.service.domain.scoring.scorer import VersionScorer
from ogive.service.kit.errors import Invalid, TooLarge
from ogive.service.kit.schema import Id, Schema, VersionNumber, example

MAX_COUNTS = 200_000


class ScheduleRequest(Schema):
    model_config = example({"items": ["q18", "q19", "q20"], "count": 2})

    form_id: Id | None = Field(None, description="By default, all the items that count.")
    items: Annotated[list[Id], Field(min_length=1, max_length=MAX_RESPONSES)] | None = Field(
        None, description="In place of `form_id`, the items themselves."
    )
    count: int = Field(1, ge=1, le=1000, description="How many examinees to draw for.")
    version: VersionNumber | None = Field(None, description="By default, the active version.")


class Schedule(BaseModel):
    scheduled_options: dict[str, int] = Field(description="Where to put each DOMC item's last key.")
    luck: float | None = Field(
        description="Its root mean square over the population, in raw points. It is null until the "
        "bank has a version."
    )


class Schedules(BaseModel):
    version: int | None
    schedules: list[Schedule]


def draw(catalogue: Catalogue, scorer: VersionScorer | None, request: ScheduleRequest) -> Schedules:
    """Draw schedules. Only the items that the scorer's version counts can be balanced.

    With no version, as in a beta exam, the counts are those of a plain shuffle.
    """
    in_use = (catalogue.items[slot] for slot in catalogue.slots.values())
    usual = (
        scorer.version.counted_items()
        if scorer
        else [item.id for item in in_use if item.status != "retired"]
    )
    item_ids, seeds = request.items or usual, list[str]()
    if request.form_id:
        if request.items:
            raise Invalid.at("items", "conflicting_fields", "Give only one of form_id and items.")
        if request.form_id not in catalogue.forms:
            raise Invalid.at("form_id", "unknown_form", unknown_form(request.form_id))
        if request.form_id in catalogue.adaptive_forms:
            message = "On an adaptive form, next-item draws the count of each item that it gives."
            raise Invalid.at("form_id", "adaptive_form", message)
        if request.form_id in catalogue.pooled_forms:
            message = "On a drawn form, each draw comes with the counts of its items."
            raise Invalid.at("form_id", "drawn_form", message)
        item_ids, seeds = catalogue.forms[request.form_id][:2]
    named = catalogue.require([*item_ids, *seeds], "items[{}]")
    counted = set(item_ids if request.form_id else usual)
    shapes = {item.id: domc for item in named if (domc := item.for_engine().domc)}
    if len(shapes) > MAX_RESPONSES:
        message = (
            f"A schedule can have at most {MAX_RESPONSES:,} DOMC items, and this one would have "
            f"{len(shapes):,}. Name a form, or list its items."
        )
        raise Invalid.at("form_id", "missing", message)
    if len(shapes) * request.count > MAX_COUNTS:
        raise TooLarge(f"One request draws at most {MAX_COUNTS:,} counts. Ask for fewer schedules.")
    rng, columns, lucks = np.random.default_rng(), {}, [None] * request.count
    if scorer:
        form = scorer.assessor.parameters.only(counted & shapes.keys())
        drawn = balanced_schedules(form, request.count, rng)
        columns = dict(zip((item.id for item in form.items), drawn.counts.T.tolist(), strict=True))
        lucks = drawn.luck.round(4).tolist()
    for item_id, domc in shapes.items():
        if item_id not in columns:  # it has no curve, or counts for nothing
            columns[item_id] = rng.choice(
                domc.counts, request.count, p=domc.count_probabilities
            ).tolist()
    schedules = [
        Schedule(scheduled_options={item: columns[item][at] for item in shapes}, luck=luck)
        for at, luck in enumerate(lucks)
    ]
    return Schedules(version=scorer.version.version if scorer else None, schedules=schedules)
