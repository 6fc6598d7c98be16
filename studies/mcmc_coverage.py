"""How often the LPE's 95% credible intervals hold the truth, on the DOMC paper's design."""

from dataclasses import replace

import numpy as np

from ogive.engine import McmcSettings, calibrate, score
from studies.domc_data import sitting
from studies.reporting import arguments, print_table

NODES = np.linspace(-4, 4, 41)
SETTINGS = McmcSettings(chains=2, warmup=75, draws=400)
HEADER = ["a held", "b held", "xi held", "xi / true xi", "Curve RMSE", "θ RMSE", "θ held"]


def recovery(seed: int, effect: str) -> list[float]:
    """One bank's row of `HEADER`. The truth is put on the sample's own scale, as the fit is."""
    data = sitting("LPE", seed)
    mean, sd = data.theta.mean(), data.theta.std()
    a, b, xi = data.design.values
    truth = replace(data.design, values=np.stack([a * sd, (b - mean) / sd, xi]))
    fit = calibrate(
        data.responses,
        estimator="mcmc",
        schedule_effect=effect,
        mcmc=SETTINGS,
        equivalent_groups=True,
    )
    assert fit.mcmc

    lower, upper = fit.mcmc.intervals
    held, first = (truth.values > lower.T) & (truth.values < upper.T), truth.index.first
    errors = fit.parameters.expected_scores(NODES) - data.chances(mean + sd * NODES)
    scores = score(fit.parameters, data.responses)
    misses = scores.theta - (data.theta - mean) / sd
    return [
        *held[:2, first].mean(axis=1),
        held[2].mean(),
        np.exp(np.log(fit.parameters.values[2] / xi).mean()),
        np.sqrt(np.average(errors**2, axis=1, weights=np.exp(-(NODES**2) / 2)).mean()),
        np.sqrt(np.mean(misses**2)),
        np.mean(abs(misses) < 1.96 * scores.se),
    ]


def main() -> None:
    options = arguments(__doc__, replications=5).parse_args()
    seeds = range(options.seed + 1, options.seed + 1 + options.replications)
    for effect in ("ordered", "free"):
        found = {seed: recovery(seed, effect) for seed in seeds}
        rows = [[seed, *row] for seed, row in found.items()]
        rows.append(["Mean", *np.mean(list(found.values()), axis=0)])
        print_table(f"The schedule effect {effect}", ["Bank", *HEADER], rows, decimals=3)


if __name__ == "__main__":
    main()
