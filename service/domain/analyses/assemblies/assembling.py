"""The assembly job."""

from collections import Counter
from itertools import combinations
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from ogive.engine import Parameters
from ogive.engine.analysis.precision import form_profiles, marginal_reliability
from ogive.engine.assembly.assemble import assemble
from ogive.engine.assembly.specification import Constraints, FormSpecification
from ogive.engine.errors import listed
from ogive.engine.pool import PoolContent
from ogive.engine.scoring.conversion import Conversion
from ogive.engine.scoring.minimums import missing_sections
from ogive.service.domain.analyses.assemblies.schemas import (
    MAX_LENGTH,
    AssembledCut,
    AssembledForm,
    AssemblyRequest,
    AssemblyResult,
    FormCurves,
)
from ogive.service.domain.banks.catalogue import Catalogue, unknown_form
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations.warnings import FitWarning
from ogive.service.domain.delivery import adaptive
from ogive.service.domain.forms import forms, pools
from ogive.service.domain.jobs.work import Work
from ogive.service.domain.scoring import minimums, numbers
from ogive.service.domain.scoring.explanations import NO_DOMAIN
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.minimums import sections_of
from ogive.service.domain.versions.reporting import Reporting
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.errors import Faults, Invalid

_SHOWN = np.linspace(-4, 4, 33)  # in SDs of the population
_DECIMALS = 4


class _Plan(NamedTuple):
    version: Version
    asked: FormSpecification
    content: PoolContent
    pool: set[str]


def prepare(connection: sa.Connection, bank: Bank, request: AssemblyRequest) -> AssemblyRequest:
    """Refuse a request that the pool plainly cannot meet, and fill in its defaults."""
    version, asked, content, pool = _plan(connection, bank, request)
    pools.refuse(Constraints(asked, sorted(pool), content).evident_shortfalls())
    return request.model_copy(
        update={"version": version.version, "length": asked.length, "blueprint": asked.blueprint}
    )


def run(work: Work, request: AssemblyRequest) -> AssemblyResult:
    """Choose the forms' items, describe each form, and warn if they are not parallel enough."""
    with work.reading() as (connection, bank):
        version, asked, content, pool = _plan(connection, bank, request)
    parameters, reporting = version.parameters(), version.reporting or Reporting()
    found = assemble(
        parameters.only({*pool, *asked.like}),
        asked,
        content,
        [cut.theta for cut in reporting.cuts],
        set(asked.like) - pool,
        request.time_limit,
        lambda: work.progress(0.3),
    )
    every = [*found.forms, *filter(None, [list(asked.like)])]
    shown: list[AssembledForm] = []
    for form_id, items in zip([*request.forms, *filter(None, [request.like])], every, strict=True):
        work.progress(0.7 + 0.3 * len(shown) / len(every))
        shown.append(_shown(form_id, parameters.only(items), version, content))
    differences = {
        "information": found.information_difference,
        "the expected or the maximum score": found.score_difference,
    }
    return AssemblyResult(
        forms=shown[: asked.forms],
        like=shown[-1] if request.like else None,
        matched_at=numbers.listed(found.theta, _DECIMALS),
        information_difference=round(found.information_difference, _DECIMALS),
        score_difference=round(found.score_difference, _DECIMALS),
        overlap=max((len({*one} & {*other}) for one, other in combinations(every, 2)), default=0),
        warnings=[
            _not_parallel(name, difference, asked.tolerance)
            for name, difference in differences.items()
            if difference > asked.tolerance
        ],
    )


def _plan(connection: sa.Connection, bank: Bank, request: AssemblyRequest) -> _Plan:
    version = versions.get(connection, bank, versions.chosen(bank, request.version))
    catalogue = forms.catalogue(connection, bank)
    catalogue.require(request.exclude_items, "exclude_items[{}]")
    catalogue.require(request.anchors, "anchors[{}]")
    pool, faults = adaptive.usable(version, catalogue).difference(request.exclude_items), Faults()
    for position, item_id in enumerate(request.anchors):
        if item_id not in pool:
            message = (
                f"{item_id!r} cannot be an anchor, because it is uncalibrated, pretest, retired, "
                "credited or excluded. Choose an item that counts."
            )
            faults.add("unusable_item", message, {"path": f"anchors[{position}]"})
    faults.raise_any()
    content = pools.content(catalogue)
    like = _to_match(request.like, version, catalogue) if request.like else []
    blueprint = request.blueprint
    length = request.length or sum((blueprint or {}).values()) or len(like)
    if blueprint is None and length == len(like):
        blueprint = Counter(filter(None, map(content.domains.get, like)))
    blueprint = dict(sorted((blueprint or {}).items()))
    if not 1 <= length <= MAX_LENGTH:
        raise Invalid.at(
            "length",
            "missing",
            f"The forms need a length from 1 to {MAX_LENGTH} items. Give length, blueprint or "
            "like.",
        )
    if (total := sum(blueprint.values())) > length:
        message = (
            f"The blueprint adds up to {total} items, which is {total - length} more than length. "
            "Raise length, or ask for fewer items."
        )
        raise Invalid.at("blueprint", "conflicting_fields", message)
    asked = FormSpecification(
        len(request.forms),
        length,
        blueprint,
        request.max_overlap,
        request.anchors,
        like,
        request.tolerance,
    )
    return _Plan(version, asked, content, pool)


def _to_match(form_id: str, version: Version, catalogue: Catalogue) -> list[str]:
    if form_id not in catalogue.forms:
        raise Invalid.at("like", "unknown_form", unknown_form(form_id))
    if form_id in catalogue.pooled_forms:
        raise Invalid.at(
            "like",
            "adaptive_form",
            "An adaptive or drawn form has no fixed items to match. Name a fixed form.",
        )
    parts = version.split(catalogue.forms[form_id].counted)
    if parts.uncalibrated or not parts.counted:
        message = (
            "The form cannot be matched, because the version does not count these of its items: "
            f"{listed(parts.uncalibrated or parts.excluded)}. Choose another form or version."
        )
        raise Invalid.at("like", "unknown_item", message)
    return parts.counted


def _shown(form_id: str, form: Parameters, version: Version, content: PoolContent) -> AssembledForm:
    reporting, sections = version.reporting or Reporting(), sections_of(version)
    cuts, theta = reporting.for_engine(), form.population.theta(_SHOWN)
    conversion = Conversion(form, reporting.method, cuts.scale)
    profile = form_profiles(form, [*theta, *(cut.theta for cut in reporting.cuts)]).average
    scores, information = (
        numbers.listed(column, _DECIMALS)
        for column in (profile.expected_score, profile.information)
    )
    domains = Counter(content.domains[item.id] or NO_DOMAIN for item in form.items)
    gives_levels = not missing_sections(sections, [item.id for item in form.items])
    raw_cuts = [conversion.raw_cut(score) if gives_levels else None for score in cuts.scores]
    needs = list(minimums.on_form(sections if gives_levels else [], form, reporting))
    return AssembledForm(
        id=form_id,
        items=[item.id for item in form.items],
        domains=dict(sorted(domains.items())),
        max_score=conversion.max_score,
        reliability=round(marginal_reliability(form), _DECIMALS),
        cuts=[
            AssembledCut(
                **cut.model_dump(include={"label", "scale_score", "theta"}),
                raw_score=raw.raw_score if raw else None,
                minimums=needs[at - len(theta)],
                expected_score=scores[at],
                information=information[at],
            )
            for at, (cut, raw) in enumerate(zip(reporting.cuts, raw_cuts, strict=True), len(theta))
        ],
        curves=FormCurves(
            theta=numbers.listed(theta, _DECIMALS),
            expected_score=scores[: len(theta)],
            information=information[: len(theta)],
        ),
    )


def _not_parallel(name: str, difference: float, tolerance: float) -> FitWarning:
    message = (
        f"The forms differ by {difference:.3f} in {name}, which is {difference - tolerance:.3f} "
        "more than the tolerance. More items or more overlap would let them come closer."
    )
    return FitWarning(code="not_parallel", item_id=None, message=message)
