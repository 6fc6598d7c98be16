"""Figures that are worked out on request. Nothing here stores anything."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Query, Response

from ogive.service.api.bodies import LISTS_OF_IDS, Json
from ogive.service.api.dependencies import Injected, Reader
from ogive.service.api.downloads import OR_CSV, WantsCsv, csv_reply
from ogive.service.api.parameters import BankId, VersionInPath
from ogive.service.domain.analyses import actions
from ogive.service.domain.analyses.classical import (
    ClassicalStatistics,
    ScheduleEffects,
    StatisticsRequest,
)
from ogive.service.domain.analyses.precision import Curves, CurvesQuery, Information, RangeQuery
from ogive.service.domain.calibrations.schemas import Selection
from ogive.service.domain.services import Services

T = TypeVar("T")

router = APIRouter(prefix="/v1/banks/{bank}", tags=["statistics"])

# The work that each brings, as so many bytes to parse.
WORK_PER_ITEM, WORK_PER_RECORD = 1000, 100


@router.get("/versions/{version}/information")
async def get_information(
    _: Reader,
    services: Injected,
    bank_id: BankId,
    number: VersionInPath,
    query: Annotated[RangeQuery, Query()],
) -> Information:
    """Expected score, information, conditional standard errors and marginal reliability.

    They are those of the form that `items` names, or else of all the counted items.
    """
    return await _of_version(services, bank_id, actions.get_information, number, query)


@router.get("/versions/{version}/item-curves")
async def list_item_curves(
    _: Reader,
    services: Injected,
    bank_id: BankId,
    number: VersionInPath,
    query: Annotated[CurvesQuery, Query()],
) -> Curves:
    """Each item's chance of a right answer, information and standard error, by scheduled count."""
    return await _of_version(services, bank_id, actions.list_item_curves, number, query)


@router.get("/versions/{version}/schedule-effects")
async def get_schedule_effects(
    _: Reader, services: Injected, bank_id: BankId, number: VersionInPath
) -> ScheduleEffects:
    """The mean and SD of xi (b in the other models), by number of keys and scheduled count."""
    return await _of_version(services, bank_id, actions.get_schedule_effects, number)


@router.get("/statistics", response_model=ClassicalStatistics, responses=OR_CSV)
async def get_statistics(
    _: Reader, services: Injected, bank_id: BankId, as_csv: WantsCsv
) -> ClassicalStatistics | Response:
    """P-values and item-total correlations by item, scheduled count and number of keys."""
    return await _of_records(services, bank_id, Selection(), as_csv)


@router.post("/statistics", response_model=ClassicalStatistics, responses=OR_CSV)
async def select_statistics(
    _: Reader,
    services: Injected,
    bank_id: BankId,
    request: Annotated[StatisticsRequest, Depends(Json(StatisticsRequest, LISTS_OF_IDS))],
    as_csv: WantsCsv,
) -> ClassicalStatistics | Response:
    """The same as GET, for the items and records that a calibration's request would select."""
    return await _of_records(services, bank_id, request, as_csv)


async def _of_version(services: Services, bank_id: str, action: Callable[..., T], *args: Any) -> T:
    bank = await services.leased_banks.get(bank_id)
    return await services.helpers.run(WORK_PER_ITEM * bank.item_count, action, bank_id, *args)


async def _of_records(
    services: Services, bank_id: str, selection: Selection, as_csv: bool
) -> ClassicalStatistics | Response:
    bank = await services.leased_banks.get(bank_id)
    size = WORK_PER_ITEM * bank.item_count + WORK_PER_RECORD * bank.record_count
    if as_csv:
        return await csv_reply(
            services, "statistics", size, actions.export_statistics, bank_id, selection
        )
    return await services.helpers.run(size, actions.get_statistics, bank_id, selection)
