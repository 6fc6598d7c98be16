"""Parallel forms: as precise at the cuts as the pool allows, and alike in their curves.

An integer program chooses the items with the most information at the cuts. Exchanges then bring
every form to the mean of those forms, or to the form that is to be matched, in information across
the population and in the expected score at each cut.
"""

import time
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ogive.engine.arrays import Floats
from ogive.engine.assembly.exchanges import make_parallel
from ogive.engine.assembly.program import best_forms
from ogive.engine.assembly.specification import CannotAssemble, Constraints, FormSpecification
from ogive.engine.errors import EngineError
from ogive.engine.parameters import Parameters
from ogive.engine.pool import PoolContent, item_information, item_scores

_MATCHED = np.linspace(-2, 2, 9)  # in SDs of the population
_WITHOUT_CUTS = np.linspace(-1, 1, 3)


class OutOfTime(EngineError):
    """Assembly reached its time limit."""

    code = "time_limit"


class Assembly(NamedTuple):
    """The assembled forms as lists of item ids, and how nearly parallel they are."""

    forms: list[list[str]]
    theta: Floats  # where information was matched
    cuts: Floats  # where it was sought, and the expected score was matched
    # The largest between any two forms, the one to match included.
    information_difference: float
    score_difference: float


def assemble(
    bank: Parameters,
    asked: FormSpecification,
    content: PoolContent,
    cuts: ArrayLike = (),
    withheld: Collection[str] = (),
    time_limit: float = 60,
    tick: Callable[[], object] = lambda: None,
) -> Assembly:
    """Assemble parallel forms from the bank's items, less the `withheld`.

    The same arguments give the same forms. `tick` is called often, and may raise.
    """
    deadline = time.monotonic() + time_limit

    def clock() -> float:
        tick()
        if (left := deadline - time.monotonic()) <= 0:
            raise OutOfTime(
                f"Assembly did not finish in {time_limit:g} seconds. Raise time_limit or "
                "tolerance, or ask for fewer forms."
            )
        return left

    pool = bank.only({item.id for item in bank.items}.difference(withheld))
    item_ids = [item.id for item in pool.items]
    constraints = Constraints(asked, item_ids, content)
    if shortfalls := constraints.evident_shortfalls():
        raise CannotAssemble(shortfalls)
    focus = np.asarray(cuts, float) if np.size(cuts) else pool.population.theta(_WITHOUT_CUTS)
    theta = np.union1d(pool.population.theta(_MATCHED), focus)

    def figures_of(items: Parameters) -> Floats:
        most = [[item.max_score] for item in items.items]
        return np.hstack([item_information(items, theta), item_scores(items, focus), most])

    figures = figures_of(pool)
    like = [figures_of(bank.only(asked.like)).sum(axis=0)] if asked.like else []
    forms = best_forms(constraints, _worth(pool, focus, asked.length), clock)
    target = like[0] if like else (forms @ figures).mean(axis=0)
    forms = make_parallel(constraints, forms, figures, target, clock)
    differences = np.ptp(np.vstack([forms @ figures, *like]), axis=0)
    return Assembly(
        [[item_ids[at] for at in np.flatnonzero(form)] for form in forms],
        theta,
        focus,
        float(differences[: len(theta)].max()),
        float(differences[len(theta) :].max()),
    )


def _worth(pool: Parameters, cuts: Floats, length: int) -> Floats:
    """Information at each cut as a share of the most that a form could have there, summed."""
    information = item_information(pool, cuts)
    most = np.sort(information, axis=0)[-length:].sum(axis=0)
    return np.asarray(length * information @ (1 / most.clip(1e-12)))
