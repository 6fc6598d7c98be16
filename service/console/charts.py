"""The plots that several pages share."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ogive.engine import Parameters
from ogive.engine.arrays import Floats
from ogive.service.console import cut_lines, words
from ogive.service.console.plots import Plot, round_step
from ogive.service.domain.analyses.distributions import finest_step, metric_of
from ogive.service.domain.analyses.item_estimates import CurveSource
from ogive.service.domain.banks.schemas import Domc, Item
from ogive.service.domain.calibrations.findings import Histogram, ObservedCurve
from ogive.service.domain.versions.reporting import BELOW
from ogive.service.domain.versions.schemas import Curve, Population, VersionSummary

SPAN_SDS = 3.5
MOST_BARS = 36
ABILITY = "Ability (θ)"
KEY_POSITION = "Last key at"


def abilities(population: Population) -> Floats:
    """Space values of θ evenly across a population, for plotting curves."""
    return population.mean + population.sd * np.linspace(-SPAN_SDS, SPAN_SDS, 43)


def cut_scores(version: VersionSummary) -> dict[str, float]:
    """Map each cut's label to its score, on the scale that the version reports."""
    cuts = words.cuts_of(version)
    return {cut.label: cut.theta if cut.scale_score is None else cut.scale_score for cut in cuts}


def distribution(counts: Mapping[tuple[str | None, float], int], version: VersionSummary) -> Plot:
    """Plot a histogram from the count at each level and score, coloured by result."""
    scores, weights = np.array([score for _, score in counts]), np.array(list(counts.values()))
    cuts, is_scaled = cut_scores(version), metric_of(version) == "scale_score"
    low, high = min([scores.min(), *cuts.values()]), max([scores.max(), *cuts.values()])
    # Where few scores can occur, narrow bars would hold one or two of them by chance.
    bars = min(max(len(np.unique(scores)) // 2, 12), MOST_BARS)
    step = round_step(max((high - low) / bars, finest_step(version), 0.01))
    origin = next(iter(cuts.values()), 0)  # so that the first cut falls between two bars
    first, last = (np.floor(round((end - origin) / step, 6)) for end in (low, high))
    edges = (origin + step * np.arange(first - 1, last + 3)).round(9)
    kinds = np.array(["none" if not lv else "below" if lv == BELOW else "pass" for lv, _ in counts])
    heights = np.histogram(scores, edges, weights=weights)[0]
    plot = Plot((edges[0], edges[-1]), (0, max(1.05 * heights.max(), 5)), 200)
    plot.x_label = "Scale score" if is_scaled else ABILITY
    names = {"none": "No result", "below": "Below the cut", "pass": "Reached a cut"}
    for kind, name in names.items():  # each is drawn in front of the last, and so stacks on none
        if (own := kinds == kind).any():
            plot.bars(edges, heights, kind if cuts else "pass")
            plot.key |= {kind: name} if cuts else {}
            heights = heights - np.histogram(scores[own], edges, weights=weights[own])[0]
    for name, score in zip(cut_lines.names(version.reporting), cuts.values(), strict=True):
        plot.rule(score, name, words.exact(score) if is_scaled else words.number(score))
    return plot


def as_fitted(item: Item, curves: Sequence[Curve]) -> Item:
    """Give an item the DOMC counts and the points that its curves were fitted with.

    The bank's item may have changed since, if its records were deleted.
    """
    first, last = curves[0].scheduled_options, curves[-1].scheduled_options
    domc = Domc(keys=first, options=last) if first and last else None
    item = item.model_copy(update={"domc": domc})
    if len(item.possible_scores) != 1 + (steps := len(curves[0].steps or [0])):
        item = item.model_copy(update={"max_score": steps, "scores": None})
    return item


def item_curves(
    parameters: Parameters, theta: Floats, observed: Iterable[ObservedCurve], height: int = 130
) -> dict[str, Plot]:
    """Plot each item's curves, with the observed points and a key to the colours."""
    span = theta[0], theta[-1]
    plots = {
        item.id: Plot(span, (0, 1), height, key_title=KEY_POSITION) for item in parameters.items
    }
    chances = parameters.functions.expected_shares(theta)
    for (item_id, count), curve in zip(parameters.index.labels(), chances, strict=True):
        plots[item_id].line(theta, curve, count or 1)
        plots[item_id].key |= {count: str(count)} if count else {}
    for seen in observed:
        plots[seen.item_id].dots(seen.theta, seen.observed, seen.scheduled_options or 1)
    return plots


def one_item(item: Item, source: CurveSource, observed: Iterable[ObservedCurve] = ()) -> Plot:
    """Plot one item's curves from a version or a calibration, at a larger size."""
    curves = source.curves(item.id)
    parameters = Parameters.from_curves(
        source.model,
        source.population.for_engine(),
        [as_fitted(item, curves).for_engine()],
        [curve.for_engine() for curve in curves],
        stretched=True,
    )
    plot = item_curves(parameters, abilities(source.population), observed, 220)[item.id]
    plot.x_label = ABILITY
    return plot


def targeting(scores: Histogram, curves: Iterable[Curve]) -> tuple[Plot, Plot]:
    """Plot examinees' scores, and the curves' difficulties, on the same range of θ."""
    difficulties = np.array([curve.b50 for curve in curves if curve.b50 is not None])
    middle, reach = np.mean(scores.edges), scores.edges[-1] - scores.edges[0]
    difficulties = difficulties.clip(middle - reach, middle + reach)
    span = difficulties.min(initial=scores.edges[0]), difficulties.max(initial=scores.edges[-1])
    counts, edges = np.histogram(difficulties, bins=50, range=span)
    above = Plot(span, (0, 1.05 * max(scores.counts)), 120, ABILITY)
    below = Plot(span, (0, max(1.05 * counts.max(), 3)), 120, ABILITY)
    above.bars(scores.edges, scores.counts, "pass")
    below.bars(edges, counts, 3)
    return above, below


def lines(x: Sequence[float], series: Mapping[str, Sequence[float]], x_label: str) -> Plot:
    """Plot several named lines, or one with no name, on an axis that includes zero."""
    every = np.array([*series.values()], float)
    low, high = min(np.nanmin(every), 0), max(np.nanmax(every), 0)
    plot = Plot((min(x), max(x)), (1.05 * low, 1.05 * high or 1), 200, x_label)
    for number, (name, values) in enumerate(series.items(), 1):
        plot.line(x, values, number)
        plot.key |= {number: name} if name else {}
    return plot
