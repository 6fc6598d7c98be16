"""A calibration from start to end."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from math import log

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.blocks import ItemSets
from ogive.engine.calibration import checks
from ogive.engine.calibration.fit import Fit
from ogive.engine.calibration.grouping import Grouping, Labels, find_groups
from ogive.engine.calibration.information import check_size, curve_errors
from ogive.engine.calibration.mcmc.estimate import check_run, estimate
from ogive.engine.calibration.mcmc.settings import McmcSettings, require_sampler, resolve_sampling
from ogive.engine.calibration.mode import Mode, find_mode, suitable_grid
from ogive.engine.calibration.objective import Objective
from ogive.engine.calibration.optimiser import TOLERANCE
from ogive.engine.calibration.parameterisation import Parameterisation
from ogive.engine.calibration.priors import Prior
from ogive.engine.calibration.progress import Progress, unwatched
from ogive.engine.calibration.rest_abilities import RestAbilities, revise_key_warnings
from ogive.engine.calibration.sample import RestScores, Sample
from ogive.engine.calibration.settings import PopulationSpec, Specification
from ogive.engine.calibration.start import starting_vector
from ogive.engine.curves import CurveIndex
from ogive.engine.errors import FitWarning, TooLittleData
from ogive.engine.parallel import own_cores
from ogive.engine.parameters import Parameters
from ogive.engine.responses import Responses
from ogive.engine.scoring.scorer import log_likelihoods


@dataclass(frozen=True, eq=False)
class Prepared:
    """Responses that passed the checks, ready for any way of estimating."""

    objective: Objective
    start: Floats
    warnings: list[FitWarning]


@own_cores()
def calibrate(
    responses: Responses,
    model: str = "lpe",
    *,
    item_models: Mapping[str, str] | None = None,
    partial_credit: str | None = None,
    estimator: str = "map",
    schedule_effect: str | None = None,
    population: PopulationSpec | None = None,
    anchors: Parameters | None = None,
    linking_items: Collection[str] = (),
    groups: Labels | None = None,
    forms: Labels | None = None,
    equivalent_groups: bool = False,
    standard_errors: bool = True,
    seed: int = 0,
    mcmc: McmcSettings | None = None,
    progress: Progress = unwatched,
    on_mode: Callable[[Mode], None] = lambda mode: None,
) -> Fit:
    """Estimate the curves of every item that has responses, or raise an `EngineError`.

    An item follows its entry in `item_models`, or else `partial_credit` if it is worth more than a
    point, or else `model`. `groups` and `forms` have a label or None for each record. Each group
    has its own mean and SD, and without `groups` each form has; see `find_groups`.

    Omitted items earn nothing, and those not reached are left out. The curves in `anchors` are
    held, and set the scale. `linking_items` are estimated, but the checks treat them as anchors,
    as the caller will link by them. `progress` is called often with the share done, and may raise.
    Only the estimator mcmc uses `seed` and `mcmc`. `on_mode` is shown the objective at its mode,
    which the fit does not keep, as it holds all the responses.
    """
    specification = Specification.from_options(
        model, estimator, schedule_effect, population, anchors, item_models, partial_credit
    )
    sampling = resolve_sampling(estimator, mcmc)
    if sampling:
        require_sampler()
    meter = _Meter(progress, at_mode=0.02 if sampling else 0.8)
    grouping = find_groups(responses, groups, forms, equivalent_groups)
    prepared = prepare(
        responses, specification, grouping, not equivalent_groups, meter.tick, linking_items
    )
    sample, layout = prepared.objective.sample, prepared.objective.layout
    if sampling:
        check_run(layout, sampling, seed)
    elif standard_errors:
        check_size(layout.size)
    mode = find_mode(prepared.objective, prepared.start, meter.watch)
    on_mode(mode)
    decoded = mode.point.tables.decoded
    parameters, log_likelihood = layout.parameters(decoded), mode.log_likelihood
    mixture = layout.mixture(decoded)
    at_limit = layout.index.ids_of_steps(decoded.at_limit)
    meter.after_mode(0)
    errors = np.full(layout.estimated.shape, np.nan)
    warnings, sampled = prepared.warnings, None
    if sampling:
        parameters, mixture, sampled, doubts = estimate(mode, sampling, seed, meter.after_mode)
        log_likelihood = float(log_likelihoods(parameters, sample.responses, mixture).sum())
        errors, warnings = sampled.draws.std(axis=(0, 1), ddof=1), warnings + doubts
    elif standard_errors:
        errors = curve_errors(mode.objective, mode.point)
    meter.reach(1.0)
    if any(
        each.code in ("possible_miskey", "low_discrimination", "all_wrong") for each in warnings
    ):
        abilities = RestAbilities.where_needed(parameters, sample.responses)
        warnings = list(revise_key_warnings(warnings, sample.responses, abilities))
    held = "A parameter of this item was beyond what can be scored, so it was held at the limit."
    return Fit(
        parameters,
        estimator,
        specification.effect,
        len(sample),
        log_likelihood,
        layout.size,
        errors,
        sample.by_curve.astype(np.intp),
        replace(mixture, membership=grouping.number),
        (*warnings, *(FitWarning("at_limit", item, held) for item in at_limit)),
        sampled,
    )


def prepare(
    responses: Responses,
    specification: Specification,
    grouping: Grouping,
    checks_links: bool,
    tick: Callable[[], None],
    linking_items: Collection[str] = (),
) -> Prepared:
    """Check the responses and lay them out. `tick` is called often, and may raise."""
    tick()
    specification.check_items(responses.items)
    usable, anchors = responses.reached(), specification.anchors
    if not usable.lengths.all():  # an empty record repeats an offset
        grouping = grouping.take(usable.lengths > 0)
        usable = replace(usable, offsets=np.unique(usable.offsets))
    checks.require_records(len(usable))
    sets = ItemSets.from_responses(usable)
    examples = usable if len(sets.sizes) == len(usable) else usable.take(sets.examples)
    answered = np.zeros(len(usable.items), dtype=bool)
    answered[examples.item] = True
    anchor_ids = {item.id for item in anchors.items} if anchors else set(linking_items)
    anchored = answered & [item.id in anchor_ids for item in usable.items]
    if anchors and not anchored.any():
        raise TooLittleData("No anchor has a response. Choose anchors that these examinees took.")
    warnings = checks.link_warnings(examples, sets.sizes, anchored) if checks_links else []
    warnings += grouping.warnings
    tick()

    index = CurveIndex([usable.items[item] for item in np.flatnonzero(answered)])
    layout = Parameterisation(specification, index, grouping)
    sample = Sample(usable, sets, index, layout.functions, grouping.number)
    checks.require_variation(sample)
    if specification.estimator == "ml":
        checks.require_finite_likelihood(sample, layout)
    tick()
    rest = RestScores.from_sample(sample)
    prior = None if specification.estimator == "ml" else Prior(layout)
    warnings += checks.data_warnings(sample, rest, anchored[answered])
    warnings += [
        FitWarning(
            "no_responses", usable.items[item].id, "This item has no responses, so it was left out."
        )
        for item in np.flatnonzero(~answered)
    ]
    start = starting_vector(sample, rest, layout)
    grid = suitable_grid(sample, layout, start)
    objective = Objective(sample, layout, prior, grid, tick)
    return Prepared(objective, start, warnings)


class _Meter:
    """Turns the optimiser's distance from the mode into a share done that never falls."""

    def __init__(self, report: Progress, at_mode: float) -> None:
        self._report, self._at_mode = report, at_mode
        self._done = self._first_gain = 0.0

    def tick(self) -> None:
        self._report(self._done)

    def reach(self, share: float) -> None:
        self._done = max(self._done, share)
        self.tick()

    def after_mode(self, share: float) -> None:
        self.reach(self._at_mode + (1 - self._at_mode) * share)

    def watch(self, gain: float) -> None:
        self._first_gain = self._first_gain or 2 * gain
        self.reach(self._at_mode * log(self._first_gain / gain) / log(self._first_gain / TOLERANCE))
