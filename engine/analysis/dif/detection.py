"""Differential item functioning: items that work differently for equally able examinees.

Drift is the same thing, between periods or between new records and the curves themselves. Each
group gets its own mean and SD, as does each form within it, and each item is judged against the
others that show no difference.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ogive.engine.analysis.dif.contrasts import Allowance, Contrasts, purified
from ogive.engine.analysis.dif.mantel_haenszel import MantelHaenszel, mantel_haenszel
from ogive.engine.analysis.dif.results import Dif, Difference, Group
from ogive.engine.analysis.dif.shifts import ItemShifts, locate_forms
from ogive.engine.analysis.dif.slope_misfit import misfit_shifts
from ogive.engine.analysis.false_discovery import q_values
from ogive.engine.arrays import Floats, Mask
from ogive.engine.calibration.checks import MIN_RECORDS
from ogive.engine.calibration.progress import Progress, stage, unwatched
from ogive.engine.errors import EngineError, TooLarge, TooLittleData, listed
from ogive.engine.parallel import own_cores
from ogive.engine.parameters import Parameters
from ogive.engine.responses import Responses

MIN_ANCHORS = 3
MIN_RESPONSES = 20  # to an item, in each of two groups, for it to be compared
MAX_GROUPS = 60
EVERYONE = "all"


class NothingToCompare(TooLittleData):
    """No group has enough anchors with enough responses to be compared."""


@dataclass(frozen=True, slots=True)
class Flagging:
    """The limits at which a difference is flagged: beyond chance, and large enough to matter."""

    false_discovery_rate: float = 0.05
    min_effect: float = 0.03  # of `rms_difference`


class _Reference(NamedTuple):
    estimates: Floats
    covariances: Floats
    known: Mask
    allowance: Allowance | None = None


_USUAL = Flagging()


@own_cores()
def dif(
    parameters: Parameters,
    responses: Responses,
    groups: Sequence[str | None],
    reference: str | None = None,
    *,
    anchors: Collection[str] | None = None,
    flagging: Flagging = _USUAL,
    progress: Progress = unwatched,
) -> Dif:
    """Compare each group with `reference`, which is by default the largest.

    `groups` has a label for each record. The parameters need only be near the truth, as those of
    a fit to everyone are. `anchors` limits the items that the others are judged against.
    """
    members = large_groups(parameters, responses, groups)
    if len(members) < 2:
        raise TooLittleData(
            f"DIF needs two groups that each have at least {MIN_RECORDS} records with responses. "
            "Choose more records, or broader groups."
        )
    if reference is None:
        reference = max(members, key=lambda label: members[label].sum())
    if reference not in members:
        raise EngineError(
            f"The reference must be a group of at least {MIN_RECORDS} records. Choose one of "
            f"these: {listed(members)}."
        )
    fits = _fit(parameters, responses, members, True, progress)
    base = fits.pop(reference)
    against = _Reference(base.estimates, base.covariances, base.given >= MIN_RESPONSES)
    found = []
    for label, fit in fits.items():
        progress(1)
        group, differences = _compare(parameters, label, fit, against, anchors)
        if differences:
            both = members[reference] | members[label]
            tests = mantel_haenszel(
                parameters, responses.take(both), members[label][both], set(group.anchors)
            )
            differences = [_classed(each, tests[each.item_id]) for each in differences]
        found.append((group, differences))
    compared = len({each.item_id for _, differences in found for each in differences})
    own = _as_fitted(reference, base, compared)
    return _conclude(reference, [(own, []), *found], len(responses), flagging)


@own_cores()
def drift(
    parameters: Parameters,
    responses: Responses,
    groups: Sequence[str | None] | None = None,
    *,
    calibrated_on: Mapping[str, int] | None = None,
    anchors: Collection[str] | None = None,
    flagging: Flagging = _USUAL,
    progress: Progress = unwatched,
) -> Dif:
    """Compare the responses, or each group of them, with the curves themselves.

    `calibrated_on` says how many responses each item's curves came from. Their own error is then
    allowed for; other items' curves are taken as exact.
    """
    labels = [EVERYONE] * len(responses) if groups is None else groups
    if not (members := large_groups(parameters, responses, labels)):
        raise TooLittleData(
            f"Fewer than {MIN_RECORDS} records in any one group have responses to calibrated "
            "items, which is too few to test for drift. Choose more records."
        )
    sizes = np.array([(calibrated_on or {}).get(item.id, 0) for item in parameters.items])
    has_slope = all(model.has_slope for model in parameters.item_models)
    fits = _fit(
        parameters, responses, members, has_slope, stage(progress, 0, 1 if has_slope else 0.5)
    )
    tilted = (
        {} if has_slope else _fit(parameters, responses, members, True, stage(progress, 0.5, 1))
    )
    found = []
    for label, fit in fits.items():
        against = _Reference(
            np.zeros_like(fit.estimates),
            fit.calibration_covariances(sizes) * (sizes > 0)[:, None, None],
            np.ones(len(sizes), dtype=bool),
            None if has_slope else misfit_shifts(parameters, tilted[label], fit.population),
        )
        found.append(_compare(parameters, label, fit, against, anchors))
    return _conclude(None, found, len(responses), flagging)


def large_groups(
    parameters: Parameters, responses: Responses, groups: Sequence[str | None]
) -> dict[str, Mask]:
    """Return a mask of the records of each group that is large enough to test, by label."""
    if len(groups) != len(responses):
        raise EngineError(f"There are {len(groups)} group labels for {len(responses)} records.")
    known = responses.only(item.id for item in parameters.items)
    labels = np.array(groups, dtype=object)
    labels[known.reached().lengths == 0] = None
    sizes = Counter(labels.tolist())
    large = sorted(label for label, n in sizes.items() if label is not None and n >= MIN_RECORDS)
    if len(large) > MAX_GROUPS:
        raise TooLarge(
            f"The records fall into {len(large)} groups, but the limit is {MAX_GROUPS}. Choose "
            "fewer or broader groups."
        )
    return {label: labels == label for label in large}


def _fit(
    parameters: Parameters,
    responses: Responses,
    members: Mapping[str, Mask],
    tilts: bool,
    progress: Progress,
) -> dict[str, ItemShifts]:
    fits: dict[str, ItemShifts] = {}

    def tick() -> None:
        progress(len(fits) / len(members))

    for label, chosen in members.items():
        own = responses.take(chosen)
        fits[label] = ItemShifts(parameters, own, tilts, tick, locate_forms(parameters, own, tick))
    return fits


def _compare(
    parameters: Parameters,
    label: str,
    fit: ItemShifts,
    reference: _Reference,
    anchors: Collection[str] | None,
) -> tuple[Group, list[Difference]]:
    compared = reference.known & (fit.given >= MIN_RESPONSES)
    allowed = set(anchors) if anchors is not None else {item.id for item in parameters.items}
    steady = compared & [item.id in allowed for item in parameters.items]
    if steady.sum() < MIN_ANCHORS:
        return _as_fitted(label, fit, 0), []
    gaps = fit.estimates - reference.estimates, fit.covariances + reference.covariances
    found = purified(*gaps, steady, reference.allowance)
    slopes, (means, sizes) = fit.slope_changes(found.values), fit.gaps(found.values)
    differences = [
        Difference(
            parameters.items[at].id,
            label,
            int(fit.given[at]),
            float(found.shifts[at]),
            float(found.shift_errors[at]),
            float(slopes[at]) if found.has_tilts else None,
            float(means[at]),
            float(sizes[at]),
            float(found.p_values[at]),
        )
        for at in np.flatnonzero(compared)
    ]
    on_all_items, _ = fit.ability(Contrasts(*gaps, compared, None).shared)
    used = tuple(parameters.items[at].id for at in np.flatnonzero(found.steady))
    ability = fit.ability(found.shared)
    return Group(label, fit.records, len(differences), *ability, on_all_items, used), differences


def _as_fitted(label: str, fit: ItemShifts, compared: int) -> Group:
    mean, sd = fit.population.mean, fit.population.sd
    return Group(label, fit.records, compared, mean, sd, mean)


def _classed(difference: Difference, test: MantelHaenszel) -> Difference:
    return replace(
        difference,
        mh_delta=test.delta,
        mh_delta_se=test.se,
        mh_p_value=test.p_value,
        severity=test.severity,
    )


def _conclude(
    reference: str | None,
    found: Sequence[tuple[Group, list[Difference]]],
    records: int,
    flagging: Flagging,
) -> Dif:
    differences = [each for _, own in found for each in own]
    if not differences:
        raise NothingToCompare(
            f"No group can be compared with the reference. That takes {MIN_ANCHORS} anchors with "
            f"at least {MIN_RESPONSES} responses on each side. Choose larger groups, more "
            "anchors, or another reference."
        )
    adjusted = q_values(np.array([each.p_value for each in differences])).tolist()
    items = [
        replace(
            each,
            q_value=q,
            flagged=q <= flagging.false_discovery_rate
            and each.rms_difference >= flagging.min_effect,
        )
        for each, q in zip(differences, adjusted, strict=True)
    ]
    items.sort(
        key=lambda each: (each.flagged, each.severity or "A", each.rms_difference), reverse=True
    )
    groups = [group for group, _ in found]
    return Dif(reference, groups, records - sum(group.records for group in groups), items)
