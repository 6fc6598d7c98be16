"""How often the security check names anyone in a simulated honest exam, and finds a planted copier.

No exam follows the check's own model. Candidates have a second ability that the model lacks, or
guess, and how they spread over the wrong options is arbitrary. Centres are assigned at random.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ogive.engine import Outcome, Parameters, Responses
from ogive.engine.adaptive.exposure import set_eligibility
from ogive.engine.adaptive.form import AdaptiveForm, StopCheck
from ogive.engine.adaptive.rules import Rules
from ogive.engine.adaptive.simulation import administer
from ogive.engine.adaptive.stopping import Stopping
from ogive.engine.analysis.security.alike_groups import find_groups
from ogive.engine.analysis.security.answers import NO_OPTION, answers_of, comparable
from ogive.engine.analysis.security.crowds import fit_beside_crowds
from ogive.engine.analysis.security.nominal import Nominal
from ogive.engine.analysis.security.similarity import find_pairs
from ogive.engine.arrays import Indices
from ogive.engine.pool import PoolContent
from ogive.engine.simulation import domc_paper_design, simulate, standard_bank
from studies.reporting import arguments, print_table

CENTRE = 20  # candidates
CROWD = 0.15  # of the candidates
SHARES_COPIED = 0.4, 0.6, 0.8, 1.0


class Exam(NamedTuple):
    responses: Responses
    options: Indices

    def model(self) -> Nominal:
        return fit_beside_crowds(answers_of(*self, comparable(*self)))


def marks_only(responses: Responses) -> Exam:
    return Exam(responses, np.full(len(responses.item), NO_OPTION))


def with_options(responses: Responses, seed: int) -> Exam:
    """Give each wrong answer one of three options, whose appeal varies by item and ability."""
    rng, item = np.random.default_rng(seed), responses.item
    share_right = np.bincount(responses.record, responses.points) / responses.lengths
    appeal, slope = rng.normal(size=(2, len(responses.items), 3))
    utility = appeal[item] + 3 * slope[item] * (share_right[responses.record, None] - 0.6)
    wrong = 1 + (utility + rng.gumbel(size=utility.shape)).argmax(axis=1)
    keys = rng.integers(4, size=len(responses.items))
    return Exam(responses, (keys[item] + np.where(responses.points, 0, wrong)) % 4)


def fixed(size: int, items: int, seed: int) -> Exam:
    return with_options(simulate(standard_bank("3pl", items, seed), size, seed).responses, seed)


def marked(model: str, size: int, items: int, seed: int) -> Exam:
    return marks_only(simulate(standard_bank(model, items, seed), size, seed).responses)


def two_abilities(size: int, items: int, seed: int) -> Exam:
    """Half of the items draw on a second ability, which correlates 0.8 with the first."""
    bank = standard_bank("3pl", items, seed)
    theta = np.random.default_rng(seed).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], size)
    first, second = (simulate(bank, size, seed, theta=own).responses for own in theta.T)
    outcome = np.where(first.item % 2, first.outcome, second.outcome)
    return with_options(replace(first, outcome=outcome), seed)


def hurried(size: int, items: int, seed: int) -> Exam:
    """A fifth run short of time. Half leave the rest, and half fill it in with one option."""
    (responses, options), rng = fixed(size, items, seed), np.random.default_rng(seed)
    stop = np.where(rng.random(size) < 0.2, rng.integers(items // 2, items, size), items)
    is_late, fills = responses.item >= stop[responses.record], responses.record % 2 == 0
    keys = np.zeros(items, int)
    keys[responses.item[responses.points > 0]] = options[responses.points > 0]
    late = np.where(fills, keys[responses.item] == 2, Outcome.NOT_REACHED)
    outcome = np.where(is_late, late, responses.outcome).astype(np.uint8)
    return Exam(replace(responses, outcome=outcome), np.where(is_late, 2, options))


def drawn(size: int, items: int, seed: int) -> Exam:
    """Each candidate has their own items, from a pool of three times as many."""
    bank, rng = standard_bank("3pl", 3 * items, seed), np.random.default_rng(seed)
    ids = [item.id for item in bank.items]
    forms = [rng.choice(ids, items, replace=False).tolist() for _ in range(size)]
    return with_options(simulate(bank, size, seed, forms).responses, seed)


def domc(size: int, seed: int) -> Exam:
    bank, forms = domc_paper_design(seed)
    return marks_only(simulate(bank, size, seed, forms).responses)


def adaptive(bank: Parameters, rules: Rules, size: int, seed: int) -> Responses:
    ids, rng = [item.id for item in bank.items], np.random.default_rng(seed)
    stopping = StopCheck(Stopping(bank, rules, ()), bank.items)
    form = AdaptiveForm(stopping, ids, set(ids), (), PoolContent())
    if rules.max_exposure:
        set_eligibility(form)
    return administer(form, rng.normal(size=size), rng).responses(bank)


def adaptive_choice(rules: Rules, size: int, seed: int) -> Exam:
    return with_options(adaptive(standard_bank("3pl", 300, seed), rules, size, seed), seed)


def adaptive_marks(size: int, seed: int) -> Exam:
    return marks_only(adaptive(standard_bank("2pl", 300, seed), Rules(60, 60), size, seed))


def adaptive_domc(size: int, seed: int) -> Exam:
    return marks_only(adaptive(domc_paper_design(seed)[0], Rules(40, 40), size, seed))


EXAMS: dict[str, Callable[[int], Exam]] = {
    "Multiple choice, 80 × 60": partial(fixed, 80, 60),
    "Multiple choice, 1,000 × 60": partial(fixed, 1000, 60),
    "Multiple choice, 1,000 × 170": partial(fixed, 1000, 170),
    "Two abilities, 1,000 × 170": partial(two_abilities, 1000, 170),
    "Short of time, 1,000 × 60": partial(hurried, 1000, 60),
    "Right or wrong with guessing, 1,000 × 100": partial(marked, "3pl", 1000, 100),
    "Partial credit, 1,000 × 40": partial(marked, "gpcm", 1000, 40),
    "Drawn, 1,000 × 60 of 180": partial(drawn, 1000, 60),
    "DOMC on two forms, 80 × 59": partial(domc, 80),
    "DOMC on two forms, 648 × 59": partial(domc, 648),
    "Adaptive, 1,000 × 40 of 300": partial(adaptive_choice, Rules(40, 40), 1000),
    "Adaptive to an SE of 0.3, 200 × 20 to 60": partial(adaptive_choice, Rules(20, 60, 0.3), 200),
    "Adaptive, right or wrong, 1,000 × 60": partial(adaptive_marks, 1000),
    "Adaptive DOMC, 648 × 40 of 83": partial(adaptive_domc, 648),
}


def copy(exam: Exam, copier: int, source: int, share: float, rng: np.random.Generator) -> None:
    """Have one record take another's answers to a share of the items that both had."""
    responses = exam.responses
    ours, theirs = (np.arange(*responses.offsets[at : at + 2]) for at in (copier, source))
    _, here, there = np.intersect1d(responses.item[ours], responses.item[theirs], True, True)
    copied = rng.permutation(len(here))[: round(share * len(here))]
    for values in (responses.outcome, exam.options):
        values[ours[here[copied]]] = values[theirs[there[copied]]]


def false_alarms(exam: Exam) -> tuple[bool, bool]:
    """Whether the check names any pair, and whether any centre stands out."""
    model, people = exam.model(), np.arange(len(exam.responses))
    groups = find_groups(model, [str(at // CENTRE) for at in people], people)
    return bool(find_pairs(model, people).pairs), any(group.stands_out for group in groups)


def shares_found(exam: Exam, rng: np.random.Generator) -> list[float]:
    """Plant two copiers of each share, each with a source on their form, and count those named."""
    planted = [(4 * at, 4 * at + 2) for at in range(2 * len(SHARES_COPIED))]
    for pair, share in zip(planted, np.repeat(SHARES_COPIED, 2), strict=True):
        copy(exam, *pair, share, rng)
    named = {p.records for p in find_pairs(exam.model(), np.arange(len(exam.responses))).pairs}
    return list(np.reshape([pair in named for pair in planted], (-1, 2)).mean(axis=1))


def with_crowd(exam: Exam, share: float, rng: np.random.Generator) -> tuple[float, bool]:
    """Have a crowd copy one sheet. Give the share of it that is named, and if anyone else is."""
    crowd = round(CROWD * len(exam.responses))
    for copier in range(1, crowd):
        copy(exam, copier, 0, share, rng)
    pairs = find_pairs(exam.model(), np.arange(len(exam.responses))).pairs
    named = np.unique([pair.records for pair in pairs])
    return np.count_nonzero(named < crowd) / crowd, bool((named >= crowd).any())


def main(argv: Sequence[str] | None = None) -> None:
    options = arguments(__doc__, plots=False).parse_args(argv)
    seeds = range(options.seed * options.replications, (options.seed + 1) * options.replications)

    def percentages(make: Callable[[int], Exam]) -> list[float]:
        alarms = [false_alarms(make(seed)) for seed in seeds]
        found = [shares_found(make(seed), np.random.default_rng(seed)) for seed in seeds[::4]]
        return [*100 * np.mean(alarms, axis=0), *100 * np.mean(found, axis=0)]

    header = ["Exam", "Names anyone", "A centre stands out"]
    header += [f"Finds {share:.0%} copied" for share in SHARES_COPIED]
    rows = ([name, *percentages(make)] for name, make in EXAMS.items())
    print_table("The security check on simulated exams, in %", header, rows, decimals=0)

    def of_crowds(size: int, share: float) -> list[float]:
        rng = np.random.default_rng(options.seed)
        return [
            *100 * np.mean([with_crowd(fixed(size, 100, x), share, rng) for x in seeds[::4]], 0)
        ]

    header = ["Candidates", "Share copied", "Of the crowd named", "Names anyone else"]
    rows = ([n, f"{x:.0%}", *of_crowds(n, x)] for n in (80, 400) for x in (0.5, 0.9))
    print_table(f"When {CROWD:.0%} copy one sheet of 100 items, in %", header, rows, decimals=0)


if __name__ == "__main__":
    main()
