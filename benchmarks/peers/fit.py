"""Runs in the peers' own environment: python fit.py TASK FOLDER. Prints JSON."""

import json
import sys
import time
from pathlib import Path

import numpy as np

task, folder = sys.argv[1], Path(sys.argv[2])
correct = np.load(folder / "correct.npy")


def best_of(work):
    result, times = work(), []
    while len(times) < 2 or (sum(times) < 2 and len(times) < 50):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times), result


def fit_with_mirt(accelerate="squarem"):
    import mirt

    options = {"n_quadpts": 61, "accelerate": accelerate, "compute_standard_errors": False}
    return mirt.fit_mirt(correct, "2PL", **options)


if task == "theta-irt":
    import theta

    def fit_with_theta():
        model = theta.fit(correct, "2PL", n_points=61)
        return {"a": np.asarray(model.a), "b": np.asarray(model.b)}

    seconds, found = best_of(fit_with_theta)
else:
    tries = (best_of(lambda way=way: fit_with_mirt(way)) for way in ("squarem", "none"))
    seconds, fit = (
        min(tries, key=lambda tried: tried[0]) if task == "mirt" else (None, fit_with_mirt())
    )
    found = {"a": fit.model.parameters["discrimination"], "b": fit.model.parameters["difficulty"]}
if task == "mirt-eap":
    import mirt

    seconds, scores = best_of(lambda: mirt.fscores(fit, correct, "EAP"))
    found["theta"] = scores.theta

print(json.dumps({"seconds": seconds} | {name: np.ravel(x).tolist() for name, x in found.items()}))
