"""Whether a standard survives ten years of links, in simulated programmes.

Beside the service's default link are free calibrations chained by Stocking and Lord's method, on
the same responses. With --rscript, so is R mirt's fixed-parameter calibration, for the 2PL.
"""

import json
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from ogive.engine import Parameters, calibrate
from ogive.engine.analysis.linking.constants import linking_constants
from ogive.engine.arrays import Floats
from studies.programmes import (
    AdaptiveProgramme,
    Programme,
    Year,
    ability_at,
    expected_score,
    serving,
)
from studies.reporting import arguments, print_table

PROGRAMMES = {
    **{
        f"{model}-{examinees}": (Programme, model, examinees)
        for model in ("rasch", "cllm", "2pl", "3pl", "lpe")
        for examinees in (80, 150, 400)
    },
    "adaptive-400": (AdaptiveProgramme, "2pl", 400),
}


class Judged:
    """One programme against its truth. The standard is the ability that earns the first cut."""

    def __init__(self, truth: Parameters, years: Sequence[Year]) -> None:
        self._truth, self._years, first = truth, years, years[0]
        self._raw_score = expected_score(first.curves, first.form, first.cut)
        standard = ability_at(truth, first.form, self._raw_score)
        self._true_cuts = np.array([expected_score(truth, year.form, standard) for year in years])

    def errors(self) -> Floats:
        """The service's cut less the true one, in raw points, for each year."""
        cuts = [expected_score(year.curves, year.form, year.cut) for year in self._years]
        return np.asarray(cuts - self._true_cuts)

    def coverage(self) -> float:
        """The share of the linked years in which the cut ± 2 `link_se` covers the true one."""
        stated = np.array([year.link_se for year in self._years], float)
        return float(np.mean(np.abs(self.errors()[1:]) <= 2 * stated[1:]))

    def by_stocking_lord(self) -> float:
        """The last year's error, had each year been calibrated freely and then rescaled."""
        first, model = self._years[0], self._truth.model.name
        rows = {(row["item_id"], row["scheduled_options"]): row for row in first.curves.curves()}
        curves = first.curves
        for year in self._years[1:]:
            fit = calibrate(year.responses, model, standard_errors=False)
            own = fit.parameters
            own = own.rescaled(
                *linking_constants(curves, own, "stocking_lord", 1.0 * fit.responses)
            )
            rows |= {(row["item_id"], row["scheduled_options"]): row for row in own.curves()}
            items = self._truth.only(item_id for item_id, _ in rows).items
            curves = Parameters.from_curves(model, curves.population, items, rows.values())
        return expected_score(curves, self._years[-1].form, first.cut) - float(self._true_cuts[-1])

    def by_mirt(self, rscript: Path) -> tuple[float, float]:
        """The last year's error and SD, under mirt's fixed-parameter calibration."""
        sent = [
            {"items": [item.id for item in own.items], "marks": marks.tolist()}
            for own in (year.responses for year in self._years)
            for marks in [own.points.reshape(len(own), -1)]
        ]
        command = [rscript, Path(__file__).with_name("fixed_parameters.R")]
        reply = subprocess.run(
            command, input=json.dumps(sent), stdout=subprocess.PIPE, text=True, check=True
        )
        found = json.loads(reply.stdout)

        def expected(year: Year, theta: float) -> float:
            return float(sum(expit(found["a"][i] * theta + found["d"][i]) for i in year.form))

        cut = brentq(lambda theta: expected(self._years[0], theta) - self._raw_score, -8, 8)
        return expected(self._years[-1], cut) - float(self._true_cuts[-1]), found["sd"]


def mean_of(values: Floats, decimals: int = 2) -> str:
    """A mean, with its standard error."""
    error = values.std(ddof=1) / len(values) ** 0.5
    return f"{values.mean():z.{decimals}f} ± {error:.{decimals}f}"


def rms(values: Floats) -> float:
    """The root mean square."""
    return float(np.sqrt(np.mean(values**2)))


def ratio_of(ours: Floats, theirs: Floats) -> str:
    """The ratio of two paired RMSEs, with its standard error by the delta method."""
    ratio, gaps = rms(ours) / rms(theirs), (ours / rms(ours)) ** 2 - (theirs / rms(theirs)) ** 2
    return f"{ratio:.2f} ± {ratio * gaps.std(ddof=1) / (2 * len(gaps) ** 0.5):.2f}"


def main(argv: Sequence[str] | None = None) -> None:
    """Print a row for each programme as it is finished."""
    parser = arguments(__doc__, replications=20, plots=False)
    parser.add_argument("--programmes", nargs="+", choices=PROGRAMMES, default=list(PROGRAMMES))
    parser.add_argument("--years", type=int, default=10)
    parser.add_argument("--rscript", type=Path, help="with mirt, as `make .peers` installs")
    options = parser.parse_args(argv)
    fixed_forms, by_mirt = list[Floats](), list[list[object]]()

    def rows() -> Iterator[list[object]]:
        for name in options.programmes:
            (kind, model, examinees), runs, mirts = PROGRAMMES[name], [], []
            # Each programme has seeds of its own, so that their errors are independent.
            first = options.seed + 1000 * list(PROGRAMMES).index(name)
            for seed in range(first, first + options.replications):
                programme = kind(model, examinees, seed, options.years)
                judged = Judged(programme.truth, years := programme.run(service))
                last = judged.errors()[-1], judged.by_stocking_lord(), years[-1].sd
                runs.append([*last, years[-1].link_se, judged.coverage()])
                if options.rscript and (kind, model) == (Programme, "2pl"):
                    mirts.append(judged.by_mirt(options.rscript))
            if mirts:
                errors, sds = np.transpose(mirts)
                ratio = ratio_of(np.array(runs, float)[:, 0], errors)
                by_mirt.append([name, mean_of(errors), mean_of(sds), rms(errors), ratio])
            if kind is Programme:
                fixed_forms.extend(np.array(runs, float))
            yield summary(name, np.array(runs, float))
        if len(fixed_forms) > options.replications:
            yield summary("All fixed forms", np.array(fixed_forms))

    header = ["Programme", "Bias", "SD", "RMSE", "RMSE / Stocking-Lord's", "link_se", "Covered, %"]
    with serving() as service:
        print_table("The last year's cut, in raw points, and its cohort's SD", header, rows())
    if by_mirt:
        print_table(
            "mirt's fixed-parameter calibration", [*header[:4], "ogive's / mirt's"], by_mirt
        )


def summary(name: str, runs: Floats) -> list[object]:
    """A row of the table, from a row for each replication."""
    errors, rivals, sds, stated, covered = runs.T
    accuracy = mean_of(errors), mean_of(sds), rms(errors), ratio_of(errors, rivals)
    return [name, *accuracy, rms(stated), mean_of(100 * covered, 0)]


if __name__ == "__main__":
    main()
