"""Calibrating a new cohort onto the scale of earlier curves."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.engine.analysis.dif.detection import (
    EVERYONE,
    MIN_ANCHORS,
    MIN_RESPONSES,
    NothingToCompare,
    drift,
)
from ogive.engine.analysis.dif.results import Difference
from ogive.engine.analysis.linking import constants
from ogive.engine.analysis.linking.leaks import Leak, find_leak
from ogive.engine.analysis.linking.rescaling import carried_onto, with_curves_of
from ogive.engine.arrays import Floats
from ogive.engine.calibration.calibrate import calibrate
from ogive.engine.calibration.checks import MIN_RECORDS
from ogive.engine.calibration.fit import Fit
from ogive.engine.calibration.grouping import (
    LEAST_FIXED_SHARE,
    MIN_GROUP_RECORDS,
    find_groups,
    fixed_share,
)
from ogive.engine.calibration.progress import Progress, stage, unwatched
from ogive.engine.calibration.settings import PopulationSpec
from ogive.engine.errors import EngineError, FitWarning, NoFiniteEstimate, TooLittleData, listed
from ogive.engine.parameters import Parameters
from ogive.engine.responses import Responses

METHODS = ("fixed", *constants.METHODS)

_FEW_ANCHORS = 5
_GROUPING = {"groups", "forms", "equivalent_groups"}
_DRIFT_SHARE, _PLAIN_SHARE = 0.2, 0.9  # of the progress


class TooFewAnchors(TooLittleData):
    code = "too_few_anchors"


@dataclass(frozen=True)
class Link:
    """θ on the old scale is `slope` × θ on the cohort's own + `shift`. Some links use neither."""

    method: str
    anchors: list[str]  # those that set the scale
    drifted: list[Difference]
    slope: float | None
    shift: float | None
    leak: Leak | None = None


def calibrate_linked(
    responses: Responses,
    base: Parameters,
    method: str = "fixed",
    *,
    anchors: Collection[str] | None = None,
    unfit: Collection[str] = (),
    cuts: Sequence[float] = (),
    drop_drifted: bool = True,
    calibrated_on: Mapping[str, int] | None = None,
    progress: Progress = unwatched,
    **options: Any,
) -> tuple[Fit, Link]:
    """Calibrate on the scale of `base`. The fit's population is the cohort's.

    The anchors are by default all its items that have responses, but for the `unfit` ones. Under
    `fixed` they keep their curves. Another `model` than that of `base` renews every curve, so
    `fixed` then gives way to `stocking_lord`, and each form keeps its expected score at
    `cuts`. `calibrated_on` is as in `drift`, and the other options are those of `calibrate`.

    If part of the cohort seems to have known the items of `base`, the fit is to the other records.
    """
    changes_model = options.setdefault("model", base.model.name) != base.model.name
    options.setdefault("population", PopulationSpec(base.population.family))
    method = linking_method(base.model.name, method, options["model"], options["population"])
    common = base.only(_common_items(base, responses))
    chosen = _anchors(base, common, anchors, unfit)
    if not changes_model:
        options["item_models"] = _item_models(common, chosen, options.get("item_models") or {})
        options["partial_credit"] = options.get("partial_credit") or base.partial_credit
    # Under one model, a gap at a cut is only noise.
    kept = (cuts or [base.population.mean]) if changes_model else ()
    linked = partial(_linked, common, chosen, method, kept, calibrated_on or {}, options)
    first, leak = stage(progress, 0, _PLAIN_SHARE), None
    search = partial(find_leak, common, responses, calibrated_on or {}, lambda: first(1))
    try:
        fit, link = linked(responses, drop_drifted, first)
    except EngineError:  # a large leak can make every anchor seem to have drifted, or worse
        with suppress(EngineError):
            leak = search(_held_fit(common, responses, options, lambda _: first(1)))
        if not leak:
            raise
    if not (leak := leak or search(fit)):
        progress(1)
        return fit, link
    others = _without_knowers(responses, leak)
    fit, link = linked(others, drop_drifted, stage(progress, _PLAIN_SHARE, 1))
    if (options["population"].mean, options["population"].sd) == (None, None):
        whole = leak.population(fit.parameters.population)
        fit = replace(fit, parameters=replace(fit.parameters, population=whole))
    return replace(fit, warnings=(leak.warning(), *fit.warnings)), replace(link, leak=leak)


def _held_fit(
    common: Parameters, responses: Responses, options: Mapping[str, Any], progress: Progress
) -> Fit:
    """A quick fit on the old scale, for when the responses as they are give no link."""
    return calibrate(
        responses,
        common.model.name,
        item_models=common.model_names,
        anchors=common,
        standard_errors=False,
        progress=progress,
        **{name: options[name] for name in options.keys() & _GROUPING},
    )


def _without_knowers(responses: Responses, leak: Leak) -> Responses:
    """Whole records go, as knowers may differ in ability, and answers may have chosen items."""
    others = responses.without(leak.left_out.repeat(responses.lengths))
    if np.count_nonzero(others.reached().lengths) < MIN_RECORDS:
        raise TooLittleData(
            f"About {leak.share:.0%} of these examinees seem to have known these items "
            f"beforehand: {listed(leak.items)}. A link needs {MIN_RECORDS} other records, and "
            "there are fewer. Choose more records."
        )
    return others


def _linked(
    common: Parameters,
    chosen: set[str],
    method: str,
    cuts: Sequence[float],
    calibrated_on: Mapping[str, int],
    options: Mapping[str, Any],
    responses: Responses,
    drop_drifted: bool,
    progress: Progress,
) -> tuple[Fit, Link]:
    """Test the `chosen` anchors for drift, and link by them, taking every record as it stands."""
    shared = responses.only(item.id for item in common.items)
    cohorts = _cohorts(shared, options.get("equivalent_groups", False))
    try:
        tested = drift(
            common,
            responses,
            cohorts.tolist(),
            calibrated_on=calibrated_on,
            anchors=chosen,
            progress=stage(progress, 0, _DRIFT_SHARE),
        ).items
    except NothingToCompare:  # thin data can still be linked, with a warning
        tested = []
    drifts = [each for each in tested if each.flagged and each.item_id in chosen]
    largest: dict[str, Difference] = {}
    for each in drifts:  # the largest come first
        largest.setdefault(each.item_id, each)
    drifted = list(largest.values())
    held = common.only(chosen - {each.item_id for each in drifted if drop_drifted})
    if len(held.items) < MIN_ANCHORS:
        raise TooFewAnchors(
            f"These anchors have drifted: {listed(each.item_id for each in drifted)}. That leaves "
            f"{len(held.items)}, and a link needs {MIN_ANCHORS}. Add anchors, or set drop_drifted "
            "to false to keep those that drifted."
        )
    if drop_drifted:
        responses = _since_drift(responses, cohorts, drifts)
    options = {**options, "progress": stage(progress, _DRIFT_SHARE, 1)}
    held_ids, slope, shift = [item.id for item in held.items], None, None
    if method != "fixed":
        fit = calibrate(responses, **options)
        weights = fit.responses.astype(float)
        fit, slope, shift = carried_onto(held, fit, responses, method, weights, cuts)
    elif free := _free_fit(responses, held_ids, options):
        weights = _weights(free, calibrated_on)
        fit, slope, shift = carried_onto(held, free, responses, "stocking_lord", weights)
        fit = with_curves_of(held, fit)
    else:
        fit = calibrate(responses, anchors=held, **options)
    link = Link(method, held_ids, drifted, slope, shift)
    untested = set(link.anchors) - {each.item_id for each in tested}
    return replace(fit, warnings=(*_warnings(link, untested), *fit.warnings)), link


def linking_method(base_model: str, method: str, model: str, population: PopulationSpec) -> str:
    """Check that these go together, and return the method that will be used."""
    if method not in METHODS:
        raise EngineError(f"The linking method must be one of {', '.join(METHODS)}.")
    if method == "fixed" and model != base_model:
        method = "stocking_lord"
    if method != "fixed" and (population.mean, population.sd) != (None, None):
        raise EngineError(
            f"Under {method}, or with a change of model, the link sets the population's mean and "
            "SD, so leave both out."
        )
    return method


def _free_fit(responses: Responses, anchors: list[str], options: Mapping[str, Any]) -> Fit | None:
    """Calibrate with the anchors estimated again, or give None where they must be held.

    Held anchors' errors count as truth. At every link, that shrinks a scale with slopes a little,
    and shifts that of a lopsided curve such as the CLLM's. Two free calibrations err alike, so
    constants between them do neither. But an adaptive test is too thin to be calibrated alone.
    """
    population = options["population"]
    is_stated = (population.mean, population.sd) != (None, None)
    if is_stated or fixed_share(responses, options.get("forms")) <= LEAST_FIXED_SHARE:
        return None
    try:
        return calibrate(responses, linking_items=anchors, **options)
    except NoFiniteEstimate:  # as of an anchor that everyone got right, under ml
        return None


def _weights(fit: Fit, calibrated_on: Mapping[str, int]) -> Floats:
    """For each curve, the precision of a gap between its two estimates, in responses."""
    index = fit.parameters.index
    now = index.per_item(fit.responses.astype(float))
    then = np.array([calibrated_on.get(item.id) or np.inf for item in index.items])
    return np.asarray(fit.responses / (1 + now / then)[index.item])


def _item_models(common: Parameters, anchors: set[str], asked: Mapping[str, str]) -> dict[str, str]:
    held = common.model_names
    if other := sorted(name for name in anchors if asked.get(name, held[name]) != held[name]):
        raise EngineError(
            f"An anchor must keep its model, but item_models gives these another: {listed(other)}."
        )
    return held | dict(asked)


def _cohorts(common: Responses, equivalent_groups: bool) -> NDArray[Any]:
    """Who is tested for drift apart: pooled cohorts would make each other's items look changed.

    Forms with the same common items stay together, as do small ones, which keeps the test's power.
    """
    found = find_groups(common, equivalent_groups=equivalent_groups)
    pairs = zip(found.labels, found.sizes, strict=True)
    labels = [label if size >= MIN_GROUP_RECORDS else None for label, size in pairs]
    rest = "others" if any(labels) else EVERYONE
    return np.array([label or rest for label in labels], object)[found.number]


def _since_drift(
    responses: Responses, cohorts: NDArray[Any], drifts: list[Difference]
) -> Responses:
    """Without the answers to a drifted item from cohorts in which it had not drifted.

    One curve for both would still tie those cohorts together, and by a false link.
    """
    dropped = np.zeros(len(responses.item), dtype=bool)
    for position, item in enumerate(responses.items):
        if changed := [each.group for each in drifts if each.item_id == item.id]:
            unchanged = ~np.isin(cohorts, changed)
            dropped |= (responses.item == position) & unchanged.repeat(responses.lengths)
    return responses.without(dropped)


def _common_items(base: Parameters, responses: Responses) -> list[str]:
    """An item whose DOMC shape or scores have changed is another item."""
    known, answered = set(base.items), np.zeros(len(responses.items), dtype=bool)
    answered[responses.reached().item] = True
    return [
        item.id
        for item, seen in zip(responses.items, answered, strict=True)
        if seen and item in known
    ]


def _anchors(
    base: Parameters, common: Parameters, asked: Collection[str] | None, unfit: Collection[str]
) -> set[str]:
    possible = {item.id for item in common.items}
    chosen = possible.difference(unfit) if asked is None else set(asked)
    if unknown := sorted(chosen - {item.id for item in base.items}):
        raise EngineError(
            f"These items have no earlier curves, so they cannot be anchors: {listed(unknown)}."
        )
    if silent := sorted(chosen - possible):
        raise TooFewAnchors(
            "These anchors have no responses, or their domc or scores have changed: "
            f"{listed(silent)}. Choose unchanged items that these examinees took."
        )
    if len(chosen) < MIN_ANCHORS:
        raise TooFewAnchors(
            f"Only {len(chosen)} anchors have responses, and a link needs {MIN_ANCHORS}. Put more "
            "of the earlier items on the new forms, or choose records that have them."
        )
    return chosen


def _warnings(link: Link, untested: Collection[str]) -> Iterator[FitWarning]:
    for each in link.drifted:
        fate = (
            "It was kept as an anchor, so it biases the scale. Consider dropping it."
            if each.item_id in link.anchors
            else "It was dropped as an anchor and has a new curve, which will change scores."
        )
        message = (
            f"This item has drifted. It is now {abs(each.shift):.2f} "
            f"{'harder' if each.shift > 0 else 'easier'} in θ, and the chance of a right answer "
            f"has changed by about {each.rms_difference:.2f}. {fate}"
        )
        yield FitWarning("anchor_drift", each.item_id, message)
    if untested:
        message = (
            f"These anchors were not tested for drift: {listed(sorted(untested))}. The test needs "
            f"{MIN_ANCHORS} anchors with {MIN_RESPONSES} responses each."
        )
        yield FitWarning("anchors_untested", None, message)
    if len(link.anchors) < _FEW_ANCHORS:
        message = (
            f"Only {len(link.anchors)} anchors tie this calibration to the scale, so the link is "
            "uncertain. Add more anchors."
        )
        yield FitWarning("few_anchors", None, message)
