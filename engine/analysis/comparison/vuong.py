"""Vuong's (1989) tests of whether two models differ, and of which is nearer the truth.

Neither model has to be true. With s a record's score vector, B the sum of s sᵀ over both models'
parameters and H a model's information, the null distributions are sums of χ² variables weighted
by the eigenvalues of B diag(H₁⁻¹, −H₂⁻¹), or by their squares.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import sqrt
from typing import Literal

import numpy as np
from scipy.linalg import block_diag
from scipy.special import ndtr

from ogive.engine.analysis.comparison.candidates import Relation
from ogive.engine.analysis.comparison.chi_square_sums import upper_tail
from ogive.engine.arrays import Floats
from ogive.engine.blocks import distinct
from ogive.engine.calibration.information import information
from ogive.engine.calibration.missing_information import row_scores
from ogive.engine.calibration.mode import Mode
from ogive.engine.likelihood import posterior
from ogive.engine.scoring.scorer import log_likelihoods

LEVEL = 0.05
MAX_PARAMETERS = 1200  # of one model: the eigenvalues' cost is cubic

Side = Literal["first", "second"]


@dataclass(frozen=True, slots=True)
class VuongTest:
    """Vuong's tests between two models.

    The p-values that need eigenvalues are None for a model with too many parameters.
    """

    variance: float  # over records, of the difference in log-likelihood
    variance_p: float | None  # small if the data can tell the two models apart
    likelihood_ratio: float  # twice the first's log-likelihood less the second's
    z: float | None  # for non-nested models; positive where the first is the better
    p: float | None  # nested: that the smaller model is enough. Otherwise two-sided, of z.
    preferred: Side | None  # where the tests reject at LEVEL


class Expansion:
    """A model's likelihood around its mode. Without priors, H is the likelihood's own curvature.

    A prior adds P to H, and shrinks the estimates. A total score u then gains uᵀ G u / 2 in
    log-likelihood, where G = H⁻¹ + S H⁻¹ and S = H⁻¹ P. The prior's pull away from the truth costs
    tr(S − S²) / 2 on average, which leaves tr(S) fewer effective parameters.
    """

    def __init__(self, mode: Mode, tick: Callable[[], None]) -> None:
        self._objective = objective = replace(mode.objective, tick=tick)
        self._point = point = mode.point
        parameters = objective.layout.parameters(point.tables.decoded)
        mixture = objective.layout.mixture(point.tables.decoded)
        self.log_likelihoods = log_likelihoods(parameters, objective.sample.responses, mixture)
        self.effective_parameters, self.shrinkage_cost = float(objective.layout.size), 0.0
        self.size = objective.layout.size if objective.layout.size <= MAX_PARAMETERS else 0
        if self.size:
            curvature = information(objective, point)
            self.inverse: Floats = np.asarray(np.linalg.pinv(curvature, hermitian=True), float)
            prior = np.zeros_like(self.inverse)
            if objective.prior:
                objective.prior.add_information(point.vector, prior)
            shrinkage = self.inverse @ prior
            self.gain = self.inverse + shrinkage @ self.inverse
            self.effective_parameters -= float(shrinkage.trace())
            self.shrinkage_cost = float(shrinkage.trace() - np.vdot(shrinkage, shrinkage.T))

    def record_scores(self) -> Iterator[Floats]:
        """Yield the records' score vectors, (parameters, R), in the same blocks for every model."""
        objective, layout = self._objective, self._objective.layout
        sample, tables = objective.sample, self._point.tables
        found = row_scores(objective, self._point)
        by_row, places = found.own, found.places
        for task in objective.on(objective.grid).tasks:
            block, weights, _ = posterior(task.block, tables.logs, tables.log_weights[task.group])
            batch = sample.responses.take(block.records)
            record = batch.record
            rows, own = distinct(sample.finder.rows(batch), len(places))
            scores = np.zeros((layout.size + 1, len(batch)))  # the last row takes the padding
            cells = own * len(batch) + record  # flat indices are several times the faster
            for column in range(places.shape[1]):
                terms = (by_row[rows, column] @ weights).take(cells)
                np.add.at(scores.ravel(), (places[rows, column] * len(batch))[own] + record, terms)
            for place, common in enumerate(found.common(block, task), layout.item_size):
                scores[place] = (common * weights).sum(axis=0)
            yield scores[:-1]


class VuongTests:
    """Tests between any two of some models that were fitted to the same responses."""

    def __init__(self, models: Sequence[Expansion], tick: Callable[[], None]) -> None:
        self._models = models
        ends = np.cumsum([model.size for model in models])
        self._places = np.split(np.arange(ends[-1]), ends[:-1])
        self._products = np.zeros((ends[-1], ends[-1]))
        for parts in zip(*(model.record_scores() for model in models if model.size), strict=True):
            scores = np.vstack(parts)
            self._products += scores @ scores.T
            tick()

    def between(self, first: int, second: int, relation: Relation) -> VuongTest:
        """Test the models at two positions, by the test that suits their `relation`."""
        one, other = self._models[first], self._models[second]
        differences = one.log_likelihoods - other.log_likelihoods
        variance, ratio = float(differences.var()), 2 * float(differences.sum())
        spread = len(differences) * variance
        variance_p = z = p = None
        if one.size and other.size:
            own = np.concatenate([self._places[first], self._places[second]])
            values, vectors = np.linalg.eigh(self._products[np.ix_(own, own)])
            root = vectors * np.sqrt(values.clip(min=0))

            def weights(of_first: Floats, of_second: Floats) -> Floats:
                return np.linalg.eigvalsh(root.T @ block_diag(of_first, -of_second) @ root)

            variance_p = upper_tail(weights(one.inverse, other.inverse) ** 2, spread)
            if relation != "non_nested":
                sign, smaller = (1, other) if relation == "second_in_first" else (-1, one)
                # What its prior cost the smaller model is no evidence against it.
                lead = sign * ratio - smaller.shrinkage_cost
                p = upper_tail(sign * weights(one.gain, other.gain), lead)
        if relation != "non_nested":
            larger: Side = "first" if relation == "second_in_first" else "second"
            return VuongTest(variance, variance_p, ratio, z, p, larger if _rejects(p) else None)
        # Vuong's allowance for size, or the larger model would win by its overfit alone.
        overfit = one.effective_parameters - other.effective_parameters
        z = (ratio - overfit) / (2 * sqrt(spread)) if spread else 0.0
        p = 2 * float(ndtr(-abs(z)))
        # Such models may still overlap, and z is normal only where they give different answers.
        better: Side = "first" if z > 0 else "second"
        decided = _rejects(variance_p) and _rejects(p)
        return VuongTest(variance, variance_p, ratio, z, p, better if decided else None)


def _rejects(p: float | None) -> bool:
    return p is not None and p < LEVEL
