"""Simulated banks that have changed, and cohorts that differ in ability."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ogive.engine import Domc, Parameters, Population, Responses, simulate
from ogive.engine.curves import CurveIndex
from ogive.engine.models.base import SHAPE, A, B
from ogive.engine.simulation import ItemLists, standard_bank


def ids(parameters: Parameters) -> list[str]:
    return [item.id for item in parameters.items]


def mixed_bank(model: str, items: int, seed: int) -> Parameters:
    """Every second item, if it has two scores, is a DOMC item that gets harder with its count."""
    plain = standard_bank(model, items, seed)
    index = CurveIndex(
        [
            replace(item, domc=Domc(1, 4) if at % 2 and len(item.scores) == 2 else None)
            for at, item in enumerate(plain.items)
        ]
    )
    values = plain.functions.take(index.item).values
    counts = np.where(index.scheduled, index.scheduled, 2)[index.categories.step_curve]
    if model == "lpe":
        values[SHAPE] *= counts / 2
    else:
        values[B] += 0.4 * (counts - 2.5)
    return replace(plain, index=index, values=values)


def changed(
    bank: Parameters, item_ids: Sequence[str], harder: float = 0.0, steeper: float = 1.0
) -> Parameters:
    values, chosen = bank.values.copy(), np.isin(ids(bank), item_ids)[bank.index.step_item]
    values[B, chosen] += harder
    values[A, chosen] *= steeper
    return replace(bank, values=values)


def cohort(
    bank: Parameters,
    examinees: int,
    seed: int,
    mean: float = 0.0,
    sd: float = 1.0,
    forms: ItemLists | None = None,
) -> Responses:
    moved = replace(bank, population=Population("normal", mean, sd))
    return simulate(moved, examinees, seed, forms).responses


def joined(*parts: Responses) -> Responses:
    lengths = np.concatenate([[0], *(part.lengths for part in parts)])
    item, scheduled, outcome = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("item", "scheduled", "outcome")
    )
    return Responses(parts[0].items, lengths.cumsum(), item, scheduled, outcome)
