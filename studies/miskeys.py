"""How often `possible_miskey` finds a key that was changed on purpose, in samples of real answers.

The folder holds sat12_options.csv with sat12.items.csv, and as-found/HCI_ABCD.csv with HCI_key.csv.
In each sample, two items at random get one of their distractors, at random, as their key.
"""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.engine import Responses, calibrate
from ogive.engine.analysis.options import Answer, Option, better_key, option_statistics
from studies.reporting import arguments, print_table

SIZES, PLANTED = (60, 150, 400), 2
OMITTED = "8"  # in SAT12


class Test(NamedTuple):
    chosen: NDArray[np.str_]  # (R, I)
    keys: NDArray[np.str_]
    known_sound: list[int]


def read(folder: Path) -> dict[str, Test]:
    def cells(name: str, delimiter: str = ",") -> NDArray[np.str_]:
        with (folder / name).open(newline="") as file:
            return np.array(list(csv.reader(file, delimiter=delimiter))[1:])

    sat12 = cells("sat12_options.csv")[:, 1:], cells("sat12.items.csv")[:, 3]
    hci = cells("as-found/HCI_ABCD.csv", ";"), cells("as-found/HCI_key.csv")[:, 0]
    # SAT12's last item is thought to be miskeyed already, so it counts neither way.
    return {"SAT12": Test(*sat12, list(range(31))), "HCI": Test(*hci, list(range(20)))}


def analyse(chosen: Any, keys: Any) -> tuple[Responses, dict[str, list[Option]]]:
    responses = Responses.from_matrix(chosen == keys)
    responses.outcome[chosen.ravel() == OMITTED] = 2
    names, codes = np.unique(chosen, return_inverse=True)
    answers = [Answer(item, [name]) for item in range(len(keys)) for name in names.tolist()]
    given = (codes.reshape(chosen.shape) + len(names) * np.arange(len(keys))).ravel()
    by_id = {item.id: [key] for item, key in zip(responses.items, keys.tolist(), strict=True)}
    return responses, option_statistics(responses, answers, given, by_id)


def rates(test: Test, size: int, replications: int, rng: np.random.Generator) -> list[float]:
    """The shares of miskeys found, and named rightly, and the share of sound items flagged."""
    found, named, false_alarms = [], [], []
    for _ in range(replications):
        keys, planted = test.keys.copy(), rng.choice(test.known_sound, PLANTED, replace=False)
        for item in planted:
            keys[item] = rng.choice(sorted(set(test.chosen[:, item]) - {keys[item], OMITTED}))
        responses, options = analyse(rng.choice(test.chosen, size, replace=False), keys)
        warnings = calibrate(responses, "rasch", standard_errors=False).warnings
        by_marks = {each.item_id for each in warnings if each.code == "possible_miskey"}
        for item in test.known_sound:
            rival = better_key(options[responses.items[item].id])
            flagged = bool(rival) or responses.items[item].id in by_marks
            if item in planted:
                found.append(flagged)
                named.append(bool(rival and rival.option == test.keys[item]))
            else:
                false_alarms.append(flagged)
    return [100 * float(np.mean(each)) for each in (found, named, false_alarms)]


def main(argv: Sequence[str] | None = None) -> None:
    parser = arguments(__doc__, replications=300, plots=False)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args(argv)
    rows = [
        [name, size, *rates(test, size, options.replications, np.random.default_rng([seed, size]))]
        for seed, (name, test) in enumerate(read(options.folder).items(), 2 * options.seed)
        for size in SIZES
    ]
    header = ["Test", "N", "Found, %", "True key named, %", "Sound items flagged, %"]
    print_table("Planted miskeys", header, rows, decimals=1)


if __name__ == "__main__":
    main()
