"""Key-location luck on real decisions: a choose-all-that-apply test, replayed as DOMC.

The folder holds medical_options.csv, with the letters that each candidate ticked on each item, and
medical_key.csv. Those candidates saw all four options at once, so a replay shows what the order of
the options does to marking, and not what it does to people.
"""

import csv
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ogive.engine import Domc, Item, Responses, calibrate, score
from ogive.engine.arrays import Floats, Indices, Mask
from studies.domc_data import MODELS
from studies.reporting import print_table

OPTIONS = "ABCD"
BANDS = 12


@dataclass(frozen=True, eq=False)
class Decisions:
    items: list[Item]
    is_key: Mask  # (I, 4)
    is_wrong: Mask  # (R, I, 4): a key left out, or a distractor ticked

    @classmethod
    def read(cls, folder: Path) -> "Decisions":
        def rows(name: str) -> list[dict[str, str]]:
            with (folder / f"medical_{name}.csv").open(newline="") as file:
                return list(csv.DictReader(file))

        def ticks(text: str) -> list[bool]:
            return [text != "NA" and option in text for option in OPTIONS]

        keys = {row["item"]: row["key"] for row in rows("key")}
        ticked = np.array([[ticks(row[item]) for item in keys] for row in rows("options")])
        is_key = np.array(list(map(ticks, keys.values())))
        items = [Item(item, Domc(len(key), len(OPTIONS))) for item, key in keys.items()]
        return cls(items, is_key, ticked != is_key)

    def shuffles(self, count: int, rng: np.random.Generator) -> Indices:
        """The position of each option, from 1: (count, I, 4)."""
        return rng.random((count, *self.is_key.shape)).argsort(axis=2) + 1

    def replay(self, candidates: Indices, positions: Indices) -> Responses:
        """An item is right if no decision up to its last key is wrong."""
        counts = (positions * self.is_key).max(axis=2)
        spoilt = (self.is_wrong[candidates] & (positions <= counts[..., None])).any(axis=2)
        return Responses.from_matrix(~spoilt, counts, self.items)


def spreads(scores: Floats) -> tuple[float, float]:
    """Two SDs over shuffles, as shares of the scores' SD. `scores` is (band, shuffle, candidate).

    Luck is what a shuffle does to all the candidates of a band alike: its variance component in a
    two-way layout. The second SD is all that one candidate's score moves.
    """
    own = scores - scores.mean(axis=1, keepdims=True)
    shared, (_, shuffles, size) = own.mean(axis=2), scores.shape
    personal = own.var(axis=2, ddof=1).mean() * shuffles / (shuffles - 1)
    luck = max(shared.var(axis=1, ddof=1).mean() - personal / size, 0)
    return (luck / scores.var()) ** 0.5, (scores.var(axis=1, ddof=1).mean() / scores.var()) ** 0.5


def main(argv: Sequence[str] | None = None) -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shuffles", type=int, default=30, help="for each band of ability")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(argv)
    data, rng = Decisions.read(options.folder), np.random.default_rng(options.seed)

    # One half calibrates. The other is scored, in bands by its marks on the test as it was taken.
    first, second = np.array_split(rng.permutation(len(data.is_wrong)), 2)
    sample = data.replay(first, data.shuffles(len(first), rng))
    as_taken = (~data.is_wrong.any(axis=2)).sum(axis=1)
    second = second[: len(second) // BANDS * BANDS]
    bands = second[as_taken[second].argsort(kind="stable")].reshape(BANDS, 1, -1)
    candidates = bands.repeat(options.shuffles, axis=1)
    positions = data.shuffles(BANDS * options.shuffles, rng).astype(np.int8)
    replayed = data.replay(candidates.ravel(), positions.repeat(bands.shape[2], axis=0))

    scores = {"Number correct": replayed.points.reshape(len(replayed), -1).sum(axis=1, dtype=float)}
    for name, model in {**MODELS, "LPE, ordered": {"model": "lpe"}}.items():
        fitted = calibrate(sample, **model, standard_errors=False).parameters
        scores[name] = score(fitted, replayed).theta
    scores["LPE, ordered, by summed_eap"] = score(fitted, replayed, "summed_eap").theta
    found = {name: spreads(each.reshape(candidates.shape)) for name, each in scores.items()}
    rows = [
        [name, luck, f"{luck / found['Number correct'][0]:.0%}", whole]
        for name, (luck, whole) in found.items()
    ]
    header = ["Score", "SD of luck / SD of score", "Luck left", "One candidate's SD / SD of score"]
    print_table(f"Real decisions of {len(second):,} candidates, replayed", header, rows, decimals=3)
    print(f"\nThe SD of number correct is {scores['Number correct'].std():.1f}.")


if __name__ == "__main__":
    main()
