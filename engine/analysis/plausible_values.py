"""The true abilities that a cohort's own examinees may have, as draws from their posteriors.

Scores will not do for this, since error spreads them and a prior shrinks them. Nor will the
population that scores them, which may be that of a beta test years ago. So the prior here is the
cohort's own. It starts as a bell with their mean and SD, and cycles of EM then give it their shape,
which has two humps where those who resit join those who sit for the first time. EM stops once a
cycle gains little, because it would go on to fit chance, and put everyone on a few spikes.
"""

import numpy as np
from scipy.special import softmax

from ogive.engine.analysis.cohort import record_logs
from ogive.engine.arrays import Floats, Indices
from ogive.engine.groups import Mixture, by_population
from ogive.engine.parameters import Parameters
from ogive.engine.quadrature import Grid
from ogive.engine.responses import Responses

_DEPTH, _SPACING = 18.0, 0.04  # ±6 SD of a normal population, in steps of this many SDs
_MOST_RECORDS = 5000  # that shape a group's prior
_MOST_CYCLES = 100
_LEAST_GAIN = 0.25  # in log-likelihood, for a cycle to be kept
_TINY = 1e-12  # so that no ability is ruled out


class PlausibleValues:
    """Draws abilities for the records of one cohort.

    The parameters' population must be the cohort's own, as `locate` gives it. Each group of a
    `mixture` has a prior of its own. As in scoring, an item that was not reached earns nothing.
    """

    def __init__(
        self, parameters: Parameters, responses: Responses, mixture: Mixture | None = None
    ) -> None:
        self._parameters, self._responses = parameters, responses
        pooled = parameters.population
        grid = Grid.covering(pooled.standard, *pooled.standard.span(_DEPTH), _SPACING)
        self._nodes = pooled.theta(grid.nodes)
        self._edges = pooled.theta(np.append(grid.nodes, grid.nodes[-1] + _SPACING) - _SPACING / 2)
        self._group = mixture.membership if mixture else np.zeros(len(responses), np.intp)
        self._log_priors = np.array(
            [
                self._shaped(population.log_density(self._nodes), records)
                for population, records in by_population(pooled, mixture, len(responses))
            ]
        )

    def draw(self, records: Indices, count: int) -> Floats:
        """Return (count, records) abilities, evenly spread over each record's posterior."""
        logs = record_logs(self._parameters, self._responses.take(records), self._nodes)
        posteriors = softmax(logs + self._log_priors[self._group[records]], axis=1)
        below = np.pad(posteriors.cumsum(axis=1), ((0, 0), (1, 0)))
        shares = (np.arange(count) + np.random.default_rng(0).random((len(records), 1))) / count
        pairs = zip(shares, below, strict=True)
        return np.transpose([np.interp(own, rising, self._edges) for own, rising in pairs])

    def _shaped(self, log_prior: Floats, records: Indices) -> Floats:
        """Each cycle makes the mean of the records' posteriors the next prior."""
        some = self._responses.take(records).sample(_MOST_RECORDS)
        likelihoods = softmax(record_logs(self._parameters, some, self._nodes), axis=1)
        prior = softmax(log_prior) + _TINY
        for _ in range(_MOST_CYCLES if len(some) else 0):
            marginal = likelihoods @ prior
            better = prior * (1 / marginal @ likelihoods) / len(some) + _TINY
            if np.log(likelihoods @ better / marginal).sum() < _LEAST_GAIN:
                break
            prior = better
        return np.asarray(np.log(prior))
