"""What a bank measures and how well: curves, information, standard errors and reliability."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ogive.engine.arrays import Floats, slices
from ogive.engine.errors import EngineError
from ogive.engine.parameters import Parameters
from ogive.engine.quadrature import weighted_abilities

_CELLS = 1 << 18  # curves × abilities evaluated at once
_DEPTH = 20.0  # reliability leaves out where the population's log-density has fallen further
_STEEPNESS_SPACING = 0.2  # over the steepest slope


@dataclass(frozen=True, eq=False)
class Profile:
    """The expected score and the information of one or more items, at each of some abilities."""

    expected_score: Floats  # in points; of a right-or-wrong item, the chance of a right answer
    information: Floats

    @property
    def se(self) -> Floats:
        """The conditional standard error of measurement; infinite where there is no information."""
        with np.errstate(divide="ignore"):
            return np.asarray(1 / np.sqrt(self.information))


@dataclass(frozen=True, eq=False)
class Profiles:
    """A profile averaged over P(k), and one for each scheduled count.

    The scorer knows each count, so it is information that is averaged. The information of the
    averaged curve would be less.
    """

    average: Profile
    by_count: dict[int, Profile]  # empty without DOMC items


def item_profiles(parameters: Parameters, theta: ArrayLike) -> dict[str, Profiles]:
    """Return each item's expected score and information at these abilities, by id."""
    index = parameters.index
    by_curve = _evaluate(parameters, slice(None), _abilities(theta))
    averages = index.averaged(by_curve)
    found = {
        item.id: Profiles(Profile(*average), {})
        for item, average in zip(index.items, averages, strict=True)
    }
    for (item_id, count), curve in zip(index.labels(), by_curve, strict=True):
        if count:
            found[item_id].by_count[count] = Profile(*curve)
    return found


def form_profiles(form: Parameters, theta: ArrayLike) -> Profiles:
    """Return the expected raw score and the information of all the items together.

    `Parameters.only` picks a form.

    At each count, every DOMC item has that count or the nearest that it can have. So the lowest
    and highest counts are the shortest and longest of all schedules.
    """
    index, abilities = form.index, _abilities(theta)
    counts = np.unique(index.scheduled[index.scheduled > 0])
    fewest = index.scheduled[index.first]
    most = fewest + np.bincount(index.item, minlength=len(fewest)) - 1
    nearest = np.clip(counts[:, None], fewest[index.item], most[index.item])
    weights = np.vstack([index.probability, nearest == index.scheduled])
    sums = np.zeros((len(weights), 2, len(abilities)))
    for curves in slices(len(index), _CELLS // len(abilities)):
        sums += np.tensordot(weights[:, curves], _evaluate(form, curves, abilities), axes=1)
    average, *others = (Profile(*each) for each in sums)
    return Profiles(average, dict(zip(counts.tolist(), others, strict=True)))


def marginal_reliability(form: Parameters) -> float:
    """Return the population's mean of I / (I + 1 / σ²), with I the form's average information.

    This approximates the squared correlation of EAP scores with θ. The older 1 − E[1 / I] / σ²
    is minus infinity under the CLLM, whose information dies faster than any population.
    """
    population = form.population
    steepest = form.functions.steepest * population.sd
    spacing = min(_STEEPNESS_SPACING / steepest, population.standard.max_spacing / 2)
    theta, weights = weighted_abilities(population, _DEPTH, spacing)
    information = form_profiles(form, theta).average.information
    return float(weights @ (information / (information + population.sd**-2)))


def _abilities(theta: ArrayLike) -> Floats:
    abilities = np.atleast_1d(np.asarray(theta, dtype=float))
    if abilities.ndim > 1 or not abilities.size or not np.isfinite(abilities).all():
        raise EngineError("theta must be a finite number, or a list of them.")
    return abilities


def _evaluate(parameters: Parameters, curves: slice, theta: Floats) -> Floats:
    """The expected score and the information, (C, 2, Q)."""
    own = parameters.functions.take(np.arange(len(parameters.index))[curves])
    return np.stack([own.expected_scores(theta), np.abs(own.information(theta))], axis=1)  # no −0
