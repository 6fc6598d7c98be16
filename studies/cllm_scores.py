"""CLLM Study 2: EAP scores under four models, on simulated 3PL and CLLM data."""

from collections.abc import Sequence

import numpy as np

from ogive.engine import Parameters, Population, score
from ogive.engine.arrays import Floats
from studies.cllm_common import MODELS, NINE_DIFFICULTIES, administer, bank, ml_or_map, streams
from studies.reporting import arguments, panels, print_table, save

EXAMINEES = 1000
SOURCES = ("3pl", "cllm")


def true_bank(model: str, rng: np.random.Generator) -> Parameters:
    more = {"a": rng.uniform(1.0, 1.7, 9), "c": rng.uniform(0.1, 0.3, 9)} if model == "3pl" else {}
    return bank(model, Population(), b=NINE_DIFFICULTIES, **more)


def agreement(found: Floats, target: Floats) -> list[float]:
    """Bias, RMSE and correlation."""
    errors = found - target
    return [errors.mean(), np.sqrt(np.mean(errors**2)), np.corrcoef(found, target)[0, 1]]


def main(argv: Sequence[str] | None = None) -> None:
    options = arguments(__doc__).parse_args(argv)
    figure, axes = panels(len(SOURCES), len(MODELS), sharex=True, sharey=True)
    rows = []
    for number, source in enumerate(SOURCES):
        truths = [
            (truth := true_bank(source, rng), administer(truth, EXAMINEES, rng))
            for rng in streams(options.replications, options.seed, number)
        ]
        ideals = [score(truth, data.responses).theta for truth, data in truths]
        for each, (model, name) in zip(axes[number], MODELS.items(), strict=True):
            failed, measures = 0, []
            for (_, data), ideal in zip(truths, ideals, strict=True):
                fit = ml_or_map(data.responses, model)
                found = score(fit.parameters, data.responses).theta
                failed += fit.estimator != "ml"
                if not measures:
                    each.plot(ideal, found, ".", markersize=3)
                measures.append(agreement(found, data.theta) + agreement(found, ideal)[1:])
            rows.append([MODELS[source], name, failed, *np.mean(measures, axis=0)])
            each.axline((0, 0), slope=1, color="grey", linewidth=0.5)
            each.set_title(f"{name} on {MODELS[source]} data")
    print_table(
        f"Means over {options.replications} replications. The ideal EAP uses the true parameters",
        ["Data", "Fitted", "ML failed", "Bias", "RMSE, θ", "r, θ", "RMSE, ideal", "r, ideal"],
        rows,
        decimals=3,
    )
    figure.supxlabel("EAP under the true parameters (first replication)", fontsize="medium")
    figure.supylabel("EAP under the fitted model", fontsize="medium")
    save(figure, options.figures, "cllm_scores")


if __name__ == "__main__":
    main()
