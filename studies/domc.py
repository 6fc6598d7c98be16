"""The study of Bolt et al. (2018) on simulated data: DIC, curves by count, shrinkage and luck.

MCMC runs on the first bank of each kind. The replications are fitted by the estimator map.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ogive.engine import Fit, McmcSettings, calibrate, conditional_deviance, score
from ogive.engine.analysis.classical import classical_statistics, parameter_by_keys
from ogive.engine.arrays import Floats
from ogive.engine.models.base import ROWS
from studies import domc_plots
from studies.domc_data import MODELS, PAPER_BY_COUNT, PAPER_DIC, SOURCES, Sitting, sitting
from studies.domc_luck import Retests, luck_variance
from studies.reporting import arguments, print_table, save

DEFAULT = "LPE, ordered"
NUMBER_CORRECT = "Number correct"


def dic_table(source: str, data: Sitting, fits: Mapping[str, Fit]) -> None:
    """The paper takes D-hat at the plain means of the parameters, so that pD is shown too."""
    rows = []
    for name, fit in fits.items():
        found, values = fit.mcmc, fit.parameters.values.copy()
        assert found
        names = fit.parameters.parameter_names
        values[[ROWS[each] for each in names]] = found.draws.mean(axis=(0, 1)).T
        plain = replace(fit.parameters, values=values)
        p_d = found.d_bar - conditional_deviance(plain, data.responses, found.theta)
        ours = found.d_bar, found.d_hat, found.p_d, found.dic, p_d, found.d_bar + p_d, found.waic
        mixing = f"{found.max_r_hat:.3f}", found.min_ess, found.divergences
        rows.append([name, *ours, *mixing, *PAPER_DIC[name]])
    header = ["", "D-bar", "D-hat", "pD", "DIC", "pD, plain means", "DIC, plain means", "WAIC"]
    header += ["R-hat", "ESS", "Divergences", "Paper's pD", "Paper's DIC"]
    print_table(f"{source} data: the five models, by MCMC", header, rows, decimals=0)


def count_table(source: str, data: Sitting, fit: Fit) -> None:
    mode = calibrate(data.responses, **MODELS["Model 4"], standard_errors=False)
    banks = {"mcmc": fit.parameters, "map": mode.parameters}
    if source == "LPE":
        banks["true"] = data.design
    rows, means = [], map(parameter_by_keys, banks.values())
    for found, *xi in zip(classical_statistics(data.responses).by_keys, *means, strict=True):
        key = found["keys"], found["scheduled_options"]
        p, r, their_xi = PAPER_BY_COUNT[key]
        classical = found["p_value"], p, found["item_total"], r
        rows.append([*key, *classical, *(each["mean"] for each in xi), their_xi])
    header = ["Keys", "k", "p-value", "Paper's", "Item-total r", "Paper's"]
    header += [*(f"xi, {name}" for name in banks), "Paper's"]
    print_table(f"{source} data: means by count, with xi from Model 4", header, rows)
    index = fit.parameters.index
    falls = (np.diff(fit.parameters.values[ROWS["xi"]]) < 0) & (np.diff(index.item) == 0)
    reversed_items = len(set(index.item[1:][falls]))
    print(f"\nUnder mcmc, xi falls at some k in {reversed_items} of {len(index.items)} items.")


def tails(theta: Floats) -> list[float]:
    """With the mean at 0 and the SD at 1, the means of the lowest and the highest 5%."""
    ordered, count = np.sort((theta - theta.mean()) / theta.std()), len(theta) // 20
    return [ordered[:count].mean(), ordered[-count:].mean()]


def shrinkage_row(data: Sitting, logistic: Floats, lpe: Floats) -> Floats:
    by_tail = np.transpose([tails(theta) for theta in (data.theta, logistic, lpe)])
    return np.array([logistic.std(), lpe.std(), *by_tail.ravel()])


def replicate(source: str, seed: int) -> tuple[Floats, dict[str, tuple[float, float]]]:
    """One bank's shrinkage, and each score's luck and its correlation with true ability."""
    data = sitting(source, seed)
    fits = {
        name: calibrate(data.responses, **options, standard_errors=False).parameters
        for name, options in {
            **MODELS,
            DEFAULT: {"model": "lpe", "equivalent_groups": True},
        }.items()
    }
    retests = Retests.of(data, np.random.default_rng([seed, SOURCES.index(source), 1]))
    scores = {NUMBER_CORRECT: retests.number_correct}
    scores |= {name: score(fitted, retests.responses).theta for name, fitted in fits.items()}
    pair = (score(fits[name], data.responses).theta for name in ("Model 2", "Model 4"))
    return shrinkage_row(data, *pair), {
        name: (luck_variance(each), np.corrcoef(each, retests.theta)[0, 1])
        for name, each in scores.items()
    }


def main(argv: Sequence[str] | None = None) -> None:
    parser = arguments(__doc__, replications=5)
    parser.add_argument("--draws", type=int, default=200, help="in each of 4 chains")
    options = parser.parse_args(argv)
    settings, seed = McmcSettings(warmup=75, draws=options.draws), options.seed

    sittings = {source: sitting(source, seed) for source in SOURCES}
    fits: dict[str, dict[str, Fit]] = defaultdict(dict)
    lucks: dict[str, dict[str, float]] = defaultdict(dict)
    shrinkage_rows, luck_rows = [], []
    for source, data in sittings.items():
        for name, model in MODELS.items():
            fits[source][name] = calibrate(
                data.responses, **model, estimator="mcmc", seed=seed, mcmc=settings
            )
        dic_table(source, data, fits[source])
        count_table(source, data, fits[source]["Model 4"])

        banks = [replicate(source, seed + n) for n in range(options.replications)]
        pair = (fits[source][name].mcmc.theta for name in ("Model 2", "Model 4"))
        shrinkage_rows += [
            [source, "mcmc, 1 bank", *shrinkage_row(data, *pair)],
            [source, f"map, {len(banks)} banks", *np.mean([row for row, _ in banks], axis=0)],
        ]
        for name in banks[0][1]:
            variance, correlation = np.mean([found[name] for _, found in banks], axis=0)
            sd = lucks[source][name] = np.sqrt(max(variance, 0))
            left = f"{sd / lucks[source][NUMBER_CORRECT]:.0%}"
            luck_rows.append([source, name, sd, left, correlation])

    header = ["Data", "Fit", "SD, Model 2", "SD, Model 4"]
    header += [f"{end} 5%, {of}" for end in ("Low", "Top") for of in ("true", "Model 2", "Model 4")]
    print_table("Scores' SDs, and their tails once standardised", header, shrinkage_rows)
    header = ["Data", "Score", "SD of luck / SD of score", "Luck left", "r with true θ"]
    print_table(f"Luck, over {options.replications} banks", header, luck_rows, decimals=3)

    model_4 = {source: fits[source]["Model 4"] for source in SOURCES}
    figures = {
        "domc_curves": domc_plots.curves_by_count(sittings, model_4),
        "domc_shrinkage": domc_plots.shrinkage(fits),
        "domc_luck": domc_plots.luck(lucks),
        "curves": domc_plots.one_item(
            sittings["LPE"], calibrate(sittings["LPE"].responses, equivalent_groups=True)
        ),
    }
    for name, figure in figures.items():
        save(figure, options.figures, name)


if __name__ == "__main__":
    main()
