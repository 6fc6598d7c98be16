"""Random sequences of everything that bears on a result, against a model of the rule."""

import time
from collections import Counter
from functools import cache
from uuid import uuid4

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from ogive.service.domain.forms import forms
from ogive.service.domain.jobs import running
from ogive.service.domain.results import runs
from ogive.service.domain.versions import accuracy
from tests.support.odd_worker import start_odd_worker
from tests.support.records import SCALE
from tests.support.results_model import PENDING, Model

# A paper has a letter for each item, or a dash if it was not given. Only the last can be pending.
ITEMS = dict(zip("abcdeghijf", np.linspace(-1, 1, 10).tolist(), strict=True))
CORE = "abcdeghi"  # the domain that has a minimum
POOLS = {
    "drawn": {"length": 6, "blueprint": {"Core": 5}, "max_exposure": 1},
    "adaptive": {"min_items": 6, "max_items": 6, "blueprint": {"Core": 1}, "max_exposure": 1},
}
NAMES = ["r", "s", "t", "u"]  # and one sitting on each of the pools, which is named after it
NOT_ITS_ITEMS = "not the form's items"

names, picks = st.sampled_from(NAMES), st.integers(0, 99)
some_names = st.lists(st.sampled_from([*NAMES, *POOLS]), min_size=1, unique=True)
papers = st.sampled_from(
    ["AAAAAB", "AAAABB", "BAAAAB", "AAABBB", "ABBBBB", "AAABBA", "AAAAA?", "AAAAB?"]
).map(lambda answers: answers[:5] + "----" + answers[5])
reasons, keeping = st.sampled_from(["", "proctor"]), st.sampled_from([None, True, False])
cut_scores = st.sampled_from([470, 510, 550, 590])
corrections = st.one_of(
    st.sampled_from([{"credit_items": ["f"]}, {"exclude_items": ["e"]}]),
    st.sampled_from("AB").map(lambda key: {"answer_keys": {"a": [key]}}),
    cut_scores.map(lambda at: {"reporting": {"cuts": [{"label": "pass", "scale_score": at}]}}),
    st.sampled_from([-1, 0.6]).map(lambda theta: {"reporting": {"cuts": [cut(510, theta)]}}),
)
run_requests = st.fixed_dictionaries(
    {"rescore": st.booleans(), "keep_passes": keeping, "release": st.booleans()},
    optional={"version": picks, "without_record_ids": some_names},
)
has_records = precondition(lambda machine: machine.model.records)


def responses(answers):
    return [
        {"item_id": item} | ({"pending": True} if each == PENDING else {"answer": each})
        for item, each in zip(ITEMS, answers, strict=True)
        if each != "-"
    ]


def cut(at, minimum):
    return {"label": "pass", "scale_score": at, "minimums": [{"domain": "Core", "theta": minimum}]}


def among(choices, pick):
    return list(choices)[pick % len(choices)]


class Programme(RuleBasedStateMachine):
    """`work` is given the addresses of some runs that have been started, and sees them done."""

    def __init__(self, api, work, seen):
        super().__init__()
        self.api, self.work, self.uploads, self.treated = api, work, [], {}
        self.seen = seen
        items = [
            {"id": item, "answer_keys": ["A"], "domain": "Core" if item in CORE else "Other"}
            for item in ITEMS
        ]
        self.bank = "/v1/banks/" + api.create_bank(items, uuid4().hex)["id"]
        self.score = cache(
            lambda version, answers: self.post(
                f"score?version={version}", {"responses": responses(answers.replace(PENDING, "B"))}
            )
        )
        self.model = Model(lambda *paper: self.score(*paper)["level"] == "pass")

    def post(self, path, body=None):
        return self.api.post(f"{self.bank}/{path}", body)

    def chosen(self, wanted):
        return [name for name in wanted if name in self.model.records]

    def body(self, name, answers):
        return {"form_id": name if name in POOLS else None, "responses": responses(answers)}

    def waiting(self):
        return [name for name, record in self.model.records.items() if record.is_pending]

    def another(self, name, answers):
        stored = self.model.records.get(name)
        if not stored or stored.now.answers != self.model.with_marks(name, answers):
            return answers
        return "ABABA----B" if stored.now.answers == "AAAAA----A" else "AAAAA----A"

    def made(self, version, edition, treated):
        """A version has every credit and exclusion of the one that it builds on."""
        assert {*version["credited_items"], *version["excluded_items"]} == treated
        self.treated[version["version"]], self.model.edition_of[version["version"]] = (
            treated,
            edition,
        )
        self.model.put_in_force(version["version"])

    @initialize(first=st.lists(papers, min_size=2, max_size=2))
    def begin(self, first):
        reporting = {"scale": SCALE, "cuts": [cut(510, 0.6)], "min_items": 6}
        self.made(self.api.import_version(ITEMS, "rasch", self.bank, reporting=reporting), 1, set())
        for kind, rules in POOLS.items():
            pool = [*ITEMS] if kind == "drawn" else [*CORE]
            self.api.put(f"{self.bank}/forms/{kind}", {"items": pool, kind: rules})
        for name, answers in zip(NAMES, [*first, "AAAAA----?"], strict=False):
            self.put(name, answers, None, None)

    @rule(shift=st.sampled_from([-0.6, 0.6]))
    def link(self, shift):
        moved, base = (
            {item: b + shift for item, b in ITEMS.items()},
            self.model.in_force(self.model.active),
        )
        version = self.api.import_version(
            moved, "rasch", self.bank, same_scale_as=base, activate=True
        )
        self.made(version, version["version"], self.treated[base])

    @rule(pick=picks, change=corrections, retroactive=st.sampled_from([True, True, True, False]))
    def correct(self, pick, change, retroactive):
        model = self.model
        edition = among(model.chain(model.active), pick) if retroactive else model.active
        base = model.in_force(edition)
        request = {"from_version": edition, "activate": True, "retroactive": retroactive}
        version = self.post("versions", request | change)
        for sitting in (each.now for each in model.records.values() if not retroactive):
            sitting.pin = sitting.pin or (None if sitting.by else base)
        named = {*change.get("credit_items", ()), *change.get("exclude_items", ())}
        self.made(
            version, edition if retroactive else version["version"], self.treated[base] | named
        )

    @rule(pick=picks, for_new_sittings=st.booleans())
    def go_back(self, pick, for_new_sittings):
        version = among(self.model.edition_of, pick)
        path = "active-version" if for_new_sittings else "version-in-force"
        self.api.put(f"{self.bank}/{path}", {"version": version})
        (self.model.activate if for_new_sittings else self.model.put_in_force)(version)

    @rule(name=names, answers=papers, pick=st.none() | picks, hold=st.none() | reasons)
    def put(self, name, answers, pick, hold):
        answers, pin = self.another(name, answers), pick and among(self.model.edition_of, pick)
        query = {"replace": True, "hold": hold is not None, "hold_reason": hold, "version": pin}
        query = {option: value for option, value in query.items() if value}
        for _ in ("first", "retry"):
            self.api.put(
                f"{self.bank}/records/{name}", {"responses": responses(answers)}, params=query
            )
        record = self.model.store(name, answers, pin)
        record.holds |= {hold} - {None}
        self.model.score(record.now)

    @precondition(lambda machine: POOLS.keys() - machine.model.records.keys())
    @rule(
        pick=picks,
        knows=st.sampled_from(["AAAAAAAAAA", "AABABBABA?", "ABAABAAAB?"]),
        is_linked_meanwhile=st.booleans(),
        is_honest=st.sampled_from([True, True, False]),
    )
    def sit_on_a_pool(self, pick, knows, is_linked_meanwhile, is_honest):
        name = among([each for each in POOLS if each not in self.model.records], pick)
        begun_under, given = self.model.in_force(self.model.active), []

        def paper():
            return "".join(
                each if i in given else "-" for i, each in zip(ITEMS, knows, strict=True)
            )

        while len(given) < 6:
            if name == "drawn":
                drawn = self.post("forms/drawn/draws", {"record_id": name})["items"]
                given += (item["item_id"] for item in drawn)
            else:
                asked = {"record_id": name, "responses": responses(paper())}
                given.append(self.post("forms/adaptive/next-item", asked)["item_id"])
            if is_linked_meanwhile:
                is_linked_meanwhile = self.link(0.6)
        if not is_honest:
            given[[item in CORE for item in given].index(True)] = min({*CORE} - {*given})
        self.api.put(f"{self.bank}/records/{name}", self.body(name, paper()), status=201)
        record = self.model.store(name, paper(), begun_under)
        record.holds |= set() if is_honest else {NOT_ITS_ITEMS}
        self.model.score(record.now)

    @rule(sent=st.dictionaries(names, papers, min_size=1))
    def upload(self, sent):
        sent = {name: self.another(name, answers) for name, answers in sent.items()}
        listed = [{"id": name, "responses": responses(answers)} for name, answers in sent.items()]
        self.uploads.append(self.post("records?replace=true", {"records": listed})["upload_id"])
        for name, answers in sent.items():
            self.model.store(name, answers, upload=self.uploads[-1])

    @precondition(lambda machine: machine.waiting())
    @rule(pick=picks, answer=st.sampled_from("AB"), as_file=st.booleans())
    def mark(self, pick, answer, as_file):
        name, marks = (
            among(self.waiting(), pick),
            {"responses": [{"item_id": "f", "answer": answer}]},
        )
        path, body = ("", {"records": [{"id": name, **marks}]}) if as_file else (f"/{name}", marks)
        upload = self.api.call("PATCH", f"{self.bank}/records{path}", body).get("upload_id")
        self.uploads += [upload] * as_file
        first = self.model.records[name].now.answers
        self.model.score(self.model.store(name, first.replace(PENDING, answer), upload=upload).now)
        self.api.put(f"{self.bank}/records/{name}", self.body(name, first), status=200)

    @precondition(lambda machine: machine.uploads)
    @rule()
    def undo(self):
        self.post(f"uploads/{(upload := self.uploads.pop())}/undo")
        self.model.undo(upload)

    @has_records
    @rule(wanted=some_names, reason=reasons)
    def hold(self, wanted, reason):
        chosen = self.chosen(wanted)
        self.post(
            "record-changes", {"action": "hold", "reason": reason or None, "record_ids": chosen}
        )
        for name in chosen:
            self.model.records[name].holds.add(reason)

    @has_records
    @rule(reason=reasons | st.just(NOT_ITS_ITEMS), keep_passes=keeping)
    def release(self, reason, keep_passes):
        if held := [each for each in self.model.records.values() if reason in each.holds]:
            change = {
                "action": "release",
                "hold_reason": reason or None,
                "keep_passes": keep_passes,
            }
            self.post("record-changes", change)
        for record in held:
            self.model.release(record, {reason}, keep_passes)

    @has_records
    @rule(pick=picks, keep_passes=keeping)
    def void_or_reinstate(self, pick, keep_passes):
        record = self.model.records[name := among(self.model.records, pick)]
        record.voided = not record.voided
        if record.voided:
            self.post(f"records/{name}/void")
            return
        self.post(f"records/{name}/reinstate", {"keep_passes": keep_passes})
        if record.now.by:
            self.model.release(record, set(), keep_passes)

    @rule(requests=st.lists(run_requests, min_size=1, max_size=3))
    def start_runs(self, requests):
        started = []
        for asked in requests:
            without = self.chosen(asked.get("without_record_ids", ()))
            version = asked.get("version") and among(self.model.edition_of, asked["version"])
            request = asked | {"version": version or None, "without_record_ids": without}
            started.append("/v1/scoring-runs/" + self.post("scoring-runs", request)["id"])
            selected = [name for name in self.model.records if name not in without]
            frees = {""} if asked["release"] else set()
            self.model.run(selected, asked["rescore"], asked["keep_passes"], version, frees)
        self.work(started)
        assert {self.api.get(f"{job}?wait=120")["status"] for job in started} == {"succeeded"}

    @invariant()
    def the_bank_agrees_with_the_model(self):
        entries = self.api.get(f"{self.bank}/scores")["items"]
        assert {entry["record_id"]: entry["score"] for entry in entries} == {
            name: self.score(record.now.by, record.now.paper[0])
            for name, record in self.model.records.items()
            if record.is_shown
        }
        assert self.api.get(self.bank)["outstanding"] == self.model.outstanding()
        for entry in entries:
            self.seen.update(
                [entry["form_id"], entry["reason"], *entry["score"]["missed_minimums"]]
            )

    def teardown(self):
        if self.model.active:
            self.start_runs([{"rescore": True, "keep_passes": None, "release": False}])
            self.the_bank_agrees_with_the_model()
            left = self.api.get(self.bank)["outstanding"]
            assert (left["unscored"], left["outdated"]) == (left.get("pending", 0), 0)
            # Two runs that each move every record, so that their order shows.
            self.link(0.6)
            moving = {"rescore": True, "keep_passes": None, "release": False}
            self.start_runs([moving | {"version": pick} for pick in (-1, -2)])
            self.the_bank_agrees_with_the_model()


def explore(api, work, examples, steps):
    """Returns how often each form, reason and missed minimum was among the issued scores."""
    seen = Counter()
    run_state_machine_as_test(
        lambda: Programme(api, work, seen),
        settings=settings(
            max_examples=examples,
            stateful_step_count=steps,
            derandomize=True,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
    return seen


@pytest.mark.parametrize("examples", [10, pytest.param(120, marks=pytest.mark.slow)])
def test_results_follow_the_rule_in_any_order(api, examples, monkeypatch):
    # A cut's accuracy takes most of a version's time to simulate, and bears on no result.
    monkeypatch.setattr(accuracy, "rate", lambda *_: None)
    monkeypatch.setattr(runs, "PART", 2)
    monkeypatch.setattr(forms, "token_bytes", bytes)  # so that each run draws the same items

    def newest_first(_):
        for job_id in reversed(running.unfinished_ids(api.services)):
            running.run(api.services, job_id)

    seen = explore(api, newest_first, examples, steps=30)
    assert seen.keys() >= {*POOLS, "marked", "Core"}


@pytest.mark.slow
def test_they_do_so_on_two_workers_that_are_killed_in_the_middle_of_runs(deployment):
    server, kills = deployment.serve("--no-worker"), []
    workers = [start_odd_worker(deployment) for _ in range(2)]

    def kill_both_while_a_run_issues(started):
        while len(kills) < 4 and len(started) > 1:
            jobs = [server.get(job) for job in started]
            if any(job["status"] == "running" and job["progress"] >= 0.5 for job in jobs):
                kills.append([worker.kill() for worker in workers])
                workers[:] = (start_odd_worker(deployment) for _ in range(2))
                return
            if all(job["finished_at"] for job in jobs):
                return
            time.sleep(0.005)

    explore(server, kill_both_while_a_run_issues, examples=6, steps=25)
    assert kills
