"""Linking, DIF and item fit on simulated banks of standard and DOMC items."""

import numpy as np

from ogive.engine import MODELS, calibrate
from ogive.engine.analysis.fit_statistics import item_fit
from ogive.engine.analysis.linking import METHODS
from studies.cohorts import cohort, discoveries, mixed_bank, scale_moves
from studies.reporting import arguments, print_table


def false_alarms(model: str, seed: int) -> int:
    """Items and pairs flagged on data that follow the model, over four sizes of study."""
    flags = 0
    for items, examinees in ((5, 200), (5, 5000), (40, 200), (40, 5000)):
        responses = cohort(mixed_bank(model, items, seed), examinees, seed)
        fit = calibrate(responses, model, standard_errors=False)
        flags += len(list(item_fit(fit.parameters, responses).warnings()))
    return flags


def main() -> None:
    asked = arguments(__doc__, replications=100).parse_args()
    seeds = range(asked.seed, asked.seed + asked.replications)
    linking, finding = [], []
    for model in MODELS:
        moves = np.array([scale_moves(model, METHODS, seed) for seed in seeds[::5]])
        linking.append([model, *(f"{each.mean():.3f} ({each.max():.3f})" for each in moves.T)])
        rates = [
            np.mean([discoveries(model, seed, against_curves) for seed in seeds], axis=0)
            for against_curves in (False, True)
        ]
        alarms = sum(false_alarms(model, seed) for seed in seeds[::5])
        finding.append([model, *(f"{rate:.3f}" for rate in np.ravel(rates)), str(alarms)])
    print_table("Scale moved: mean (worst), in every fifth bank", ["model", *METHODS], linking)
    header = ["model", "DIF power", "false", "drift power", "false", "false alarms of item fit"]
    print_table("Items 0.5 harder", header, finding)


if __name__ == "__main__":
    main()
