"""Figures that are worked out on request. Nothing here stores anything."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query, Response

from ogive.service.api.bodies import LISTS_OF_IDS, Json, JsonOrFile
from ogive.service.api.dependencies import Injected, Reader, Reporter, Router
from ogive.service.api.parameters import OR_FILE, AsFile, BankId, VersionInPath
from ogive.service.domain import workloads
from ogive.service.domain.analyses import actions
from ogive.service.domain.analyses.classical import (
    ClassicalStatistics,
    ScheduleEffects,
    StatisticsRequest,
)
from ogive.service.domain.analyses.precision import Curves, CurvesQuery, Information, RangeQuery
from ogive.service.domain.analyses.standard_setting import (
    ImpactRequest,
    ImpactTable,
    ItemLocations,
    LocationsQuery,
)
from ogive.service.domain.analyses.summaries import ScoreSummary, SummaryQuery
from ogive.service.domain.calibrations.schemas import Selection
from ogive.service.domain.files import actions as file_actions
from ogive.service.domain.files.ratings.schemas import RatingFileOptions, RatingSet, ReadRatings
from ogive.service.domain.services import Services
from ogive.service.kit.files.upload import Upload
from ogive.service.web.downloads import small_table_reply, table_reply

T = TypeVar("T")

router = Router(prefix="/v1/banks/{bank}", tags=["statistics"])


@router.get("/versions/{version}/information")
async def get_information(
    _: Reader,
    services: Injected,
    bank_id: BankId,
    number: VersionInPath,
    query: Annotated[RangeQuery, Query()],
) -> Information:
    """Work out the expected score, information, standard errors and marginal reliability.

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
    """List each item's chance of a right answer, information and standard error over θ.

    A DOMC item has them for each scheduled count.
    """
    return await _of_version(services, bank_id, actions.list_item_curves, number, query)


@router.get("/versions/{version}/schedule-effects")
async def get_schedule_effects(
    _: Reader, services: Injected, bank_id: BankId, number: VersionInPath
) -> ScheduleEffects:
    """Give the mean and SD of xi (b in the other models), by number of keys and scheduled count."""
    return await _of_version(services, bank_id, actions.get_schedule_effects, number)


@router.get("/versions/{version}/item-locations", response_model=ItemLocations, responses=OR_FILE)
async def list_item_locations(
    _: Reader,
    services: Injected,
    bank_id: BankId,
    number: VersionInPath,
    query: Annotated[LocationsQuery, Query()],
    as_file: AsFile,
) -> ItemLocations | Response:
    """List RP50 and RP67 for a bookmark standard setting, from the easiest item to the hardest."""
    found = await _of_version(services, bank_id, actions.list_item_locations, number, query)
    return small_table_reply("item-locations", as_file, found.to_table()) if as_file else found


@router.get("/statistics", response_model=ClassicalStatistics, responses=OR_FILE)
async def get_statistics(
    _: Reader, services: Injected, bank_id: BankId, as_file: AsFile
) -> ClassicalStatistics | Response:
    """Work out p-values and correlations by item, option, scheduled count and number of keys."""
    return await _of_records(
        services, bank_id, as_file, "statistics", actions.get_statistics, Selection()
    )


@router.post("/statistics", response_model=ClassicalStatistics, responses=OR_FILE)
async def select_statistics(
    _: Reader,
    services: Injected,
    bank_id: BankId,
    request: Annotated[StatisticsRequest, Depends(Json(StatisticsRequest, LISTS_OF_IDS))],
    as_file: AsFile,
) -> ClassicalStatistics | Response:
    """Work out the same statistics as GET, for items and records chosen as in a calibration."""
    return await _of_records(
        services, bank_id, as_file, "statistics", actions.get_statistics, request
    )


@router.get("/scores/summary", response_model=ScoreSummary, responses=OR_FILE, tags=["scores"])
async def get_score_summary(
    caller: Reporter,
    services: Injected,
    bank_id: BankId,
    query: Annotated[SummaryQuery, Query()],
    as_file: AsFile,
) -> ScoreSummary | Response:
    """Summarise the issued scores, with pass rates, for each group that `by` makes."""
    summarise = actions.get_score_summary
    return await _of_records(services, bank_id, as_file, "summary", summarise, caller, query)


@router.post("/impact-table", response_model=ImpactTable, responses=OR_FILE)
async def get_impact_table(
    _: Reader,
    services: Injected,
    bank_id: BankId,
    request: Annotated[ImpactRequest, Depends(Json(ImpactRequest))],
    as_file: AsFile,
) -> ImpactTable | Response:
    """Count the stored records that would pass at each of many cuts. No score is issued."""
    return await _of_records(
        services, bank_id, as_file, "impact", actions.get_impact_table, request
    )


@router.post("/ratings")
async def read_ratings(
    _: Reader,
    services: Injected,
    bank_id: BankId,
    options: Annotated[RatingFileOptions, Query()],
    upload: Annotated[Upload, Depends(JsonOrFile(RatingSet))],
) -> ReadRatings:
    """Turn an Angoff panel's spreadsheet into the `ratings` that a cut takes. Nothing is stored."""
    return await services.helpers.run(0, file_actions.read_ratings, bank_id, upload, options)


async def _of_version(services: Services, bank_id: str, action: Callable[..., T], *args: Any) -> T:
    size = await workloads.VERSION_FIGURES.size(services, bank_id)
    return await services.helpers.run(size, action, bank_id, *args)


async def _of_records(
    services: Services,
    bank_id: str,
    as_file: AsFile,
    name: str,
    action: Callable[..., T],
    *asked: object,
) -> T | Response:
    """Reply with the action's result or, if a file is wanted, with its table under this name."""
    size = await workloads.STATISTICS.size(services, bank_id)
    if as_file:
        return await table_reply(services, name, as_file, size, _as_table, action, bank_id, *asked)
    return await services.helpers.run(size, action, bank_id, *asked)


def _as_table(services: Services, action: Callable[..., Any], *asked: object) -> Any:
    return action(services, *asked).to_table()
