"""Calibration and EAP in Python. ogive starts from the same matrix as its peers."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.timing import best_of, duration, row, table, verdict
from ogive.engine import Parameters, Population, Responses, calibrate, log_likelihoods, score
from ogive.engine.simulation import domc_paper_design, simulate, standard_bank

SCRIPTS = Path(__file__).parent / "peers"
SLOWEST_SIZE_FOR_R = 20_000
IN_PYTHON = ("mirt", "mirt-eap", "theta-irt", "fast-mlsirm")
FIVE_CATEGORIES = [(0, 1, 2, 3, 4)]
MIXED = [(0, 1)] * 8 + [(0, 1, 2), (0, 1, 2, 3, 4)]


def ask(peers, task, correct, item=None):
    with TemporaryDirectory() as folder:
        if task in IN_PYTHON:
            np.save(f"{folder}/points.npy", correct)
            command = [peers / "py/bin/python", SCRIPTS / "fit.py"]
        else:
            np.savetxt(f"{folder}/correct.csv", correct, "%g", ",")
            np.savetxt(f"{folder}/item.csv", [] if item is None else item, "%d")
            command = [peers / "r/bin/Rscript", SCRIPTS / "fit.R"]
        run = subprocess.run(
            [*command, task, folder], check=True, stdout=subprocess.PIPE, text=True
        )
    return json.loads(run.stdout.splitlines()[-1])


def as_parameters(found, like):
    curves = like.curves()
    for at, curve in enumerate(curves):
        curve |= {name: found[name][at] for name in ("a", "b", "xi") if name in found}
        if "steps" in found and curve.get("steps"):
            curve |= {"b": None, "steps": found["steps"][at][: len(curve["steps"])]}
        elif "steps" in found:
            curve["b"] = found["steps"][at][0]
    population = Population(sd=found.get("sd", 1))
    return Parameters.from_curves(like.model.name, population, like.items, curves)


def standard_data(model, examinees, items, seed, scores=None):
    truth = standard_bank(model, items, seed, scores)
    points = simulate(truth, examinees, seed).responses.points
    return truth, points.reshape(examinees, items).astype(np.int64)


def report(work, ours, with_errors, peer, theirs, needed, check, agrees):
    ratio = theirs / ours
    outcome = verdict(ratio >= needed and agrees)
    row(
        work,
        duration(ours),
        with_errors,
        f"{duration(theirs)} ({peer})",
        f"{ratio:,.1f}×",
        f"{needed}×",
        outcome,
        check,
    )


def by_likelihood(peers, model, examinees, items, tasks, needed, seed, scores=None):
    truth, correct = standard_data(model, examinees, items, seed, scores)

    def fit(errors):
        responses = Responses.from_matrix(correct, items=truth.items)
        return calibrate(responses, model, estimator="ml", standard_errors=errors)

    (seconds, ours), (with_errors, _) = best_of(lambda: fit(False)), best_of(lambda: fit(True))
    answers = {task: ask(peers, task, correct) for task in tasks}
    print({task: duration(found["seconds"]) for task, found in answers.items()}, file=sys.stderr)
    responses = Responses.from_matrix(correct, items=truth.items)
    best = max(log_likelihoods(as_parameters(a, truth), responses).sum() for a in answers.values())
    lead = log_likelihoods(ours.parameters, responses).sum() - best
    fastest = min(answers, key=lambda task: answers[task]["seconds"])
    report(
        f"{'2PL and GPCM' if scores == MIXED else model.upper()} fit, {examinees:,} × {items}",
        seconds,
        duration(with_errors),
        {"mirt": "Python mirt", "cllm": "R mirt", "gpcm": "TAM"}.get(fastest, fastest),
        answers[fastest]["seconds"],
        needed,
        f"log-likelihood {lead:+.4f} on the best peer's",
        lead > -5e-5,  # equal to the digits shown
    )


def model_4(peers, seed):
    truth, forms = domc_paper_design(seed)
    responses = simulate(truth, 648, seed, forms).responses
    record = np.arange(648).repeat(responses.lengths)
    correct, counts = np.full((2, 648, len(truth.items)), np.nan)
    correct[record, responses.item] = responses.outcome
    counts[record, responses.item] = responses.scheduled

    def fit(errors):
        given = Responses.from_matrix(correct, counts, truth.items)
        return calibrate(given, "lpe", schedule_effect="free", standard_errors=errors)

    (seconds, ours), (with_errors, _) = best_of(lambda: fit(False)), best_of(lambda: fit(True))
    item = truth.index.item
    found = ask(
        peers,
        "lpe",
        np.where(counts[:, item] == truth.index.scheduled, correct[:, item], np.nan),
        item,
    )
    theta = np.random.default_rng(0).normal(size=2000)
    errors = [
        np.sqrt(np.mean((p.expected_scores(theta) - truth.expected_scores(theta)) ** 2))
        for p in (ours.parameters, as_parameters(found, truth))
    ]
    check = "curves' RMSE {:.4f}, the peer's {:.4f}".format(*errors)
    report(
        "LPE Model 4, N = 648",
        seconds,
        duration(with_errors),
        "R mirt",
        found["seconds"],
        200,
        check,
        errors[0] <= errors[1],
    )


def eap(peers, examinees, items, seed):
    truth, correct = standard_data("2pl", examinees, items, seed)
    found = ask(peers, "mirt-eap", correct)
    parameters = as_parameters(found, truth)
    seconds, ours = best_of(
        lambda: score(parameters, Responses.from_matrix(correct, items=truth.items))
    )
    nodes = np.linspace(-10, 10, 4001)
    logs = parameters.functions.logs(nodes).reshape(2, -1, len(nodes))
    some = correct[:2000]
    weights = np.exp(some @ logs[1] + (1 - some) @ logs[0] - nodes**2 / 2)
    exact = weights @ nodes / weights.sum(axis=1)
    errors = [np.abs(theta[:2000] - exact).max() for theta in (ours.theta, found["theta"])]
    check = "worst error {:.0e}, the peer's {:.0e}".format(*errors)
    report(
        f"EAP, {examinees:,} × {items}",
        seconds,
        "",
        "Python mirt",
        found["seconds"],
        3,
        check,
        errors[0] < 1e-6,
    )


def run(options):
    peers, seed = options.peers, options.seed
    table(
        "Against the peers",
        "Work",
        "ogive",
        "With SEs",
        "Fastest peer",
        "Ratio",
        "Needed",
        "",
        "Same answer",
    )
    for examinees, items in ((1000, 40), (20_000, 60), (100_000, 60)):
        tasks = ["mirt", "theta-irt", "fast-mlsirm"] + ["R mirt", "TAM"] * (
            examinees <= SLOWEST_SIZE_FOR_R
        )
        by_likelihood(peers, "2pl", examinees, items, tasks, 8, seed)
    for examinees, items in ((1000, 40), (20_000, 60)):
        by_likelihood(peers, "cllm", examinees, items, ["cllm"], 100, seed)
    by_likelihood(peers, "gpcm", 20_000, 30, ["mirt", "gpcm"], 20, seed, FIVE_CATEGORIES)
    by_likelihood(peers, "2pl", 20_000, 40, ["mirt", "gpcm"], 20, seed, MIXED)
    model_4(peers, seed)
    for examinees, items in ((20_000, 30), (50_000, 40), (100_000, 60)):
        eap(peers, examinees, items, seed)
