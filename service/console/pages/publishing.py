"""Making a version, by publishing a calibration or correcting another, with its impact in view."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from fastapi import Response

from ogive.service.console import impact, panel_ratings, words
from ogive.service.console.fields import Field, Section, derived, one_of
from ogive.service.console.forms import Form
from ogive.service.console.pages.versions import NEW_SCALE
from ogive.service.console.routing import ADMIN, BANK, Pages
from ogive.service.console.visits import Visit
from ogive.service.domain.banks.actions import get_catalogue
from ogive.service.domain.calibrations.schemas import Calibration
from ogive.service.domain.jobs.actions import get_job, get_job_summary
from ogive.service.domain.overview import Choices, get_choices
from ogive.service.domain.versions import actions
from ogive.service.domain.versions.reporting import Ratings
from ogive.service.domain.versions.schemas import Curve, NewVersion, VersionSummary
from ogive.service.kit.errors import Conflict, Invalid

pages = Pages(BANK)

USUAL_SCALE = {"slope": 100, "intercept": 500, "min": 200, "max": 800}
METRICS = {"raw_score": "A raw score", "scale_score": "A scale score", "theta": "An ability (θ)"}
MINIMUMS_HELP = "The raw score that is also needed in a domain. A line for each, as in Lab = 8."
DROP_MINIMUMS = Field(
    "drop_minimums",
    "Drop the present minimums",
    "check",
    "Otherwise a cut whose minimums you leave empty keeps them.",
    is_own=True,
)
CORRECTIONS = Section(
    "Items",
    (
        Field("exclude_items", "Exclude", help="They count for nothing. Separate by commas."),
        Field("credit_items", "Credit", help="They count as right for all who had them."),
        Field("answer_keys", "New keys", "lists", "A line for each item, as in q07 = B, D."),
        Field("restore_items", "Restore", help="This undoes an exclusion or a credit."),
        Field("promote_items", "Promote", help="Pretest items that count from now on."),
    ),
)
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
    parent: VersionSummary | None  # whose scale and cuts it inherits
    choices: Choices
    sections: list[Section] = field(default_factory=list)
    initial: dict[str, Any] = field(default_factory=dict)
    is_new_scale: bool = False


@pages("file", "/jobs/{id}/publish", ADMIN)
async def publish(visit: Visit) -> Response:
    """Make a version from a calibration, with its cuts and scale."""
    return await _make(
        visit, await visit.services.helpers.in_thread(lambda: _of_calibration(visit))
    )


@pages("file", "/versions/{version}/cuts", ADMIN)
async def set_cuts(visit: Visit) -> Response:
    """Make a version that changes another's cuts, scale or scoring rules."""
    return await _make(visit, await visit.services.helpers.in_thread(lambda: _of_version(visit)))


@pages("form", "/versions/{version}/correct", ADMIN)
async def correct(visit: Visit) -> Response:
    """Make a version that excludes, credits, rekeys, restores or promotes items."""
    plan = await visit.services.helpers.in_thread(lambda: _of_version(visit))
    title = f"Correct version {plan.source['from_version']}"
    return await _make(visit, replace(plan, title=title, sections=[CORRECTIONS], initial={}))


def _of_calibration(visit: Visit) -> Plan:
    services, bank = visit.services, visit.bank
    job_id = get_job_summary(services, bank.id, visit.step("id")).id
    job = get_job(services, visit.caller, Calibration, job_id)
    if job.result is None:
        raise Conflict(f"The calibration is {job.status}. Publish one that has succeeded.")
    linked = job.request.link and job.request.link.version
    plan = Plan(
        "Set a cut and publish",
        {"calibration_id": job.id},
        visit.at("jobs", job.id),
        actions.get_version_summary(services, bank.id, linked) if linked else None,
        get_choices(services, bank.id),
    )
    return _with_reporting(visit, plan, _usual_length(visit, job.result.curves, job.result.records))


def _of_version(visit: Visit) -> Plan:
    version = actions.get_corrected_version(visit.services, visit.bank.id, visit.version_number())
    plan = Plan(
        f"Set the cuts of version {version.version}",
        {"from_version": version.version},
        visit.at("versions", version.version),
        version,
        get_choices(visit.services, visit.bank.id),
    )
    return _with_reporting(visit, plan, len(version.counted_items()))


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
    plan.sections, plan.initial = _reporting_sections(plan), {"reporting": reporting}
    return plan


def _reporting_sections(plan: Plan) -> list[Section]:
    labels = [cut.label for cut in words.cuts_of(plan.parent)]
    rows = [
        (
            Field(f"label.{row}", f"Name of cut {row + 1}", default=label, is_own=True),
            Field(f"reporting.cuts.{row}", f"Score of cut {row + 1}", "number", is_own=True),
            Field(
                f"reporting.cuts.{row}.minimums",
                f"Minimums of cut {row + 1}",
                "pairs",
                MINIMUMS_HELP if row == 0 else "",
                is_own=True,
            ),
        )
        for row, label in enumerate([*(labels or ["pass"]), None, None])
    ]
    shown, forms = max(len(labels), 1), one_of(plan.choices.fixed_forms)
    given = [Field("metric", "Cuts are given as", "select", choices=METRICS, is_own=True)]
    if forms:
        given.append(
            Field("form_id", "A raw score is out of form", "select", "", forms, is_own=True)
        )
    scale = (
        Field("reporting.scale.slope", "Slope"),
        Field("reporting.scale.intercept", "Intercept"),
        Field("reporting.scale.min", "Lowest score"),
        Field("reporting.scale.max", "Highest score"),
        Field("reporting.scale.decimals", "Decimals", default=""),
        Field(
            "reporting.scale.pin",
            "Report the first cut as",
            "number",
            "Such as 700. It takes the place of the intercept.",
            is_own=True,
        ),
    )
    rules = (
        Field(
            "reporting.min_items",
            "Items in a complete sitting",
            help="A record that names no form gets no result with fewer items that count.",
        ),
        Field(
            "reporting.method",
            "Scores come from",
            help="By default, the raw score if a cut is a raw score, and otherwise the pattern.",
            choices={"": "The default, or as before"} | words.METHODS,
        ),
    )
    keeping = " Leave the scores empty to keep the present cuts." if labels else ""
    drop = [DROP_MINIMUMS] * any(cut.minimums for cut in words.cuts_of(plan.parent))
    first = [*given, *sum(rows[:shown], ()), *drop]
    return [
        Section("Cut", first, f"The lowest score that passes.{keeping}"),
        *panel_ratings.SECTIONS,
        Section("More cuts", sum(rows[shown:], ()), is_folded=True),
        Section("Scale", scale, "The score is slope × θ + intercept.", is_folded=True),
        Section("Scoring rules", rules, is_folded=True),
    ]


async def _make(visit: Visit, plan: Plan) -> Response:
    services, caller, bank, shown = visit.services, visit.caller, visit.bank, None
    last = [replace(ACTIVATE, default=not plan.is_new_scale), *[NEW_SCALE] * plan.is_new_scale]
    last += [RETROACTIVE] * ("from_version" in plan.source)
    form = Form(visit, derived(NewVersion, [*plan.sections, Section("", last)]), plan.initial)
    rated = None
    if form.is_sent:
        with form.checking():
            rated = await panel_ratings.read(form)
            new = form.read(NewVersion, _request(form, plan, rated.ratings if rated else None))
            if form.confirms(new, bank.items_revision, bank.active_version, plan.choices.versions):
                # The key makes one version of two clicks that arrive together.
                made = await actions.create_version(
                    services, caller, bank.id, new, form.fingerprint
                )
                return visit.redirect(_next(visit, made))
            trial = await actions.try_version(services, caller, bank.id, new)
            shown = await services.helpers.in_thread(lambda: impact.show(trial))
    return form.page("publish.html", plan=plan, impact=shown, rated=rated)


def _next(visit: Visit, made: VersionSummary) -> str:
    if made.status == "in_force":
        return visit.at(done="activated" if made.active else "in_force", n=made.version)
    return visit.at("versions", made.version, done="published", n=made.version)


def _request(form: Form, plan: Plan, ratings: Ratings | None) -> dict[str, Any]:
    data = form.data() | plan.source
    if "metric" not in form.fields:
        return data
    reporting = data.setdefault("reporting", {})
    if cuts := _cuts(form, len(words.cuts_of(plan.parent)), ratings):
        reporting["cuts"] = cuts
    if (pin := form.value("reporting.scale.pin")) is not None:
        labels = [cut["label"] for cut in cuts] or [c.label for c in words.cuts_of(plan.parent)]
        if not labels:
            raise Invalid.at("reporting.scale.pin", "unknown_cut", "Set a cut first.")
        reporting.setdefault("scale", {}).pop("intercept", None)
        reporting["scale"]["pin"] = {labels[0]: pin}
    return data


def _cuts(form: Form, inherited: int, ratings: Ratings | None) -> list[dict[str, Any]]:
    """Read the form's cuts. They replace all the present ones, so a half-filled row is refused."""
    rows = range(sum(name.startswith("label.") for name in form.fields))
    labels = [form.value(f"label.{row}") for row in rows]
    scores = [form.value(f"reporting.cuts.{row}") for row in rows]
    minimums = [_minimums(form, row) for row in rows]
    if not (any(scores) or ratings or any(each is not None for each in minimums)):
        return []
    metric = form.text("metric") if form.text("metric") in METRICS else "raw_score"
    out_of = {"form_id": form.text("form_id") or None}
    stated = [
        score and {metric: score} | (out_of if metric == "raw_score" else {}) for score in scores
    ]
    if ratings:
        unscored = [row for row in rows if labels[row] and not scores[row]]
        if not unscored:
            raise Invalid.at("file", "missing", "Name the cut that it sets, and clear its score.")
        stated[unscored[0]] = {"ratings": ratings} | out_of
    filled = (row for row in rows if labels[row] or stated[row] or minimums[row])
    used = max(filled, default=0) + 1
    for row in range(used):
        if not labels[row]:
            raise Invalid.at(f"label.{row}", "missing", "Name this cut, or move the later ones up.")
        if not stated[row]:
            cure = "clear its name to drop it" if row < inherited else "clear its name"
            raise Invalid.at(f"reporting.cuts.{row}", "missing", f"Give its score, or {cure}.")
    return [
        {"label": labels[row], "minimums": minimums[row]}
        | stated[row]
        | (out_of if minimums[row] else {})
        for row in range(used)
    ]


def _minimums(form: Form, row: int) -> list[dict[str, Any]] | None:
    """Read one cut's minimums, or None if it is to keep those that it has."""
    if typed := form.value(f"reporting.cuts.{row}.minimums"):
        return [{"domain": domain, "raw_score": raw_score} for domain, raw_score in typed.items()]
    return [] if DROP_MINIMUMS.name in form.fields and form.value(DROP_MINIMUMS.name) else None
