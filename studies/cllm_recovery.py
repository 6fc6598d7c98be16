"""CLLM Study 1: recovery of nine difficulties from small simulated samples of Gumbel abilities."""

from collections.abc import Sequence
from math import pi, sqrt
from pathlib import Path

import numpy as np

from ogive.engine import Population, PopulationSpec
from ogive.engine.arrays import Floats
from studies.cllm_common import NINE_DIFFICULTIES, administer, attempt, bank, streams
from studies.reporting import arguments, panels, print_table, save

SIZES = (30, 50, 100, 250, 500)
GUMBEL = ("gumbel", np.euler_gamma, pi / sqrt(6))
FITS = {
    "Gumbel, ml": ("ml", PopulationSpec(*GUMBEL)),
    "Gumbel, map": ("map", PopulationSpec(*GUMBEL)),
    "N(0, 1), ml": ("ml", PopulationSpec(sd=1)),
    "N(0, σ²), ml": ("ml", PopulationSpec()),
}

Errors = dict[tuple[str, int], Floats]  # by fit and N: (replications that succeeded, items)


def errors_of_estimates(replications: int, seed: int) -> Errors:
    truth = bank("cllm", Population(*GUMBEL), b=NINE_DIFFICULTIES)
    errors = {}
    for size in SIZES:
        samples = [administer(truth, size, rng) for rng in streams(replications, seed, size)]
        for name, (estimator, population) in FITS.items():
            fits = [attempt(s.responses, "cllm", estimator, population=population) for s in samples]
            found = [[curve["b"] for curve in fit.curves()] for fit in fits if fit]
            errors[name, size] = np.reshape(found, (-1, 9)) - NINE_DIFFICULTIES
    return errors


def bias_and_sd(errors: Floats) -> Floats:
    if len(errors) < 2:
        return np.full((2, errors.shape[1]), np.nan)
    return np.stack([errors.mean(axis=0), errors.std(axis=0, ddof=1)])


def plot(errors: Errors, folder: Path) -> None:
    figure, axes = panels(2, len(FITS), sharex=True, sharey="row")
    for column, name in zip(axes.T, FITS, strict=True):
        for size in SIZES:
            for each, values in zip(column, bias_and_sd(errors[name, size]), strict=True):
                each.plot(NINE_DIFFICULTIES, values, marker=".", label=f"N = {size}")
        column[0].axhline(0, color="grey", linewidth=0.5)
        column[0].set_title(name)
        column[1].set_xlabel("True b")
    axes[0, 0].set_ylabel("Bias")
    axes[1, 0].set(ylabel="SD of estimates", ylim=(0, None))
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    save(figure, folder, "cllm_recovery")


def main(argv: Sequence[str] | None = None) -> None:
    options = arguments(__doc__).parse_args(argv)
    errors = errors_of_estimates(options.replications, options.seed)
    rows = []
    for name in FITS:
        for size in SIZES:
            found = errors[name, size]
            spans = [f"{row.min():z.2f} to {row.max():z.2f}" for row in bias_and_sd(found)]
            failed = options.replications - len(found)
            rows.append([name, size, failed, *(spans if len(found) > 1 else [None, None])])
    print_table(
        f"Ranges over the nine items, in {options.replications} replications",
        ["Population, estimator", "N", "Failed", "Bias", "SD"],
        rows,
    )
    plot(errors, options.figures)


if __name__ == "__main__":
    main()
