"""Simulated banks that have changed, and cohorts that differ in ability."""

from collections.abc import Sequence

import numpy as np

from ogive.engine import Domc, Item, Parameters, Population, Responses, calibrate, score, simulate
from ogive.engine.analysis.differences import dif, drift
from ogive.engine.analysis.linking import calibrate_linked
from ogive.engine.curves import CurveIndex
from ogive.engine.models.base import SHAPE, A, B
from ogive.engine.simulation import Forms, standard_bank


def ids(parameters: Parameters) -> list[str]:
    return [item.id for item in parameters.items]


def mixed_bank(model: str, items: int, seed: int) -> Parameters:
    """Every second item is a DOMC item, which gets harder with its count."""
    plain = standard_bank(model, items, seed)
    index = CurveIndex(
        [Item(item.id, Domc(1, 4) if at % 2 else None) for at, item in enumerate(plain.items)]
    )
    values, counts = plain.values[:, index.item], np.where(index.scheduled, index.scheduled, 2)
    if model == "lpe":
        values[SHAPE] *= counts / 2
    else:
        values[B] += 0.4 * (counts - 2.5)
    return Parameters(plain.model, plain.population, index, values)


def changed(
    bank: Parameters, item_ids: Sequence[str], harder: float = 0.0, steeper: float = 1.0
) -> Parameters:
    values, chosen = bank.values.copy(), np.isin(ids(bank), item_ids)[bank.index.item]
    values[B, chosen] += harder
    values[A, chosen] *= steeper
    return Parameters(bank.model, bank.population, bank.index, values)


def cohort(
    bank: Parameters,
    examinees: int,
    seed: int,
    mean: float = 0.0,
    sd: float = 1.0,
    forms: Forms | None = None,
) -> Responses:
    moved = Parameters(bank.model, Population("normal", mean, sd), bank.index, bank.values)
    return simulate(moved, examinees, seed, forms).responses


def joined(*parts: Responses) -> Responses:
    lengths = np.concatenate([[0], *(part.lengths for part in parts)])
    item, scheduled, outcome = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("item", "scheduled", "outcome")
    )
    return Responses(parts[0].items, lengths.cumsum(), item, scheduled, outcome)


def scale_moves(model: str, methods: Sequence[str], seed: int) -> list[float]:
    """How far each method moves the scale: the RMS of a line through the changes in scores.

    Version 1 is fitted to 3,000 examinees on 40 items. Then 3,000 who are half an SD abler take
    30 of those and 20 new ones. Other examinees are scored by version 1 on its 40 items, and by the
    linked curves on the 50, each time beside the true curves.
    """
    bank = mixed_bank(model, 60, seed)
    old, new = ids(bank)[:40], ids(bank)[10:]
    first = calibrate(cohort(bank, 3000, 3 * seed, forms=[old]), model, standard_errors=False)
    responses = cohort(bank, 3000, 3 * seed + 1, 0.5, forms=[new])
    probes, prior = cohort(bank, 2000, 3 * seed + 2), first.parameters.population

    def scale(fitted: Parameters) -> np.ndarray:
        ours, truth = (
            score(Parameters(each.model, prior, each.index, each.values), probes).theta
            for each in (fitted, bank.only(ids(fitted)))
        )
        return np.polyfit(truth, ours, 1)

    moves = []
    for method in methods:
        fit, _ = calibrate_linked(
            responses,
            first.parameters,
            method,
            calibrated_on=dict.fromkeys(old, 3000),
            standard_errors=False,
        )
        moves.append(float(np.hypot(*(scale(fit.parameters) - scale(first.parameters)))))
    return moves


def discoveries(model: str, seed: int, against_curves: bool) -> tuple[float, float]:
    """The share found of 6 items in 40 that got 0.5 harder, and the share of finds that are false.

    There are 1,000 examinees in a group, and the second group is half an SD abler.
    """
    bank = mixed_bank(model, 40, seed)
    harder = np.random.default_rng(seed).choice(ids(bank), 6, replace=False).tolist()
    first = cohort(bank, 1000, 2 * seed)
    second = cohort(changed(bank, harder, 0.5), 1000, 2 * seed + 1, 0.5)
    fitted = first if against_curves else joined(first, second)
    parameters = calibrate(fitted, model, standard_errors=False).parameters
    if against_curves:
        found = drift(parameters, second, calibrated_on=dict.fromkeys(ids(bank), 1000)).flagged
    else:
        found = dif(parameters, fitted, ["first"] * 1000 + ["second"] * 1000).flagged
    true = len(set(found) & set(harder))
    return true / len(harder), (len(found) - true) / max(len(found), 1)
