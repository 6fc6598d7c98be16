"""The calibration job."""

import sqlalchemy as sa

from ogive import engine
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
    return CalibrationResult(**dict(result_of(fit, data.digest)))
