"""The simulation job."""

from collections.abc import Iterator, Mapping

import sqlalchemy as sa

from ogive.engine.adaptive.study import study
from ogive.service.domain.analyses.simulations.schemas import (
    Band,
    SimulatedCut,
    SimulationRequest,
    SimulationResult,
)
from ogive.service.domain.banks.catalogue import unknown_form
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.calibrations.warnings import FitWarning
from ogive.service.domain.delivery import adaptive, tunings
from ogive.service.domain.forms import forms
from ogive.service.domain.forms.rules import Adaptive
from ogive.service.domain.jobs.work import Work
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.domain.versions import versions
from ogive.service.kit.errors import Invalid

MAX_CHOICES = 2 * 10**9  # examinees × max_items × the pool's items

_DECIMALS = 4
_EXPOSURE_MARGIN = 1.05  # the control is itself found by simulation


def prepare(connection: sa.Connection, bank: Bank, request: SimulationRequest) -> SimulationRequest:
    """Refuse a form that the version cannot give or that is too large, and settle the version."""
    version = versions.get(connection, bank, versions.chosen(bank, request.version))
    _rules(connection, bank, request)
    if reasons := adaptive.obstacles(version, forms.catalogue(connection, bank), request.form_id):
        raise adaptive.cannot_give(version, request.form_id, reasons)
    return request.model_copy(update={"version": version.version})


def run(work: Work, request: SimulationRequest) -> SimulationResult:
    """Give the form to simulated examinees, as it is given once it has been tuned."""
    with work.reading() as (connection, bank):
        rules = _rules(connection, bank, request)
        number = versions.chosen(bank, request.version)
        scorer = Scorers().get(connection, bank, number)
        stored = tunings.latest(connection, bank.uuid, number, request.form_id)
    form, reasons = scorer.adaptive.tuned(
        request.form_id, lambda done: work.progress(done / 2), stored
    )
    if reasons:
        raise adaptive.cannot_give(scorer.version, request.form_id, reasons)
    method = adaptive.method_under(scorer.reporting)
    found = study(
        form,
        request.examinees,
        request.seed,
        method,
        request.population.for_engine() if request.population else None,
        lambda done: work.progress((1 + done) / 2),
        scorer.minimums.sections,
    )
    exposure = dict(zip((item.id for item in form.items), found.exposure.tolist(), strict=True))
    result = SimulationResult(
        adaptive=rules,
        method=method,
        overall=Band(**_rounded(found.overall._asdict())),
        by_ability=[Band(**_rounded(band._asdict())) for band in found.bands],
        reliability=round(found.reliability, _DECIMALS),
        lengths=found.lengths,
        stops=_rounded(found.stops),
        cuts=[
            SimulatedCut(label=cut.label, **_rounded(decisions._asdict()))
            for cut, decisions in zip(scorer.reporting.cuts, found.decisions, strict=True)
        ],
        max_exposure=round(float(found.exposure[form.selection.in_pool].max()), _DECIMALS),
        overlap=round(found.overlap, _DECIMALS),
        exposure=_rounded(dict(sorted(exposure.items(), key=lambda pair: -pair[1]))),
        unused_items=[item_id for item_id, share in exposure.items() if not share],
        off_blueprint=round(found.off_blueprint, _DECIMALS),
        warnings=[],
    )
    result.warnings += [
        FitWarning(code=code, item_id=None, message=message)
        for code, message in _warnings(result, request.examinees)
    ]
    return result


def _rules(connection: sa.Connection, bank: Bank, request: SimulationRequest) -> Adaptive:
    if (form := forms.get(connection, bank, request.form_id)) is None:
        raise Invalid.at("form_id", "unknown_form", unknown_form(request.form_id))
    if form.adaptive is None:
        message = (
            "Only an adaptive form can be simulated. For a fixed form, GET the form to see its "
            "reliability and accuracy."
        )
        raise Invalid.at("form_id", "not_adaptive", message)
    if request.examinees > (most := MAX_CHOICES // (form.adaptive.max_items * len(form.items))):
        message = f"A form this large can be simulated with at most {most:,} examinees."
        raise Invalid.at("examinees", "too_large", message)
    return form.adaptive


def _warnings(result: SimulationResult, examinees: int) -> Iterator[tuple[str, str]]:
    limit = result.adaptive.max_exposure or 1
    by_chance = 3 * (limit * (1 - limit) / examinees) ** 0.5
    if result.max_exposure > limit * _EXPOSURE_MARGIN + by_chance:
        yield (
            "overexposed",
            f"An item was given to {result.max_exposure:.0%} of the examinees, and the limit is "
            f"{limit:.0%}. Enlarge the pool, or shorten the test.",
        )
    if result.off_blueprint:
        yield (
            "off_blueprint",
            f"In {result.off_blueprint:.1%} of the sittings, a domain had no item left that was "
            "not an enemy of one already given, so an item from another domain was given "
            "instead. Add items to the smallest domains.",
        )


def _rounded(figures: Mapping[str, float]) -> dict[str, float]:
    return {name: round(value, _DECIMALS) for name, value in figures.items()}
