import pytest

from tests.support.api import BANK, answered


@pytest.mark.parametrize("settings", [{"max_json_bytes": 200, "max_upload_bytes": 400}])
def test_a_body_past_the_limit_is_refused_with_or_without_its_length(api):
    api.create_bank(["a"])
    api.post(f"{BANK}/score", content=b" " * 201, status=413)
    api.post(f"{BANK}/score", content=iter([b" " * 150] * 2), status=413)
    api.post(
        f"{BANK}/records", content=b"a" * 401, headers={"Content-Type": "text/csv"}, status=413
    )


@pytest.mark.parametrize("settings", [{"max_batch_records": 2}])
def test_a_batch_past_the_limit_is_refused(api):
    api.create_bank(["a"])
    api.import_version({"a": 0})
    records = [{"id": f"r{n}", "responses": answered(a=1)} for n in range(3)]
    for path in ("records", "score/batch"):
        api.post(f"{BANK}/{path}", {"records": records}, status=413)
        api.post(f"{BANK}/{path}", {"records": records[:2]})


def test_too_many_items_or_responses_are_refused(api):
    items = [{"id": f"i{n}"} for n in range(20_001)]
    api.post("/v1/banks", {"id": "exam", "items": items}, status=422)
    api.create_bank(items[:2001])
    responses = [{"item_id": item["id"], "correct": True} for item in items[:2001]]
    api.post(f"{BANK}/records", {"records": [{"id": "r", "responses": responses}]}, status=422)
    api.post(f"{BANK}/records", {"records": [{"id": "r", "responses": responses[1:]}]})


@pytest.mark.parametrize("settings", [{"max_queued_jobs": 2}])
def test_a_full_queue_refuses_jobs_until_it_drains(api):
    api.create_bank(["a"])
    for status in (202, 202, 429):
        api.post(f"{BANK}/calibrations", {"model": "cllm"}, status=status)
    api.run_jobs()
    api.post(f"{BANK}/calibrations", {"model": "cllm"}, status=202)


@pytest.mark.parametrize("settings", [{"max_requests_per_second": 2}])
def test_a_key_past_its_rate_holds_up_no_other(api):
    quiet = api.create_key("read")
    refusal = next(r for r in (api.client.get("/v1/banks") for _ in range(50)) if r.is_error)
    assert (refusal.status_code, refusal.headers["retry-after"]) == (429, "1")
    api.get("/v1/banks", key=quiet)


def test_each_route_takes_no_more_than_its_real_use(api):
    longest = [f"{n:0200}" for n in range(2000)]
    api.create_bank({"id": item, "domc": {"keys": 1, "options": 20}} for item in longest)
    log = {"schedule": [False] * 19 + [True], "answers": [False] * 19 + [True]}
    api.put(f"{BANK}/records/r", {"responses": [{"item_id": item} | log for item in longest]})
    for method, path, mebibytes in [
        ("POST", "score", 1),
        ("PUT", "records/r", 1),
        ("POST", "schedules", 1),
        ("POST", "calibrations", 4),
    ]:
        api.call(method, f"{BANK}/{path}", content=b" " * (mebibytes * 2**20 + 1), status=413)
    api.post(f"{BANK}/score", dict.fromkeys(range(40_000), 0), status=413)


def test_an_encoded_slash_leads_to_no_other_route(api):
    api.create_bank(["a"])
    api.put(f"{BANK}/records/r", {"responses": answered(a=1)})
    api.delete(f"{BANK}%2Frecords%2fr", status=422)
    api.get(f"{BANK}/records/r%2Fscores", status=422)
