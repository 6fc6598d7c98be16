"""Scheduled counts for DOMC forms, drawn so that luck is near zero."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field

from ogive.engine.scoring.luck import balanced_schedules
from ogive.service.banks import banks
from ogive.service.errors import TooLarge
from ogive.service.records.schemas import MAX_RESPONSES
from ogive.service.schema import Id, Schema, VersionNumber, example
from ogive.service.services import Services
from ogive.service.versions import versions
from ogive.service.web.bodies import Json
from ogive.service.web.context import Service
from ogive.service.web.parameters import BankId
from ogive.service.web.permissions import Platform

router = APIRouter(tags=["scoring"])

MAX_COUNTS = 200_000
WORK_PER_SCHEDULE = 100_000  # as much as parsing this many bytes


class ScheduleRequest(Schema):
    model_config = example({"items": ["q18", "q19", "q20"], "count": 2})

    items: Annotated[list[Id], Field(min_length=1, max_length=MAX_RESPONSES)] | None = Field(
        None, description="The form. By default, all the items that the version counts."
    )
    count: int = Field(1, ge=1, le=1000, description="How many examinees to draw for.")
    version: VersionNumber | None = Field(None, description="By default, the active version.")


class Schedule(BaseModel):
    scheduled_options: dict[str, int] = Field(description="Where to put each DOMC item's last key.")
    luck: float = Field(description="Its root mean square over the population, in raw points.")


class Schedules(BaseModel):
    version: int
    schedules: list[Schedule]


@router.post("/v1/banks/{bank}/schedules")
async def draw_schedules(
    _: Platform,
    service: Service,
    bank_id: BankId,
    request: Annotated[ScheduleRequest, Depends(Json(ScheduleRequest))],
) -> Schedules:
    """Random counts for a form, balanced at every ability. Use each schedule once."""
    return await service.heavy.run(request.count * WORK_PER_SCHEDULE, _draw, bank_id, request)


def _draw(services: Services, bank_id: str, request: ScheduleRequest) -> Schedules:
    with services.database.read() as connection:
        bank = banks.find(connection, bank_id)
        scorer = services.scorers.get(connection, bank, versions.chosen(bank, request.version))
    named = scorer.catalogue.require(request.items or scorer.version.counted_items(), "items[{}]")
    shapes = {item.id: domc for item in named if (domc := item.for_engine().domc)}
    if len(shapes) * request.count > MAX_COUNTS:
        raise TooLarge(f"One request draws at most {MAX_COUNTS:,} counts. Ask for fewer schedules.")
    form, rng = scorer.assessor.parameters.only(shapes), np.random.default_rng()
    drawn = balanced_schedules(form, request.count, rng)
    columns = dict(zip((item.id for item in form.items), drawn.counts.T.tolist(), strict=True))
    for item_id, domc in shapes.items():
        if item_id not in columns:  # it counts for nothing, so it brings no luck
            columns[item_id] = rng.choice(
                domc.counts, request.count, p=domc.count_probabilities
            ).tolist()
    schedules = [
        Schedule(
            scheduled_options={item: columns[item][at] for item in shapes}, luck=round(luck, 4)
        )
        for at, luck in enumerate(drawn.luck.tolist())
    ]
    return Schedules(version=scorer.version.version, schedules=schedules)
