"""A calibration as one self-contained page, which leads with what needs attention."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from ogive.engine import Parameters
from ogive.engine.analysis.precision import form_profiles, marginal_reliability
from ogive.engine.arrays import Floats
from ogive.service.console import option_panels
from ogive.service.console.plots import Plot
from ogive.service.console.rendering import render
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Domc, Item
from ogive.service.domain.calibrations.findings import ItemStatistics
from ogive.service.domain.calibrations.schemas import Calibration, CalibrationResult
from ogive.service.domain.calibrations.warnings import FitWarning
from ogive.service.domain.versions.schemas import Curve

SPAN_SDS = 3.5
LARGEST_SE_SDS = 1.5


@dataclass
class ItemView:
    number: int  # for links within the page, where an id might not be valid
    item: Item
    curves: list[Curve]
    plot: Plot
    statistics: ItemStatistics | None = None
    warnings: list[FitWarning] = field(default_factory=list)

    @property
    def is_flagged(self) -> bool:
        return any(warning.harm != "low" for warning in self.warnings)


def page(job: Calibration, result: CalibrationResult, catalogue: Catalogue) -> str:
    population = result.population
    theta = population.mean + population.sd * np.linspace(-SPAN_SDS, SPAN_SDS, 43)
    items = _items(result, catalogue, theta)
    parameters = Parameters.from_curves(
        result.model,
        population.for_engine(),
        [view.item.for_engine() for view in items.values()],
        [curve.for_engine() for curve in result.curves],
    )
    _draw_curves(items, parameters, result, theta)
    for warning in result.warnings:
        if warning.item_id in items:
            items[warning.item_id].warnings.append(warning)
    length = sum(curve.n or 0 for curve in result.curves) / result.records
    share = min(length / len(items), 1)
    reliability = result.reliability
    if reliability is None and share > 0.95:  # release 0.1.0 stored none
        reliability = marginal_reliability(parameters)
    return render(
        "calibration.html",
        job=job,
        result=result,
        option_panels=option_panels.of(result.options, result.warnings),
        items=items,
        parameter_names=parameters.parameter_names,
        models=sorted(set(parameters.model_names.values())),
        has_steps=any(curve.steps for curve in result.curves),
        counts=sorted({curve.scheduled_options or 0 for curve in result.curves} - {0}),
        length=length,
        reliability=reliability,
        precision=_precision(parameters, share, theta),
        targeting=_targeting(result),
    )


def _items(result: CalibrationResult, catalogue: Catalogue, theta: Floats) -> dict[str, ItemView]:
    curves = defaultdict(list)
    for curve in result.curves:
        curves[curve.item_id].append(curve)
    views = {}
    for number, (item_id, own) in enumerate(curves.items()):
        # The shape as it was fitted: with its records deleted, the bank's item may have changed.
        first, last = own[0].scheduled_options, own[-1].scheduled_options
        domc = Domc(keys=first, options=last) if first and last else None
        item = catalogue.items[catalogue.slots[item_id]].model_copy(update={"domc": domc})
        if len(item.possible_scores) != 1 + (steps := len(own[0].steps or [0])):
            item = item.model_copy(update={"max_score": steps, "scores": None})
        views[item_id] = ItemView(number, item, own, Plot((theta[0], theta[-1]), (0, 1)))
    for statistics in result.item_fit.items:
        views[statistics.item_id].statistics = statistics
    return views


def _draw_curves(
    items: dict[str, ItemView], parameters: Parameters, result: CalibrationResult, theta: Floats
) -> None:
    chances = parameters.functions.expected_shares(theta)
    for (item_id, count), curve in zip(parameters.index.labels(), chances, strict=True):
        items[item_id].plot.line(theta, curve, count or 0)
    for seen in result.item_fit.curves:
        items[seen.item_id].plot.dots(seen.theta, seen.observed, seen.scheduled_options or 0)


def _precision(parameters: Parameters, share: float, theta: Floats) -> tuple[Plot, Plot]:
    """Information and standard error of a sitting that has `share` of the items."""
    profiles = form_profiles(parameters, theta)
    series = {
        count: share * p.information
        for count, p in (profiles.by_count | {0: profiles.average}).items()
    }
    span, highest = (theta[0], theta[-1]), max(values.max() for values in series.values())
    smallest_se = highest**-0.5
    information = Plot(span, (0, 1.05 * highest), 470, 240)
    errors = Plot(
        span, (0, max(LARGEST_SE_SDS * parameters.population.sd, 2 * smallest_se)), 470, 240
    )
    for count, values in series.items():
        information.line(theta, values, count)
        errors.line(theta, np.maximum(values, 1e-12) ** -0.5, count)
    return information, errors


def _targeting(result: CalibrationResult) -> tuple[Plot, Plot]:
    """Examinees' scores, and below them the curves' difficulties, on one axis."""
    scores = result.item_fit.scores
    difficulties = np.array([curve.b50 for curve in result.curves if curve.b50 is not None])
    middle, reach = np.mean(scores.edges), scores.edges[-1] - scores.edges[0]
    difficulties = difficulties.clip(middle - reach, middle + reach)
    span = difficulties.min(initial=scores.edges[0]), difficulties.max(initial=scores.edges[-1])
    curves, edges = np.histogram(difficulties, bins=60, range=span)
    above = Plot(span, (0, 1.05 * max(scores.counts)), 960, 170)
    below = Plot(span, (0, max(1.05 * curves.max(), 3)), 960, 170)
    above.bars(scores.edges, scores.counts, 1)
    below.bars(edges, curves, 4)
    return above, below
