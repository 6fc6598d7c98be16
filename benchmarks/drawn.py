"""Drawn forms on a simulated pool of 500 items, over HTTP."""

import statistics
from collections import Counter

import numpy as np

from benchmarks.adaptive import CUT, figure
from benchmarks.live import measure, served
from benchmarks.timing import table
from tests.support.api import BANK
from tests.support.drawn import draw, sit_drawn
from tests.support.pools import QUOTAS, REFERENCE, as_bank, ids_of, pool500

FORMS, BLUEPRINT = 2000, {domain: 2 * count for domain, count in QUOTAS.items()}
SECONDS, MOST_PER_SECOND = 2, 20_000


def quality(server, pool, content):
    forms = [[i["item_id"] for i in draw(server, f"r{at}")["items"]] for at in range(FORMS)]
    broken = sum(
        Counter(map(content.domains.get, form)) != BLUEPRINT
        or any(one in form and other in form for one, other in content.enemies)
        for form in map(set, forms)
    )
    chances = dict(zip(ids_of(pool), pool.expected_scores(np.array([CUT]))[:, 0], strict=True))
    spread = np.ptp([sum(map(chances.get, form)) for form in forms])
    most = max(Counter(item for form in forms for item in form).values()) / FORMS
    figure(f"Of {FORMS:,} forms of 60, those that break a rule", broken, 0, not broken)
    figure("The range of their expected scores at the cut", f"{spread:.3f}", 0.25, spread <= 0.25)
    figure("Their largest exposure", f"{most:.3f}", 0.25, most <= 0.25)


def rates(server):
    """Every draw is a new sitting's, and so is stored. Each names a candidate to look up."""
    key, (sitting, _) = server.create_key("score"), sit_drawn(server, "r", lambda *_: 1)
    rounds = []
    for turn in range(3):
        names = (f"{turn}-{at}" for at in range(SECONDS * MOST_PER_SECOND))
        loads = {
            "forms/drawn/draws": [{"record_id": name, "examinee_id": name} for name in names],
            "score": [{"form_id": "drawn", "responses": sitting["responses"]}],
        }
        rounds.append(
            [
                measure(f"{server.url}{BANK}/{path}", bodies, key, SECONDS).per_second
                for path, bodies in loads.items()
            ]
        )
    ours, scores = map(statistics.median, zip(*rounds, strict=True))
    figure("Draws", f"{ours:,.0f}/s", f"a quarter of /score's {scores:,.0f}/s", ours >= scores / 4)


def run(options):
    if not REFERENCE.is_dir():
        print("\nThe reference pool is not beside this checkout, so there is nothing to measure.")
        return
    table("Drawn forms", "Figure", "ogive", "Target", "")
    pool, content = pool500()
    items, version = as_bank(pool, content)
    with served() as server:
        server.create_bank(items)
        rules = {"length": 60, "blueprint": BLUEPRINT}
        server.put(f"{BANK}/forms/drawn", {"items": ids_of(pool), "drawn": rules})
        reporting = {"cuts": [{"label": "pass", "theta": CUT}]}
        server.post(f"{BANK}/versions", version | {"reporting": reporting})
        quality(server, pool, content)
        rates(server)
