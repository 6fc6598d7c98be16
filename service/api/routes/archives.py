"""Moving a bank whole."""

from typing import Annotated

from fastapi import Depends, Query, Response

from ogive.service.api.bodies import ArchiveFile
from ogive.service.api.dependencies import Admin, Injected, Router
from ogive.service.api.parameters import BankId
from ogive.service.domain.archives import actions
from ogive.service.domain.archives.schemas import ArchiveOptions, RestoredBank
from ogive.service.kit.files.upload import Upload
from ogive.service.web import archives

router = Router(prefix="/v1/banks/{bank}/archive", tags=["banks"])

# Not application/zip, for which a generated client leaves the route out.
_A_ZIP = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


@router.get("", response_class=Response, responses={200: {"content": _A_ZIP}})
async def get_archive(
    caller: Admin, services: Injected, bank_id: BankId, options: Annotated[ArchiveOptions, Query()]
) -> Response:
    """Download all that a bank holds as one zip, but for its keys and webhook secrets.

    It has the answer keys, the forms' secrets and every examinee's data, so keep it as safe as
    the database.
    """
    return await archives.download(services, caller, bank_id, options.records)


async def _id_is_free(services: Injected, bank_id: BankId) -> None:
    await services.helpers.run(0, actions.require_free_id, bank_id)


@router.put(
    "", status_code=201, openapi_extra={"requestBody": {"required": True, "content": _A_ZIP}}
)
async def restore_archive(
    caller: Admin,
    services: Injected,
    bank_id: BankId,
    _: Annotated[None, Depends(_id_is_free)],
    upload: Annotated[Upload, Depends(ArchiveFile())],
) -> RestoredBank:
    """Make this bank from an archive, whole or not at all. The id need not be the original's."""
    return await services.helpers.run(0, actions.restore_bank, caller, bank_id, upload)
