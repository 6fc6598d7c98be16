"""Simulated DOMC items that are answered one option at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ogive.engine import EngineError, Item
from ogive.engine.arrays import Floats, Indices
from ogive.engine.simulation import BANK_STREAM, EXAMINEE_STREAM, ItemLists, Simulated, administer


@dataclass(frozen=True, eq=False)
class OptionBank:
    """DOMC items whose every option is a 2PL decision of its own, so that no LPE fits exactly."""

    items: tuple[Item, ...]
    a: Floats
    b: tuple[Floats, ...]  # for each item, the difficulty of each option; the keys come first

    @classmethod
    def random(cls, items: Sequence[Item], seed: int) -> "OptionBank":
        """Options of unequal difficulty, with p-values near those of Bolt et al. (2018)."""
        rng = np.random.default_rng([BANK_STREAM, seed])
        b = []
        for item in items:
            keys, options = _shape(item)
            centres = np.where(np.arange(options) < keys, -0.8 * keys**0.5, -1.5)
            b.append(centres + rng.normal(0, 0.6) + rng.normal(0, 0.8, options))
        return cls(tuple(items), rng.lognormal(0, 0.3, len(items)), tuple(b))

    def probabilities(self, theta: Floats) -> Floats:
        """The true curves, (C, Q): averages over the distractors that may come before a key."""
        curves = []
        for position, item in enumerate(self.items):
            (keys, options), passes = _shape(item), self._passes(position, theta).T
            for extra in range(options - keys + 1):
                sets = combinations(range(keys, options), extra)
                chances = [passes[[*range(keys), *others]].prod(axis=0) for others in sets]
                curves.append(np.mean(chances, axis=0))
        return np.array(curves)

    def simulate(self, examinees: int, seed: int, forms: ItemLists | None = None) -> Simulated:
        """Shuffle each item's options, and ask for all of them up to the last key."""
        rng = np.random.default_rng([EXAMINEE_STREAM, seed])

        def answer(item: int, abilities: Floats) -> tuple[Indices, Floats]:
            passes = self._passes(item, abilities)
            places = rng.random(passes.shape)
            asked = places <= places[:, : _shape(self.items[item])[0]].max(axis=1, keepdims=True)
            return asked.sum(axis=1), passes.prod(axis=1, where=asked)[None]

        return administer(self.items, forms, rng.standard_normal(examinees), answer, rng)

    def _passes(self, item: int, theta: Floats) -> Floats:
        return np.asarray(1 / (1 + np.exp(-self.a[item] * (theta[:, None] - self.b[item]))))


def _shape(item: Item) -> tuple[int, int]:
    if item.domc is None:
        raise EngineError(f"Item {item.id} is not a DOMC item, so it has no options to simulate.")
    return item.domc.keys, item.domc.options
