"""A calibration as one self-contained page, which leads with what needs attention."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from ogive.engine import Parameters
from ogive.engine.analysis.precision import form_profiles, marginal_reliability
from ogive.engine.arrays import Floats
from ogive.service.console import charts, option_panels
from ogive.service.console.plots import Plot
from ogive.service.console.rendering import render
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Item
from ogive.service.domain.calibrations.findings import ItemStatistics
from ogive.service.domain.calibrations.schemas import Calibration, CalibrationResult
from ogive.service.domain.calibrations.warnings import FitWarning
from ogive.service.domain.versions.schemas import Curve

LARGEST_SE_SDS = 1.5
MOST_ON_SCREEN = 400  # items; a saved report has them all


@dataclass
class ItemView:
    number: int  # for links within the page, where an id might not be valid
    item: Item
    curves: list[Curve]
    statistics: ItemStatistics | None = None
    warnings: list[FitWarning] = field(default_factory=list)

    @property
    def is_flagged(self) -> bool:
        """Whether the item has a warning of more than low harm."""
        return any(warning.harm != "low" for warning in self.warnings)


def page(
    job: Calibration, result: CalibrationResult, catalogue: Catalogue, root: str | None
) -> str:
    """Render a calibration's report.

    With `root`, the console's address, it is for the screen and shows at most `MOST_ON_SCREEN`
    items, keeping the flagged ones before others.
    """
    population = result.population
    theta = charts.abilities(population)
    items = _items(result, catalogue)
    parameters = Parameters.from_curves(
        result.model,
        population.for_engine(),
        [view.item.for_engine() for view in items.values()],
        [curve.for_engine() for curve in result.curves],
        stretched=True,
    )
    for warning in result.warnings:
        if warning.item_id in items:
            items[warning.item_id].warnings.append(warning)
    length = sum(curve.n or 0 for curve in result.curves) / result.records
    share = min(length / len(items), 1)
    reliability = result.reliability
    if reliability is None and share > 0.95:  # release 0.1.0 stored none
        reliability = marginal_reliability(parameters)
    shown = items if root is None else _most_pressing(items)
    observed = (curve for curve in result.item_fit.curves if curve.item_id in shown)
    options = {item_id: own for item_id, own in result.options.items() if item_id in shown}
    return render(
        "reports/calibration.html",
        root=root,
        plots=charts.item_curves(parameters.only(shown), theta, observed),
        job=job,
        result=result,
        option_panels=option_panels.by_item(options, result.warnings),
        items=shown,
        item_count=len(items),
        parameter_names=parameters.parameter_names,
        models=sorted(set(parameters.model_names.values())),
        has_steps=any(curve.steps for curve in result.curves),
        counts=sorted({curve.scheduled_options or 0 for curve in result.curves} - {0}),
        length=length,
        reliability=reliability,
        precision=_precision(parameters, share, theta),
        targeting=charts.targeting(result.item_fit.scores, result.curves),
    )


def _items(result: CalibrationResult, catalogue: Catalogue) -> dict[str, ItemView]:
    curves = defaultdict(list)
    for curve in result.curves:
        curves[curve.item_id].append(curve)
    views = {}
    for number, (item_id, own) in enumerate(curves.items()):
        item = charts.as_fitted(catalogue.items[catalogue.slots[item_id]], own)
        views[item_id] = ItemView(number, item, own)
    for statistics in result.item_fit.items:
        views[statistics.item_id].statistics = statistics
    return views


def _most_pressing(items: dict[str, ItemView]) -> dict[str, ItemView]:
    ranked = sorted(items, key=lambda item_id: not items[item_id].is_flagged)
    kept = set(ranked[:MOST_ON_SCREEN])
    return {item_id: view for item_id, view in items.items() if item_id in kept}


def _precision(parameters: Parameters, share: float, theta: Floats) -> tuple[Plot, Plot]:
    """Information and standard error of a sitting that has `share` of the items."""
    profiles = form_profiles(parameters, theta)
    series = {
        count: share * p.information
        for count, p in (profiles.by_count | {0: profiles.average}).items()
    }
    span, highest = (theta[0], theta[-1]), max(values.max() for values in series.values())
    smallest_se = highest**-0.5
    largest_se = max(LARGEST_SE_SDS * parameters.population.sd, 2 * smallest_se)
    information, errors = (
        Plot(span, (0, top), 200, charts.ABILITY, key_title=charts.KEY_POSITION)
        for top in (1.05 * highest, largest_se)
    )
    for count, values in series.items():
        information.line(theta, values, count)
        errors.line(theta, np.maximum(values, 1e-12) ** -0.5, count)
    if profiles.by_count:
        information.key = errors.key = {count: str(count or "average") for count in series}
    return information, errors
