"""How long the bank's items take, and how many sittings ran short of time."""

from functools import partial
from operator import attrgetter

from fastapi import Response

from ogive.service.console.routing import BANK, READER, Pages
from ogive.service.console.visits import Visit
from ogive.service.domain import workloads
from ogive.service.domain.analyses.actions import get_times
from ogive.service.domain.analyses.times import Times
from ogive.service.domain.banks.actions import get_catalogue
from ogive.service.domain.records.selection import RecordSelection
from ogive.service.kit.errors import NotFound
from ogive.service.kit.schema import Id, fits
from ogive.service.web.downloads import small_csv_reply

pages = Pages(BANK)

SORTS = {name: attrgetter(name) for name in ("item_id", "n", "median_seconds", "not_reached")}


@pages("page", "/times", READER)
async def times(visit: Visit) -> Response:
    """Show each item's median time and how many ran short, on one form or on all."""
    return await visit.services.helpers.in_thread(partial(_page, visit, await _times(visit)))


@pages("page", "/times.csv", READER)
async def download_times(visit: Visit) -> Response:
    """Download each item's median time as CSV."""
    return small_csv_reply("times", (await _times(visit)).to_table())


async def _times(visit: Visit) -> Times:
    services, bank_id, form_id = visit.services, visit.bank.id, visit.asked("form") or None
    if form_id and not fits(Id, form_id):
        raise NotFound("The bank has no such form.")
    size = await workloads.STATISTICS.size(services, bank_id)
    return await services.helpers.run(size, get_times, bank_id, RecordSelection(form_id=form_id))


def _page(visit: Visit, found: Times) -> Response:
    paging, forms = visit.paging(), get_catalogue(visit.services, visit.bank.id).forms
    listing = paging.take([each for each in found.items if paging.finds(each.item_id)], **SORTS)
    choices = {"": "All forms"} | {form_id: form_id for form_id in forms}
    return visit.page("times.html", times=found, listing=listing, forms=choices)
