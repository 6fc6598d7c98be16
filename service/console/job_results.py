"""The plots and lists that a job's page adds to its result."""

from collections import Counter
from operator import attrgetter
from typing import Any

from ogive.service.console import charts, passes, security_findings, technical_report
from ogive.service.console.plots import Plot
from ogive.service.console.visits import Visit
from ogive.service.domain.analyses.actions import get_advice, get_remaining_warnings
from ogive.service.domain.analyses.assemblies.schemas import AssemblyResult
from ogive.service.domain.analyses.item_fits import ItemFitResult
from ogive.service.domain.analyses.security.schemas import SecurityCheckResult
from ogive.service.domain.analyses.simulations.schemas import SimulationResult
from ogive.service.domain.analyses.technical_reports.schemas import TechnicalReportResult
from ogive.service.domain.calibrations.schemas import CalibrationResult
from ogive.service.domain.jobs.schemas import Job
from ogive.service.domain.results.actions import get_confirming_run
from ogive.service.domain.results.schemas import ScoringRunResult


def extras(job: Job, visit: Visit) -> dict[str, Any]:
    """Work out what the page of a job's kind shows beside its result."""
    paging = visit.paging()
    match result := job.result:
        case CalibrationResult():
            return {
                "targeting": charts.targeting(result.item_fit.scores, result.curves),
                "advice": get_advice(visit.services, visit.bank.id, job.id),
                "remaining": get_remaining_warnings(visit.services, visit.bank.id, job.id),
            }
        case ScoringRunResult():
            changes = result.level_changes
            moves = Counter((each.before.level, each.after.level, each.kept) for each in changes)
            found = [each for each in changes if paging.finds(each.record_id, each.examinee_id)]
            return {
                "moves": moves,
                "confirmed": get_confirming_run(visit.services, visit.bank.id, job.id),
                "listing": paging.take(
                    found,
                    record=attrgetter("record_id"),
                    candidate=attrgetter("examinee_id"),
                    before=attrgetter("before.theta"),
                    after=attrgetter("after.theta"),
                ),
                "lost": passes.lost(visit, changes),
            }
        case ItemFitResult():
            worst_first = sorted(result.item_fit.items, key=lambda each: -each.rmsd)
            sorts = {name: attrgetter(name) for name in ("item_id", "n", "rmsd", "infit", "outfit")}
            listed = [each for each in worst_first if paging.finds(each.item_id)]
            return {"listing": paging.take(listed, **sorts)}
        case AssemblyResult():
            return {"plots": _of_assembly(result)}
        case SimulationResult():
            return {"plots": _of_simulation(result)}
        case SecurityCheckResult():
            return security_findings.shown(result)
        case TechnicalReportResult():
            return {"histogram": technical_report.histogram(result)}
    return {}


def _of_assembly(result: AssemblyResult) -> dict[str, Plot]:
    forms = [*result.forms, *filter(None, [result.like])]
    plots = {
        title: charts.lines(
            forms[0].curves.theta,
            {form.id: getattr(form.curves, name) for form in forms},
            charts.ABILITY,
        )
        for title, name in (("Information", "information"), ("Expected score", "expected_score"))
    }
    for plot in plots.values():
        for cut in forms[0].cuts:
            plot.rule(cut.theta, cut.label)
    return plots


def _of_simulation(result: SimulationResult) -> dict[str, Plot]:
    bands = result.by_ability
    theta, label = [band.theta for band in bands], "True ability (θ)"
    errors = {
        "True error (RMSE)": [band.rmse for band in bands],
        "Reported standard error": [band.se for band in bands],
    }
    return {
        "Items in a sitting": charts.lines(theta, {"": [band.length for band in bands]}, label),
        "Error of the score": charts.lines(theta, errors, label),
    }
