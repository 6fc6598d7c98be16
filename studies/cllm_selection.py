"""CLLM Study 3: the model that AIC and BIC choose when simulated data follow a 3PL."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np

from ogive.engine import Population
from studies.cllm_common import MODELS, administer, bank, ml_or_map, streams
from studies.reporting import arguments, panels, print_table, save

ITEMS = 20
SLOPES = {"typical": (0.6, 1.7), "low": (0.6, 1.0), "high": (1.0, 1.7)}
SIZES = (500, 1000)
DIFFICULTIES = {
    "easy": lambda rng: rng.uniform(-2.5, 0, ITEMS),
    "medium": lambda rng: rng.normal(0, 1, ITEMS),
    "hard": lambda rng: rng.uniform(0, 2.5, ITEMS),
}
CRITERIA = ("aic", "bic")

Condition = tuple[str, int, str]
Tally = Counter[tuple[str, str]]  # by a criterion or "failed", and model


def replicate(condition: Condition, rng: np.random.Generator) -> Tally:
    slopes, size, difficulty = condition
    a, c = rng.uniform(*SLOPES[slopes], ITEMS), rng.uniform(0.1, 0.3, ITEMS)
    truth = bank("3pl", Population(), a=a, b=DIFFICULTIES[difficulty](rng), c=c)
    responses = administer(truth, size, rng).responses
    fits = {model: ml_or_map(responses, model) for model in MODELS}
    tally = Counter(("failed", model) for model, fit in fits.items() if fit.estimator != "ml")
    for criterion in CRITERIA:
        tally[criterion, min(fits, key=lambda model: getattr(fits[model], criterion))] += 1
    return tally


def plot(tallies: dict[Condition, Tally], replications: int, folder: Path) -> None:
    figure, axes = panels(len(CRITERIA), len(SLOPES), sharex=True, sharey=True)
    bars = list(product(SIZES, DIFFICULTIES))
    labels = [f"{difficulty}, {size}" for size, difficulty in bars]
    for each, (criterion, slopes) in zip(axes.flat, product(CRITERIA, SLOPES), strict=True):
        left = np.zeros(len(bars))
        for model, name in MODELS.items():
            shares = [100 * tallies[slopes, *bar][criterion, model] / replications for bar in bars]
            each.barh(labels, shares, left=left, label=name)
            left += shares
        each.set(title=f"{criterion.upper()}, {slopes} slopes", xlim=(0, 100))
    axes[0, 0].invert_yaxis()
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.supxlabel("Chosen in % of replications", fontsize="medium")
    figure.supylabel("Difficulty, N", fontsize="medium")
    save(figure, folder, "cllm_selection")


def main(argv: Sequence[str] | None = None) -> None:
    options = arguments(__doc__).parse_args(argv)
    tallies: dict[Condition, Tally] = {}
    for number, condition in enumerate(product(SLOPES, SIZES, DIFFICULTIES)):
        generators = streams(options.replications, options.seed, number)
        tallies[condition] = sum((replicate(condition, rng) for rng in generators), Counter())
    print_table(
        f"Counts in {options.replications} replications, as {' / '.join(MODELS.values())}",
        ["Slopes", "N", "Difficulty", "AIC chose", "BIC chose", "ML failed"],
        (
            [
                *condition,
                *(" / ".join(str(tally[row, m]) for m in MODELS) for row in (*CRITERIA, "failed")),
            ]
            for condition, tally in tallies.items()
        ),
    )
    plot(tallies, options.replications, options.figures)


if __name__ == "__main__":
    main()
