"""The bank's items: the list, and each one's curves, options and history."""

from dataclasses import asdict

from fastapi import Response

from ogive.service.console import charts, forms, option_panels
from ogive.service.console.fields import Field, derived_fields
from ogive.service.console.plots import Plot
from ogive.service.console.routing import ADMIN, BANK, READER, Pages
from ogive.service.console.visits import Visit
from ogive.service.domain import workloads
from ogive.service.domain.analyses.actions import find_items, get_item_story, get_statistics
from ogive.service.domain.analyses.classical import ItemFigures
from ogive.service.domain.analyses.item_review import Sources
from ogive.service.domain.banks import actions
from ogive.service.domain.banks.schemas import Item
from ogive.service.domain.calibrations.findings import Option
from ogive.service.domain.calibrations.schemas import Selection
from ogive.service.domain.versions.schemas import Curve
from ogive.service.web.downloads import small_csv_reply

pages = Pages(BANK)

VERSIONS_PER_PAGE = 8
STATUSES = {"scored": "Scored", "pretest": "Pretest", "retired": "Retired"}
STATES = {"": "All items", "flagged": "Flagged", "doubted": "Doubted"} | STATUSES
STATES |= {"excluded": "Excluded", "credited": "Credited"}
EDITABLE = derived_fields(
    Item,
    Field(
        "status",
        "Status",
        help="A pretest item is calibrated, but not counted.",
        choices=STATUSES,
        default="scored",
    ),
    Field("domain", "Domain"),
    Field(
        "answer_keys",
        "Keys",
        help="Once the active version counts the item, its keys are changed by a correction.",
    ),
    Field(
        "scores",
        "Scores that it can give",
        help="As in 0, 0.5, 1. Leave it empty for each whole number up to its points.",
    ),
    Field("enemies", "Enemies", help="Items that no candidate may see with this one."),
)


@pages("page", "/items", READER)
def items(visit: Visit) -> Response:
    """Search the bank's items, each with its curves and warnings."""
    asked = visit.paging(), visit.asked("state"), visit.asked("calibration") or None
    listing, sources = find_items(visit.services, visit.bank.id, *asked)
    return visit.page("items.html", listing=listing, sources=sources, states=STATES)


@pages("page", "/items.csv", READER)
def download_items(visit: Visit) -> Response:
    """Download the bank's items as CSV."""
    return small_csv_reply("items", actions.export_items(visit.services, visit.bank.id))


@pages("page", "/items/{id}", READER)
def item(visit: Visit) -> Response:
    """Show an item's curves, options and history, with the figures that a calibration stored."""
    return _item_page(visit, None)


@pages("page", "/items/{id}/counts", READER)
async def item_counted_now(visit: Visit) -> Response:
    """Show an item's page with figures counted from the records as they are now.

    This reads every record, which is why the item's usual page does not do it.
    """
    services, bank_id = visit.services, visit.bank.id
    size = await workloads.STATISTICS.size(services, bank_id)
    found = await services.helpers.run(size, get_statistics, bank_id, Selection())
    figures = next((each for each in found.items if each.item_id == visit.step("id")), None)
    return await services.helpers.in_thread(lambda: _item_page(visit, figures))


def _item_page(visit: Visit, figures: ItemFigures | None) -> Response:
    item_id, paging = visit.step("id"), visit.paging(VERSIONS_PER_PAGE)
    asked = visit.asked("calibration") or None
    story = get_item_story(visit.services, visit.bank.id, item_id, asked, paging)
    fitted = story.sources.calibration
    warnings, rekeyed = story.sources.warnings.get(item_id, []), story.sources.remaining.options
    stored = [Option(**asdict(each)) for each in rekeyed.get(item_id, ())]
    options = figures.options if figures else stored or (fitted.options(item_id) if fitted else [])
    rivals = [figures.better_key] if figures else [each.better_key for each in warnings]
    return visit.page(
        "item.html",
        story=story,
        item=story.item,
        warnings=warnings,
        plots=_plots(story.item, story.sources),
        statistics=fitted and fitted.statistics(item_id),
        figures=figures,
        panel=options and option_panels.panel(options, next(filter(None, rivals), None), 180),
    )


def _plots(item: Item, sources: Sources) -> dict[str, tuple[Plot, list[Curve]]]:
    """Plot an item's fitted curves, and the active version's too if they differ."""
    version, fitted, plots = sources.version, sources.calibration, {}
    active, estimated = (each.curves(item.id) if each else [] for each in (version, fitted))
    is_same = [each.for_engine() for each in active] == [each.for_engine() for each in estimated]
    name = f"Active version {version.version.version}" if version else ""
    if version and active and not is_same:
        plots[name] = charts.one_item(item, version), active
    if fitted and estimated:
        name = name if is_same else f"Calibration of {fitted.finished_at:%Y-%m-%d}"
        plots[name] = charts.one_item(item, fitted, fitted.observed(item.id)), estimated
    return plots


@pages("form", "/items/{id}/edit", ADMIN)
def edit_item(visit: Visit) -> Response:
    """Edit an item's status, domain, keys, scores and enemies. Only what was changed is saved."""
    earlier = actions.get_item(visit.services, visit.bank.id, visit.step("id"))
    form = forms.simple_form(visit, *EDITABLE, initial=dict(earlier))
    if form.is_sent:
        with form.checking():
            sent = dict.fromkeys(form.fields) | form.data()
            changes = {name: new for name, new in sent.items() if new != getattr(earlier, name)}
            edited = form.read(Item, {"id": earlier.id, **changes})
            actions.save_item(*visit.asking, edited)
            return visit.redirect(visit.at("items", earlier.id, done="saved"))
    return form.page(
        title=f"Edit item {earlier.id}",
        lead="No score changes, because each version has its own copy of the item.",
        button="Save the item",
        back=visit.at("items", earlier.id),
    )
