"""The calibration job."""

from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from ogive import engine
from ogive.engine.analysis.fit.statistics import item_fit
from ogive.service.domain.banks import banks, items
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations import links, snapshot
from ogive.service.domain.calibrations.findings import ItemFit, Link
from ogive.service.domain.calibrations.results import result_of
from ogive.service.domain.calibrations.schemas import CalibrationRequest, CalibrationResult
from ogive.service.domain.jobs.work import Work


def prepare(
    connection: sa.Connection, bank: Bank, request: CalibrationRequest
) -> CalibrationRequest:
    catalogue = items.catalogue(connection, bank)
    snapshot.selected_items(catalogue, request)
    if request.link is None:
        return request
    base = links.base(connection, bank, request.link, catalogue)
    return links.settle(request, request.link, base)


def calibrate(work: Work, request: CalibrationRequest) -> CalibrationResult:
    with work.database.read() as connection:
        bank = banks.get(connection, work.bank_uuid)
        catalogue = items.catalogue(connection, bank)
        data = snapshot.take(connection, bank, request, catalogue)
        base = request.link and links.base(connection, bank, request.link, catalogue)
        if base:
            data = links.new_cohort(connection, bank, request, base, data)
    options: dict[str, Any] = request.engine_options(request.seed) | {
        "equivalent_groups": request.equivalent_groups,
        "standard_errors": request.standard_errors,
        "progress": work.progress,
    }
    if not (base and request.link):
        return describe(engine.calibrate(data.responses, **options), data)
    fit, link = links.calibrate(data.responses, request.link, base, options)
    return describe(fit, data).model_copy(
        update={"link": Link.model_validate(link, from_attributes=True)}
    )


def describe(fit: engine.Fit, data: snapshot.Snapshot) -> CalibrationResult:
    """A fit with all that its report needs, since the records may be gone by then."""
    found = item_fit(fit.parameters, data.responses)
    warned = replace(fit, warnings=(*fit.warnings, *found.warnings()))
    return CalibrationResult(
        **dict(result_of(warned, data.digest)),
        item_fit=ItemFit.model_validate(found, from_attributes=True),
        answer_keys=data.answer_keys,
    )
