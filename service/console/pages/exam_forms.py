"""An exam's forms: the list, each one's figures, and declaring one."""

from contextlib import suppress
from typing import Any
from urllib.parse import quote

from fastapi import Response

from ogive.engine.points import written
from ogive.service.console import charts, cut_lines, forms
from ogive.service.console.fields import Field, Section, derived_fields, look_up
from ogive.service.console.forms import Form
from ogive.service.console.plots import Plot
from ogive.service.console.routing import ADMIN, BANK, READER, Pages
from ogive.service.console.visits import Visit
from ogive.service.domain.analyses.assemblies.schemas import Assembly
from ogive.service.domain.banks.actions import get_catalogue
from ogive.service.domain.forms import actions
from ogive.service.domain.forms.schemas import ConversionTable, NewForm, RatedForm
from ogive.service.domain.jobs.actions import get_job
from ogive.service.domain.overview import get_choices
from ogive.service.domain.versions.actions import get_version_summary
from ogive.service.kit.errors import Conflict, Invalid, NotFound
from ogive.service.kit.files import writing
from ogive.service.web.downloads import small_csv_reply

pages = Pages(BANK)

WORK_PER_ITEM = 1000  # as much as parsing this many bytes

ID = Field("id", "Id", help="As your records name it, such as 2027A.", required=True)
ITEMS = derived_fields(
    NewForm,
    Field("items", "Items that count", "ids", "Separated by commas or lines."),
    Field("pretest", "Pretest items", "ids", "They are given, but not counted."),
)
ADAPTIVE = Section(
    "Adaptive testing",
    derived_fields(
        NewForm,
        Field("adaptive.max_items", "Most items"),
        Field("adaptive.min_items", "Fewest items"),
        Field("adaptive.stop.confidence", "Stop at this confidence", help="Such as 0.975."),
        Field(
            "adaptive.stop.se",
            "Stop at this standard error",
            help="On θ, such as 0.3. It takes the place of a confidence.",
        ),
        Field(
            "adaptive.max_exposure",
            "Highest exposure",
            help="A share, such as 0.2, or 1 for no limit. Leave it empty to suit the pool.",
        ),
        Field(
            "adaptive.out_of_time",
            "If time runs out",
            choices={
                "": "As usual: the rest count as wrong",
                "rest_wrong": "The rest count as wrong",
                "as_it_stands": "Judge the sitting as it stands",
            },
            default="",
            help="This applies once a sitting has its fewest items.",
        ),
        Field("adaptive.pretest_items", "Pretest items in a sitting"),
        Field("adaptive.blueprint", "Blueprint", help="A line for each, as in Networks = 0.3."),
    ),
    "Leave these empty for a fixed form. On an adaptive form, the items above are the pool.",
    is_folded=True,
)
DRAWN = Section(
    "A form for each candidate",
    derived_fields(
        NewForm,
        Field("drawn.length", "Items in a sitting"),
        Field("drawn.max_exposure", "Highest share of sittings for an item", help="Usually 0.25."),
        Field("drawn.pretest_items", "Pretest items in each draw"),
        Field("drawn.blueprint", "Items by domain", help="A line for each, as in Networks = 18."),
    ),
    "Fill these in to draw each sitting its own items, from the pool above.",
    is_folded=True,
)


@pages("page", "/forms", READER)
def listed(visit: Visit) -> Response:
    """List the bank's forms."""
    listing = actions.list_forms(visit.services, visit.bank.id, visit.paging())
    return visit.page("exam_forms.html", listing=listing)


@pages("page", "/forms/{id}", READER)
async def one(visit: Visit) -> Response:
    """Show a form's figures and its conversion table, under the active or a chosen version."""
    found, table = await _figures(visit, _version(visit))
    return visit.page(
        "exam_form.html", found=found, table=table, plot=_plot(found, table), rules=_rules(found)
    )


def _rules(found: RatedForm) -> dict[str, str]:
    """Word an adaptive or a drawn form's rules as they are asked for."""
    stated, fields = found.model_dump(), (*ADAPTIVE.fields, *DRAWN.fields)
    return {f.label: f.described(value) for f in fields if (value := look_up(stated, f.name))}


@pages("page", "/conversion-table", READER)
async def own_table(visit: Visit) -> Response:
    """Show the conversion table of the sittings that name no form, and lead to each form's."""
    services, bank_id = visit.services, visit.bank.id
    version, found, table = None, None, None
    if number := _version(visit) or visit.bank.active_version:
        version = await services.helpers.run(0, get_version_summary, bank_id, number)
        with suppress(Conflict):  # its sittings must name a form
            found, table = await _own_figures(visit, number)
    return visit.page(
        "conversion_table.html",
        version=version,
        found=found,
        table=table,
        plot=found and _plot(found, table),
        form_ids=(await services.helpers.run(0, get_choices, bank_id)).fixed_forms,
    )


@pages("page", "/forms/{id}/conversion-table.csv", READER)
async def download_table(visit: Visit) -> Response:
    """Download a form's conversion table under a version, as CSV."""
    _, table = await _figures(visit, visit.version_number())
    if table is None:
        raise NotFound("This version gives the form no conversion table.")
    return _as_file(table, f"form-{quote(visit.step('id'), safe='')}-")


@pages("page", "/conversion-table.csv", READER)
async def download_own_table(visit: Visit) -> Response:
    """Download the conversion table of the sittings that name no form, as CSV."""
    _, table = await _own_figures(visit, visit.version_number())
    return _as_file(table, "")


def _version(visit: Visit) -> int | None:
    return visit.version_number() if visit.asked("version") else None


def _as_file(table: ConversionTable, prefix: str) -> Response:
    name = f"{prefix}conversion-table-v{table.version}"
    return small_csv_reply(name, writing.from_rows([table.model_dump()["items"]]))


def _plot(found: RatedForm, table: ConversionTable | None) -> Plot | None:
    """Plot the reported score against the raw score, with a line at each cut."""
    if not (rows := [row for row in (table.items if table else ()) if row.theta is not None]):
        return None
    scores = [row.scale_score if row.scale_score is not None else row.theta or 0 for row in rows]
    plot = charts.lines([row.raw_score for row in rows], {"": scores}, "Raw score")
    for cut in found.cuts:
        if cut.raw_score is not None:
            name = cut_lines.name(cut.label, bool(cut.minimums))
            plot.rule(cut.raw_score, name, written(cut.raw_score))
    return plot


async def _own_figures(visit: Visit, number: int | None) -> tuple[RatedForm, ConversionTable]:
    size, action = WORK_PER_ITEM * visit.bank.item_count, actions.get_own_test_and_table
    return await visit.services.helpers.run(size, action, visit.bank.id, number)


async def _figures(visit: Visit, number: int | None) -> tuple[RatedForm, ConversionTable | None]:
    run, which = visit.services.helpers.run, (visit.bank.id, visit.step("id"))
    form = await run(0, actions.get_declared_form, *which)
    size = 0 if form.adaptive else WORK_PER_ITEM * len(form.items)
    return await run(size, actions.get_form_and_table, *which, number)


@pages("form", "/new-form", ADMIN)
def new_form(visit: Visit) -> Response:
    """Declare a form under an id that is not taken."""
    form = Form(
        visit, [Section("", (ID, *ITEMS)), DRAWN, ADAPTIVE], None if visit.posted else _offer(visit)
    )
    if form.is_sent:
        with form.checking():
            new, taken = form.read(NewForm), get_choices(visit.services, visit.bank.id)
            if new.id in taken.forms:
                raise Invalid.at("id", "form_exists", "The bank has a form with this id already.")
            return _save(visit, str(new.id), new)
    return form.page(
        title="Declare a form",
        lead="A form lists the items that are given together. Its first record fixes them.",
        button="Declare the form",
        back=visit.at("forms"),
    )


def _offer(visit: Visit) -> dict[str, Any]:
    """Fill in a new form with an assembled one's items, or else with the bank's, to be pruned."""
    if job_id := visit.asked("assembly"):
        job = get_job(visit.services, visit.caller, Assembly, job_id)
        made = job.result.forms if job.result and job.bank_id == visit.bank.id else []
        return next(({"items": each.items} for each in made if each.id == visit.asked("id")), {})
    items = get_catalogue(visit.services, visit.bank.id).items
    return {
        name: [item.id for item in items if item.status == status]
        for name, status in (("items", "scored"), ("pretest", "pretest"))
    }


@pages("form", "/forms/{id}/edit", ADMIN)
def edit_form(visit: Visit) -> Response:
    """Change a form that no stored record names."""
    earlier = actions.get_declared_form(visit.services, visit.bank.id, visit.step("id"))
    form = Form(visit, [Section("", ITEMS), DRAWN, ADAPTIVE], earlier.model_dump())
    if form.is_sent:
        with form.checking():
            return _save(visit, earlier.id, form.read(NewForm))
    return form.page(
        title=f"Edit form {earlier.id}",
        lead="Once a stored record names a form, only its pretest items can change.",
        button="Save the form",
        back=visit.at("forms", earlier.id),
    )


def _save(visit: Visit, form_id: str, new: NewForm) -> Response:
    actions.save_form(*visit.asking, form_id, new)
    return visit.redirect(visit.at("forms", done="saved"))


@pages("form", "/forms/{id}/delete", ADMIN)
def delete_form(visit: Visit) -> Response:
    """Ask for confirmation, and then delete a form that no stored record names."""
    form, form_id = forms.simple_form(visit), visit.step("id")
    if form.is_sent:
        with form.checking():
            actions.delete_form(*visit.asking, form_id)
            return visit.redirect(visit.at("forms", done="deleted"))
    return form.page(
        title=f"Delete form {form_id}",
        lead="Its items stay in the bank. A form that a stored record names cannot be deleted.",
        button="Delete the form",
        is_grave=True,
        back=visit.at("forms", form_id),
    )
