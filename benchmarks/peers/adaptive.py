"""Runs in the peers' own environment: python adaptive.py FILE. Prints JSON."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from mirt.cat import CATEngine, assemble_parallel_forms
from mirt.models import ThreeParameterLogistic

asked = json.loads(Path(sys.argv[1]).read_text())
a, b, c = np.array(asked["parameters"])
model = ThreeParameterLogistic(n_items=len(a))
model.set_parameters(discrimination=a, difficulty=b, guessing=c)
model._is_fitted = True  # it has no public way to take known parameters as a fit


def seconds_per_decision():
    engine = CATEngine(model, se_threshold=1e-6, max_items=30)
    started = time.perf_counter()
    for answers in asked["answers"]:
        engine.reset()
        for correct in answers:
            engine.select_next_item()
            engine.administer_item(correct)
    return (time.perf_counter() - started) / np.size(asked["answers"])


decision = min(seconds_per_decision() for _ in range(3))
started = time.perf_counter()
# With no target it matches one weighted sum alone, and the forms' curves end far apart.
found = assemble_parallel_forms(
    model,
    3,
    60,
    asked["theta"],
    target_information=asked["target"],
    solver_options={"time_limit": 16},
)
assembly = time.perf_counter() - started
forms = [np.asarray(form.selected_items).tolist() for form in found.forms]
print(json.dumps({"decision": decision, "assembly": assembly, "forms": forms}))
