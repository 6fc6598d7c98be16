"""Pools for adaptive tests and assembly, and sittings made one step at a time."""

import csv
import json
from itertools import combinations

import numpy as np

from ogive.engine import Domc, Item, Parameters, Population, Responses
from ogive.engine.adaptive.form import AdaptiveForm, StopCheck
from ogive.engine.adaptive.stopping import Stopping
from ogive.engine.pool import PoolContent
from ogive.engine.responses import codes_of
from tests.shared_data import SHARED

REFERENCE = SHARED / "reference"
QUOTAS = dict(zip("ABCDE", (9, 8, 6, 4, 3), strict=True))


def pool500():
    """A simulated 3PL pool, with five domains and 100 pairs of enemies."""
    with (REFERENCE / "pool500.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    curves = [{"item_id": row["item_id"]} | {n: float(row[n]) for n in "abc"} for row in rows]
    items = [Item(row["item_id"]) for row in rows]
    enemies = [
        (one["item_id"], other["item_id"])
        for one, other in combinations([row for row in rows if row["enemy_pair"]], 2)
        if one["enemy_pair"] == other["enemy_pair"]
    ]
    content = PoolContent({row["item_id"]: row["domain"] for row in rows}, enemies)
    return Parameters.from_curves("3pl", Population(), items, curves), content


def catr_sittings():
    return json.loads((REFERENCE / "catr.json").read_text())


def mixed_pool(size=90):
    """Simulated DOMC, partial-credit, 3PL and CLLM items in three domains, with ten enemy pairs."""
    rng, items, curves = np.random.default_rng(size), [], []
    for at in range(size):
        name, a, b = f"m{at:03}", rng.lognormal(0.2, 0.25), rng.normal(0, 1)
        shape, rows = [
            (
                {"domc": Domc(1, 4)},
                [{"scheduled_options": k, "b": b + k / 2 - 1} for k in (1, 2, 3, 4)],
            ),
            ({"max_score": 2}, [{"model": "gpcm", "steps": [b - 0.5, b + 0.5]}]),
            ({}, [{"model": "3pl", "b": b, "c": 0.2}]),
            ({}, [{"model": "cllm", "b": b, "a": 0.8}]),
        ][at % 4]
        items.append(Item(name, **shape))
        curves += [{"item_id": name, "model": "2pl", "a": a} | row for row in rows]
    domains = {item.id: "XYZ"[at % 3] for at, item in enumerate(items)}
    enemies = [(items[at].id, items[at + 10].id) for at in range(10)]
    return Parameters.from_curves("2pl", Population(), items, curves), PoolContent(domains, enemies)


def ids_of(parameters):
    return [item.id for item in parameters.items]


def adaptive_form(parameters, rules, content=None, cuts=(), pretest=(), is_shrunk=True):
    ids = ids_of(parameters)
    counted = set(ids) - set(pretest)
    stopping = Stopping(parameters.only(counted), rules, cuts, is_shrunk)
    progress = StopCheck(stopping, parameters.items)
    return AdaptiveForm(progress, ids, counted, pretest, content or PoolContent())


def sitting_of(parameters, answers):
    """One record, from each item's points and scheduled count."""
    ids = ids_of(parameters)
    rows = sorted(
        (ids.index(name), count or 0, points) for name, (points, count) in answers.items()
    )
    item, scheduled, points = np.array(rows, int).reshape(-1, 3).T
    columns = item.astype(np.uint16), scheduled.astype(np.uint8), codes_of(points)
    return Responses(parameters.items, np.array([0, len(rows)]), *columns)


def as_bank(parameters, content):
    """The items and the version, as the service takes them."""
    items = [
        {
            "id": item.id,
            "domain": content.domains.get(item.id),
            "max_score": item.max_score,
            "domc": item.domc and {"keys": item.domc.keys, "options": item.domc.options},
            "enemies": [other for one, other in content.enemies if one == item.id] or None,
        }
        for item in parameters.items
    ]
    version = {"model": parameters.model.name, "population": {"mean": 0, "sd": 1}}
    return items, version | {"curves": parameters.curves()}
