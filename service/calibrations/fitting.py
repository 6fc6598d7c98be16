"""The calibration job."""

from dataclasses import replace

import sqlalchemy as sa

from ogive import engine
from ogive.engine.analysis.item_fit import item_fit
from ogive.service.banks import banks, items
from ogive.service.banks.schemas import Bank
from ogive.service.calibrations import snapshot
from ogive.service.calibrations.results import result_of
from ogive.service.calibrations.schemas import CalibrationRequest, CalibrationResult
from ogive.service.jobs.work import Work


def prepare(
    connection: sa.Connection, bank: Bank, request: CalibrationRequest
) -> CalibrationRequest:
    snapshot.selected_items(items.catalogue(connection, bank), request)
    return request


def calibrate(work: Work, request: CalibrationRequest) -> CalibrationResult:
    with work.database.read() as connection:
        data = snapshot.take(connection, banks.get(connection, work.bank_uuid), request)
    fit = engine.calibrate(
        data.responses,
        **request.engine_options(request.seed),
        equivalent_groups=request.equivalent_groups,
        progress=work.progress,
    )
    return describe(fit, data)


def describe(fit: engine.Fit, data: snapshot.Snapshot) -> CalibrationResult:
    """A fit with all that its report needs, since the records may be gone by then."""
    found = item_fit(fit.parameters, data.responses)
    warned = replace(fit, warnings=(*fit.warnings, *found.warnings()))
    return CalibrationResult(**dict(result_of(warned, data.digest)), item_fit=found)
