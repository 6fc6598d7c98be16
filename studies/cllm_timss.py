"""The CLLM paper's empirical study, on four booklets of TIMSS 2011 (grade 8, United States).

The folder holds timss2011_g8_us_bookletN.csv, with examinee_id and a 0/1 column for each item,
and timss2011_g8_us_bookletN.items.csv, with item_id and a format of MC or CR.
"""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ogive.engine import EngineError, Fit, Responses, score
from ogive.engine.analysis.comparison.compare import Comparison, compare
from ogive.engine.analysis.comparison.vuong import LEVEL
from ogive.engine.arrays import Floats
from studies.cllm_common import MODELS, attempt, ml_or_map, streams
from studies.reporting import arguments, panels, print_table, save

BOOKLETS = (1, 2, 5, 6)
FORMATS = ("MC", "CR")
SIZES = (25, 50, 100, 250, 500)

Booklets = dict[tuple[str, int], Responses]  # by format and number


def read(folder: Path) -> Booklets:
    def rows(name: str) -> list[dict[str, str]]:
        with (folder / f"timss2011_g8_us_booklet{name}.csv").open(newline="") as file:
            return list(csv.DictReader(file))

    booklets = {}
    for item_format in FORMATS:
        for number in BOOKLETS:
            ids = [
                row["item_id"] for row in rows(f"{number}.items") if row["format"] == item_format
            ]
            marks = [[float(row[item] or "nan") for item in ids] for row in rows(str(number))]
            responses = Responses.from_matrix(marks, items=ids)
            booklets[item_format, number] = responses.take(responses.lengths > 0)
    return booklets


def contest(responses: Responses, seed: int) -> Comparison:
    """The CLLM against Rasch, by ml as in the paper, or by map where either has no maximum."""
    models = ("cllm", "rasch")
    estimator = "ml" if all(attempt(responses, model) for model in models) else "map"
    return compare(responses, [{"model": m, "estimator": estimator} for m in models], seed=seed)


def difficulties(fit: Fit) -> Floats:
    return np.array([curve["b"] for curve in fit.curves()])


def whole_samples(booklets: Booklets, seed: int) -> Iterator[list[object]]:
    for key, responses in booklets.items():
        found = contest(responses, seed)
        (cllm, rasch), vuong = found.models, found.pairs[0].vuong
        lead = rasch.held_out.behind - cllm.held_out.behind
        error = rasch.held_out.behind_se + cllm.held_out.behind_se  # the best's is 0
        yield [
            *key,
            len(responses),
            len(responses.items),
            cllm.fit.parameters.population.sd,
            f"{cllm.fit.log_likelihood - rasch.fit.log_likelihood:.1f}",
            f"{lead:.1f} ± {error:.1f}",
            f"{vuong.variance_p:.0e}",
            vuong.z,
            f"{vuong.p:.0e}",
            found.recommendation.model,
        ]


def subsamples(booklets: Booklets, replications: int, seed: int) -> Iterator[list[object]]:
    for item_format in FORMATS:
        wholes = [booklets[item_format, number] for number in BOOKLETS]
        references = [difficulties(ml_or_map(whole, "cllm")) for whole in wholes]
        for size in SIZES:
            outcomes, failed = [], 0
            for rng in streams(replications, seed, size):
                for whole, reference in zip(wholes, references, strict=True):
                    sample = whole.take(rng.choice(len(whole), size, replace=False))
                    try:
                        outcomes.append(_outcome(contest(sample, seed), reference))
                    except EngineError:
                        failed += 1
            by_map, *shares, r = np.mean(outcomes, axis=0)
            percentages = [f"{100 * share:.0f}" for share in shares]
            yield [item_format, size, round(by_map * len(outcomes)), failed, *percentages, r]


def _outcome(found: Comparison, reference: Floats) -> list[float]:
    cllm, rasch = (model.fit for model in found.models)
    if cllm is None or rasch is None or (vuong := found.pairs[0].vuong) is None:
        raise EngineError("One of the two models could not be fitted.")
    return [
        cllm.estimator != "ml",
        cllm.aic < rasch.aic,  # equal in size, so all four criteria agree
        vuong.variance_p is not None and vuong.variance_p < LEVEL,
        vuong.preferred == "first",
        vuong.preferred == "second",
        np.corrcoef(difficulties(cllm), reference)[0, 1],
    ]


def multiple_choice(booklets: Booklets, folder: Path) -> Iterator[list[object]]:
    figure, axes = panels(2, len(BOOKLETS), sharey="row", sharex="col")
    for column, number in zip(axes.T, BOOKLETS, strict=True):
        responses = booklets["MC", number]
        fits = {model: ml_or_map(responses, model) for model in MODELS}
        errors, relative = [], []
        for model in ("cllm", "rasch"):
            scores = score(fits[model].parameters, responses)
            for each, values in zip(column, (scores.theta, scores.se), strict=True):
                each.plot(scores.raw_score, values, ".", markersize=3, label=MODELS[model])
            errors.append(scores.se.mean())
            relative.append(errors[-1] / fits[model].parameters.population.sd)
        column[0].set_title(f"Booklet {number}")
        column[1].locator_params(axis="x", integer=True)
        correlations = np.corrcoef([difficulties(fit) for fit in fits.values()])[0, 1:]
        failed = ", ".join(MODELS[model] for model, fit in fits.items() if fit.estimator != "ml")
        both = [" / ".join(f"{value:.2f}" for value in pair) for pair in (errors, relative)]
        yield [number, *correlations, failed or None, *both]
    axes[0, 0].set_ylabel("EAP")
    axes[1, 0].set_ylabel("Standard error")
    figure.supxlabel("Multiple-choice items right", fontsize="medium")
    legend = axes[0, 0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside upper center", ncols=2, markerscale=3)
    save(figure, folder, "cllm_timss")


def main(argv: Sequence[str] | None = None) -> None:
    parser = arguments(__doc__, replications=25)
    parser.add_argument("data", type=Path, help="the folder of booklets")
    options = parser.parse_args(argv)
    try:
        booklets = read(options.data)
    except OSError as error:
        parser.error(str(error))
    head = ["Format", "Booklet", "N", "Items", "CLLM's SD", "Lead", "Held-out lead"]
    print_table(
        "Whole samples. A lead is the CLLM's log-likelihood less Rasch's",
        [*head, "Variance p", "z", "p", "Recommended"],
        whole_samples(booklets, options.seed),
    )
    head = ["Format", "N", "ML failed", "Not fitted", "CLLM by AIC, %", "Told apart, %"]
    print_table(
        f"{options.replications} subsamples of each booklet at each N",
        [*head, "Vuong: CLLM, %", "Vuong: Rasch, %", "r of b with the whole sample's"],
        subsamples(booklets, options.replications, options.seed),
    )
    print_table(
        "Multiple choice: the CLLM's b against the others', and mean SEs as CLLM / Rasch",
        ["Booklet", "r, Rasch", "r, 2PL", "r, 3PL", "ML failed", "SE", "SE in population SDs"],
        multiple_choice(booklets, options.figures),
    )


if __name__ == "__main__":
    main()
