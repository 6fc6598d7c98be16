"""Calibrating a new cohort onto the scale of earlier curves."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from math import exp
from typing import Any

import numpy as np

from ogive.engine.analysis.abilities import weighted_abilities
from ogive.engine.analysis.changes import matching_curves
from ogive.engine.analysis.dif.detection import (
    MIN_ANCHORS,
    MIN_RESPONSES,
    Difference,
    NothingToCompare,
    drift,
)
from ogive.engine.arrays import Floats
from ogive.engine.calibration.calibrate import calibrate
from ogive.engine.calibration.checks import FitWarning
from ogive.engine.calibration.fit import Fit
from ogive.engine.calibration.progress import Progress, stage, unwatched
from ogive.engine.calibration.settings import PopulationSpec
from ogive.engine.errors import EngineError, NotConverged, TooLittleData, listed
from ogive.engine.models.base import ROWS, A, B
from ogive.engine.parameters import LIMITS, Parameters
from ogive.engine.population import Population
from ogive.engine.responses import Responses

METHODS = ("fixed", "stocking_lord", "haebara")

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
    """Calibrate on the scale of `base`, under its model. The fit's population is the cohort's.

    The anchors are by default all its items that have responses. `calibrated_on` is as in
    `drift`, and the other options are those of `calibrate`.
    """
    options.setdefault("model", base.model.name)
    options.setdefault("population", PopulationSpec(base.population.family))
    check_link(base.model.name, method, options["model"], options["population"])
    common = base.only(_common_items(base, responses))
    chosen = _anchors(base, common, anchors)
    try:
        tested = drift(
            common,
            responses,
            calibrated_on=calibrated_on,
            anchors=chosen,
            progress=stage(progress, 0, _DRIFT_SHARE),
        ).items
    except NothingToCompare:  # thin data can still be linked, with a warning
        tested = []
    drifted = [each for each in tested if each.flagged and each.item_id in chosen]
    held = common.only(chosen - {each.item_id for each in drifted if drop_drifted})
    if len(held.items) < MIN_ANCHORS:
        raise TooFewAnchors(
            f"These anchors have drifted: {listed(each.item_id for each in drifted)}. That leaves "
            f"{len(held.items)}, and a link needs {MIN_ANCHORS}. Add anchors, or keep the drifted."
        )
    fit = calibrate(
        responses,
        anchors=held if method == "fixed" else None,
        progress=stage(progress, _DRIFT_SHARE, 1),
        **options,
    )
    slope = shift = None
    if method != "fixed":
        slope, shift = linking_constants(held, fit.parameters, method, fit.responses.astype(float))
        fit = _rescaled(fit, slope, shift)
    link = Link(method, [item.id for item in held.items], drifted, slope, shift)
    untested = set(link.anchors) - {each.item_id for each in tested}
    return replace(fit, warnings=(*_warnings(link, untested), *fit.warnings)), link


def check_link(base_model: str, method: str, model: str, population: PopulationSpec) -> None:
    if method not in METHODS:
        raise EngineError(f"The linking method must be one of {', '.join(METHODS)}.")
    if model != base_model:
        raise EngineError(f"The anchors follow {base_model}, so the model must too, not {model}.")
    if method != "fixed" and (population.mean, population.sd) != (None, None):
        raise EngineError(
            f"Under {method} the link sets the population's mean and SD: give neither."
        )


def linking_constants(
    old: Parameters, new: Parameters, method: str, weights: Floats | None = None
) -> tuple[float, float]:
    """The slope and shift that best carry `new` onto `old`, by the items that both have.

    Haebara's method matches the curves one by one, and Stocking and Lord's their sum, over the
    population of `new`. Each of its curves counts by its weight, which is by default P(k).
    """
    from scipy.optimize import least_squares  # slow to load, so kept out of start-up

    source = matching_curves(old, new)
    common = source >= 0
    if method not in METHODS[1:] or old.model.name != new.model.name or not common.any():
        raise EngineError("Constants need stocking_lord or haebara, one model, and common items.")
    targets, values = old.values[:, source[common]], new.values[:, common]
    shares = (new.index.probability if weights is None else weights)[common]
    shares, model = shares / shares.sum(), new.model
    theta, density = weighted_abilities(new.population, depth=18)
    chances = np.exp(model.log_probabilities(values, theta)[1])

    def constants(x: Floats) -> tuple[float, float]:
        return exp(x[1]) if model.has_slope else 1.0, float(x[0])

    def gaps(x: Floats) -> Floats:
        slope, shift = constants(x)
        wanted = np.exp(model.log_probabilities(targets, slope * theta + shift)[1])
        each = (wanted - chances) * np.sqrt(density)
        return np.ravel(shares @ each if method == "stocking_lord" else np.sqrt(shares) * each.T)

    log_slope = np.median(np.log(values[A] / targets[A]))
    start = [np.median(targets[B] - exp(log_slope) * values[B]), log_slope][: 1 + model.has_slope]
    found = least_squares(gaps, start, xtol=1e-12, ftol=1e-12, gtol=1e-12)  # type: ignore[operator]
    if not found.success:
        raise NotConverged(
            "No linking constants were found. Choose other anchors, or link by fixed."
        )
    return constants(found.x)


def _common_items(base: Parameters, responses: Responses) -> list[str]:
    """An item whose DOMC shape has changed is another item."""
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
        raise EngineError(f"These anchors have no earlier curves: {listed(unknown)}.")
    if silent := sorted(chosen - possible):
        raise TooFewAnchors(
            f"These anchors have no responses, or have another DOMC shape now: {listed(silent)}. "
            "Choose anchors that these examinees took."
        )
    if len(chosen) < MIN_ANCHORS:
        raise TooFewAnchors(
            f"Only {len(chosen)} anchors have responses, and a link needs {MIN_ANCHORS}. Give the "
            "new forms items of the old, or choose records that have them."
        )
    return chosen


def _rescaled(fit: Fit, slope: float, shift: float) -> Fit:
    own, model = fit.parameters, fit.parameters.model
    values = model.rescale(own.values, slope, shift)
    outside = np.zeros(len(own.index), dtype=bool)
    for name in ("a", "b"):
        held = values[ROWS[name]].clip(*LIMITS[name])
        outside |= held != values[ROWS[name]]
        values[ROWS[name]] = held
    message = "On the linked scale a parameter was held at the limit of what can be scored."
    mean, sd = slope * own.population.mean + shift, slope * own.population.sd
    factors = [{"a": 1 / slope, "b": slope}.get(name, 1) for name in model.parameter_names]
    shifts = [shift * (name == "b") for name in model.parameter_names]
    sampled = fit.mcmc and replace(
        fit.mcmc,
        draws=fit.mcmc.draws * factors + shifts,
        population_draws=fit.mcmc.population_draws * slope + [shift, 0],
        theta=fit.mcmc.theta * slope + shift,
    )
    return replace(
        fit,
        parameters=Parameters(
            model, Population(own.population.family, mean, sd), own.index, values
        ),
        standard_errors=fit.standard_errors * factors,
        mcmc=sampled,
        warnings=(
            *fit.warnings,
            *(FitWarning("at_limit", item_id, message) for item_id in own.index.ids(outside)),
        ),
    )


def _warnings(link: Link, untested: Collection[str]) -> Iterator[FitWarning]:
    for each in link.drifted:
        fate = (
            "It was kept as an anchor, and pulls the scale with it."
            if each.item_id in link.anchors
            else "It was dropped as an anchor and has a new curve, which will change scores."
        )
        message = (
            f"It has drifted: {abs(each.shift):.2f} {'harder' if each.shift > 0 else 'easier'} "
            f"in θ, and its chances differ by {each.rms_difference:.2f}. {fate}"
        )
        yield FitWarning("anchor_drift", each.item_id, message)
    if untested:
        message = (
            f"A test of drift needs {MIN_ANCHORS} anchors with {MIN_RESPONSES} responses each, so "
            f"these were not tested: {listed(sorted(untested))}."
        )
        yield FitWarning("anchors_untested", None, message)
    if len(link.anchors) < _FEW_ANCHORS:
        message = f"Only {len(link.anchors)} anchors set the scale, so it is uncertain. Add more."
        yield FitWarning("few_anchors", None, message)
