"""Calibrating a new cohort onto the scale of earlier curves."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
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
from ogive.engine.calibration.calibrate import calibrate
from ogive.engine.calibration.fit import Fit
from ogive.engine.calibration.grouping import find_groups
from ogive.engine.calibration.progress import Progress, stage, unwatched
from ogive.engine.calibration.settings import PopulationSpec
from ogive.engine.curve_rows import LIMITS
from ogive.engine.errors import EngineError, FitWarning, TooLittleData, listed
from ogive.engine.models.base import ROWS
from ogive.engine.parameters import Parameters
from ogive.engine.population import Population
from ogive.engine.responses import Responses

METHODS = ("fixed", *constants.METHODS)

_FEW_ANCHORS = 5
_DRIFT_SHARE = 0.2  # of the progress


class TooFewAnchors(TooLittleData):
    code = "too_few_anchors"


@dataclass(frozen=True)
class Link:
    """θ on the old scale is `slope` × θ on the cohort's own + `shift`. `fixed` needs neither."""

    method: str
    anchors: list[str]  # those that set the scale
    drifted: list[Difference]
    slope: float | None
    shift: float | None


def calibrate_linked(
    responses: Responses,
    base: Parameters,
    method: str = "fixed",
    *,
    anchors: Collection[str] | None = None,
    drop_drifted: bool = True,
    calibrated_on: Mapping[str, int] | None = None,
    progress: Progress = unwatched,
    **options: Any,
) -> tuple[Fit, Link]:
    """Calibrate on the scale of `base`, under its models. The fit's population is the cohort's.

    The anchors are by default all its items that have responses. `calibrated_on` is as in
    `drift`, and the other options are those of `calibrate`.
    """
    options.setdefault("model", base.model.name)
    options.setdefault("population", PopulationSpec(base.population.family))
    check_link(base.model.name, method, options["model"], options["population"])
    common = base.only(_common_items(base, responses))
    chosen = _anchors(base, common, anchors)
    options["item_models"] = _item_models(common, chosen, options.get("item_models") or {})
    options["partial_credit"] = options.get("partial_credit") or base.partial_credit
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
    fit = calibrate(
        _since_drift(responses, cohorts, drifts) if drop_drifted else responses,
        anchors=held if method == "fixed" else None,
        progress=stage(progress, _DRIFT_SHARE, 1),
        **options,
    )
    slope = shift = None
    if method != "fixed":
        slope, shift = constants.linking_constants(
            held, fit.parameters, method, fit.responses.astype(float)
        )
        fit = _rescaled(fit, slope, shift)
    link = Link(method, [item.id for item in held.items], drifted, slope, shift)
    untested = set(link.anchors) - {each.item_id for each in tested}
    return replace(fit, warnings=(*_warnings(link, untested), *fit.warnings)), link


def check_link(base_model: str, method: str, model: str, population: PopulationSpec) -> None:
    if method not in METHODS:
        raise EngineError(f"The linking method must be one of {', '.join(METHODS)}.")
    if model != base_model:
        raise EngineError(
            f"The anchors follow {base_model}, so a linked calibration must use that model too, "
            f"and not {model}."
        )
    if method != "fixed" and (population.mean, population.sd) != (None, None):
        raise EngineError(
            f"Under {method} the link sets the population's mean and SD, so leave both out."
        )


def _item_models(common: Parameters, anchors: set[str], asked: Mapping[str, str]) -> dict[str, str]:
    held = common.model_names
    if other := sorted(name for name in anchors if asked.get(name, held[name]) != held[name]):
        raise EngineError(
            f"An anchor must keep its model, but item_models gives these another: {listed(other)}."
        )
    return held | dict(asked)


def _cohorts(common: Responses, equivalent_groups: bool) -> NDArray[Any]:
    """Who is tested for drift apart: pooled cohorts would make each other's items look changed.

    Forms with the same common items stay together, which keeps the test's power.
    """
    found = find_groups(common, equivalent_groups=equivalent_groups)
    rest = "others" if len(found.labels) > 1 else EVERYONE
    return np.array([label or rest for label in found.labels], object)[found.number]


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


def _anchors(base: Parameters, common: Parameters, asked: Collection[str] | None) -> set[str]:
    possible = {item.id for item in common.items}
    chosen = possible if asked is None else set(asked)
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


def _rescaled(fit: Fit, slope: float, shift: float) -> Fit:
    own = fit.parameters.rescaled(slope, shift)
    values = own.values.copy()
    outside = np.zeros(values.shape[1], dtype=bool)
    for name in ("a", "b"):
        held = values[ROWS[name]].clip(*LIMITS[name])
        outside |= held != values[ROWS[name]]
        values[ROWS[name]] = held
    message = (
        "On the linked scale, one of this item's parameters was beyond what can be scored, so it "
        "was held at the limit. Check the item."
    )
    mean, sd = slope * own.population.mean + shift, slope * own.population.sd
    factors = [{"a": 1 / slope, "b": slope}.get(name, 1) for name in own.parameter_names]
    shifts = [shift * (name == "b") for name in own.parameter_names]
    sampled = fit.mcmc and replace(
        fit.mcmc,
        draws=fit.mcmc.draws * factors + shifts,
        population_draws=fit.mcmc.population_draws * slope + [shift, 0],
        theta=fit.mcmc.theta * slope + shift,
    )
    return replace(
        fit,
        parameters=replace(
            own, population=Population(own.population.family, mean, sd), values=values
        ),
        mixture=fit.mixture.rescaled(slope, shift),
        standard_errors=fit.standard_errors * factors,
        mcmc=sampled,
        warnings=(
            *fit.warnings,
            *(
                FitWarning("at_limit", item_id, message)
                for item_id in own.index.ids_of_steps(outside)
            ),
        ),
    )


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
