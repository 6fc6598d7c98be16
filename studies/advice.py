"""Whether a comparison's advice from a small sample holds up on the rest of a real test.

The folder holds the tests as CSV files, with examinee_id and a 0/1 column for each item. Rasch and
the 2PL are compared on a sample, and both fits are then judged by all the other records.
"""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ogive.engine import Responses
from ogive.engine.analysis import compare
from ogive.engine.scoring.scorer import log_likelihoods
from studies.reporting import arguments, print_table

TESTS = ("sat12", "hci", "timss2011_g8_us_booklet1", "czmatura2019_math")
TESTS += ("credential_form1_with_pretest",)
SIZES, MODELS = (60, 150), ("rasch", "2pl")
MOST_OTHERS = 2000


def read(path: Path) -> Responses:
    """The items that at least half of the examinees were given."""
    with path.open(newline="") as file:
        marks = np.array([[float(x or "nan") for x in row[1:]] for row in [*csv.reader(file)][1:]])
    responses = Responses.from_matrix(marks[:, np.isnan(marks).mean(axis=0) < 0.5])
    return responses.take(responses.lengths > 0)


def trial(responses: Responses, size: int, rng: np.random.Generator) -> tuple[bool, float]:
    """Whether the 2PL was advised, and its mean lead in log-likelihood on the other records."""
    order = rng.permutation(len(responses))
    found = compare(responses.take(order[:size]), MODELS)
    others = responses.take(order[size : size + MOST_OTHERS])
    rasch, two_pl = (log_likelihoods(m.fit.parameters, others).mean() for m in found.models)
    return found.recommendation.model == "2pl", float(two_pl - rasch)


def row(trials: Sequence[tuple[bool, float]]) -> list[object]:
    advised, lead = map(np.array, zip(*trials, strict=True))
    cells: list[object] = []
    for own, gain in ((advised, lead), (~advised, -lead)):
        cells += [
            f"{(gain[own] > 0).sum()} of {own.sum()}",
            gain[own].mean() if own.any() else None,
        ]
    return cells


def main(argv: Sequence[str] | None = None) -> None:
    parser = arguments(__doc__, replications=12, plots=False)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args(argv)
    rng, rows = np.random.default_rng(options.seed), []
    for size in SIZES:
        every = []
        for name in TESTS:
            responses = read(options.folder / f"{name}.csv")
            every += (own := [trial(responses, size, rng) for _ in range(options.replications)])
            rows.append([name, size, *row(own)])
        rows.append(["All", size, *row(every)])
    header = ["Test", "N", "2PL advised, and better", "Its lead", "Rasch advised, and better"]
    print_table("Advice, judged by the other records", [*header, "Its lead"], rows)


if __name__ == "__main__":
    main()
