"""How well a version's curves describe chosen records."""

from typing import ClassVar

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ogive.engine.analysis.cohort import Cohort
from ogive.engine.analysis.dif.departures import locate
from ogive.engine.analysis.fit.statistics import item_fit
from ogive.engine.calibration.checks import require_records
from ogive.service.domain.banks import banks, items
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations import baseline, snapshot
from ogive.service.domain.calibrations.findings import ItemFit
from ogive.service.domain.calibrations.results import FitWarning
from ogive.service.domain.calibrations.schemas import Selection
from ogive.service.domain.jobs.schemas import Job
from ogive.service.domain.jobs.work import Work
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.schemas import Population
from ogive.service.kit.schema import VersionNumber, example


class ItemFitRequest(Selection):
    model_config = example({"first_attempts": True})

    version: VersionNumber | None = Field(None, description="By default, the active version.")


class ItemFitResult(BaseModel):
    records: int
    population: Population = Field(description="Of these examinees, on the version's scale.")
    warnings: list[FitWarning]
    item_fit: ItemFit = Field(description="On the records, or on 20,000 drawn from them.")


class ItemFitJob(Job):
    """Sets a version's curves against stored records. It changes nothing."""

    kind: ClassVar = "item_fit"

    request: ItemFitRequest
    result: ItemFitResult | None


def prepare(connection: sa.Connection, bank: Bank, request: ItemFitRequest) -> ItemFitRequest:
    snapshot.selected_items(items.catalogue(connection, bank), request)
    number = versions.settled_number(connection, bank, request.version)
    return request.model_copy(update={"version": number})


def run(work: Work, request: ItemFitRequest) -> ItemFitResult:
    with work.database.read() as connection:
        bank = banks.get(connection, work.bank_uuid)
        base = baseline.of(connection, bank, request.version)
        responses = snapshot.take(connection, bank, request, base.marking()).responses
    cohort = Cohort(base.parameters(), responses)
    require_records(len(cohort.responses))
    located = locate(cohort.parameters, cohort.responses, lambda: work.progress(0.3))
    found = item_fit(located, cohort.responses)
    result = {
        "records": len(cohort.responses),
        "population": located.population,
        "warnings": [*cohort.warnings(), *found.warnings()],
        "item_fit": found,
    }
    return ItemFitResult.model_validate(result, from_attributes=True)
