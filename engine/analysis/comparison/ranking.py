"""Ranking models by k-fold cross-validation: Σ_r log p(record r | a fit to the other folds)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import sqrt

import numpy as np

from ogive.engine.arrays import Floats, Indices
from ogive.engine.blocks import ItemSets
from ogive.engine.calibration.calibrate import prepare
from ogive.engine.calibration.grouping import Grouping
from ogive.engine.calibration.mode import find_mode
from ogive.engine.calibration.progress import Progress
from ogive.engine.calibration.settings import Specification
from ogive.engine.parallel import own_cores
from ogive.engine.responses import Responses
from ogive.engine.scoring.scorer import log_likelihoods

TIE_ERRORS = 2.0
# Between models that predict almost alike, a standard error is too small to be trusted.
TIE_LOG_LIKELIHOOD = 4.0


@dataclass(frozen=True, slots=True)
class HeldOut:
    """A model's cross-validated log-likelihood, and how it stands against the best model's."""

    log_likelihood: float
    se: float
    rank: int
    behind: float  # the best model's log-likelihood less this one's
    behind_se: float  # from the records' own differences, and so far smaller than `se`
    tied: bool  # with the best, which is tied with itself


@dataclass(frozen=True, slots=True)
class Recommendation:
    """The model to use, and the reason in words."""

    model: str | None  # by name; None if no model could be cross-validated
    tied_with: list[str]
    text: str


def assign_folds(responses: Responses, grouping: Grouping, folds: int, seed: int) -> Indices:
    """Give each record a fold at random, spreading every group and form evenly: (R,)."""
    sets, rng = ItemSets.from_responses(responses), np.random.default_rng(seed)
    keys = rng.random(len(responses)), sets.number[sets.order], grouping.number[sets.order]
    fold = np.empty(len(responses), np.intp)
    fold[sets.order[np.lexsort(keys)]] = np.arange(len(responses)) % folds
    return fold


@own_cores()
def cross_validate(
    responses: Responses,
    specification: Specification,
    grouping: Grouping,
    fold: Indices,
    progress: Progress,
) -> Floats:
    """Return each record's log-likelihood under a fit to the other folds: (R,).

    Each record is integrated over its own group's population.

    An item that only one fold has is left out, under every model alike. The groups are those of
    the whole sample, which has also passed the check on links.
    """
    found, folds = np.empty(len(responses)), int(fold.max()) + 1
    for number in range(folds):
        held, tick = fold == number, partial(progress, number / folds)
        prepared = prepare(responses.take(~held), specification, grouping.take(~held), False, tick)
        decoded = find_mode(prepared.objective, prepared.start, lambda _: None).point.tables.decoded
        layout = prepared.objective.layout
        mixture = replace(layout.mixture(decoded), membership=grouping.number[held])
        found[held] = log_likelihoods(layout.parameters(decoded), responses.take(held), mixture)
    return found


def rank(by_record: Mapping[str, Floats]) -> dict[str, HeldOut]:
    """Rank models by their records' held-out log-likelihoods, the best first."""
    order = sorted(by_record, key=lambda name: -by_record[name].sum())
    ranking = {}
    for place, name in enumerate(order, 1):
        behind, error = _total(by_record[order[0]] - by_record[name])
        tied = behind <= max(TIE_ERRORS * error, TIE_LOG_LIKELIHOOD)
        ranking[name] = HeldOut(*_total(by_record[name]), place, behind, error, tied)
    return ranking


def _total(terms: Floats) -> tuple[float, float]:
    return float(terms.sum()), sqrt(len(terms) * terms.var(ddof=1))


def recommend(
    ranking: Mapping[str, HeldOut], sizes: Mapping[str, int], unranked: list[str]
) -> Recommendation:
    """Recommend the best model or, in a tie, the one with the fewest parameters in `sizes`."""
    if not ranking:
        text = "No model could be cross-validated, so none is recommended. See each one's error."
        return Recommendation(None, [], text)
    best, *others = ranking
    tied = [name for name in ranking if ranking[name].tied]
    chosen = min(tied, key=lambda name: sizes[name])

    def gap(name: str) -> str:
        return f"{ranking[name].behind:,.1f} (standard error {ranking[name].behind_se:,.1f})"

    if not others:
        text = f"Only {best} could be cross-validated, so nothing shows that it is the best."
    elif len(tied) == 1:
        text = (
            f"Use {best}. It predicts held-out records best, ahead of {others[0]} by "
            f"{gap(others[0])} in log-likelihood."
        )
    else:
        reason = (
            "has the fewest parameters"
            if chosen != best
            else "leads and has no more parameters than the rest"
        )
        text = (
            f"These data cannot choose between {_and(tied)}. In held-out log-likelihood {best} "
            f"leads {_and([f'{name} by {gap(name)}' for name in tied[1:]])}, which is too little "
            f"to trust. Use {chosen}, which {reason}, unless you have other grounds."
        )
        if worse := [name for name in ranking if name not in tied]:
            text += f" These models are clearly worse: {_and(worse)}."
    if unranked:
        text += f" These models were not ranked, because a fit failed: {_and(unranked)}."
    return Recommendation(chosen, [name for name in tied if name != chosen], text)


def _and(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
