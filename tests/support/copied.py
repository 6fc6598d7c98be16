"""A simulated exam with copying and a leak planted in it."""

import numpy as np

from tests.support.api import BANK

ITEMS = [f"q{number}" for number in range(100)]
DIFFICULTIES = dict(zip(ITEMS, np.tile(np.linspace(-1.5, 1.5, 10), 10).tolist(), strict=True))
EXPOSED = ITEMS[::3]
SCALE = {"slope": 100, "intercept": 500}
REPORTING = {"scale": SCALE, "cuts": [{"label": "pass", "scale_score": 450}]}


def records(count=80, centre="Annex"):
    """r0 and r1 are a pair, and r2 to r4 a cluster, all in `centre`. r79 knew the exposed items."""
    rng = np.random.default_rng(7)
    theta = rng.normal(size=count)
    theta[:5], theta[79] = 0, -1.3
    is_right = theta[:, None] + rng.logistic(size=(count, 100)) > [*DIFFICULTIES.values()]
    is_right[79, ::3] = True
    keys = np.arange(100) % 4
    chosen = (keys + np.where(is_right, 0, rng.integers(1, 4, is_right.shape))) % 4
    for copier, source in (1, 0), (3, 2), (4, 2):
        chosen[copier, 10:] = chosen[source, 10:]
    return [
        {
            "id": f"r{at}",
            "examinee_id": f"person-{at}",
            "form_id": "A",
            "attributes": {"centre": f"Hall {at // 8}" if at >= 8 else centre},
            "responses": [
                {"item_id": item, "answer": "ABCD"[option]}
                for item, option in zip(ITEMS, own, strict=True)
            ],
        }
        for at, own in enumerate(chosen)
    ]


def store(api, sent=None):
    api.create_bank({"id": item, "answer_keys": ["ABCD"[at % 4]]} for at, item in enumerate(ITEMS))
    api.put(f"{BANK}/forms/A", {"items": ITEMS})
    return api.post(f"{BANK}/records", {"records": sent or records()})


def publish(api, difficulties=DIFFICULTIES):
    api.import_version(difficulties, "rasch", reporting=REPORTING)


def check(api, **request):
    return api.run_job("security-checks", {"by": "centre", "exposed_items": EXPOSED} | request)
