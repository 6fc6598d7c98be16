"""Figures that are worked out on request. Nothing here stores anything."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, TypeVar

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Query

from ogive.service.banks import banks, items
from ogive.service.banks.schemas import Bank
from ogive.service.calibrations.schemas import Selection
from ogive.service.files import writing
from ogive.service.services import Services
from ogive.service.statistics import classical, precision
from ogive.service.statistics.classical import (
    ClassicalStatistics,
    ScheduleEffects,
    StatisticsRequest,
)
from ogive.service.statistics.precision import Curves, CurvesQuery, FormQuery, Information
from ogive.service.versions import versions
from ogive.service.web.bodies import Json
from ogive.service.web.context import Context, Service
from ogive.service.web.downloads import OR_CSV, WantsCsv, csv_reply
from ogive.service.web.parameters import BankId, VersionInPath
from ogive.service.web.permissions import Reader

T = TypeVar("T")

router = APIRouter(prefix="/v1/banks/{bank}", tags=["statistics"])

# The work that each brings, as so many bytes to parse.
WORK_PER_ITEM, WORK_PER_RECORD = 1000, 100


@router.get("/versions/{version}/information")
async def get_information(
    _: Reader,
    service: Service,
    bank_id: BankId,
    number: VersionInPath,
    query: Annotated[FormQuery, Query()],
) -> Information:
    """Expected score, information, conditional standard errors and marginal reliability.

    They are those of the form that `items` names, or else of all the counted items.
    """
    return await _of_version(service, bank_id, _information, number, query)


@router.get("/versions/{version}/item-curves")
async def list_item_curves(
    _: Reader,
    service: Service,
    bank_id: BankId,
    number: VersionInPath,
    query: Annotated[CurvesQuery, Query()],
) -> Curves:
    """Each item's chance of a right answer, information and standard error, by scheduled count."""
    return await _of_version(service, bank_id, _curves, number, query)


@router.get("/versions/{version}/schedule-effects")
async def get_schedule_effects(
    _: Reader, service: Service, bank_id: BankId, number: VersionInPath
) -> ScheduleEffects:
    """The mean and SD of xi (b in the other models), by number of keys and scheduled count."""
    return await _of_version(service, bank_id, _schedule_effects, number)


@router.get("/statistics", response_model=ClassicalStatistics, responses=OR_CSV)
async def get_statistics(_: Reader, service: Service, bank_id: BankId, as_csv: WantsCsv) -> Any:
    """P-values and item-total correlations by item, scheduled count and number of keys."""
    return await _of_records(service, bank_id, Selection(), as_csv)


@router.post("/statistics", response_model=ClassicalStatistics, responses=OR_CSV)
async def select_statistics(
    _: Reader,
    service: Service,
    bank_id: BankId,
    request: Annotated[StatisticsRequest, Depends(Json(StatisticsRequest))],
    as_csv: WantsCsv,
) -> Any:
    """The same as GET, for the items and records that a calibration's request would select."""
    return await _of_records(service, bank_id, request, as_csv)


async def _of_version(service: Context, bank_id: str, task: Callable[..., T], *args: Any) -> T:
    bank = await service.leased_banks.get(bank_id)
    return await service.heavy.run(WORK_PER_ITEM * bank.item_count, _read, bank_id, task, *args)


async def _of_records(service: Context, bank_id: str, selection: Selection, as_csv: bool) -> Any:
    bank = await service.leased_banks.get(bank_id)
    size = WORK_PER_ITEM * bank.item_count + WORK_PER_RECORD * bank.record_count
    if as_csv:
        return await csv_reply(service, "statistics", size, _export, bank_id, selection)
    return await service.heavy.run(size, _read, bank_id, classical.of_records, selection)


def _read(services: Services, bank_id: str, task: Callable[..., T], *args: Any) -> T:
    with services.database.read() as connection:
        return task(connection, banks.find(connection, bank_id), *args)


def _information(
    connection: sa.Connection, bank: Bank, number: int, query: FormQuery
) -> Information:
    version = versions.get(connection, bank, number)
    return precision.information(version, items.catalogue(connection, bank), query)


def _curves(connection: sa.Connection, bank: Bank, number: int, query: CurvesQuery) -> Curves:
    return precision.curves(versions.get(connection, bank, number), query)


def _schedule_effects(connection: sa.Connection, bank: Bank, number: int) -> ScheduleEffects:
    return classical.schedule_effects(versions.get(connection, bank, number))


def _export(services: Services, bank_id: str, selection: Selection) -> Iterator[bytes]:
    rows = list(_read(services, bank_id, classical.of_records, selection).rows())
    columns = ["item_id", "scheduled_options", *classical.Figures.model_fields]
    yield from writing.from_rows([rows] if rows else [], columns)
