"""Carrying a fit from its cohort's own scale onto that of earlier curves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from ogive.engine.analysis.dif.detection import MIN_ANCHORS
from ogive.engine.analysis.linking.constants import linking_constants
from ogive.engine.analysis.linking.design import responses_by_group
from ogive.engine.arrays import Floats
from ogive.engine.calibration.fit import Fit
from ogive.engine.curve_rows import LIMITS, b_limit
from ogive.engine.errors import FitWarning
from ogive.engine.models.base import SHAPE, A, B
from ogive.engine.parameters import Parameters
from ogive.engine.population import Population
from ogive.engine.responses import Responses

_TYING_ITEMS = 5  # that two groups must share, for one calibration to have aligned them
_ALIKE = 0.02  # forms that differ by a smaller share are shifted together
_NEWTON_STEPS, _STEP = 2, 1e-4


def carried_onto(
    anchors: Parameters,
    fit: Fit,
    responses: Responses,
    method: str,
    weights: Floats,
    cuts: Sequence[float] = (),
) -> tuple[Fit, float, float]:
    """The fit on the anchors' scale, with the slope and shift that took its largest group there.

    `weights` and `cuts` are as in `linking_constants`. Groups that share too few items to have been
    aligned with each other are each carried by their own anchors.
    """
    own, counts = fit.parameters, responses_by_group(fit, responses)
    known, seen = set(anchors.items), 1.0 * (counts > 0)
    is_anchor = np.array([item in known for item in own.items])
    parts, part = connected_components(seen @ seen.T >= _TYING_ITEMS)
    constants = np.tile(linking_constants(anchors, own, method, weights, cuts), (len(counts), 1))
    needs_one_slope = own.has_fixed_unit and own.model is not anchors.model
    for number in range(parts if parts > 1 and not needs_one_slope else 0):
        share = counts[part == number].sum(axis=0) / counts.sum(axis=0)
        if np.count_nonzero(share[is_anchor]) >= MIN_ANCHORS:
            constants[part == number] = linking_constants(
                anchors, own, method, weights * share[own.index.item], cuts
            )
    slope, shift = constants[np.argmax([group.records for group in fit.groups])].tolist()
    for _ in range(_NEWTON_STEPS if cuts else 0):
        moved = _with_curves_moved(fit, counts, constants).parameters
        constants[:, 1] += _shifts_to_keep(cuts, anchors, moved, counts)
    return (
        _with_groups_moved(_with_curves_moved(fit, counts, constants), *constants.T),
        slope,
        shift,
    )


def _shifts_to_keep(
    cuts: Sequence[float], anchors: Parameters, own: Parameters, counts: Floats
) -> Floats:
    """Shift each group, so that its anchors' expected score at the cuts is what it was.

    One calibration of many years aligns their forms a little otherwise than their links did.
    """
    index, at = own.index, np.array(cuts)
    source = index.positions_in(anchors.index)
    now, later = (own.expected_scores(at + step).mean(axis=1) for step in (0, _STEP))
    before = anchors.expected_scores(at).mean(axis=1)[source]
    forms = (counts / counts.max(axis=1, keepdims=True))[:, index.item]
    forms *= index.probability * (source >= 0)
    effects = (forms * (later - now) / _STEP) @ (counts / counts.sum(axis=0)).T[index.item]
    return np.asarray(np.linalg.lstsq(effects, forms @ (now - before), rcond=_ALIKE)[0])


def with_curves_of(anchors: Parameters, fit: Fit) -> Fit:
    """The fit with the anchors' own curves in place of its estimates, as if they had been held."""
    own = fit.parameters
    source = own.index.positions_in(anchors.index)
    held = (source >= 0)[own.index.categories.step_curve]
    values = own.values.copy()
    values[:, held] = anchors.functions.take(source[source >= 0]).values
    held_ids = {item.id for item in anchors.items}
    return replace(
        fit,
        parameters=replace(own, values=values),
        standard_errors=np.where(held[:, None], np.nan, fit.standard_errors),
        mcmc=fit.mcmc and replace(fit.mcmc, draws=np.where(held[:, None], np.nan, fit.mcmc.draws)),
        warnings=tuple(
            each for each in fit.warnings if each.code != "at_limit" or each.item_id not in held_ids
        ),
    )


def _with_curves_moved(fit: Fit, counts: Floats, constants: Floats) -> Fit:
    """Each item moves by the mean slope and shift of the groups that answered it."""
    own = fit.parameters
    # As departures from the first group's, so that rounding cannot part slopes that are equal.
    by_item = constants[0] + (counts / counts.sum(axis=0)).T @ (constants - constants[0])
    slopes, shifts = by_item[own.index.step_item].T
    a, b = own.values[A] / slopes, own.values[B] * slopes + shifts
    values = np.stack([a.clip(*LIMITS["a"]), b.clip(-b_limit(a), b_limit(a)), own.values[SHAPE]])
    message = (
        "On the linked scale, one of this item's parameters was beyond what can be scored, so it "
        "was held at the limit. Check the item."
    )
    outside = own.index.ids_of_steps((values[A] != a) | (values[B] != b))
    powers = np.array([{"a": -1, "b": 1}.get(name, 0) for name in own.parameter_names])
    factors, added = slopes[:, None] ** powers, np.outer(shifts, powers == 1)
    return replace(
        fit,
        parameters=replace(own, values=values),
        standard_errors=fit.standard_errors * factors,
        mcmc=fit.mcmc and replace(fit.mcmc, draws=fit.mcmc.draws * factors + added),
        warnings=(*fit.warnings, *(FitWarning("at_limit", item, message) for item in outside)),
    )


def _with_groups_moved(fit: Fit, slopes: Floats, shifts: Floats) -> Fit:
    """There is a slope and a shift for each group. The pooled population follows the groups."""
    sizes, means, sds = np.array([(each.records, each.mean, each.sd) for each in fit.groups]).T
    means, sds, before = slopes * means + shifts, slopes * sds, fit.parameters.population
    mean = float(np.average(means, weights=sizes))
    sd = float(np.average(sds**2 + (means - mean) ** 2, weights=sizes) ** 0.5)
    groups = (
        replace(group, mean=own_mean, sd=own_sd)
        for group, own_mean, own_sd in zip(fit.groups, means.tolist(), sds.tolist(), strict=True)
    )
    slope = sd / before.sd
    shift = mean - slope * before.mean
    return replace(
        fit,
        parameters=replace(fit.parameters, population=Population(before.family, mean, sd)),
        mixture=replace(fit.mixture, groups=tuple(groups)),
        mcmc=fit.mcmc
        and replace(
            fit.mcmc,
            population_draws=fit.mcmc.population_draws * slope + [shift, 0],
            theta=fit.mcmc.theta * slope + shift,
        ),
    )
