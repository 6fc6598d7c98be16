"""Figures that are worked out on request. The longer analyses are jobs."""

from collections.abc import Iterator

from ogive.service.domain.access.caller import Caller
from ogive.service.domain.analyses import (
    classical,
    item_review,
    precision,
    standard_setting,
    summaries,
)
from ogive.service.domain.analyses.classical import ClassicalStatistics, ScheduleEffects
from ogive.service.domain.analyses.item_review import ItemStory, ListedItem, Sources
from ogive.service.domain.analyses.precision import Curves, CurvesQuery, Information, RangeQuery
from ogive.service.domain.analyses.standard_setting import (
    ImpactRequest,
    ImpactTable,
    ItemLocations,
    LocationsQuery,
)
from ogive.service.domain.analyses.summaries import ScoreSummary, SummaryQuery
from ogive.service.domain.banks import items
from ogive.service.domain.calibrations.schemas import Selection
from ogive.service.domain.forms import forms
from ogive.service.domain.results.disclosure import Disclosure
from ogive.service.domain.services import Services
from ogive.service.domain.versions import versions
from ogive.service.kit.files import writing
from ogive.service.kit.paging import Page, Paging


def get_information(
    services: Services, bank_id: str, number: int, query: RangeQuery
) -> Information:
    with services.reading(bank_id) as (connection, bank):
        version, catalogue = (
            versions.get(connection, bank, number),
            items.catalogue(connection, bank),
        )
    return precision.information(version, catalogue, query)


def list_item_curves(services: Services, bank_id: str, number: int, query: CurvesQuery) -> Curves:
    with services.reading(bank_id) as (connection, bank):
        return precision.curves(versions.get(connection, bank, number), query)


def get_schedule_effects(services: Services, bank_id: str, number: int) -> ScheduleEffects:
    with services.reading(bank_id) as (connection, bank):
        return classical.schedule_effects(versions.get(connection, bank, number))


def get_statistics(services: Services, bank_id: str, selection: Selection) -> ClassicalStatistics:
    with services.reading(bank_id) as (connection, bank):
        return classical.of_records(connection, bank, selection)


def export_statistics(services: Services, bank_id: str, selection: Selection) -> Iterator[bytes]:
    rows = list(get_statistics(services, bank_id, selection).rows())
    columns = ["item_id", "scheduled_options", *classical.Figures.model_fields]
    return writing.from_rows([rows] if rows else [], columns)


def get_score_summary(
    services: Services, bank_id: str, caller: Caller, query: SummaryQuery
) -> ScoreSummary:
    """Count and describe the issued scores, by group."""
    with services.reading(bank_id) as (connection, bank):
        return summaries.of_issued(connection, bank, query, Disclosure.to(caller, bank))


def export_score_summary(
    services: Services, bank_id: str, caller: Caller, query: SummaryQuery
) -> Iterator[bytes]:
    """Give the same as CSV."""
    rows = [group.row() for group in get_score_summary(services, bank_id, caller, query).items]
    return writing.from_rows([rows] if rows else [], [*(f"group.{n}" for n in query.by), "n"])


def list_item_locations(
    services: Services, bank_id: str, number: int, query: LocationsQuery
) -> ItemLocations:
    with services.reading(bank_id) as (connection, bank):
        version = versions.get(connection, bank, number)
        form = forms.find(connection, bank, query.form_id) if query.form_id else None
    return standard_setting.locate_items(version, form)


def export_item_locations(
    services: Services, bank_id: str, number: int, query: LocationsQuery
) -> list[bytes]:
    found = list_item_locations(services, bank_id, number, query)
    return list(writing.from_rows([[row.model_dump() for row in found.items]]))


def get_impact_table(services: Services, bank_id: str, request: ImpactRequest) -> ImpactTable:
    with services.reading(bank_id) as (connection, bank):
        return standard_setting.impact_table(connection, services.scorers, bank, request)


def export_impact_table(
    services: Services, bank_id: str, request: ImpactRequest
) -> Iterator[bytes]:
    return writing.from_rows([list(get_impact_table(services, bank_id, request).rows())])


def find_items(
    services: Services, bank_id: str, paging: Paging, state: str, calibration_id: str | None
) -> tuple[Page[ListedItem], Sources]:
    """Search a bank's items, each with its curves and warnings."""
    with services.reading(bank_id) as (connection, bank):
        catalogue = services.scorers.catalogue(connection, bank)
        known = item_review.sources(connection, bank, calibration_id)
    bank_items = [catalogue.items[slot] for slot in catalogue.slots.values()]
    return item_review.listed(bank_items, known, paging, state), known


def get_item_story(
    services: Services, bank_id: str, item_id: str, calibration_id: str | None, paging: Paging
) -> ItemStory:
    """Read all that is known of one item. `paging` goes through its versions."""
    with services.reading(bank_id) as (connection, bank):
        catalogue = services.scorers.catalogue(connection, bank)
        return item_review.story(connection, bank, catalogue, item_id, calibration_id, paging)
