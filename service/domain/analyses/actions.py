"""Figures that are worked out on request. The longer analyses are jobs."""

from collections.abc import Iterator

from ogive.service.domain.analyses import classical, precision
from ogive.service.domain.analyses.classical import ClassicalStatistics, ScheduleEffects
from ogive.service.domain.analyses.precision import Curves, CurvesQuery, Information, RangeQuery
from ogive.service.domain.banks import items
from ogive.service.domain.calibrations.schemas import Selection
from ogive.service.domain.services import Services
from ogive.service.domain.versions import versions
from ogive.service.kit.files import writing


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
