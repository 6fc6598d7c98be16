"""Item parameters from a file, and back to one."""

from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Query, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from ogive.service.banks import items
from ogive.service.banks.schemas import Bank
from ogive.service.calibrations.schemas import Calibration
from ogive.service.errors import Conflict
from ogive.service.files.reading import FileReport
from ogive.service.files.upload import Upload
from ogive.service.routes.jobs import read_job
from ogive.service.routes.versions import publish
from ogive.service.schema import VersionNumber
from ogive.service.services import Services
from ogive.service.versions import curve_files, drafts, versions
from ogive.service.versions.curve_files import CurveFileOptions, ParameterSet, SentCurves
from ogive.service.versions.schemas import (
    Curve,
    NewVersion,
    Publication,
    Source,
    Version,
)
from ogive.service.web.bodies import JsonOrFile
from ogive.service.web.context import Service
from ogive.service.web.downloads import OR_CSV, WantsCsv, small_csv_reply
from ogive.service.web.parameters import BankId, IdempotencyKey, JobId, VersionInPath
from ogive.service.web.permissions import Admin, Reader

router = APIRouter(prefix="/v1")


class ImportOptions(Publication, CurveFileOptions):
    same_scale_as: VersionNumber | None = Field(
        None, description="A version on whose scale the parameters are known to be."
    )
    dry_run: bool = Field(False, description="Report the curves as read, and make no version.")


class ImportedVersion(FileReport, Version):
    pass


class TriedImport(FileReport, ParameterSet):
    pass


@router.post(
    "/banks/{bank}/versions/import",
    tags=["versions"],
    status_code=201,
    response_model=ImportedVersion | TriedImport,
    responses={200: {"model": TriedImport, "description": "A dry run."}},
)
async def import_version(
    caller: Admin,
    service: Service,
    bank_id: BankId,
    options: Annotated[ImportOptions, Query()],
    upload: Annotated[Upload, Depends(JsonOrFile(ParameterSet))],
    response: Response,
    key: IdempotencyKey = None,
) -> ImportedVersion | TriedImport:
    """Make a version from a file with a row per curve, as ogive or R's mirt writes it."""
    sent = await service.heavy.run(upload.unzipped_size, _read, upload, options)
    stated, same_scale_as = sent.parameters, options.same_scale_as

    def draft(connection: sa.Connection, bank: Bank) -> drafts.Draft:
        return drafts.from_curves(
            Source(kind="import"),
            stated.model,
            stated.population,
            stated.curves,
            items.catalogue(connection, bank),
            versions.get(connection, bank, same_scale_as) if same_scale_as else None,
            sent.place,
        )

    def try_out() -> list[Curve]:
        with service.reading(bank_id) as (connection, bank):
            return draft(connection, bank).curves

    if options.dry_run:
        response.status_code = 200
        stated.curves = await run_in_threadpool(try_out)
        return TriedImport(**dict(stated), dry_run=True, ignored_columns=sent.ignored_columns)
    shared = options.model_dump(include={"same_scale_as", *Publication.model_fields})
    request = NewVersion(**dict(stated), **shared)
    version = await run_in_threadpool(publish, service, caller, bank_id, key, request, draft)
    return ImportedVersion(**dict(version), ignored_columns=sent.ignored_columns)


def _read(services: Services, upload: Upload, options: CurveFileOptions) -> SentCurves:
    return curve_files.read(upload, options, services.settings.max_json_bytes)


@router.get(
    "/banks/{bank}/versions/{version}/curves",
    tags=["versions"],
    response_model=ParameterSet,
    responses=OR_CSV,
)
def get_version_curves(
    _: Reader, service: Service, bank_id: BankId, number: VersionInPath, as_csv: WantsCsv
) -> ParameterSet | Response:
    """The parameters alone, in a form that imports again."""
    with service.reading(bank_id) as (connection, bank):
        return _curves(versions.get(connection, bank, number), as_csv)


@router.get(
    "/calibrations/{id}/curves",
    tags=["calibrations"],
    response_model=ParameterSet,
    responses=OR_CSV,
)
def get_calibration_curves(
    caller: Reader, service: Service, job_id: JobId, as_csv: WantsCsv
) -> ParameterSet | Response:
    """The parameters alone, in a form that imports again."""
    calibration = read_job(service, caller, Calibration, job_id)
    if calibration.result is None:
        raise Conflict(f"The calibration is {calibration.status}, so it has no curves.")
    return _curves(calibration.result, as_csv)


def _curves(source: curve_files.Parameterised, as_csv: bool) -> ParameterSet | Response:
    if as_csv:
        return small_csv_reply("curves", curve_files.to_csv(source))
    return ParameterSet(
        model=source.model, population=source.population, curves=list(source.curves)
    )
