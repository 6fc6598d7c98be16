"""The error of a chain of links: how far sampling may have moved a cut on a later form.

Near the cut, each curve lies too far to one side by some error e. A form's cut is wrong by the mean
e of its items, less that of the items on which the standard was set, each weighted by its slope.
Those weights are the items' loads. In a calibration, cohort g measures item j as

    e[j] + d[g] + noise of precision w[g, j]

where d is the cohort's unknown place. Least squares gives the new items' e from the noise and from
the anchors' e. So, from the last calibration back, each adds the variance of its own noise, and
hands its new items' loads on to its anchors. An anchor that serves for years is thus counted once.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import ceil
from statistics import fmean

import numpy as np
from scipy.linalg import pinvh

from ogive.engine.analysis.linking.design import CohortCounts, Design
from ogive.engine.arrays import Floats
from ogive.engine.calibration.priors import PRIORS
from ogive.engine.parameters import Parameters
from ogive.engine.quadrature import weighted_abilities

_STEP = 1e-4  # in θ, for the slope of a curve


@dataclass(frozen=True)
class Standard:
    """A cut at `theta`, which was set on `items` when the chain had `calibrations` members."""

    theta: float
    items: Collection[str]
    calibrations: int


@dataclass(frozen=True)
class Halving:
    """A typical link's size, and what either number would have had to be to halve the error."""

    examinees: int
    examinees_needed: int
    anchors: int | None
    anchors_needed: int | None


def link_error(
    parameters: Parameters, form: Collection[str], standard: Standard, chain: Sequence[Design]
) -> float:
    """The standard error of a cut on a form, in raw points.

    `chain` has the calibrations that gave `parameters` their curves, from the earliest. A curve
    that none of them gave counts as exact.
    """
    return float(link_errors(parameters, [form], standard, chain)[0])


def link_errors(
    parameters: Parameters,
    forms: Sequence[Collection[str]],
    standard: Standard,
    chain: Sequence[Design],
) -> Floats:
    """The `link_error` of each of several forms, for little more than the work of one."""
    ids, index = np.array([item.id for item in parameters.items]), parameters.index
    below, above = parameters.expected_scores(standard.theta + np.array([-_STEP, _STEP])).T
    slopes = index.per_item(index.probability * (above - below)) / (2 * _STEP)
    on_standard = slopes * np.isin(ids, list(standard.items))
    on_forms = slopes * np.array([np.isin(ids, list(form)) for form in forms])  # a row for each
    loads, variances = on_forms.copy(), np.zeros(len(forms))
    for number in range(len(chain), 0, -1):
        if number == standard.calibrations and on_standard.any():
            loads -= np.outer(on_forms.sum(axis=1), on_standard / on_standard.sum())
        design = chain[number - 1]
        precisions = np.array(
            [_precisions(parameters, cohort, standard.theta) for cohort in design.cohorts]
        ).reshape(-1, len(ids))
        if not precisions.any():
            continue
        is_new = precisions.any(axis=0) & ~np.isin(ids, list(design.anchors))
        totals = precisions[:, is_new].sum(axis=0)
        shares = precisions[:, is_new] / totals
        about_places = np.diag(precisions.sum(axis=1)) - shares @ precisions[:, is_new].T
        # With no anchors, the cohorts' common place is unknown, and cancels.
        inverse = pinvh(about_places / precisions.sum(), atol=1e-10)
        on_places = loads[:, is_new] @ shares.T
        solved = on_places @ inverse / precisions.sum()
        variances += (loads[:, is_new] ** 2 / totals).sum(axis=1) + (on_places * solved).sum(axis=1)
        loads = np.where(is_new, 0, loads + solved @ precisions)
    return np.asarray(np.sqrt(variances.clip(0)))


def _precisions(parameters: Parameters, cohort: CohortCounts, theta: float) -> Floats:
    """How well a cohort's responses place each item's curve at `theta`: 1 / a variance in θ."""
    index = parameters.index
    sizes = np.array([cohort.responses.get(item.id, 0) for item in parameters.items])
    curves = np.flatnonzero(sizes[index.item])
    nodes, weights = weighted_abilities(
        parameters.population.moved(cohort.mean, cohort.sd), spacing=0.25
    )
    moments = np.zeros((len(index), 3))
    moments[curves] = parameters.functions.take(curves).information(nodes) @ (
        weights[:, None] * np.vander(nodes - theta, 3, increasing=True)
    )
    shift, both, tilt = index.per_item(moments * index.probability[:, None]).T * sizes
    # A slope that is estimated too makes a curve less sure, the further from its examinees.
    has_slope = np.array([model.has_slope for model in parameters.item_models])
    return np.asarray(shift - has_slope * both**2 / (tilt + PRIORS["a"].item_sd ** -2))


def halving(chain: Sequence[Design]) -> Halving:
    """What would have halved the error that these calibrations add.

    With m anchors among L items, and N examinees, a link's variance goes as (1 / m − 1 / L) / N.
    """
    sizes = [
        (cohort.records, _ties(design, cohort), len(cohort.responses))
        for design in chain
        for cohort in design.cohorts
    ]
    linking = [(records, ties, length) for records, ties, length in sizes if 0 < ties < length]
    examinees = round(1 / fmean(1 / records for records, _, _ in linking or sizes))
    if not linking:
        return Halving(examinees, 4 * examinees, None, None)
    per_anchor = fmean(1 / ties for _, ties, _ in linking)
    per_item = fmean(1 / length for _, _, length in linking)
    needed = ceil(1 / ((per_anchor - per_item) / 4 + per_item))
    return Halving(examinees, 4 * examinees, round(1 / per_anchor), needed)


def _ties(design: Design, cohort: CohortCounts) -> int:
    """How many of a cohort's items tie it to the scale: anchors, or else other cohorts' items."""
    others = (each.responses for each in design.cohorts if each is not cohort)
    answered = cohort.responses.keys()
    return len(answered & set(design.anchors) or answered & set[str]().union(*others))
