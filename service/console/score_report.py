"""The page that a candidate is given. Luck and probabilities are for staff, and stay off it."""

from dataclasses import dataclass

from ogive.service.console import charts, cut_lines, plots
from ogive.service.console.rendering import render
from ogive.service.domain.reports.actions import Report
from ogive.service.domain.scoring.schemas import DomainScore, Score
from ogive.service.domain.versions.reporting import BELOW, Reporting

THETA_DECIMALS = 2
WIDEST_BAND = 2  # in the population's SDs, to either side


@dataclass(frozen=True)
class Band:
    """A score, and one standard error to either side."""

    score: float
    low: float
    high: float


def page(report: Report) -> str:
    """Render a candidate's report: the cuts, and each score with its band of error."""
    version, score = report.version, report.score
    reporting = version.reporting or Reporting()
    scale = reporting.for_engine().scale
    cuts = list(charts.cut_scores(version).items())

    def band(estimate: Score | DomainScore) -> Band | None:
        shown, se = estimate.get("scale_score", estimate["theta"]), estimate["se"]
        if shown is None or se is None:
            return None
        # Near chance or full marks, the error of tcc can span the scale, and says nothing.
        error = scale.slope * se if se < WIDEST_BAND * version.population.sd else 0
        return Band(shown, max(shown - error, scale.min), min(shown + error, scale.max))

    overall = band(score)
    domains = [(domain, band(domain)) for domain in score["domains"]]
    bands = [found for found in (overall, *(found for _, found in domains)) if found]
    usual = (version.population.mean + sds * version.population.sd for sds in (-3, 3))
    marks = [
        *(min(max(scale.slope * theta + scale.intercept, scale.min), scale.max) for theta in usual),
        *(value for _, value in cuts),
        *(end for found in bands for end in (found.low, found.high)),
    ]
    low, high = min(marks), max(marks)
    decimals = scale.decimals if reporting.scale else _decimals_that_agree(overall, cuts)

    def shown(value: float) -> str:
        return f"{value:z.{decimals}f}".replace("-", "−")

    def along(value: float) -> float:
        return round(100 * (value - low) / ((high - low) or 1), 2)

    return render(
        "reports/score_report.html",
        report=report,
        entry=report.entry,
        rules=plots.rules(
            (along(value), name, shown(value))
            for name, (_, value) in zip(cut_lines.names(version.reporting), cuts, strict=True)
        ),
        cuts_without_minimums=reporting.cuts_without_minimums,
        score=score,
        overall=overall,
        domains=domains,
        cuts=cuts,
        is_below=score.get("level") == BELOW,
        ends=(low, high),
        shown=shown,
        along=along,
    )


def _decimals_that_agree(overall: Band | None, cuts: list[tuple[str, float]]) -> int:
    """Choose enough decimals that a θ just under a cut is not shown as equal to it."""
    decimals = THETA_DECIMALS
    while overall and any(
        overall.score < cut and round(overall.score, decimals) == round(cut, decimals)
        for _, cut in cuts
    ):
        decimals += 1
    return decimals
