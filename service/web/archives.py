"""A bank's archive, as a download."""

from urllib.parse import quote

from fastapi import Response

from ogive.service.domain.access.caller import Caller
from ogive.service.domain.archives.actions import archive_bank
from ogive.service.domain.services import Services
from ogive.service.domain.workloads import Workload
from ogive.service.web.downloads import spooled_reply

MEDIA_TYPE = "application/zip"
_WRITING = Workload(per_item=1000, per_record=2000)


async def download(services: Services, caller: Caller, bank_id: str, records: bool) -> Response:
    """Reply with a bank's archive, as a file that is named after the bank."""
    size = await _WRITING.size(services, bank_id)
    reply = await spooled_reply(services, MEDIA_TYPE, size, archive_bank, caller, bank_id, records)
    name = quote(bank_id if records else f"{bank_id}-without-records", safe="")
    reply.headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{name}.zip"
    reply.headers["Cache-Control"] = "no-store"
    return reply
