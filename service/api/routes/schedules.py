"""Scheduled counts for DOMC forms, drawn so that luck is near zero."""

from typing import Annotated

from fastapi import Depends

from ogive.service.api.bodies import Json
from ogive.service.api.dependencies import Injected, Platform, Router
from ogive.service.api.parameters import BankId
from ogive.service.domain.delivery import actions
from ogive.service.domain.delivery.schedules import ScheduleRequest, Schedules

router = Router(tags=["scoring"])

WORK_PER_SCHEDULE, WORK_PER_ITEM = 100_000, 500  # as much as parsing this many bytes


@router.post("/v1/banks/{bank}/schedules")
async def draw_schedules(
    _: Platform,
    services: Injected,
    bank_id: BankId,
    request: Annotated[ScheduleRequest, Depends(Json(ScheduleRequest))],
) -> Schedules:
    """Draw random counts for a form, balanced at every ability. Use each schedule once."""
    items = len(request.items or ()) or (await services.leased_banks.get(bank_id)).item_count
    size = request.count * max(WORK_PER_SCHEDULE, WORK_PER_ITEM * items)
    return await services.helpers.run(size, actions.draw_schedules, bank_id, request)
