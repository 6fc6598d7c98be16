"""A technical report as one self-contained, printable page."""

from collections import defaultdict

from ogive.service.console import charts, cut_lines, option_panels
from ogive.service.console.plots import Plot
from ogive.service.console.rendering import render
from ogive.service.domain.analyses.technical_reports.schemas import (
    TechnicalReport,
    TechnicalReportResult,
)
from ogive.service.domain.versions.changes import Change
from ogive.service.domain.versions.reporting import Reporting


def page(job: TechnicalReport, result: TechnicalReportResult, root: str | None = None) -> str:
    """Render a technical report. With `root`, it links to the console at that address."""
    reporting = result.version.reporting or Reporting()
    flags = defaultdict(list)
    for warning in result.warnings:
        if warning.item_id and warning.harm != "low":
            flags[warning.item_id].append(warning.code)
    for report in result.dif:
        for each in report.result.items if report.result else ():
            if each.severity in ("B", "C"):
                flags[each.item_id].append(f"DIF {each.severity}")
    options = {item.item_id: item.options for item in result.items if item.options}
    return render(
        "reports/technical_report.html",
        root=root,
        job=job,
        result=result,
        reporting=reporting,
        histogram=histogram(result),
        flags=flags,
        large_dif=[item_id for item_id, own in flags.items() if "DIF C" in own],
        changes={step.version.version: _alike(step.changes) for step in result.history},
        panels=option_panels.by_item(
            {i: options[i] for i in options if i in flags}, result.warnings
        ),
    )


def _alike(changes: list[Change]) -> list[tuple[Change, list[str]]]:
    """Each change once, with the items that it was made to."""
    found: dict[str, tuple[Change, list[str]]] = {}
    for change in changes:
        _, item_ids = found.setdefault(change.model_dump_json(exclude={"item_id"}), (change, []))
        item_ids += [change.item_id] if change.item_id else []
    return list(found.values())


def histogram(result: TechnicalReportResult) -> Plot:
    """Plot the report's scores, with a line at each cut."""
    reporting = result.version.reporting or Reporting()
    bars, cuts = result.scores.histogram, reporting.for_engine().scores
    assert bars  # one version's scores are on one scale
    span = min(*bars.edges, *cuts), max(*bars.edges, *cuts)
    plot = Plot(span, (0, max(1.15 * max(bars.counts), 5)), 200)
    plot.x_label = "Scale score" if reporting.scale else charts.ABILITY
    plot.bars(bars.edges, bars.counts, "pass")
    for name, score in zip(cut_lines.names(reporting), cuts, strict=True):
        plot.rule(score, name)
    return plot
