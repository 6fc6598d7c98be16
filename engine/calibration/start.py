"""Starting values, from each item's proportions and its correlation with the rest score.

With λ an item's biserial correlation with θ, a normal ogive has the slope λ / √(1 − λ²), and a
threshold that gives the observed share at or above a score. Partial credit steps come from the
log-ratios of neighbouring categories, as if θ were normal within each.
"""

from math import log, pi, sqrt

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.calibration.parameterisation import Parameterisation
from ogive.engine.calibration.priors import centre
from ogive.engine.calibration.sample import RestScores, Sample
from ogive.engine.functions import ModelBlock
from ogive.engine.models.base import SHAPE, B
from ogive.engine.models.dichotomous import Dichotomous
from ogive.engine.models.rasch import Rasch

_REACH = 6.0  # in SDs, or in θ if that is further


def starting_vector(sample: Sample, rest: RestScores, layout: Parameterisation) -> Floats:
    """Return the free parameters from which the search for the mode starts."""
    index, population, blocks = layout.index, layout.population, layout.functions.blocks
    curve = index.categories.step_curve
    table = centre(layout) * (layout.kind != "b")
    shape = layout.decode(layout.join(table)).values[SHAPE]
    # Near its middle, each curve is like a normal ogive with this slope in z.
    middle, probit = np.empty((2, len(index)))
    for block in blocks:
        link, own = _link(block), shape[block.steps[0]]
        middle[block.curves] = z = np.nan_to_num(link.quantile(np.full_like(own, 0.5), own))
        probit[block.curves] = sqrt(pi / 2) * link.slopes(z, own, link.logs(z, own))[1]

    loadings = _loadings(sample, rest)[index.item]
    typical = layout.functions.typical_slopes
    spread = (loadings / np.sqrt(1 - loadings**2) / probit * typical)[curve]  # the SD of z
    sd = population.sd
    if layout.estimates_sd and layout.has_fixed_unit:
        unit = np.array([model.family == layout.model.family for model in layout.item_models])
        sd = float(spread[unit[index.step_item]].mean())
    table += (layout.kind == "a") * (np.log(spread / sd)[layout.first_step, None] - table)
    slopes = np.log(spread / sd) @ layout.families / layout.families.sum(axis=0)
    a, b, _ = layout.decode(layout.join(table, slopes)).values

    shares, wanted = _smoothed_shares(sample), np.empty(len(curve))
    for block in blocks:
        own, slope = shares[block.rows], a[block.steps[0]]
        if block.model.gives_partial_credit and not block.model.has_ordered_steps:
            wanted[block.steps] = _adjacent_steps(block, own, slope, sd)
        else:
            at_least = own[:0:-1].cumsum(axis=0)[::-1]
            z = np.nan_to_num(_link(block).quantile(at_least, shape[block.steps]), nan=-3.0)
            flattening = np.sqrt(1 + (probit[block.curves] * slope * sd) ** 2)
            centres = middle[block.curves]
            wanted[block.steps] = -(centres + (z - centres) * flattening) / slope
    wanted = population.mean + wanted.clip(-_REACH * max(sd, 1), _REACH * max(sd, 1))

    if (is_gap := layout.kind == "b_gap").any():
        is_later = index.categories.rank[len(index) :] > 1
        later = np.flatnonzero(is_gap.any(axis=1)[index.step_item] & is_later)
        table[is_gap] = np.log(np.maximum(wanted[later] - wanted[later - 1], 0.01))
        b = layout.decode(layout.join(table)).values[B]
    wanted -= b
    weights = layout.linear[:, layout.names.index("b")] * (sample.by_curve[curve, None] + 0.01)
    table += layout.per_item(weights * wanted[:, None]) / (layout.per_item(weights) + 1e-12)
    return layout.join(table, slopes, population.mean, log(sd))


def _link(block: ModelBlock) -> Dichotomous:
    """Return the right-or-wrong model that stands for the chance of reaching a score."""
    return block.model if isinstance(block.model, Dichotomous) else Rasch()


def _loadings(sample: Sample, rest: RestScores) -> Floats:
    """Each item's correlation with θ, had it been continuous. It is shrunk towards the bank's."""
    index = sample.index
    p = (sample.points / index.categories.max_score[index.first] + 1) / (sample.given + 2)
    to_biserial = (1.25 * (4 * p * (1 - p)) ** -0.25) ** (1 / index.categories.steps[index.first])
    reliability = 1 / (1 + 5 * len(sample) / sample.given.sum())
    loadings = np.nan_to_num(rest.by_item, nan=0.3) * to_biserial / sqrt(reliability)
    typical = np.average(loadings, weights=sample.given)
    shrunk = typical + (loadings - typical) * sample.given / (sample.given + 50)
    return np.asarray(shrunk.clip(0.1, 0.85))


def _smoothed_shares(sample: Sample) -> Floats:
    """Each category's share of its curve's responses, with two more that follow the item's."""
    index, categories = sample.index, sample.index.categories
    item = index.item[categories.curve]
    cell = item * (categories.steps.max() + 1) + categories.rank
    in_item = np.bincount(cell, sample.by_category)[cell] + 1
    in_item[: len(index)] += sample.uncounted[index.item]
    in_item /= sample.given[item] + categories.steps[categories.curve] + 1
    return np.asarray((sample.by_category + 2 * in_item) / (sample.by_curve[categories.curve] + 2))


def _adjacent_steps(block: ModelBlock, shares: Floats, a: Floats, sd: float) -> Floats:
    """Given x points, θ has the mean a v (x − E x), where v solves v + a² v² Var x = sd²."""
    points = np.array(block.scores, float)[:, None]
    centred = points - (shares * points).sum(axis=0)
    bend = a**2 * (shares * centred**2).sum(axis=0)
    means = a * centred * 2 * sd**2 / (1 + np.sqrt(1 + 4 * bend * sd**2))
    log_ratios = np.diff(np.log(shares), axis=0)
    return np.asarray((means[1:] + means[:-1]) / 2 - log_ratios / (a * np.diff(points, axis=0)))
