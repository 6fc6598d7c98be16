"""Exposure control by item eligibility (after van der Linden and Veldkamp).

Each sitting may have item i with the chance e_i, drawn once at its start. So the item's exposure is
e_i × P(given | eligible), and it meets the limit r when

    e_i = min(1, r / P(given | eligible))

That chance depends on all the other e, so they are found together, by simulating the population in
rounds. The seed is fixed, so that the same form always gets the same values.
"""

from collections.abc import Callable

import numpy as np

from ogive.engine.adaptive.form import AdaptiveForm
from ogive.engine.adaptive.simulation import administer
from ogive.engine.arrays import Floats
from ogive.engine.population import Population

# Each round's sittings, and the weight that it leaves to the rounds before it.
_ROUNDS = (*[(250, 0.3)] * 6, (500, 0.5), (500, 0.7), *[(1000, 1.0)] * 4)
_MOST_CELLS = 30_000  # items × max_items. A larger form gets smaller rounds, down to a quarter.


def set_eligibility(form: AdaptiveForm, progress: Callable[[float], None] = lambda _: None) -> None:
    """Set the form's `eligibility`, if it has a limit on exposure."""
    if (limit := form.rules.max_exposure) is None:
        return
    rng, population = np.random.default_rng(0), form.stopping.pool.population
    share = np.clip(_MOST_CELLS / (len(form.items) * form.rules.max_items), 0.25, 1)
    # From the safe side: at e = r, no item can be given too often.
    form.eligibility = np.full(len(form.items), limit)
    given, eligible = np.zeros((2, len(form.items)))
    for done, (size, memory) in enumerate(_ROUNDS):
        progress(done / len(_ROUNDS))
        sittings = administer(form, _spread(population, int(size * share), rng), rng)
        given = memory * given + sittings.given.sum(axis=0)
        eligible = memory * eligible + sittings.eligible.sum(axis=0)
        form.eligibility = (limit * (eligible + 1) / (given + 1)).clip(0, 1)


def _spread(population: Population, count: int, rng: np.random.Generator) -> Floats:
    """Draw abilities at nearly even quantiles, which have far less noise than random ones."""
    return population.theta(np.sort(population.standard.sample(rng, 50 * count))[25::50])
