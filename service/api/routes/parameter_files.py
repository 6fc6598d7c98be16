"""Item parameters from a file, and back to one."""

from typing import Annotated

from fastapi import Depends, Query, Response

from ogive.service.api.bodies import JsonOrFile
from ogive.service.api.dependencies import Admin, Injected, Reader, Router
from ogive.service.api.parameters import (
    OR_FILE,
    AsFile,
    BankId,
    IdempotencyKey,
    JobId,
    VersionInPath,
)
from ogive.service.domain.calibrations.schemas import Calibration
from ogive.service.domain.files.parameters import curve_files
from ogive.service.domain.files.parameters.curve_files import ParameterSet
from ogive.service.domain.jobs.actions import get_job
from ogive.service.domain.versions import actions
from ogive.service.domain.versions.actions import ImportedVersion, ImportOptions, TriedImport
from ogive.service.kit.errors import Conflict
from ogive.service.kit.files.upload import Upload
from ogive.service.web.downloads import small_table_reply

router = Router(prefix="/v1")


@router.post(
    "/banks/{bank}/versions/import",
    tags=["versions"],
    status_code=201,
    response_model=ImportedVersion | TriedImport,
    responses={200: {"model": TriedImport, "description": "A dry run."}},
)
async def import_version(
    caller: Admin,
    services: Injected,
    bank_id: BankId,
    options: Annotated[ImportOptions, Query()],
    upload: Annotated[Upload, Depends(JsonOrFile(ParameterSet))],
    response: Response,
    key: IdempotencyKey = None,
) -> ImportedVersion | TriedImport:
    """Make a version from a file with a row per curve, as ogive or R's mirt writes it."""
    found = await services.helpers.run(
        0, actions.import_version, caller, bank_id, upload, options, key
    )
    response.status_code = 200 if options.dry_run else 201
    return found


@router.get(
    "/banks/{bank}/versions/{version}/curves",
    tags=["versions"],
    response_model=ParameterSet,
    responses=OR_FILE,
)
def get_version_curves(
    _: Reader, services: Injected, bank_id: BankId, number: VersionInPath, as_file: AsFile
) -> ParameterSet | Response:
    """Export a version's item parameters, in a form that imports again."""
    return _curves(actions.get_version(services, bank_id, number), as_file)


@router.get(
    "/calibrations/{id}/curves",
    tags=["calibrations"],
    response_model=ParameterSet,
    responses=OR_FILE,
)
def get_calibration_curves(
    caller: Reader, services: Injected, job_id: JobId, as_file: AsFile
) -> ParameterSet | Response:
    """Export a calibration's item parameters, in a form that imports again."""
    calibration = get_job(services, caller, Calibration, job_id)
    if calibration.result is None:
        raise Conflict(f"The calibration is {calibration.status}, so it has no curves.")
    return _curves(calibration.result, as_file)


def _curves(source: curve_files.Parameterised, as_file: AsFile) -> ParameterSet | Response:
    if as_file:
        return small_table_reply("curves", as_file, curve_files.to_csv(source))
    return ParameterSet(
        model=source.model, population=source.population, curves=list(source.curves)
    )
