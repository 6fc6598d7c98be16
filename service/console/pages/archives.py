"""Downloading a bank's archive, and making a bank from one."""

from fastapi import Response

from ogive.service.console import forms
from ogive.service.console.fields import Field
from ogive.service.console.routing import ADMIN, BANK, Pages
from ogive.service.console.visits import Visit
from ogive.service.domain.archives.actions import restore_bank
from ogive.service.kit.errors import Conflict, Invalid, TooLarge
from ogive.service.web import archives

pages = Pages()

FILE = Field("file", "Archive", "file", "The zip, as it was downloaded.", required=True)
ID = Field("id", "Id", help="Leave it empty to keep the original's. It cannot be changed later.")


@pages("page", f"{BANK}/archive", ADMIN)
def offer_archive(visit: Visit) -> Response:
    """Offer the bank's archive, with its records and without them."""
    return visit.page("archive.html")


@pages("page", f"{BANK}/archive.zip", ADMIN)
async def download_archive(visit: Visit) -> Response:
    """Download the bank's archive."""
    return await archives.download(*visit.asking, visit.asked("records") != "false")


@pages("file", "/restore-bank", ADMIN)
async def restore(visit: Visit) -> Response:
    """Ask for an archive, make a bank from it, and say what is left to do."""
    form = forms.simple_form(visit, FILE, ID)
    if visit.posted:
        with form.checking():
            if (upload := visit.posted.upload) is None:
                raise Invalid.at("file", "missing", "Choose the file.")
            asking = visit.caller, form.value("id"), upload
            try:
                restored = await visit.services.helpers.run(0, restore_bank, *asking)
            except Conflict as error:
                raise Invalid.at("id", "taken", f"{error.detail} Choose another id.") from None
            except (Invalid, TooLarge) as error:
                if error.listed[0].get("path") == "id":
                    raise
                raise Invalid.at("file", "invalid_archive", error.detail) from None
            return visit.page("restored.html", 201, restored=restored)
    return form.page("restore.html", limit=visit.services.settings.max_upload_bytes)
