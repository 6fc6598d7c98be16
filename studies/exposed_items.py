"""The test on exposed items, on a real licensure exam whose programme suspected a leak.

The folder holds credential_form1_options.csv with its keys, and credential_form1_suspected.csv
with the items and candidates that the programme suspected. Those are suspicions, and not the truth.
"""

import csv
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

from ogive.engine import Item, Outcome, Responses, calibrate
from ogive.engine.analysis.security.exposed_items import Advantages, find_advantages
from ogive.engine.arrays import Mask
from studies.reporting import print_table

MODELS = ("rasch", "cllm", "2pl")
LEVEL = 0.001


@dataclass(frozen=True, eq=False)
class Licensure:
    responses: Responses
    exposed: list[str]
    groups: dict[str, Mask]

    @classmethod
    def read(cls, folder: Path) -> "Licensure":
        def rows(name: str) -> list[dict[str, str]]:
            with (folder / f"credential_form1_{name}.csv").open(newline="") as file:
                return list(csv.DictReader(file))

        people, keys = rows("options"), {r["item_id"]: r["key"] for r in rows("options.items")}
        chosen = np.array([[row[item] for item in keys] for row in people])
        marked = Responses.from_matrix(chosen == list(keys.values()), items=map(Item, keys))
        outcome = np.where(chosen.ravel() == "", np.uint8(Outcome.OMITTED), marked.outcome)
        items, suspects = (
            [row["id"] for row in rows("suspected") if row["kind"] == kind]
            for kind in ("item", "examinee")
        )
        suspected = np.isin([row["examinee_id"] for row in people], suspects)
        at_home = np.array([row["attributes.country"] == "USA" for row in people])
        groups = {"Educated at home": ~suspected & at_home, "Abroad": ~suspected & ~at_home}
        return cls(replace(marked, outcome=outcome), items, groups | {"Suspected": suspected})

    def test(self, model: str) -> Advantages:
        parameters = calibrate(self.responses, model, standard_errors=False).parameters
        return find_advantages(parameters, self.responses, self.exposed)


def _share(flagged: Mask) -> str:
    low, high = binomtest(int(flagged.sum()), len(flagged)).proportion_ci()
    return f"{flagged.sum()} of {len(flagged):,} ({low:.2%} to {high:.2%})"


def main(argv: Sequence[str] | None = None) -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    data, rows = Licensure.read(parser.parse_args(argv).folder), []
    for model in MODELS:
        found = data.test(model)
        named = data.groups["Suspected"][[each.record for each in found.found]]
        shares = (_share(found.p_values[own] <= LEVEL) for own in data.groups.values())
        rows.append([model, *shares, f"{named.sum()} + {(~named).sum()}"])
    header = ["Model", *data.groups, "Named by a check, suspected + others"]
    print_table(f"Candidates with p ≤ {LEVEL}, and exact 95% intervals", header, rows)


if __name__ == "__main__":
    main()
