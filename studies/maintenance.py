"""DIF and item fit on simulated banks of standard and DOMC items."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from ogive.engine import MODELS, Population, calibrate, simulate
from ogive.engine.analysis.dif.detection import Flagging, dif, drift
from ogive.engine.analysis.false_discovery import q_values
from ogive.engine.analysis.fit.statistics import item_fit
from ogive.engine.arrays import Floats
from ogive.engine.curves import RowFinder
from ogive.engine.simulation import Simulated
from studies.cohorts import changed, cohort, ids, joined, mixed_bank
from studies.reporting import arguments, print_table

GROUP = 1000


class TwoGroups:
    """For the second group, which is half an SD abler, 6 items of 40 are 0.5 harder.

    Each test gives the share of those that it finds, and the share of its finds that are false.
    """

    def __init__(self, model: str, seed: int) -> None:
        self.model, self.bank = model, mixed_bank(model, 40, seed)
        self.harder = np.random.default_rng(seed).choice(ids(self.bank), 6, replace=False).tolist()
        later = replace(changed(self.bank, self.harder, 0.5), population=Population(mean=0.5))
        self.first = simulate(self.bank, GROUP, 2 * seed)
        self.second = simulate(later, GROUP, 2 * seed + 1)

    def between_groups(self) -> tuple[float, float]:
        both = joined(self.first.responses, self.second.responses)
        fitted = calibrate(both, self.model, standard_errors=False).parameters
        return self._rates(dif(fitted, both, ["first"] * GROUP + ["second"] * GROUP).flagged)

    def against_a_version(self) -> tuple[float, float]:
        fitted = calibrate(self.first.responses, self.model, standard_errors=False).parameters
        sizes = dict.fromkeys(ids(fitted), GROUP)
        return self._rates(drift(fitted, self.second.responses, calibrated_on=sizes).flagged)

    def oracle(self) -> tuple[float, float]:
        """A Wald test between the groups that is told every ability and every curve's shape."""
        (before, one), (after, other) = map(self._shifts, (self.first, self.second))
        adjusted = q_values(chdtrc(1, (after - before) ** 2 / (one + other)))
        found = np.array(ids(self.bank))[adjusted <= Flagging().false_discovery_rate]
        return self._rates(found.tolist())

    def _shifts(self, group: Simulated) -> tuple[Floats, Floats]:
        """How much harder each item is than the bank says, and the variance of that."""
        bank, responses = self.bank, group.responses
        rows = RowFinder(bank.index, responses.items).rows(responses)
        categories = bank.index.categories
        own, item = bank.functions.take(categories.curve[rows]), bank.index.row_item[rows]
        observed = own.categories.rows(categories.rank[rows])
        theta, shifts = group.theta.repeat(responses.lengths), np.zeros(len(bank.items))
        for _ in range(6):  # steps of Fisher's scoring
            logs, slopes, _ = (x[:, 0] for x in own.derivatives((theta - shifts[item])[:, None]))
            variances = 1 / np.bincount(item, own.categories.covariance(logs, slopes, slopes))
            shifts -= (variances * np.bincount(item, slopes[observed])).clip(-0.5, 0.5)
        return shifts, variances

    def _rates(self, found: Collection[str]) -> tuple[float, float]:
        true = len(set(found) & set(self.harder))
        return true / len(self.harder), (len(found) - true) / max(len(found), 1)


def false_alarms(model: str, seed: int) -> int:
    """Items and pairs flagged on data that follow the model, over four sizes of study."""
    flags = 0
    for items, examinees in ((5, 200), (5, 5000), (40, 200), (40, 5000)):
        responses = cohort(mixed_bank(model, items, seed), examinees, seed)
        fit = calibrate(responses, model, standard_errors=False)
        flags += len(list(item_fit(fit.parameters, responses).warnings()))
    return flags


def main(argv: Sequence[str] | None = None) -> None:
    options = arguments(__doc__, plots=False).parse_args(argv)
    seeds = range(options.seed, options.seed + options.replications)
    finding = []
    for model in MODELS:
        banks = (TwoGroups(model, seed) for seed in seeds)
        rates = [(each.between_groups(), each.against_a_version(), each.oracle()) for each in banks]
        cells = [f"{power:.2f} ({false:.1%})" for power, false in np.mean(rates, axis=0)]
        finding.append([model, *cells, sum(false_alarms(model, seed) for seed in seeds[::5])])
    header = ["Model", "Between groups", "Against a version", "Oracle", "False alarms of item fit"]
    print_table("Items 0.5 harder: power (false discoveries)", header, finding)


if __name__ == "__main__":
    main()
