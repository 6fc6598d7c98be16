"""Runs in the peers' own environment: python fit.py TASK FOLDER. Prints JSON."""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np

task, folder = sys.argv[1], Path(sys.argv[2])
points = np.load(folder / "points.npy")


def best_of(work):
    """A run that takes over 5 s is made once."""
    times = []
    while not times or (sum(times) < 5 and len(times) < 3) or (sum(times) < 2 and len(times) < 50):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def fit_with_mirt(model, accelerate="squarem"):
    import mirt

    warnings.simplefilter("ignore")
    options = {"n_quadpts": 61, "accelerate": accelerate, "compute_standard_errors": False}
    return mirt.fit_mirt(points, model, **options)


def mirts_curves(fit):
    found = fit.model.parameters
    steps = found["steps"] if "steps" in found else found["difficulty"][:, None]
    return {"a": found["discrimination"], "steps": steps}


def mirt():
    """Its GPCM takes items of any number of categories, so it fits mixed tests too."""
    model = "GPCM" if points.max() > 1 else "2PL"
    tries = (best_of(lambda way=way: fit_with_mirt(model, way)) for way in ("squarem", "none"))
    seconds, fit = min(tries, key=lambda tried: tried[0])
    return seconds, mirts_curves(fit)


def mirt_eap():
    from mirt import fscores

    fit = fit_with_mirt("2PL")
    seconds, scores = best_of(lambda: fscores(fit, points, "EAP"))
    return seconds, mirts_curves(fit) | {"theta": np.ravel(scores.theta)}


def theta_irt():
    import theta

    def fit():
        model = theta.fit(points, "2PL", n_points=61)
        return {"a": np.ravel(model.a), "steps": np.ravel(model.b)[:, None]}

    return best_of(fit)


def fast_mlsirm():
    """The faster of its two routes to the 2PL, each stopped where mirt stops."""
    from fast_mlsirm import FitConfig, fit, fit_2pl

    def general():
        config = FitConfig(model="ULS2PLM", estimator="mmle", tolerance=1e-4)
        found = fit(points, np.zeros(points.shape[1], int), config=config).params
        return np.exp(found.alpha), found.b

    def special():
        found = fit_2pl(points, 1, q=41, max_iter=500, tol=1e-4, xi_points=1, xi_seed=0)
        return np.ravel(found.loading), found.intercept

    seconds, (a, intercept) = min(map(best_of, (general, special)), key=lambda tried: tried[0])
    return seconds, {"a": a, "steps": -(intercept / a)[:, None]}


tasks = {"mirt": mirt, "mirt-eap": mirt_eap, "theta-irt": theta_irt, "fast-mlsirm": fast_mlsirm}
seconds, found = tasks[task]()
print(json.dumps({"seconds": seconds} | {name: x.tolist() for name, x in found.items()}))
