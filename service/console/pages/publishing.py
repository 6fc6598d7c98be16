"""Making a version, by publishing a calibration or correcting another, with its impact in view."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from fastapi import Response

from ogive.service.console import correction_fields, cut_fields, impact, panel_ratings, words
from ogive.service.console.fields import Field, Section, derived
from ogive.service.console.forms import Form
from ogive.service.console.pages.versions import NEW_SCALE
from ogive.service.console.routing import ADMIN, BANK, Pages
from ogive.service.console.visits import Visit
from ogive.service.domain.analyses.actions import get_advice
from ogive.service.domain.analyses.comparisons.advice import Advice
from ogive.service.domain.banks.actions import get_catalogue
from ogive.service.domain.calibrations.schemas import Calibration
from ogive.service.domain.jobs.actions import get_job, get_job_summary
from ogive.service.domain.overview import Choices, get_choices
from ogive.service.domain.scoring.needed import Needed
from ogive.service.domain.versions import actions
from ogive.service.domain.versions.schemas import CreatedVersion, Curve, NewVersion, Version
from ogive.service.kit.errors import Conflict

pages = Pages(BANK)

USUAL_SCALE = {"slope": 100, "intercept": 500, "min": 200, "max": 800}
ACTIVATE = Field(
    "activate",
    "Put it in force",
    help="It then scores new sittings too, unless it corrects an earlier edition.",
)
RETROACTIVE = Field(
    "retroactive",
    "Apply it to earlier sittings",
    help="Untick this for a new standard that is only for later sittings.",
)


@dataclass
class Plan:
    title: str
    source: dict[str, Any]  # the part of the request that says what the version is made from
    back: str
    parent: Version | None  # whose scale and cuts it inherits
    needed: list[Needed]  # what those cuts take now
    choices: Choices
    calibration: Calibration | None = None
    advice: Advice | None = None
    sections: list[Section] = field(default_factory=list)
    initial: dict[str, Any] = field(default_factory=dict)
    is_new_scale: bool = False


@pages("file", "/jobs/{id}/publish", ADMIN)
async def publish(visit: Visit) -> Response:
    """Make a version from a calibration, with its cuts and scale."""
    return await _make(visit, _of_calibration)


@pages("file", "/versions/{version}/cuts", ADMIN)
async def set_cuts(visit: Visit) -> Response:
    """Make a version that changes another's cuts, scale or scoring rules."""
    return await _make(visit, _of_version)


@pages("form", "/versions/{version}/correct", ADMIN)
async def correct(visit: Visit) -> Response:
    """Make a version that excludes, credits, rekeys, restores or promotes some items, or one."""
    return await _make(visit, _of_correction)


def _of_calibration(visit: Visit) -> Plan:
    services, bank = visit.services, visit.bank
    job_id = get_job_summary(services, bank.id, visit.step("id")).id
    job = get_job(services, visit.caller, Calibration, job_id)
    if job.result is None:
        raise Conflict(f"The calibration is {job.status}. Publish one that has succeeded.")
    linked = job.request.link and job.request.link.version
    parent = actions.get_corrected_version(services, bank.id, linked) if linked else None
    plan = Plan(
        "Set a cut and publish",
        {"calibration_id": job.id},
        visit.at("jobs", job.id),
        parent,
        actions.get_raw_needed(services, bank.id, parent) if parent else [],
        get_choices(services, bank.id),
        job,
        get_advice(services, bank.id, job.id),
    )
    return _with_reporting(visit, plan, _usual_length(visit, job.result.curves, job.result.records))


def _of_version(visit: Visit) -> Plan:
    services, bank = visit.services, visit.bank
    version = actions.get_corrected_version(services, bank.id, visit.version_number())
    plan = Plan(
        f"Set the cuts of version {version.version}",
        {"from_version": version.version},
        visit.at("versions", version.version),
        version,
        actions.get_raw_needed(services, bank.id, version),
        get_choices(services, bank.id),
    )
    return _with_reporting(visit, plan, len(version.counted_items()))


def _of_correction(visit: Visit) -> Plan:
    plan, item_id = replace(_of_version(visit), initial={}), visit.asked("item")
    assert plan.parent
    title = f"Correct version {plan.parent.version}"
    if not item_id:
        return replace(plan, title=title, sections=[correction_fields.OF_MANY])
    return replace(
        plan,
        title=f"Correct item {item_id}",
        back=visit.at("items", item_id),
        sections=[correction_fields.of_one(plan.parent, item_id)],
    )


def _usual_length(visit: Visit, curves: list[Curve], records: int) -> int:
    """How many items counted in the calibration's average record."""
    catalogue = get_catalogue(visit.services, visit.bank.id)
    responses = Counter[str]()
    for curve in curves:
        responses[catalogue.items[catalogue.slots[curve.item_id]].status] += curve.n or 0
    return round(responses["scored"] / records)


def _with_reporting(visit: Visit, plan: Plan, length: int) -> Plan:
    """Add the fields for cuts and the scale to a plan, with their first values.

    What the version inherits is left empty, since restating a cut could move it.
    """
    inherited, active = plan.parent and plan.parent.reporting, visit.bank.active_version
    has_forms = plan.choices.forms
    reporting: dict[str, Any] = {}
    if not (inherited and (inherited.scale or inherited.cuts)):
        reporting["scale"] = USUAL_SCALE
    if not (has_forms or (inherited and inherited.min_items)):
        reporting["min_items"] = length
    scale = active and actions.get_version_summary(visit.services, visit.bank.id, active).scale
    is_in_force = "from_version" in plan.source and plan.parent and plan.parent.status == "in_force"
    plan.is_new_scale = not is_in_force and scale not in (None, plan.parent and plan.parent.scale)
    plan.sections = cut_fields.sections(words.cuts_of(plan.parent), plan.needed, plan.choices)
    plan.initial = {"reporting": reporting}
    return plan


async def _make(visit: Visit, planned: Callable[[Visit], Plan]) -> Response:
    services, caller, bank, shown = visit.services, visit.caller, visit.bank, None
    plan = await services.helpers.in_thread(lambda: planned(visit))
    last = [replace(ACTIVATE, default=not plan.is_new_scale), *[NEW_SCALE] * plan.is_new_scale]
    last += [RETROACTIVE] * ("from_version" in plan.source)
    form = Form(visit, derived(NewVersion, [*plan.sections, Section("", last)]), plan.initial)
    rated = None
    if form.is_sent:
        with form.checking():
            data, rated = form.data() | plan.source, await panel_ratings.read(form)
            if "metric" in form.fields:
                ratings = rated.ratings if rated else None
                data["reporting"] = cut_fields.reporting(form, words.cuts_of(plan.parent), ratings)
            else:
                data |= correction_fields.read(form, visit.asked("item"))
            new = form.read(NewVersion, data)
            if form.confirms(new, bank.items_revision, bank.active_version, plan.choices.versions):
                # The key makes one version of two clicks that arrive together.
                made = await actions.create_version(
                    services, caller, bank.id, new, form.fingerprint
                )
                return visit.redirect(_next(visit, made))
            trial = await actions.try_version(services, caller, bank.id, new)
            shown = await services.helpers.in_thread(lambda: impact.show(visit, trial, plan.parent))
    return form.page("publish.html", plan=plan, impact=shown, rated=rated)


def _next(visit: Visit, made: CreatedVersion) -> str:
    """Go to the overview, unless the version's own page has something to decide."""
    if made.status != "in_force":
        return visit.at("versions", made.version, done="published", n=made.version)
    starts_afresh = made.parent is None and made.version > 1
    page = ("versions", made.version) if starts_afresh or made.other_editions else ()
    return visit.at(*page, done="activated" if made.active else "in_force", n=made.version)
