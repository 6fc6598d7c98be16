"""Simulated banks and examinees. The same seed gives the same data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from numpy.typing import ArrayLike

from ogive.engine.arrays import Floats, Indices
from ogive.engine.curves import CurveIndex
from ogive.engine.errors import EngineError, listed
from ogive.engine.items import RIGHT_OR_WRONG, Domc, Item
from ogive.engine.models import model_for, model_named, partial_credit_beside
from ogive.engine.models.base import B
from ogive.engine.parameters import Parameters
from ogive.engine.population import Population
from ogive.engine.responses import Responses, codes_of

ItemLists = Sequence[Sequence[str]]

# Bolt et al. (2018): the number of items of each shape, and Table 3's mean xi by count.
_PAPER_ITEMS = {Domc(1, 4): 54, Domc(2, 4): 24, Domc(3, 5): 5}
_PAPER_XI = {1: (0.619, 1.0, 1.487, 1.819), 2: (1.013, 1.629, 2.246), 3: (1.468, 1.832, 2.534)}
_PAPER_FORM_LENGTH = 59

_PARTIAL_SCORES = (0, 1, 2), (0, 1, 2, 3), (0, 2), (0, 1, 3), (0, 1, 2, 3, 4)
_STEP_RANGE = 2.4  # in θ

BANK_STREAM, EXAMINEE_STREAM = range(2)  # random streams, so that one seed can serve for both


@dataclass(frozen=True, eq=False)
class Simulated:
    """Simulated responses, and the true ability behind each record."""

    responses: Responses
    theta: Floats


def standard_bank(
    model: str, items: int, seed: int, scores: Sequence[tuple[float, ...]] | None = None
) -> Parameters:
    """Simulate a bank of standard items, for a standard normal population.

    The items take the lists of `scores` in turn. By default they are right-or-wrong, or under a
    partial credit model of several kinds.
    """
    chosen, rng = model_named(model), np.random.default_rng([BANK_STREAM, seed])
    a, b, shape = rng.lognormal(0, 0.3, items), rng.normal(0, 0.8, items), np.zeros(items)
    if "c" in chosen.parameter_names:
        shape = rng.uniform(0.1, 0.3, items)
    if "xi" in chosen.parameter_names:
        shape = rng.lognormal(0, 0.4, items)
    kinds = cycle(scores or (_PARTIAL_SCORES if chosen.gives_partial_credit else [RIGHT_OR_WRONG]))
    index = CurveIndex([Item(item.id, scores=next(kinds)) for item in _named([None] * items)])
    values = np.stack([a if chosen.has_slope else np.ones(items), b, shape])[:, index.step_item]
    steps = index.categories.steps[index.step_item]
    from_middle = index.categories.rank[len(index) :] - (steps + 1) / 2
    values[B] += (
        _STEP_RANGE * (from_middle + rng.uniform(-0.3, 0.3, len(steps))) / steps * (steps > 1)
    )
    credit = partial_credit_beside(chosen)
    models = tuple(model_for(item, chosen, credit) for item in index.items)
    return Parameters(chosen, Population(), index, models, values)


def domc_paper_design(seed: int) -> tuple[Parameters, ItemLists]:
    """Simulate an LPE bank like that of Bolt et al. (2018), and its two forms.

    It has 83 items, and the forms have 59 each, of which they share 35.
    """
    rng = np.random.default_rng([BANK_STREAM, seed])
    shapes = [shape for shape, count in _PAPER_ITEMS.items() for _ in range(count)]
    index = CurveIndex(_named(shapes))
    a, b = rng.lognormal(0, 0.3, len(shapes)), rng.normal(0, 0.8, len(shapes))
    xi = []
    for shape in shapes:
        steps = np.diff(_PAPER_XI[shape.keys], prepend=0)
        noise = rng.normal(0, 0.3) + rng.normal(0, 0.35, len(steps)) - 0.1
        xi.append(np.cumsum(steps * np.exp(noise)))
    values = np.stack([a[index.item], b[index.item], np.concatenate(xi)])
    ids = [index.items[position].id for position in rng.permutation(len(shapes))]
    lpe = model_named("lpe")
    forms = [sorted(ids[:_PAPER_FORM_LENGTH]), sorted(ids[-_PAPER_FORM_LENGTH:])]
    return Parameters(lpe, Population(), index, (lpe,) * len(shapes), values), forms


def simulate(
    parameters: Parameters,
    examinees: int,
    seed: int,
    forms: ItemLists | None = None,
    theta: ArrayLike | None = None,
) -> Simulated:
    """Simulate responses that follow the parameters, with each count drawn from its P(k).

    The examinees take the forms, which are lists of item ids, in turn; without any, everyone
    takes every item. Abilities come from the population unless `theta` gives them.
    """
    rng, index = np.random.default_rng([EXAMINEE_STREAM, seed]), parameters.index
    if theta is None:
        theta = parameters.population.theta(parameters.population.standard.sample(rng, examinees))

    def answer(item: int, abilities: Floats) -> tuple[Indices, Floats]:
        own = np.flatnonzero(index.item == item)
        curves = rng.choice(own, len(abilities), p=index.probability[own])
        logs = parameters.functions.take(curves).logs(abilities[:, None])[len(curves) :]
        steps = len(parameters.items[item].scores) - 1
        return index.scheduled[curves], np.exp(logs).reshape(len(curves), steps).T

    abilities = np.broadcast_to(np.asarray(theta, dtype=float), examinees).copy()
    return administer(parameters.items, forms, abilities, answer, rng)


def _named(shapes: Sequence[Domc | None]) -> list[Item]:
    width = len(str(len(shapes)))
    return [Item(f"q{number:0{width}}", shape) for number, shape in enumerate(shapes, 1)]


def administer(
    items: tuple[Item, ...],
    forms: ItemLists | None,
    theta: Floats,
    answer: Callable[[int, Floats], tuple[Indices, Floats]],
    rng: np.random.Generator,
) -> Simulated:
    """Give the forms in turn to examinees with these abilities, and draw their scores.

    `answer` gives an item's scheduled counts, and the (m, n) chances of its scores above 0.
    """
    positions = {item.id: position for position, item in enumerate(items)}
    on_form = np.zeros((len(forms) if forms else 1, len(items)), dtype=bool)
    for row, form in zip(on_form, forms or [list(positions)], strict=True):
        if unknown := [name for name in form if name not in positions]:
            raise EngineError(f"A form names items that the bank lacks: {listed(unknown)}.")
        row[[positions[name] for name in form]] = True
    form_of = np.arange(len(theta)) % len(on_form)
    offsets = np.concatenate(([0], np.cumsum(on_form.sum(axis=1)[form_of])))
    item = np.empty(offsets[-1], np.uint16)
    scheduled, outcome = np.empty((2, offsets[-1]), np.uint8)
    cursor = offsets[:-1].copy()
    for position in range(len(items)):
        takers = np.flatnonzero(on_form[:, position][form_of])
        entries = cursor[takers]
        scheduled[entries], chances = answer(position, theta[takers])
        passed = (rng.random(len(takers)) < chances[::-1].cumsum(axis=0)).sum(axis=0)
        item[entries], outcome[entries] = position, codes_of(items[position].scores)[passed]
        cursor[takers] += 1
    return Simulated(Responses(items, offsets, item, scheduled, outcome), theta)
