"""The chance of each answer at each ability, by Bock's nominal model.

It is fitted to the very records that are checked, by EM. So it needs no version, is not misled by
a wrong key, and holds for adaptive sittings, whose choice of items the likelihood can ignore.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ogive.engine.analysis.security.answers import Answers, Matrix
from ogive.engine.arrays import Floats, Indices
from ogive.engine.blocks import in_blocks
from ogive.engine.calibration.progress import Progress, unwatched

NODES = np.linspace(-5, 5, 81)

_SPACING = NODES[1] - NODES[0]
_TERMS = np.stack([np.ones_like(NODES), NODES])
_PRECISIONS = np.array([1e-6, 1.0])  # of the normal priors on a row's intercept and slope
_MOST_PASSES = 100
_TOLERANCE = 1e-5  # in log-likelihood per response
_NEWTON_STEPS = 3

_Block = tuple[Matrix, NDArray[np.float32]]  # some records' rows, and their weights in a column


@dataclass(frozen=True, eq=False)
class Nominal:
    """The model of some answers, and the ability of each of their records."""

    answers: Answers
    coefficients: Floats  # (rows, 2): intercepts and slopes
    theta: Floats

    @property
    def node(self) -> Indices:
        """The node that is nearest to each record's ability."""
        return np.asarray(np.rint((self.theta - NODES[0]) / _SPACING), np.intp)

    @cached_property
    def at_nodes(self) -> Floats:
        """The probability of each row at each node."""
        return self.probabilities(NODES)

    def probabilities(self, theta: Floats) -> Floats:
        """Give the probability of each row on its curve: (rows, abilities)."""
        return np.exp(_logs(self.answers, self.coefficients, theta))


def fit_nominal(answers: Answers, weights: Floats, progress: Progress = unwatched) -> Nominal:
    """Fit the model to the weighted records, and estimate each ability by maximum likelihood.

    A prior would pull the ablest towards the mean, and their right answers would look too alike.
    """
    blocks, coefficients, before = _blocks(answers, weights), _start(answers), -np.inf
    for done in range(_MOST_PASSES):
        progress(done / _MOST_PASSES)
        counts, likelihood = _expect(blocks, _logs(answers, coefficients, NODES))
        if abs(likelihood - before) < _TOLERANCE * len(answers.row):
            break
        before, coefficients = likelihood, _maximise(answers, counts, coefficients)
    return Nominal(answers, coefficients, _abilities(blocks, _logs(answers, coefficients, NODES)))


def fit_to_marks(answers: Answers) -> Nominal:
    """Fit the model roughly, with abilities that follow only the marks that each record earned."""
    blocks, start = _blocks(answers, np.ones(len(answers))), _start(answers)
    logs = _logs(answers, start, NODES)
    coefficients = _maximise(answers, _expect(blocks, logs)[0], start)
    return Nominal(answers, coefficients, _abilities(blocks, logs))


def _blocks(answers: Answers, weights: Floats) -> list[_Block]:
    rows, parts = np.arange(len(answers.curve)), in_blocks(np.arange(len(answers)))
    return [(answers.matrix(part, rows), weights[part, None].astype(np.float32)) for part in parts]


def _prior(answers: Answers) -> Floats:
    return np.outer(answers.credit, [0, 1])  # better answers are expected of the more able


def _start(answers: Answers) -> Floats:
    return np.asarray(_prior(answers) + np.outer(np.log(np.bincount(answers.row)), [1, 0]))


def _logs(answers: Answers, coefficients: Floats, theta: Floats) -> Floats:
    logits = coefficients[:, :1] + coefficients[:, 1:] * theta
    return np.asarray(logits - np.log(answers.curve_totals(np.exp(logits))))


def _expect(blocks: list[_Block], logs: Floats) -> tuple[Floats, float]:
    """Give each row's expected count at each node, and the log-likelihood."""
    counts, likelihood, table = np.zeros_like(logs), 0.0, logs.astype(np.float32)
    for matrix, weights in blocks:
        joint = matrix @ table - (NODES**2 / 2).astype(np.float32)
        peak = joint.max(axis=1, keepdims=True)
        posterior = np.exp(np.maximum(joint - peak, -40))  # denormals are slow
        total = posterior.sum(axis=1, keepdims=True)
        counts += matrix.T @ (posterior * (weights / total))
        likelihood += (weights * (peak + np.log(total))).sum(dtype=float)
    return counts, likelihood


def _maximise(answers: Answers, counts: Floats, coefficients: Floats) -> Floats:
    """Take Newton steps for each row alone, as a Poisson regression with its curve's totals."""
    totals, products = answers.curve_totals(counts), (_TERMS[:, None] * _TERMS).reshape(4, -1)
    for _ in range(_NEWTON_STEPS):
        fitted = np.exp(_logs(answers, coefficients, NODES)) * totals
        gradient = (counts - fitted) @ _TERMS.T - _PRECISIONS * (coefficients - _prior(answers))
        curvature = (fitted @ products.T).reshape(-1, 2, 2) + np.diag(_PRECISIONS)
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        coefficients = coefficients + step / np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)
    return coefficients


def _abilities(blocks: list[_Block], logs: Floats) -> Floats:
    return np.concatenate([_peaks(matrix @ logs) for matrix, _ in blocks])


def _peaks(likelihoods: Floats) -> Floats:
    """Find where each record's log-likelihood peaks, by a parabola through its best three nodes."""
    best = likelihoods.argmax(axis=1).clip(1, len(NODES) - 2)
    low, middle, high = (likelihoods[np.arange(len(best)), best + step] for step in (-1, 0, 1))
    shift = (high - low) / 2 / np.maximum(2 * middle - low - high, 1e-12)
    return np.asarray(NODES[best] + _SPACING * shift.clip(-1, 1))
