"""Whether part of a cohort knew the old items beforehand, and which records a link can trust.

Real responses never fit a model, and with enough records any misfit is significant. So a leak must
pass three tests.

1. It is beyond chance.
2. It is large. On several items the knowers make at most half of the errors that they should, and
   that adds a noticeable amount to the whole cohort's score.
3. It is new. Items that merely hang together did so when their curves were made, so they are no
   easier now, beside the other old items. Knowers who seldom err, and each of whom stands out from
   the others, are believed unless that comparison speaks against them. Any others could be a
   second ability, or examinees who ran out of time on the new items, so it must speak for them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri, gammaincc

from ogive.engine.analysis.cohort import usable
from ogive.engine.analysis.linking.knowers import Knowers
from ogive.engine.analysis.linking.rescaling import with_curves_of
from ogive.engine.arrays import Floats, Indices, Mask, sample_positions
from ogive.engine.calibration.fit import Fit
from ogive.engine.errors import FitWarning, listed
from ogive.engine.parallel import own_cores
from ogive.engine.parameters import Parameters
from ogive.engine.population import Population
from ogive.engine.responses import Responses

FEWEST_ITEMS = 5  # fewer could be the parts of one question

_CHANCE = 0.001
_KNOWN, _SURELY_KNOWN = 0.5, 0.25  # of k: its estimate, and its lower bound
_FIRST_SHARE, _FIRST_KNOWN, _FIRST_UNKNOWN = 0.1, 0.7, 0.05
_SEARCHED_RECORDS = 5000
_SCREENING_CYCLES = 12
_LEAST_GAIN = 0.005  # of the cohort's answers to old items
_FEW_ERRORS = 0.2  # of those expected
_STANDS_OUT = 1.5  # the gain in log-likelihood for each knower, which does not grow with the cohort
_AGAINST, _FOR = -4.5, 2.0  # log-likelihood ratios, which are those of 3 and of 2 SEs


@dataclass(frozen=True, eq=False)
class Leak:
    """The `share` of the records whose examinees seem to have known `items` beforehand."""

    share: float
    items: list[str]
    left_out: Mask  # (R,). It is a fair draw of that share, and no judgement of any one record.
    cohort: tuple[float, float]  # everyone's mean and SD of ability, where the others' are 0 and 1

    @property
    def records_left_out(self) -> int:
        """How many records the link did without."""
        return int(self.left_out.sum())

    def population(self, others: Population) -> Population:
        """Return the whole cohort's population, given that of those who knew nothing."""
        return others.moved(others.mean + others.sd * self.cohort[0], others.sd * self.cohort[1])

    def warning(self) -> FitWarning:
        """Say what was found, what was done about it, and what is left to do."""
        message = (
            f"About {self.share:.0%} of these examinees seem to have known these items "
            f"beforehand: {listed(self.items)}. The calibration left out "
            f"{self.records_left_out:,} records to allow for that, so the scale and the cuts are "
            "kept. But whoever knew the items still scores too high. Run a security check, and "
            "retire the items."
        )
        return FitWarning("leaked_anchors", None, message)


@own_cores()
def find_leak(
    old: Parameters,
    responses: Responses,
    calibrated_on: Mapping[str, int],
    tick: Callable[[], None],
    fit: Fit,
) -> Leak | None:
    """Look for examinees who knew the `old` items, given a fit to these responses on their scale.

    `calibrated_on` is as in `drift`. `tick` is called often, and may raise.
    """
    if len(old.items) < FEWEST_ITEMS:
        return None
    parameters = _with_old_curves(old, fit)
    answered, records = usable(parameters, responses)
    group, groups = fit.mixture.membership[records], len(fit.groups)
    searched = sample_positions(len(records), _SEARCHED_RECORDS)
    is_old = np.isin([item.id for item in parameters.items], [item.id for item in old.items])
    plain = Knowers(parameters, answered.take(searched), group[searched], groups, tick)
    without_knowers, needed = plain.fit(), chdtri(len(old.items) + groups, _CHANCE) / 2
    pooled, precisions = plain.shifts()
    # From a start at all the old items, EM can settle on the able and miss a leak of some.
    easier = (np.median(pooled[is_old]) - pooled) * np.sqrt(precisions) > 1
    starts = np.full(len(pooled), _FIRST_KNOWN), np.where(easier, _FIRST_KNOWN, _FIRST_UNKNOWN)
    tried = [plain.with_knowers(_FIRST_SHARE, known * is_old) for known in starts]
    screened = [each.fit(_SCREENING_CYCLES) - without_knowers for each in tried]
    mixture = tried[np.argmax(screened)]
    if max(screened) < needed / 2 or (gain := mixture.fit() - without_knowers) < needed:
        return None
    # Only now may the classes differ in ability, or a skewed cohort would have counted as evidence.
    mixture.fit(own_mean=True)
    if not _is_large(mixture, is_old):
        return None
    then = np.array([calibrated_on.get(item.id) or np.inf for item in parameters.items])
    exposed = _known(mixture, 0)
    errors = mixture.errors[exposed].sum() / mixture.expected_errors[exposed].sum()
    change = _evidence_of_change(mixture, is_old, exposed, pooled, mixture.given / then)
    is_distinct = errors <= _FEW_ERRORS and gain >= _STANDS_OUT * mixture.chances.sum()
    if change < (_AGAINST if is_distinct else _FOR):
        return None
    if len(searched) < len(records):
        mixture.take_up(answered, group)
        mixture.fit(own_mean=True)
    left_out = np.zeros(len(responses), dtype=bool)
    left_out[records[_draw(mixture.chances, group)]] = True
    items = [parameters.items[at].id for at in np.flatnonzero(_known(mixture, 0))]
    return Leak(float(mixture.chances.mean()), items, left_out, mixture.whole_cohort())


def _with_old_curves(old: Parameters, fit: Fit) -> Parameters:
    own = with_curves_of(old, fit).parameters
    models = dict(zip(old.items, old.item_models, strict=True))
    return replace(own, item_models=tuple(map(models.get, own.items, own.item_models)))


def _is_large(mixture: Knowers, is_old: Mask) -> bool:
    gain = (mixture.expected_errors - mixture.errors)[_known(mixture, 0)].sum()
    return bool(
        _known(mixture, _SURELY_KNOWN).sum() >= FEWEST_ITEMS
        and gain >= _LEAST_GAIN * mixture.given[is_old].sum()
    )


def _evidence_of_change(
    mixture: Knowers, is_old: Mask, exposed: Mask, pooled: Floats, size_ratios: Floats
) -> float:
    """The log-likelihood ratio that the others agree with the old curves, and not everyone.

    The exposed items are set against the other old ones, so it is 0 if there are none. `pooled` are
    the whole cohort's shifts, and `size_ratios` the responses now over those of the old curves.
    """
    shifts, precisions = mixture.shifts()
    sides, weights = (exposed, is_old & ~exposed), precisions / (1 + size_ratios)
    if not sides[1].any():
        return 0.0
    others, whole = (
        [np.average(each[side], weights=weights[side]) for side in sides]
        for each in (shifts, pooled)
    )
    # Drift and unknown errors of the curves scatter the shifts, which makes the gap less sure.
    squares = weights * (shifts - np.where(exposed, *others)) ** 2
    scatter = max(squares[is_old].sum() / (is_old.sum() - 2), 1)
    variance = scatter * sum(1 / weights[side].sum() for side in sides)
    return float(((whole[0] - whole[1]) ** 2 - (others[0] - others[1]) ** 2) / (2 * variance))


def _known(mixture: Knowers, bound: float) -> Mask:
    """The items whose k is large, and is above `bound` by Poisson's test at 5%."""
    chance = gammaincc(mixture.errors + 1, (1 - bound) * mixture.expected_errors)
    return np.asarray((mixture.known >= _KNOWN) & (chance < 0.05))


def _draw(chances: Floats, group: Indices) -> Indices:
    """Draw each record with its own chance, by systematic sampling.

    Taking the likeliest would take every able examinee, since they too get the items right.
    """
    order = np.lexsort((chances, group))
    return np.asarray(order[np.diff(np.round(chances[order].cumsum()), prepend=0) > 0])
