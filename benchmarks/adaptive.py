"""Adaptive tests and assembly on a simulated pool of 500 items, beside catR and PyPI's mirt."""

import json
import statistics
import subprocess
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.live import measure, served
from benchmarks.timing import best_of, duration, row, table, timed, verdict
from ogive.engine import score
from ogive.engine.adaptive import exposure
from ogive.engine.adaptive.rules import Rules
from ogive.engine.adaptive.simulation import administer
from ogive.engine.analysis.precision import form_profiles
from tests.support.api import BANK
from tests.support.pools import (
    QUOTAS,
    REFERENCE,
    adaptive_form,
    as_bank,
    catr_sittings,
    ids_of,
    pool500,
    sitting_of,
)

CUT, THETA, EXAMINEES = 0.5, [-2, -1, 0, 1, 2], 10_000
CONSTRAINED = {"max_items": 30, "blueprint": QUOTAS, "max_exposure": 0.2}
PASS_OR_FAIL = {"min_items": 10, "max_items": 60, "stop": {"confidence": 0.975}}


def figure(name, found, target="", is_met=None):
    row(name, found, target, "" if is_met is None else verdict(is_met))


def next_item(server, form, responses):
    body = {"record_id": "r", "responses": responses}
    return server.post(f"{BANK}/forms/{form}/next-item", body)


def against_catr(server, ids):
    server.put(f"{BANK}/forms/free", {"items": ids, "adaptive": {"max_items": 30}})
    same, errors = [], []
    for sitting in catr_sittings():
        pairs = zip(sitting["items"], sitting["correct"], strict=True)
        responses = [{"item_id": name, "correct": correct} for name, correct in pairs]
        chosen = [next_item(server, "free", responses[:n])["item_id"] for n in range(30)]
        same.append(chosen == sitting["items"])
        found = server.post(f"{BANK}/score", {"form_id": "free", "responses": responses})
        errors.append(abs(found["theta"] - sitting["theta"]))
    figure("Sittings with catR's 30 items", f"{sum(same)} of {len(same)}", "all", all(same))
    figure("Largest difference from catR's θ", f"{max(errors):.0e}", "1e-6", max(errors) < 1e-6)


def simulated(server, ids, form, rules, seed):
    server.put(f"{BANK}/forms/{form}", {"items": ids, "adaptive": rules})
    request = {"form_id": form, "examinees": EXAMINEES, "seed": seed}
    return server.run_job("simulations", request)["result"]


def pass_or_fail(server, ids, seed):
    early = simulated(server, ids, "early", PASS_OR_FAIL, seed)
    whole = simulated(server, ids, "whole", {"max_items": 60}, seed)
    length = early["overall"]["length"]
    ours, full = (found["cuts"][0]["accuracy"] for found in (early, whole))
    figure("Pass or fail: mean length", f"{length:.1f}", "21", length <= 21)
    figure(
        "Its accuracy", f"{ours:.4f}", f"{full:.4f} with all 60, less 0.003", ours >= full - 0.003
    )


def under_constraints(pool, content, seed):
    """In the engine, where each sitting's items can be checked. Returns a decision's time."""
    shares = {domain: count / 30 for domain, count in QUOTAS.items()}
    form = adaptive_form(pool, Rules(30, 30, blueprint=shares, max_exposure=0.2), content)
    figure(
        "Working out exposure control", duration(timed(lambda: exposure.set_eligibility(form))[0])
    )
    rng, ids = np.random.default_rng([2, seed]), ids_of(pool)
    sittings = administer(form, rng.standard_normal(EXAMINEES), rng)
    given, domains = sittings.given, np.array([content.domains[name] for name in ids])
    broken = given[:, content.enemy_pairs(ids)].all(axis=2).any(axis=1)
    for domain, count in QUOTAS.items():
        broken |= given[:, domains == domain].sum(axis=1) != count
    errors = score(pool, sittings.responses(pool)).theta - sittings.theta
    most, rmse = given.mean(axis=0).max(), np.sqrt(np.mean(errors**2))
    figure("Under constraints: sittings that break a rule", broken.sum(), 0, not broken.any())
    figure("Their largest exposure", f"{most:.3f}", 0.22, most <= 0.22)
    figure("Their RMSE", f"{rmse:.3f}", 0.32, rmse <= 0.32)
    states = []
    for rows in sittings.rows[:20]:
        answers = [(ids[pool.index.row_item[at]], (pool.index.row_points[at], 0)) for at in rows]
        states += [sitting_of(pool, dict(answers[:n])) for n in range(30)]
    return best_of(lambda: [form.next_item(state, bytes(40)) for state in states])[0] / len(states)


def differences(pool, forms):
    found = [form_profiles(pool.only(form), [*THETA, CUT]).average for form in forms]
    information = np.ptp([each.information[:-1] for each in found], axis=0).max()
    return information, np.ptp([each.expected_score[-1] for each in found])


def assembly(server, pool, peer):
    blueprint = {domain: 2 * count for domain, count in QUOTAS.items()}
    request = {"forms": ["A", "B", "C"], "length": 60, "blueprint": blueprint, "max_overlap": 0}
    seconds, job = best_of(lambda: server.run_job("assemblies", request))
    ours = differences(pool, [form["items"] for form in job["result"]["forms"]])
    theirs = differences(pool, [[pool.items[at].id for at in form] for form in peer["forms"]])
    for name, own, other in zip(("information", "the score at the cut"), ours, theirs, strict=True):
        figure(
            f"Three forms: difference in {name}",
            f"{own:.3f}",
            f"0.05; mirt {other:.3f}",
            own <= 0.05,
        )
    target = f"a tenth of mirt's {duration(peer['assembly'])} (it is stopped at 16 s)"
    figure("The job, over HTTP", duration(seconds), target, seconds <= peer["assembly"] / 10)


def rates(server, ids):
    server.put(f"{BANK}/forms/cat", {"items": ids, "adaptive": CONSTRAINED})
    server.run_job("tunings", {})  # or it would be running beside the load
    responses, key = [], server.create_key("score")
    for turn in range(15):  # halfway, which is what a call holds on average
        responses.append(
            {"item_id": next_item(server, "cat", responses)["item_id"], "correct": turn % 2}
        )
    loads = {
        "forms/cat/next-item": {"record_id": "r", "responses": responses},
        "score": {"responses": responses},
    }
    rounds = [
        [
            measure(f"{server.url}{BANK}/{path}", [body], key, 2).per_second
            for path, body in loads.items()
        ]
        for _ in range(3)
    ]
    ours, scores = map(statistics.median, zip(*rounds, strict=True))
    figure("next-item", f"{ours:,.0f}/s", f"half of /score's {scores:,.0f}/s", ours >= scores / 2)


def by_mirt(pool, folder, options):
    at_the_cut = pool.functions.information(np.array([CUT]))[:, 0]
    best = pool.only(pool.items[at].id for at in at_the_cut.argsort()[-180:])
    asked = {
        "parameters": [[curve[name] for curve in pool.curves()] for name in "abc"],
        "answers": [sitting["correct"] for sitting in catr_sittings()[:20]],
        "theta": THETA,
        "target": (form_profiles(best, THETA).average.information / 3).tolist(),
    }
    (file := folder / "pool.json").write_text(json.dumps(asked))
    command = options.peers / "py/bin/python", Path(__file__).parent / "peers/adaptive.py", file
    return json.loads(
        subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=120).stdout
    )


def run(options):
    if not REFERENCE.is_dir():
        print("\nThe reference pool is not beside this checkout, so there is nothing to measure.")
        return
    table("Adaptive tests and assembly", "Figure", "ogive", "Target", "")
    threadpool_limits(1, user_api="blas")  # as in the service
    pool, content = pool500()
    ids, (items, version) = ids_of(pool), as_bank(pool, content)
    decision = under_constraints(pool, content, options.seed)
    with served() as server:
        peer = by_mirt(pool, server.folder, options)
        target = f"a tenth of mirt's {duration(peer['decision'])}"
        figure(
            "A decision, in the engine",
            duration(decision),
            target,
            decision <= peer["decision"] / 10,
        )
        server.create_bank([item | {"enemies": None} for item in items])
        reporting = {"cuts": [{"label": "pass", "theta": CUT}], "min_items": 30}
        server.post(f"{BANK}/versions", version | {"reporting": reporting})
        against_catr(server, ids)
        pass_or_fail(server, ids, options.seed)
        server.post(f"{BANK}/items", {"items": items})
        assembly(server, pool, peer)
        rates(server, ids)
