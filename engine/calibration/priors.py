"""Weak, proper priors, centred on the bank's own means.

Each free parameter is normal: a centre, plus an effect of the bank, of the item, and of the count
or score. The effects have fixed SDs and are integrated out. Difficulties are measured in units of
the bank's mean slope, so a linear change of θ all but leaves the prior alone, and the mode does not
shrink the scale.
"""

from math import exp, log, sqrt
from typing import NamedTuple

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.calibration.parameterisation import Parameterisation


class NormalPrior(NamedTuple):
    centre: float
    bank_sd: float
    item_sd: float
    count_sd: float
    score_sd: float = 0.0


PRIORS = {
    "a": NormalPrior(0.0, 1.0, 0.4, 0.25),
    "b": NormalPrior(0.0, 3.0, 1.5, 0.6, 1.5),
    "c": NormalPrior(-0.6, 0.7, 0.6, 0.4),
    "xi": NormalPrior(0.0, 0.5, 0.5, 0.4),
    "b_gap": NormalPrior(log(4), 0.7, 0.35, 0.0, 0.6),
    "b_rise": NormalPrior(log(0.5), 1.0, 0.35, 0.4),
    "xi_rise": NormalPrior(log(0.5), 0.5, 0.35, 0.4),
}
TREND_SD = 1.0
MEAN_SD = 3.0  # of the population's mean, in its own SDs
LOG_SD_SD = 1.0
LOG_SLOPE_SD = 1.0  # of a family's shared slope
GROUP_SDS = 2.0, 0.5  # of a group's mean and log SD, beside the largest group's
LOG_SPREAD_SD = 0.5  # of the factor on the items' SD of b, which only a sampler learns


class Curvature(NamedTuple):
    """Minus a Hessian over an (I, S) table: `blocks` − `loadings` inv(`core`) `loadings`ᵀ."""

    blocks: Floats  # (I, S, S)
    loadings: Floats  # (I, S, H)
    core: Floats  # (H, H)


def _typical_item(layout: Parameterisation) -> tuple[float, float]:
    """The log slope and the difficulty to expect."""
    if layout.anchors:
        held = layout.anchors.functions
        slopes = held.a / held.typical_slopes
        return 0.0 if layout.has_fixed_unit else float(np.log(slopes).mean()), float(held.b.mean())
    return 0.0 if layout.has_fixed_unit else -log(layout.population.sd), layout.population.mean


def centre(layout: Parameterisation) -> Floats:
    """Of each free parameter's prior. Every estimator starts from here."""
    kind, (log_slope, difficulty) = layout.kind, _typical_item(layout)
    shifts = {"a": log_slope, "b": difficulty, "b_rise": -log_slope, "b_gap": -log_slope}
    found: Floats = layout.offset.astype(float)
    for name, prior in PRIORS.items():
        found += (prior.centre + shifts.get(name, 0)) * (kind == name)
    return found


class Prior:
    def __init__(self, layout: Parameterisation) -> None:
        self._layout = layout
        kind, population = layout.kind, layout.population
        is_a, self._is_b = kind == "a", kind == "b"
        # The log of b's unit is `_log_unit` + `_shares` · free: the mean log slope.
        # Were it the anchors' slope, the new items would gain by shrinking the scale.
        self._shares = is_a / max(is_a.sum(), 1) * (not layout.has_fixed_unit)
        log_slope = _typical_item(layout)[0]
        is_held = layout.anchors and not self._shares.any()
        self._log_unit = log_slope if is_held else -np.vdot(self._shares, layout.offset)

        self.centre = centre(layout)
        item_sd, count_sd, score_sd = np.zeros((3, *kind.shape))
        effects = []  # of the bank, each scaled to unit variance
        for name, prior in PRIORS.items():
            if (own := kind == name).any():
                item_sd[own], count_sd[own], score_sd[own] = prior[2:]
                # The anchors already show where the bank's slopes and difficulties lie.
                known = layout.anchors and name in ("a", "b")
                effects.append(own * (prior.item_sd if known else prior.bank_sd))
                effects.append(own * layout.trend * TREND_SD)
        covariance = (kind[:, :, None] == kind[:, None]) * item_sd[:, :, None] ** 2
        diagonal = np.arange(kind.shape[1])
        covariance[:, diagonal, diagonal] += (
            count_sd**2 * layout.by_count + score_sd**2 * layout.by_score + ~layout.free
        )
        blocks = np.linalg.inv(covariance) * layout.free[:, :, None]
        bank = np.stack([np.zeros(kind.shape), *(each for each in effects if each.any())], axis=2)
        loadings = blocks @ bank
        core = np.eye(bank.shape[2]) + np.tensordot(bank, loadings, axes=([0, 1], [0, 1]))
        self._precision = Curvature(blocks, loadings, core)
        self._loadings = loadings.reshape(kind.size, -1)
        self._solved = np.linalg.solve(core, self._loadings.T)

        self._shared_centre = layout.join(
            self.centre, log_slope, population.mean, log(population.sd)
        )
        self.shared_precision = layout.join(
            np.zeros(kind.shape),
            LOG_SLOPE_SD**-2,
            (MEAN_SD * population.sd) ** -2,
            LOG_SD_SD**-2,
            np.take(GROUP_SDS, layout.groups.kinds) ** -2,
        )

    def log_density(self, vector: Floats) -> tuple[float, Floats]:
        """Its value, up to a constant, and its gradient."""
        units, deviations = self._deviations(vector)
        of_items, descent = self._of_items(deviations)
        by_free = descent * units + self._shares * np.vdot(descent, deviations * self._is_b)
        away = vector - self._shared_centre
        by_shared = self.shared_precision * away
        value = of_items - 0.5 * by_shared @ away
        return float(value), -self._layout.join(by_free) - by_shared

    def curvature(self, vector: Floats) -> Curvature:
        """Over the items' free parameters, as if the unit of b stood still."""
        units, (blocks, loadings, core) = self._units(vector)[:, :, None], self._precision
        return Curvature(blocks * units * units.transpose(0, 2, 1), loadings * units, core)

    def add_information(self, vector: Floats, matrix: Floats) -> None:
        """Add minus the exact Hessian to `matrix`."""
        layout = self._layout
        units, deviations = self._deviations(vector)
        descent = self._apply(deviations)
        blocks, loadings, core = self.curvature(vector)
        np.add.at(matrix, (layout.places[:, :, None], layout.places[:, None]), blocks)
        matrix[np.diag_indices(layout.size)] += self.shared_precision
        # What the unit of b adds, by moving with the slopes, has rank two.
        stretch = deviations * self._is_b
        response = self._apply(stretch)
        cross = units * (response + descent * self._is_b)
        cross += 0.5 * np.vdot(stretch, response + descent) * self._shares
        shared = loadings[layout.free]
        pair = np.stack([cross[layout.free], self._shares[layout.free]], axis=1)
        left = np.hstack([shared, pair])
        right = np.vstack([-np.linalg.solve(core, shared.T), pair.T[::-1]])
        items = matrix[: layout.item_size, : layout.item_size]
        for start in range(0, len(left), 512):  # never a second whole matrix
            items[start : start + 512] += left[start : start + 512] @ right

    def _units(self, vector: Floats) -> Floats:
        log_unit = self._log_unit + np.vdot(self._shares, self._layout.spread(vector))
        return np.where(self._is_b, exp(log_unit), 1.0)

    def _deviations(self, vector: Floats) -> tuple[Floats, Floats]:
        """Each free parameter's unit, and its distance from the centre in that unit."""
        units = self._units(vector)
        return units, (self._layout.spread(vector) - self.centre) * units * self._layout.free

    def _of_items(self, deviations: Floats) -> tuple[float, Floats]:
        """The log-density of the deviations, and minus its gradient."""
        descent = self._apply(deviations)
        return -0.5 * float(np.vdot(descent, deviations)), descent

    def _apply(self, deviations: Floats) -> Floats:
        """Multiply by the precision matrix."""
        own: Floats = np.einsum("ist,it->is", self._precision.blocks, deviations)
        own -= (self._loadings @ (self._solved @ deviations.ravel())).reshape(own.shape)
        return own


class SampledPrior(Prior):
    """What a sampler uses, since unlike a mode it feels volume. Its curvature is still `Prior`'s.

    A fixed SD of b would press the bank to have that SD in units of its slope. The LPE can oblige
    at little cost in likelihood, by moving every a and xi along their ridge. So the items'
    departures from their mean difficulty have an unknown factor, the spread, integrated out here.
    """

    def __init__(self, layout: Parameterisation) -> None:
        super().__init__(layout)
        self._b_counts = self._is_b.sum(axis=1)
        items = int(np.count_nonzero(self._b_counts))
        # The spacing is under the posterior SD of the log spread, which is about 1 / √(2 items).
        logs = np.arange(-6 * LOG_SPREAD_SD, 6 * LOG_SPREAD_SD, 0.5 / sqrt(items + 4))
        self._log_weights = -0.5 * (logs / LOG_SPREAD_SD) ** 2 - max(items - 1, 0) * logs
        # Dividing the departures by the spread is adding this multiple of them.
        self._multiples = np.expm1(-logs)
        # The vector holds b itself, and not b in its unit, so the density gains a Jacobian.
        self._log_jacobian = layout.join(self._shares * self._b_counts.sum())

    def log_density(self, vector: Floats) -> tuple[float, Floats]:
        value, gradient = super().log_density(vector)
        return value + float(self._log_jacobian @ vector), gradient + self._log_jacobian

    def _of_items(self, deviations: Floats) -> tuple[float, Floats]:
        value, descent = super()._of_items(deviations)
        departures, multiples = self._departures(deviations), self._multiples
        response = self._apply(departures)
        linear, square = np.vdot(departures, descent), np.vdot(departures, response)
        logs = self._log_weights - multiples * linear - 0.5 * multiples**2 * square
        total = np.logaddexp.reduce(logs)
        weights = np.exp(logs - total)
        first, second = weights @ multiples, weights @ multiples**2
        descent += first * response + self._departures(first * descent + second * response)
        return value + float(total), descent

    def _departures(self, table: Floats) -> Floats:
        """Each item's mean over its values of b, less the mean of them all: a symmetric map."""
        sums, free = (table * self._is_b).sum(axis=1), self._b_counts
        apart = sums / np.maximum(free, 1) - sums.sum() / max(free.sum(), 1)
        return np.asarray(apart[:, None] * self._is_b)
