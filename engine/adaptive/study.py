"""What an adaptive form does to a simulated population: length, error, decisions and exposure."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ogive.engine.adaptive.form import AdaptiveForm
from ogive.engine.adaptive.simulation import administer
from ogive.engine.adaptive.stopping import STOPS
from ogive.engine.arrays import Floats, Mask
from ogive.engine.population import Population
from ogive.engine.scoring.classification import Classification, PassRule
from ogive.engine.scoring.minimums import Section
from ogive.engine.scoring.scorer import Scorer

_BANDS = 10


class Band(NamedTuple):
    """Mean figures of the examinees in one range of ability. Errors are the score less θ."""

    theta: float
    length: float
    bias: float
    rmse: float
    se: float


class DecisionRates(NamedTuple):
    """The passes and the wrong decisions at one cut, as shares of all examinees."""

    pass_rate: float
    accuracy: float
    false_passes: float
    false_fails: float


class Study(NamedTuple):
    """The results of simulating an adaptive form."""

    overall: Band
    bands: list[Band]  # by tenths of the examinees, from the least able
    reliability: float  # the squared correlation of scores with θ
    lengths: dict[int, float]  # the share with each length, in items that count
    stops: dict[str, float]
    decisions: list[DecisionRates]
    exposure: Floats  # of each of the form's items
    overlap: float  # the share of one sitting's items that another is expected to have too
    off_blueprint: float  # the share of sittings in which some domain ran out


def study(
    form: AdaptiveForm,
    examinees: int,
    seed: int,
    method: str = "eap",
    population: Population | None = None,
    progress: Callable[[float], None] = lambda _: None,
    sections: Sequence[Section] = (),
) -> Study:
    """Simulate examinees on the form, and summarise length, error, decisions and exposure.

    They come from `population`, which is by default the one that scores them.
    """
    pool, rules = form.stopping.pool, form.rules
    # Exposure control was tuned on another random stream, on which it would look too good.
    population, rng = population or pool.population, np.random.default_rng([1, seed])
    theta = population.theta(population.standard.sample(rng, examinees))
    sittings = administer(form, theta, rng, progress)
    responses = sittings.responses(pool)
    scores = Scorer(pool, pool.items).score(responses, method)
    rule = PassRule(pool, form.stopping.thresholds, method, sections)
    lengths, errors = sittings.lengths, scores.theta - theta

    def band(columns: Floats) -> Band:
        ability, length, bias, squared, se = columns.mean(axis=0).tolist()
        return Band(ability, length, bias, squared**0.5, se)

    def decisions(passes: Mask, should: Mask) -> DecisionRates:
        cases = passes, passes == should, passes & ~should, ~passes & should
        return DecisionRates(*np.mean(cases, axis=1).tolist())

    columns = np.column_stack([theta, lengths, errors, errors**2, scores.se])[theta.argsort()]
    in_pool = form.selection.in_pool
    counted, strata = sittings.given[:, in_pool], form.selection.strata[in_pool]
    by_stratum = [counted[:, strata == at].sum(axis=1) for at in range(rules.quotas.shape[1])]
    uses = counted.sum(axis=0)
    return Study(
        band(columns),
        [band(part) for part in np.array_split(columns, min(_BANDS, examinees))],
        float(np.corrcoef(theta, scores.theta)[0, 1] ** 2),
        {at: n / examinees for at, n in enumerate(np.bincount(lengths).tolist()) if n},
        {stop: float(np.mean(sittings.stops == at)) for at, stop in enumerate(STOPS) if stop},
        list(map(decisions, rule.passes(responses, scores.theta), rule.should_pass(theta))),
        sittings.given.mean(axis=0),
        float(uses @ (uses - 1) / (uses.sum() * (examinees - 1))),
        float((np.transpose(by_stratum) != rules.quotas[lengths]).any(axis=1).mean()),
    )


def retest(
    form: AdaptiveForm,
    method: str,
    theta: Floats,
    progress: Callable[[float], None] = lambda _: None,
    sections: Sequence[Section] = (),
) -> Classification:
    """Rate each cut by giving the form twice to simulated examinees of these abilities."""
    pool, rng = form.stopping.pool, np.random.default_rng(2)
    sittings = administer(form, np.tile(theta, 2), rng, progress)
    rule = PassRule(pool, form.stopping.thresholds, method, sections)
    passes = rule.passes(sittings.responses(pool))
    return Classification.from_sittings(passes, rule.should_pass(theta))
