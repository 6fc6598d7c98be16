"""Adaptive tests and assembly on a simulated pool of 500 items, beside catR and PyPI's mirt."""

import json
import statistics
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from benchmarks.live import measure, served
from benchmarks.timing import best_of, duration, row, table, timed, verdict
from ogive.engine import score
from ogive.engine.adaptive import exposure
from ogive.engine.adaptive.rules import Rules
from ogive.engine.adaptive.simulation import administer
from ogive.engine.analysis.precision import form_profiles
from ogive.service.domain.delivery import replays, starts
from ogive.service.domain.services import Services
from ogive.service.settings import Settings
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
PASS_OR_FAIL = {"min_items": 10, "max_items": 60, "stop": {"confidence": 0.975}, "max_exposure": 1}
PUTS = 5000  # sittings for each round, which is more than it can send in its second


def figure(name, found, target="", is_met=None):
    row(name, found, target, "" if is_met is None else verdict(is_met))


def next_item(server, form, responses):
    body = {"record_id": "r", "responses": responses}
    return server.post(f"{BANK}/forms/{form}/next-item", body)


def against_catr(server, ids):
    server.put(
        f"{BANK}/forms/free", {"items": ids, "adaptive": {"max_items": 30, "max_exposure": 1}}
    )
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
    whole = simulated(server, ids, "whole", {"max_items": 60, "max_exposure": 1}, seed)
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


def honest_sittings(server, pool, run, seed):
    """Begin sittings over HTTP. Their items are then chosen here, which is far quicker."""
    record_ids, rng = (
        [f"{run}-{number}" for number in range(1, PUTS + 1)],
        np.random.default_rng(seed),
    )
    for record_id in record_ids:
        server.post(f"{BANK}/forms/cat/next-item", {"record_id": record_id})
    services = Services(Settings(data_dir=server.folder / "ogive-data"))
    with closing(services), services.reading("exam") as (connection, bank):
        scorer = services.scorers.get(connection, bank, bank.active_version)
        begun = starts.find(connection, bank, "cat", record_ids)
        forms = [replays.as_begun(connection, bank, scorer, "cat", begun[i][0]) for i in record_ids]
    curves = {curve["item_id"]: curve for curve in pool.curves()}
    for record_id, frozen, theta in zip(record_ids, forms, rng.standard_normal(PUTS), strict=True):
        answers, lot = {}, frozen.lot(record_id, ())
        while item := frozen.form.next_with(sitting_of(pool, answers), lot).item:
            a, b, c = (curves[item.id][name] for name in "abc")
            answers[item.id] = int(rng.random() < c + (1 - c) * expit(a * (theta - b))), 0
        responses = [{"item_id": name, "correct": points} for name, (points, _) in answers.items()]
        yield {"form_id": "cat", "responses": responses}


def put_rates(server, pool, seed):
    """Each form has 30 items. The fixed one is the items of one adaptive sitting."""
    url, key, rounds = f"{server.url}{BANK}/records/", server.create_key("submit"), []
    for turn in range(3):
        sittings = list(honest_sittings(server, pool, f"cat{turn}", [seed, turn]))
        item_ids = [response["item_id"] for response in sittings[0]["responses"]]
        server.put(f"{BANK}/forms/fixed{turn}", {"items": item_ids})
        fixed = sittings[0] | {"form_id": f"fixed{turn}"}
        server.put(f"{BANK}/records/warm{turn}", fixed)
        rounds.append(
            [
                measure(url, sittings, key, 1, method="PUT", run=f"cat{turn}").per_second,
                measure(url, [fixed], key, 1, method="PUT").per_second,
            ]
        )
    assert max(ours for ours, _ in rounds) < PUTS / 1.2, "A round ran out of sittings. Raise PUTS."
    held = server.get(BANK)["outstanding"]["held"]
    figure("Honest sittings that were held", held, 0, held == 0)
    ours, fixed = map(statistics.median, zip(*rounds, strict=True))
    figure(
        "PUT, with its check",
        f"{ours:,.0f}/s",
        f"half of a fixed form's {fixed:,.0f}/s",
        ours >= fixed / 2,
    )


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
        put_rates(server, pool, options.seed)
