"""Several models on the same responses, and which of them to trust."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from ogive.engine.analysis.comparison import ranking
from ogive.engine.analysis.comparison.candidates import CandidateModel, Relation, names
from ogive.engine.analysis.comparison.decisions import (
    QUARTILES,
    ChangedDecisions,
    changed_decisions,
)
from ogive.engine.analysis.comparison.ranking import HeldOut, Recommendation
from ogive.engine.analysis.comparison.vuong import Expansion, VuongTest, VuongTests
from ogive.engine.arrays import Floats
from ogive.engine.calibration.calibrate import calibrate
from ogive.engine.calibration.fit import Fit
from ogive.engine.calibration.grouping import Labels, find_groups
from ogive.engine.calibration.mode import Mode
from ogive.engine.calibration.progress import Progress, stage, unwatched
from ogive.engine.errors import EngineError
from ogive.engine.responses import Responses
from ogive.engine.scoring.scorer import score

_FITTING = 0.95  # of the work; the tests between pairs are the rest


@dataclass(frozen=True, eq=False)
class ComparedModel:
    """One model's fit and cross-validation, or the error that stopped them.

    If it has both a `fit` and an `error`, a fold of the cross-validation failed.
    """

    name: str
    fit: Fit | None
    held_out: HeldOut | None
    error: EngineError | None


@dataclass(frozen=True, slots=True)
class Pair:
    """How two fitted models differ, in fit, parameters, scores and decisions."""

    first: str
    second: str
    relation: Relation
    vuong: VuongTest | None  # None for equivalent models, where there is nothing to test
    difficulty_correlation: float | None  # of b50, over the curves that have responses
    score_correlation: float | None  # of EAP scores
    decisions: list[ChangedDecisions]


@dataclass(frozen=True, eq=False)
class Comparison:
    """The result of `compare`."""

    models: list[ComparedModel]  # in the order given
    pairs: list[Pair]  # of the models that were fitted
    recommendation: Recommendation


def compare(
    responses: Responses,
    models: Sequence[str | Mapping[str, Any]],
    *,
    pass_rates: Mapping[str, float] | None = None,
    folds: int = 5,
    seed: int = 0,
    groups: Labels | None = None,
    forms: Labels | None = None,
    equivalent_groups: bool = False,
    progress: Progress = unwatched,
) -> Comparison:
    """Fit several models to the same responses, cross-validate them, and recommend one.

    Each of `models` is a name, or keyword arguments for `calibrate`. All have the same groups.

    `pass_rates` has the share of the records that reach each cut, for counting the decisions that
    the choice of model would change. By default the cuts are the quartiles.

    A model that fails is reported with its error; if all do, the first error is raised.
    """
    if len(models) < 2 or folds < 2:
        raise EngineError("A comparison needs at least 2 models and 2 folds.")
    options = [{"model": each} if isinstance(each, str) else each for each in models]
    candidates = [CandidateModel.from_options(each) for each in options]
    named = dict(zip(names(candidates), candidates, strict=True))
    is_usable = responses.reached().lengths > 0
    usable = responses.take(is_usable)
    grouping = find_groups(responses, groups, forms, equivalent_groups).take(is_usable)
    fold = ranking.assign_folds(usable, grouping, folds, seed)

    fits, expansions, held_out, errors = {}, {}, {}, {}
    for done, (name, candidate) in enumerate(named.items()):
        own = stage(progress, _FITTING * done / len(models), _FITTING * (done + 1) / len(models))
        modes: list[Mode] = []
        try:
            fit = calibrate(
                responses,
                **options[done],
                groups=groups,
                forms=forms,
                equivalent_groups=equivalent_groups,
                progress=stage(own, 0, 0.3),
                on_mode=modes.append,
            )
            expansions[name] = Expansion(modes.pop(), partial(own, 0.3))
            fits[name] = fit
            held_out[name] = ranking.cross_validate(
                usable, candidate.for_folds, grouping, fold, stage(own, 0.35, 1)
            )
        except EngineError as error:
            errors[name] = _in_a_fold(error, folds) if name in fits else error
    if not fits:
        raise next(iter(errors.values()))
    ranks = ranking.rank(held_out)
    sizes = {name: fit.parameter_count for name, fit in fits.items()}
    tick = partial(progress, _FITTING)
    tests = VuongTests(list(expansions.values()), tick)
    pairs = list(_pairs(usable, named, fits, tests, pass_rates or QUARTILES, tick))
    return Comparison(
        [ComparedModel(n, fits.get(n), ranks.get(n), errors.get(n)) for n in named],
        pairs,
        _with_stakes(ranking.recommend(ranks, sizes, list(errors)), list(ranks), pairs),
    )


def _with_stakes(advice: Recommendation, ranked: list[str], pairs: list[Pair]) -> Recommendation:
    """Add to the advice how many decisions the runner-up would change, at the worst cut."""
    rival = next((name for name in ranked if name != advice.model), None)
    for pair in pairs:
        if {pair.first, pair.second} == {advice.model, rival}:
            most = max(pair.decisions, key=lambda each: each.changed)
            where = f"the {most.cut}" if most.cut in QUARTILES else f"the cut {most.cut!r}"
            stakes = (
                f" With {rival} instead, {most.changed:,} of the records "
                f"({most.share_changed:.1%}) would change level at {where}."
            )
            return replace(advice, text=advice.text + stakes)
    return advice


def _in_a_fold(error: EngineError, folds: int) -> EngineError:
    return type(error)(f"Cross-validation failed, with one fold of {folds} held out. {error}")


def _pairs(
    responses: Responses,
    candidates: Mapping[str, CandidateModel],
    fits: Mapping[str, Fit],
    tests: VuongTests,
    pass_rates: Mapping[str, float],
    tick: Callable[[], None],
) -> Iterator[Pair]:
    scores = {name: score(fit.parameters, responses).theta for name, fit in fits.items()}
    difficulties = {name: fit.parameters.b50[fit.responses > 0] for name, fit in fits.items()}
    items = next(iter(fits.values())).parameters.items
    for (one, first), (other, second) in combinations(enumerate(fits), 2):
        tick()
        relation = candidates[first].relation_to(candidates[second], items)
        yield Pair(
            first,
            second,
            relation,
            None if relation == "equivalent" else tests.between(one, other, relation),
            _correlation(difficulties[first], difficulties[second]),
            _correlation(scores[first], scores[second]),
            changed_decisions(scores[first], scores[second], pass_rates),
        )


def _correlation(x: Floats, y: Floats) -> float | None:
    both = np.isfinite(x) & np.isfinite(y)
    if both.sum() < 3 or min(np.ptp(x[both]), np.ptp(y[both])) < 1e-9:
        return None
    return float(np.corrcoef(x[both], y[both])[0, 1])
