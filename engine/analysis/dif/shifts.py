"""How far each item has moved from its given curves, in one group of examinees.

Each item gets a shift (uniform DIF) and a tilt (non-uniform), shared by all its curves and steps:

    z = a(θ − b − shift + tilt × u)

where u is θ in the standard units of the curves' population. D is 2, or 1 without tilts.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from ogive.engine.analysis.cohort import MOST_SURPRISE, CohortPosteriors
from ogive.engine.arrays import Floats, Indices
from ogive.engine.calibration.grouping import find_groups
from ogive.engine.groups import Mixture, Subpopulation
from ogive.engine.parameters import Parameters
from ogive.engine.population import Population
from ogive.engine.quadrature import weighted_abilities
from ogive.engine.responses import Responses

_PRIOR_SD = 2.0  # in z; it keeps finite an item that the whole group got right
_LONGEST_STEP = 1.0  # in z
_SETTLED_SES, _SETTLED_Z = 0.02, 1e-3
_MOST_CYCLES = 60
_FORM_RECORDS = 5000  # enough to place a form's examinees to 0.02 SD


def locate(
    parameters: Parameters, responses: Responses, tick: Callable[[], None] = lambda: None
) -> Parameters:
    """Return the same curves, with these examinees' own mean and SD as the population.

    Under the curves' own population, an abler group would look as if all items had got easier.
    """
    found = ItemShifts(
        parameters, responses, False, tick, locate_forms(parameters, responses, tick)
    )
    return replace(parameters, population=found.population)


def locate_forms(
    parameters: Parameters, responses: Responses, tick: Callable[[], None] = lambda: None
) -> Mixture | None:
    """Estimate the mean and SD of each form's examinees, within the parameters' population.

    Under one population, the items that only abler examinees took would look easier than they are.
    None where a calibration would give everyone one population too.
    """
    grouping = find_groups(responses.only(item.id for item in parameters.items))
    if grouping.estimated < 2:
        return None
    forms = (responses.take(grouping.number == at) for at in range(grouping.estimated))
    located = [
        ItemShifts(parameters, form.sample(_FORM_RECORDS), False, tick).population for form in forms
    ]
    means, sds = np.array([(each.mean, each.sd) for each in located]).T
    sizes = grouping.sizes[: grouping.estimated]
    mean = float(np.average(means, weights=sizes))
    sd = float(np.average(sds**2 + (means - mean) ** 2, weights=sizes) ** 0.5)
    # A last group that is too small to be estimated gets the pooled mean and SD.
    columns = grouping.labels, grouping.sizes.tolist(), [*means, mean], [*sds, sd]
    mixture = Mixture(tuple(map(Subpopulation, *columns)), grouping.number)
    slope = parameters.population.sd / sd
    return mixture.rescaled(slope, parameters.population.mean - slope * mean)


class ItemShifts:
    """Estimates each item's shift and tilt in one group, along with the group's mean and SD.

    `estimates` are (I, D) and `covariances` (I, D, D), over the parameters' items.

    What all items share is only a matter of the group's mean and SD, so only contrasts between
    items have a meaning. The parts of a `mixture` keep their places as the whole group moves.
    """

    def __init__(
        self,
        parameters: Parameters,
        responses: Responses,
        tilts: bool,
        tick: Callable[[], None],
        mixture: Mixture | None = None,
    ) -> None:
        self._cohort = cohort = CohortPosteriors(parameters, responses, mixture)
        self._parameters, self._origin, self._size = parameters, parameters.population, 1 + tilts
        index = parameters.index
        self._functions = functions = parameters.functions
        self._mean_slope = index.averaged(functions.a)
        self._unit = index.averaged(functions.a / functions.typical_slopes)
        self._prior = (self._unit / _PRIOR_SD)[:, None, None] ** 2 * np.eye(self._size)
        self.records, self.given = len(cohort.responses), cohort.given
        self.estimates: Floats = np.zeros((len(index.items), self._size))
        # A tiny group may never settle, but only in what all items share, which contrasts cancel.
        for _ in range(_MOST_CYCLES):
            tick()
            if self._cycle():
                break

    @property
    def population(self) -> Population:
        """The group's estimated population."""
        return self._cohort.population

    def ability(self, shared: Floats) -> tuple[float, float]:
        """Return the group's mean and SD, taking the (D,) shift of all items to be ability."""
        probes = self.population.theta(np.array([0.0, 1.0]))
        mean, above = probes + shared @ self._basis_at(probes)
        return float(mean), float(above - mean)

    def slope_changes(self, contrasts: Floats) -> Floats:
        """Convert the tilts in (I, D) `contrasts` into changes of each item's a."""
        return np.asarray(self._mean_slope * contrasts[:, 1:].sum(axis=1) / self._origin.sd)

    def gaps(self, contrasts: Floats) -> tuple[Floats, Floats]:
        """Return the mean and the RMS effect of `contrasts` on each item's share of its points.

        Both are (I,), and are averages over this group's abilities.
        """
        found, otherwise = (
            self._functions.expected_shares(self._moved(each))
            for each in (self.estimates, self.estimates - contrasts)
        )
        mean, square = (
            self._cohort.index.per_item((self._n * (found - otherwise) ** power).sum(axis=1))
            / np.maximum(self.given, 1)
            for power in (1, 2)
        )
        return mean, np.sqrt(square)

    def _cycle(self) -> bool:
        """One cycle of EM, with one Newton step. Returns whether the estimates have settled."""
        per_item, categories = self._cohort.index.per_item, self._functions.categories
        logs, slopes, curvatures = self._functions.derivatives(self._moved(self.estimates))
        counts, theta, se = self._cohort.expected_counts(logs, rough=True)
        self._n = categories.per_curve(counts)
        # The 3PL's observed curvature can be negative, and the CLLM's far above the expected.
        curvature = np.maximum(
            self._n * categories.covariance(logs, slopes, slopes),
            -categories.per_curve(counts * curvatures),
        )
        gradient = per_item(categories.per_curve(counts * slopes) @ self._basis.T)
        gradient -= np.einsum("ide,ie->id", self._prior, self.estimates)
        covariance = np.linalg.inv(self._pooled(curvature, self._basis))
        step = np.einsum("ide,ie->id", covariance, gradient)
        in_z = np.abs(step) * self._unit[:, None]
        self.estimates += step / np.maximum(in_z.max(axis=1, keepdims=True) / _LONGEST_STEP, 1)
        errors = np.sqrt(np.einsum("idd->id", covariance))
        settled = ((np.abs(step) < _SETTLED_SES * errors) | (in_z < _SETTLED_Z)).all()
        return self._recentre(theta, se) < _SETTLED_Z and bool(settled)

    def _recentre(self, theta: Floats, se: Floats) -> float:
        """Move the population to the posteriors' mean and SD, and then by the median item's shift.

        Estimated with the curves held, it would follow a single miskeyed item. Returns how far
        it moved, in its SDs.
        """
        before = self.population
        self._place(float(theta.mean()), float(np.sqrt(theta.var() + (se**2).mean())))
        weights = np.broadcast_to(self.given[:, None], self.estimates.shape)
        shared = np.quantile(self.estimates, 0.5, axis=0, weights=weights, method="inverted_cdf")
        self._place(*self.ability(shared))
        self.estimates -= shared
        after = self.population
        return max(abs(after.mean - before.mean), abs(after.sd - before.sd)) / after.sd

    def _place(self, mean: float, sd: float) -> None:
        self._cohort.population = self._origin.moved(mean, sd)

    @cached_property
    def covariances(self) -> Floats:
        """The (I, D, D) covariances of `estimates`, which allow for θ being unknown.

        They come from each response's information, given the record's other responses.

        That is Σ P'² / P over its categories, with P averaged over the posterior that leaves the
        response out. Where the scores vary more than the model says, as the CLLM's do when able
        examinees slip, the errors are widened.
        """
        logs, slopes = self._functions.derivatives(self._moved(self.estimates), order=1)
        scores = np.hstack([np.ones_like(logs)[:, None], slopes[:, None] * self._basis])
        sums = np.zeros((len(self.estimates), 2, self._size, self._size))
        for block in self._functions.blocks:
            # For each category, every one in turn from itself on: (m + 1, n, m + 1).
            turns = np.stack([np.roll(block.rows, -n, axis=0) for n in range(len(block.rows))], 2)
            # Dividing the posterior by a response's own likelihood leaves that response out.
            ratios = np.exp(np.minimum(logs[turns] - logs[block.rows][:, :, None], MOST_SURPRISE))
            terms = (ratios[:, :, :, None] * scores[turns]).reshape(
                *block.rows.shape, -1, logs.shape[1]
            )
            for curves, found in self._cohort.averages(logs, block, terms):
                means = found.T.reshape(len(block.rows), 1 + self._size, -1).copy()
                chances, rates = means[:, 0] + np.exp(-MOST_SURPRISE), means[:, 1:]
                squares = rates[:, :, None] * rates[:, None]
                information = (squares / (chances * chances.sum(axis=0))[:, None, None]).sum(axis=0)
                items = self._cohort.index.item[curves]
                both = np.stack([information, squares[0]]).reshape(sums[0].size, -1)
                sums += np.transpose([np.bincount(items, x, len(sums)) for x in both]).reshape(
                    sums.shape
                )
        covariances = np.linalg.inv(sums[:, 0] + self._prior)
        spread = np.einsum("ide,ide->i", covariances, sums[:, 1]) / self._size
        return np.asarray(covariances * np.maximum(spread, 1)[:, None, None])

    def calibration_covariances(self, sizes: Indices) -> Floats:
        """Return the curves' own (I, D, D) covariances, had each item `sizes` responses.

        Those responses are taken to come from the curves' own population.

        A curve is well known only where its examinees were, and this group may lie elsewhere.
        """
        index = self._cohort.index
        theta, weights = weighted_abilities(self._origin)
        counts = np.outer(sizes[index.item] * index.probability, weights)
        here = self._information(self.estimates, self._cohort.nodes, self._n)
        there = self._information(np.zeros_like(self.estimates), theta, counts)
        roots = (np.linalg.cholesky(each).swapaxes(1, 2) for each in (there, here))
        carry = np.linalg.solve(*roots)
        return np.asarray(carry @ self.covariances @ carry.swapaxes(1, 2))

    def _information(self, shifts: Floats, theta: Floats, counts: Floats) -> Floats:
        """Return the information about the shifts, from (C, Q) `counts` at known abilities."""
        parameters, basis = self._parameters, self._basis_at(theta)
        moved = theta + (shifts @ basis)[parameters.index.item]
        return self._pooled(counts * self._functions.information(moved), basis)

    def _pooled(self, about_theta: Floats, basis: Floats) -> Floats:
        """Turn (C, Q) information about θ into information about the shifts, plus the prior's."""
        by_curve = np.tensordot(about_theta, basis[:, None] * basis, (1, 2))
        return np.asarray(self._cohort.index.per_item(by_curve) + self._prior)

    @property
    def _basis(self) -> Floats:
        return self._basis_at(self._cohort.nodes)

    def _basis_at(self, theta: Floats) -> Floats:
        u = (theta - self._origin.mean) / self._origin.sd
        return np.stack([-np.ones_like(u), u])[: self._size]

    def _moved(self, shifts: Floats) -> Floats:
        """The θ at which each curve is to be read, for each node: (C, Q)."""
        return np.asarray(self._cohort.nodes + (shifts @ self._basis)[self._cohort.index.item])
