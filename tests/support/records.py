"""Small simulated CLLM data, as JSON records."""

import numpy as np

from tests.support.api import answered

DIFFICULTIES = dict(zip("abcdef", np.linspace(-1, 1, 6).tolist(), strict=True))


def simulated(count, prefix="r", items=DIFFICULTIES, **fields):
    random = np.random.default_rng(count)
    ability = random.normal(size=(count, 1))
    wrong = np.exp(-np.exp(ability - [DIFFICULTIES[item] for item in items]))
    rows = (random.random(wrong.shape) > wrong).tolist()
    return [
        {
            "id": f"{prefix}{n}",
            "responses": answered(**dict(zip(items, row, strict=True))),
            **fields,
        }
        for n, row in enumerate(rows)
    ]


SCALE = {"slope": 100, "intercept": 500, "min": 200, "max": 800}
PASS_AT_520 = {"scale": SCALE, "cuts": [{"label": "pass", "scale_score": 520}], "min_items": 6}
