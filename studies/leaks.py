"""Links under a leak: the cut's bias in simulated cohorts, and false alarms on real tests.

A first cohort sets a cut on a form of 60 items. A second, 0.2 SD abler, takes 20 of those as
anchors with 40 new items, and some of it knows anchors beforehand. The cut's error is how far it
lies on the second form, in raw points, from where the true curves put the same standard.

The folder holds real tests as NAME.csv, with a row for each examinee and a column of points for
each item. Each is split at random: one half is calibrated on some of the items, and the other half
is linked to it on all of them.
"""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from ogive.engine import EngineError, Fit, Item, Parameters, Responses, calibrate, simulate
from ogive.engine.analysis.linking import link as linking
from ogive.engine.analysis.linking.design import Design, cohorts_of
from ogive.engine.analysis.linking.error import Standard, link_error
from ogive.engine.arrays import Mask
from ogive.engine.responses import codes_of
from ogive.engine.simulation import domc_paper_design, standard_bank
from studies.cohorts import cohort, ids
from studies.domc_replay import Decisions
from studies.reporting import arguments, print_table

MODELS = ("rasch", "cllm", "2pl", "lpe")  # the LPE's items are DOMC
SIZES = (300, 1000)
LEAKS = ((0.0, 0), (0.1, 12), (0.1, 20), (0.3, 12), (0.3, 20))  # who knows how many anchors
# Then also the chance of recalling an item, and how much more often the weak are knowers.
OTHER_LEAKS = (
    *((0.3, 20, 1, 1), (0.6, 20), (0.03, 20), (0.3, 4)),
    *((0.2, 14, 0.9), (0.2, 20, 0.9), (0.2, 14, 0.7), (0.2, 20, 0.7)),
)
MISFITS = ("guessing", "testlets", "two abilities", "DIF", "random answers", "short of time")
LENGTH, ANCHORS, GROWTH = 60, 20, 0.2
REAL = (
    *("credential_form1_with_pretest", "czmatura2019_math", "czmatura2019_points", "hci", "lsat7"),
    *("mars_ib", "pisa2012_us_math", "sat12", "timss2011_g8_aus_twn"),
    *(f"timss2011_g8_us_booklet{number}" for number in (1, 2, 5, 6)),
)


def leaked(
    responses: Responses, knowers: Mask, items: Sequence[str], recall: float = 1.0
) -> Responses:
    """Give the knowers full marks on these items, each with the chance `recall`."""
    is_known = np.array([item.id in items for item in responses.items])[responses.item]
    is_known &= knowers[responses.record]
    is_known &= np.random.default_rng(len(items)).random(len(is_known)) < recall
    full = codes_of([item.scores[-1] for item in responses.items])[responses.item]
    return replace(responses, outcome=np.where(is_known, full, responses.outcome))


def plain_link(responses: Responses, base: Parameters, **options: object) -> Fit:
    """The link as it would be if it never looked for a leak."""
    with patch.object(linking, "find_leak", return_value=None):
        return linking.calibrate_linked(responses, base, **options)[0]


def raw_score(parameters: Parameters, form: Sequence[str], theta: float) -> float:
    own = parameters.only(form)
    return float(own.index.probability @ own.expected_scores(np.array([theta]))[:, 0])


@dataclass(frozen=True)
class Outcome:
    error: float
    link_se: float
    mean: float  # of the cohort, less the true one
    share: float | None
    named: list[str]
    drifted: int


class TwoYears:
    """A bank, and its first year's calibration with a cut at the first cohort's mean."""

    def __init__(self, model: str, size: int, seed: int) -> None:
        self.size, self.seed, self.rng = size, seed, np.random.default_rng([2, seed])
        self.bank = _domc_bank(seed) if model == "lpe" else standard_bank(model, 100, seed)
        items = self.rng.permutation(ids(self.bank)).tolist()
        self.old, self.new = items[:LENGTH], items[LENGTH - ANCHORS :]
        self.anchors = self.new[:ANCHORS]
        first = cohort(self.bank, size, 2 * seed, forms=[self.old])
        self.first = calibrate(first, model, standard_errors=False)
        self.design, self.base = Design(cohorts_of(self.first, first)), self.first.parameters
        passing = raw_score(self.bank, self.old, 0)
        self.cut = brentq(lambda theta: raw_score(self.base, self.old, theta) - passing, -3, 3)
        self.options = {"calibrated_on": dict.fromkeys(self.old, size), "standard_errors": False}
        self.second = simulate(
            self.bank, size, 2 * seed + 1, [self.new], self.rng.normal(GROWTH, 1, size)
        )

    def responses(
        self, share: float, known: int, recall: float = 1.0, weakness: float = 0.0
    ) -> Responses:
        """With `weakness`, the knowers are more often the weak."""
        order = np.argsort(weakness * self.second.theta + self.rng.normal(size=self.size))
        knowers = np.isin(np.arange(self.size), order[: round(share * self.size)])
        return leaked(self.second.responses, knowers, self.anchors[:known], recall)

    def error(self, fit: Fit) -> float:
        return raw_score(fit.parameters, self.new, self.cut) - raw_score(self.bank, self.new, 0)

    def plain_error(self, responses: Responses) -> float:
        try:
            return self.error(plain_link(responses, self.base, **self.options))
        except EngineError:  # a large leak can break it
            return np.nan

    def link(self, responses: Responses) -> Outcome:
        fit, link = linking.calibrate_linked(responses, self.base, **self.options)
        if leak := link.leak:
            responses = responses.without(leak.left_out.repeat(responses.lengths))
        curves = self.base.only(set(self.old) - set(self.new)).curves() + fit.curves()
        both = Parameters.from_curves(
            self.base.model.name, self.base.population, self.bank.items, curves
        )
        chain = [self.design, Design(cohorts_of(fit, responses), link.anchors)]
        return Outcome(
            self.error(fit),
            link_error(both, self.new, Standard(self.cut, self.old, 1), chain),
            fit.parameters.population.mean - self.cut - GROWTH,
            leak and leak.share,
            leak.items if leak else [],
            len(link.drifted),
        )


def _domc_bank(seed: int) -> Parameters:
    """100 items of the DOMC paper's kinds, from two of its banks."""
    banks = [domc_paper_design(2 * seed + n)[0] for n in range(2)]
    chosen = np.random.default_rng(seed).permutation(83)[:50]
    items, curves = [], []
    for prefix, whole in zip("ab", banks, strict=True):
        bank = whole.only(whole.items[at].id for at in chosen)
        items += [replace(item, id=prefix + item.id) for item in bank.items]
        curves += [curve | {"item_id": prefix + curve["item_id"]} for curve in bank.curves()]
    return Parameters.from_curves("lpe", banks[0].population, items, curves)


def simulated_rows(
    model: str, size: int, seeds: range, leaks: Sequence[tuple[float, ...]]
) -> Iterator[list[object]]:
    years = [TwoYears(model, size, seed) for seed in seeds]
    for share, known, *manner in leaks:
        data = [each.responses(share, int(known), *manner) for each in years]
        found = [each.link(own) for each, own in zip(years, data, strict=True)]
        plain = [
            each.plain_error(own) if result.share else result.error
            for each, own, result in zip(years, data, found, strict=True)
        ]
        errors, stated = np.array([(each.error, each.link_se) for each in found]).T
        shares = [each.share for each in found if each.share]
        named = [
            np.isin(result.named, each.anchors[: int(known)])
            for each, result in zip(years, found, strict=True)
            if result.share
        ]
        yield [
            *(model, size, f"{share:.0%} know {known}" + "".join(f", {x}" for x in manner)),
            float(np.nanmean(plain)),
            f"{errors.mean():z.2f} ± {errors.std(ddof=1) / len(errors) ** 0.5:.2f}",
            *(float(np.sqrt(np.mean(errors**2))), float(stated.mean())),
            f"{len(shares)} of {len(found)}",
            float(np.mean(shares)) if shares else None,
            f"{np.mean([x.sum() for x in named]):.1f} + {np.mean([(~x).sum() for x in named]):.1f}"
            if named
            else None,
            float(np.mean([each.mean for each in found])),
            float(np.mean([each.drifted for each in found])),
        ]


def real_tests(folder: Path) -> Iterator[tuple[str, Responses]]:
    for name in REAL:
        with (folder / f"{name}.csv").open(newline="") as file:
            header, *rows = csv.reader(file)
        columns = [at for at, text in enumerate(header) if at and not text.startswith("attrib")]
        points = np.array([[float(row[at] or "nan") for at in columns] for row in rows])
        items = [
            Item(header[at], scores=tuple(sorted({0, *map(int, own[~np.isnan(own)])})))
            for at, own in zip(columns, points.T, strict=True)
        ]
        yield name, Responses.from_matrix(points, items=items)
    medical = Decisions.read(folder / "as-found")
    yield "medical", Responses.from_matrix(~medical.is_wrong.any(axis=2))
    everyone = np.arange(len(medical.is_wrong))
    shuffles = medical.shuffles(len(everyone), np.random.default_rng(0))
    yield "medical, replayed as DOMC", medical.replay(everyone, shuffles)
    yield "pie", _long_file(folder / "as-found" / "pie.csv")


def _long_file(path: Path) -> Responses:
    with path.open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["score"] != "NA"]
    record = np.unique([row["student"] + row["time"] for row in rows], return_inverse=True)[1]
    item = np.unique([row["task"] for row in rows], return_inverse=True)[1]
    points = np.full((record.max() + 1, item.max() + 1), np.nan)
    points[record, item] = [float(row["score"]) for row in rows]
    # Two of the tasks were only ever given by themselves, so nothing links them to the rest.
    return Responses.from_matrix(points[np.isfinite(points).sum(axis=1) > 2])


def misfitting(kind: str, size: int, rng: np.random.Generator) -> Responses:
    """Simulate an honest test that follows no model."""
    theta, place = rng.normal(size=(size, 1)) + np.zeros(LENGTH), np.arange(LENGTH)
    some = rng.random((size, 1))
    if kind == "testlets":
        theta += 1.2 * rng.normal(size=(size, LENGTH // 6)).repeat(6, axis=1)
    if kind == "two abilities":
        theta[:, :ANCHORS] = (theta[:, :ANCHORS] + rng.normal(size=(size, 1))) / 2**0.5
    if kind == "DIF":
        theta += (some < 0.25) * rng.normal(-0.7, 0.7, LENGTH)
    chances = expit(rng.lognormal(0, 0.35, LENGTH) * (theta - rng.normal(-0.4, 0.9, LENGTH)))
    if kind == "guessing":
        chances = 0.25 + 0.75 * chances
    if kind == "random answers":
        chances[some[:, 0] < 0.1] = 0.25
    if kind == "short of time":
        chances[(some < 0.25) & (place > rng.integers(ANCHORS, LENGTH, (size, 1)))] = 0.2
    return Responses.from_matrix(rng.random(chances.shape) < chances)


def reports_a_leak(responses: Responses, model: str, rng: np.random.Generator) -> bool | None:
    """Link one half to the other. The anchors are a third or more, scattered, in a run or first."""
    first, second = map(np.sort, np.array_split(rng.permutation(len(responses)), 2))
    items = [item.id for item in responses.items]
    count = max(round(len(items) * rng.choice([1 / 3, 1 / 2, 0.9])), 5)
    orders = rng.permutation(items), np.roll(items, rng.integers(len(items))), items
    order = orders[rng.integers(3)]
    try:
        base = calibrate(responses.take(first).only(order[:count]), model, standard_errors=False)
        by_item = base.parameters.index.per_item(base.responses.astype(float))
        sizes = dict(zip(ids(base.parameters), by_item.astype(int).tolist(), strict=True))
        _, link = linking.calibrate_linked(
            responses.take(second), base.parameters, calibrated_on=sizes, standard_errors=False
        )
    except EngineError:  # as when a run of a sparse test's items falls apart
        return None
    return link.leak is not None


def false_alarms(
    tests: Iterable[tuple[str, Responses]], models: Sequence[str], links: int, seed: int
) -> Iterator[list[object]]:
    for name, responses in tests:
        rng, cells = np.random.default_rng(seed), []
        for model in models:
            found = [reports_a_leak(responses, model, rng) for _ in range(links)]
            cells.append(f"{found.count(True)} of {links - found.count(None)}")
        yield [name, len(responses), *cells]


def main(argv: Sequence[str] | None = None) -> None:
    parser = arguments(__doc__, replications=30, plots=False)
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parts = parser.add_mutually_exclusive_group()
    parts.add_argument("--other", action="store_true", help="simulate harder leaks")
    parts.add_argument("--misfit", action="store_true", help="split simulated tests that misfit")
    parts.add_argument("--real", type=Path, metavar="FOLDER", help="split real tests")
    options = parser.parse_args(argv)
    if options.real or options.misfit:
        rng, kinds = np.random.default_rng(options.seed), product(MISFITS, options.sizes)
        simulated = ((kind, misfitting(kind, 2 * size, rng)) for kind, size in kinds)
        tests = real_tests(options.real) if options.real else simulated
        rows = false_alarms(tests, options.models, options.replications, options.seed)
        print_table("Links that reported a leak", ["Test", "Examinees", *options.models], rows)
        return
    seeds = range(options.seed, options.seed + options.replications)
    header = ["Model", "N", "Leak", "Plain bias", "Bias", "RMSE", "link_se", "Found", "Share"]
    print_table(
        "The cut's error in raw points",
        [*header, "Items named, rightly + wrongly", "Error of the mean", "Drifted"],
        (
            row
            for model, size in product(options.models, options.sizes)
            for row in simulated_rows(model, size, seeds, OTHER_LEAKS if options.other else LEAKS)
        ),
    )


if __name__ == "__main__":
    main()
