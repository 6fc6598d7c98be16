"""How well a version's curves describe chosen records."""

from collections.abc import Callable
from typing import ClassVar

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ogive.engine import Parameters
from ogive.engine.analysis.cohort import CohortPosteriors
from ogive.engine.analysis.dif.shifts import locate
from ogive.engine.calibration.checks import require_records
from ogive.service.domain.banks import items
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations import baseline, review, snapshot
from ogive.service.domain.calibrations.findings import ItemFit
from ogive.service.domain.calibrations.schemas import Selection
from ogive.service.domain.calibrations.warnings import Warnings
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
    warnings: Warnings
    item_fit: ItemFit = Field(description="On the records, or on 20,000 drawn from them.")
    reliability: float | None = Field(
        None, description="Marginal, in this population and on the forms that it took."
    )


class ItemFitJob(Job):
    """Sets a version's curves against stored records. It changes nothing."""

    kind: ClassVar = "item_fit"

    request: ItemFitRequest
    result: ItemFitResult | None


def prepare(connection: sa.Connection, bank: Bank, request: ItemFitRequest) -> ItemFitRequest:
    """Refuse a choice of items that the bank cannot meet, and settle the version."""
    snapshot.selected_items(items.catalogue(connection, bank), request)
    number = versions.settled_number(connection, bank, request.version)
    return request.model_copy(update={"version": number})


def run(work: Work, request: ItemFitRequest) -> ItemFitResult:
    """Check the version's curves against one snapshot of the chosen records."""
    with work.reading() as (connection, bank):
        base = baseline.read(connection, bank, request.version)
        data = snapshot.take(connection, bank, request, base.marking())
    return assess(base.parameters_for(data.responses), data, lambda: work.progress(0.3))


def assess(
    parameters: Parameters, data: snapshot.Snapshot, tick: Callable[[], None]
) -> ItemFitResult:
    """Locate the records' examinees on the curves' scale, and review the items among them."""
    cohort = CohortPosteriors(parameters, data.responses)
    require_records(len(cohort.responses))
    located = locate(cohort.parameters, cohort.responses, tick)
    found = review.examine(data, located, cohort.warnings())
    result = {"records": len(cohort.responses), "population": located.population, **dict(found)}
    return ItemFitResult.model_validate(result, from_attributes=True)
