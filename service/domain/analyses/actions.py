"""Figures that are worked out on request. The longer analyses are jobs."""

from ogive.service.domain.access.caller import Caller
from ogive.service.domain.analyses import (
    classical,
    corrected_warnings,
    item_review,
    precision,
    standard_setting,
    summaries,
    times,
)
from ogive.service.domain.analyses.classical import ScheduleEffects
from ogive.service.domain.analyses.comparisons import advice
from ogive.service.domain.analyses.item_review import ItemStory, ListedItem, Sources
from ogive.service.domain.analyses.precision import Curves, CurvesQuery, Information, RangeQuery
from ogive.service.domain.analyses.standard_setting import (
    ImpactRequest,
    ImpactTable,
    ItemLocations,
    LocationsQuery,
)
from ogive.service.domain.analyses.summaries import ScoreSummary, SummaryQuery
from ogive.service.domain.banks.actions import get_catalogue
from ogive.service.domain.forms import forms
from ogive.service.domain.results.disclosure import Disclosure
from ogive.service.domain.services import Services, bank_query
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.actions import get_version
from ogive.service.kit.paging import Page, Paging


def get_information(
    services: Services, bank_id: str, number: int, query: RangeQuery
) -> Information:
    """Work out a form's expected score, information and standard errors under a version."""
    version = get_version(services, bank_id, number)
    return precision.information(version, get_catalogue(services, bank_id), query)


def list_item_curves(services: Services, bank_id: str, number: int, query: CurvesQuery) -> Curves:
    """Evaluate a page of a version's items over a range of θ."""
    return precision.curves(get_version(services, bank_id, number), query)


def get_schedule_effects(services: Services, bank_id: str, number: int) -> ScheduleEffects:
    """Summarise how a version's DOMC curves move with the position of the key."""
    return classical.schedule_effects(get_version(services, bank_id, number))


get_statistics = bank_query(classical.of_records)
get_times = bank_query(times.of_records)
get_pace = bank_query(times.of_record)
get_advice = bank_query(advice.on_calibration)
get_remaining_warnings = bank_query(corrected_warnings.remaining)
get_doubts_on_keys = bank_query(corrected_warnings.of_new_keys)


def get_score_summary(
    services: Services, bank_id: str, caller: Caller, query: SummaryQuery
) -> ScoreSummary:
    """Count and describe the issued scores, by group."""
    with services.reading(bank_id) as (connection, bank):
        return summaries.of_issued(connection, bank, query, Disclosure.to(caller, bank))


def list_item_locations(
    services: Services, bank_id: str, number: int, query: LocationsQuery
) -> ItemLocations:
    """Locate a form's items, or all that a version counts, for a bookmark standard setting."""
    with services.reading(bank_id) as (connection, bank):
        version = versions.get(connection, bank, number)
        form = forms.find(connection, bank, query.form_id) if query.form_id else None
    return standard_setting.locate_items(version, form)


def get_impact_table(services: Services, bank_id: str, request: ImpactRequest) -> ImpactTable:
    """Count the chosen records that would pass at each of many cuts."""
    with services.reading(bank_id) as (connection, bank):
        return standard_setting.impact_table(connection, services.scorers, bank, request)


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
