"""Scoring within bounded memory."""

import tracemalloc

import pytest

from ogive.service.domain.scoring import cache, export
from ogive.service.domain.scoring.scorer import VersionScorer
from tests.support.api import BANK, answered, places
from tests.support.records import DIFFICULTIES, simulated

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def test_the_cache_drops_what_is_obsolete_and_then_what_is_least_used(api, monkeypatch):
    def kept_after(*numbers):
        for number in numbers:
            api.post(f"{BANK}/score?version={number}", {"responses": answered(a=1)})
        return {version for *_, version in api.services.scorers._kept}

    api.create_bank(DIFFICULTIES)
    for _ in range(3):
        api.import_version(DIFFICULTIES)
    kept_after(1)
    scorers = api.services.scorers
    catalogue, scorer = (kept.size for kept in scorers._kept.values())
    assert scorer > 6 * cache.BYTES_PER_CURVE  # its table counts
    monkeypatch.setattr(scorers, "_max_bytes", catalogue + 2.5 * scorer)
    monkeypatch.setattr(cache, "TRIM_SECONDS", 0)
    assert kept_after(2, 1, 3, 3) == {None, 1, 3}
    api.post(f"{BANK}/items", {"items": [{"id": "a", "domain": "Networks"}]})
    assert (kept_after(2), len(api.services.scorers._kept)) == ({None, 2}, 2)


@pytest.mark.parametrize("accept", ["application/json", "text/csv"])
def test_a_batch_is_scored_a_part_at_a_time_with_the_same_result(api, monkeypatch, accept):
    api.create_bank({"id": item, "answer_keys": ["A"]} for item in DIFFICULTIES)
    api.import_version(DIFFICULTIES)
    api.put(f"{BANK}/forms/A", {"items": list("abcde"), "pretest": ["f"]})
    records = simulated(20)
    records[7]["form_id"] = "A"
    records[11]["responses"][0] = {"item_id": "a", "answer": "A", "counted": False}
    score, sizes = VersionScorer.score, []

    def batch():
        path = f"{BANK}/score/batch?include=items"
        return api.post(path, {"records": records}, headers={"Accept": accept})

    def counted(scorer, sheets, *options):
        sizes.append(len(sheets))
        return score(scorer, sheets, *options)

    whole = batch()
    monkeypatch.setattr(export, "CELLS_PER_PART", 50)
    monkeypatch.setattr(VersionScorer, "score", counted)
    assert (batch(), sizes) == (whole, [4] * 5)


def test_schedules_are_for_a_form_that_can_be_sat(api):
    names = [f"q{n}" for n in range(2001)]
    api.create_bank({"id": name, "domc": {"keys": 1, "options": 2}} for name in names)
    curves = [{"item_id": n, "scheduled_options": k, "b": k / 4} for n in names for k in (1, 2)]
    population = {"mean": 0, "sd": 1}
    api.post(f"{BANK}/versions", {"model": "rasch", "population": population, "curves": curves})
    assert places(api.post(f"{BANK}/schedules", status=422)) == [("missing", "form_id")]
    tracemalloc.start()
    api.post(f"{BANK}/schedules", {"items": names[:500]})
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 500 * 1024 * 13 * 8  # one array of items by candidates by abilities
