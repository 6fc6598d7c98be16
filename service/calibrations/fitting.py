"""The calibration job."""

import sqlalchemy as sa

from ogive import engine
from ogive.service.banks import banks, items
from ogive.service.banks.schemas import Bank
from ogive.service.calibrations import snapshot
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
        model=request.model,
        estimator=request.estimator,
        schedule_effect=request.schedule_effect,
        population=engine.PopulationSpec(**dict(request.population)),
        equivalent_groups=request.equivalent_groups,
        progress=work.progress,
    )
    return result_of(fit, data.digest)


def result_of(fit: engine.Fit, snapshot_digest: str) -> CalibrationResult:
    result = {
        "model": fit.parameters.model.name,
        "records": fit.records,
        "snapshot_digest": snapshot_digest,
        "population": fit.parameters.population,
        "fit": fit,
        "curves": fit.curves(),
        "warnings": fit.warnings,
    }
    return CalibrationResult.model_validate(result, from_attributes=True)
