"""How often Vuong's tests reject at 5% on simulated data where their null hypothesis is true."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ogive.engine import EngineError, Outcome, Parameters, Responses, calibrate, simulate
from ogive.engine.analysis.comparison.candidates import CandidateModel
from ogive.engine.analysis.comparison.vuong import LEVEL, Expansion, VuongTest, VuongTests
from ogive.engine.calibration.mode import Mode
from ogive.engine.simulation import domc_paper_design, standard_bank
from studies.reporting import arguments, print_table

EXAMINEES, ITEMS, DOMC_ITEMS = 1000, 10, 20


class Null(NamedTuple):
    truth: str
    data: Callable[[int], Responses]
    first: dict[str, Any]
    second: dict[str, Any]


def standard(model: str) -> Callable[[int], Responses]:
    return lambda seed: simulate(standard_bank(model, ITEMS, seed), EXAMINEES, seed).responses


def domc(seed: int, counts_matter: bool = True) -> Responses:
    bank = domc_paper_design(seed)[0]
    bank = bank.only(item.id for item in bank.items[:DOMC_ITEMS])
    if not counts_matter:
        rows = [row | {"model": "2pl", "xi": None} for row in bank.curves()]
        bank = Parameters.from_curves("2pl", bank.population, bank.items, rows)
    return simulate(bank, EXAMINEES, seed).responses


def mirrored(seed: int) -> Responses:
    """Half the records are turned upside down, so the CLLM and its mirror image fit equally ill."""
    bank = standard_bank("cllm", ITEMS, seed)
    responses = simulate(bank, EXAMINEES, seed).responses
    flipped = (np.random.default_rng(seed).random(EXAMINEES) < 0.5).repeat(ITEMS)
    return replace(responses, outcome=responses.outcome ^ flipped * np.uint8(Outcome.RIGHT))


def _choice(model: str, estimator: str = "map", effect: str | None = None) -> dict[str, Any]:
    return {"model": model, "estimator": estimator, "schedule_effect": effect}


def _flat(seed: int) -> Responses:
    return domc(seed, counts_matter=False)


NULLS = [
    Null("rasch", standard("rasch"), _choice("rasch", "ml"), _choice("2pl", "ml")),
    Null("rasch", standard("rasch"), _choice("rasch"), _choice("2pl")),
    Null("2pl", standard("2pl"), _choice("2pl"), _choice("lpe")),
    Null("2pl", standard("2pl"), _choice("2pl"), _choice("3pl")),
    Null("2pl", standard("2pl"), _choice("3pl"), _choice("lpe")),
    Null("lpe, ordered", domc, _choice("lpe", effect="ordered"), _choice("lpe", effect="free")),
    Null("2pl, none", _flat, _choice("2pl", "ml", "none"), _choice("2pl", "ml", "free")),
    Null("2pl, none", _flat, _choice("2pl", effect="free"), _choice("lpe", effect="free")),
    Null("mirrored", mirrored, _choice("cllm", "ml"), _choice("nllm", "ml")),
]


def replicate(null: Null, seed: int) -> VuongTest | None:
    responses, (first, second) = (
        null.data(seed),
        map(CandidateModel.from_options, (null.first, null.second)),
    )
    modes: list[Mode] = []
    try:
        for options in (null.first, null.second):
            calibrate(responses, **options, standard_errors=False, on_mode=modes.append)
    except EngineError:
        return None
    models = [Expansion(mode, lambda: None) for mode in modes]
    relation = first.relation_to(second, responses.items)
    return VuongTests(models, lambda: None).between(0, 1, relation)


def main(argv: Sequence[str] | None = None) -> None:
    options = arguments(__doc__, replications=200, plots=False).parse_args(argv)
    seeds = np.random.default_rng(options.seed).integers(2**32, size=options.replications).tolist()
    rows = []
    for null in NULLS:
        tests = [test for seed in seeds if (test := replicate(null, seed))]
        distinct = sum(test.variance_p is not None and test.variance_p < LEVEL for test in tests)
        preferred = sum(test.preferred is not None for test in tests)
        names = [", ".join(filter(None, each.values())) for each in (null.first, null.second)]
        shares = [100 * count / len(tests) if tests else None for count in (distinct, preferred)]
        rows.append([null.truth, *names, len(seeds) - len(tests), *shares])
    print_table(
        f"In {options.replications} replications of {EXAMINEES:,} examinees",
        ["Data", "First", "Second", "Failed", "Told apart, %", "One preferred, %"],
        rows,
        decimals=1,
    )


if __name__ == "__main__":
    main()
