"""The OpenAPI document against the service: its examples, and input generated from it."""

import re

import schemathesis
from hypothesis import HealthCheck, Phase, assume, given, settings

from tests.support.api import ADMIN_KEY
from tests.support.example import example_bank, operations, request_for


def test_every_example_works(api):
    document = api.get("/openapi.json")
    job_ids = example_bank(api)
    # Deletions last, and the bank's own last of all.
    ordered = sorted(operations(document), key=lambda o: (o[0] == "DELETE", -len(o[1])))
    for method, path, operation in ordered:
        if operation["operationId"] != "create_bank":  # which made the bank
            url, options = request_for(document, method, path, job_ids)
            cancels_the_finished = path.endswith("/cancel")
            api.call(method, url, **options, status=409 if cancels_the_finished else None)
    api.run_jobs()


def test_the_reference_needs_no_key_and_no_other_host(api):
    del api.client.headers["Authorization"]
    page = api.get("/docs")
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(assets) >= 2
    for asset in assets:
        assert asset.startswith("/")
        api.get(asset)
    names = [operation["operationId"] for *_, operation in operations(api.get("/openapi.json"))]
    assert len(set(names)) == len(names)


def test_generated_requests_find_no_server_error(api):
    document = api.get("/openapi.json")
    job_ids = example_bank(api)
    schema = schemathesis.openapi.from_dict(document)
    checks = [
        schemathesis.checks.not_a_server_error,
        schemathesis.checks.response_schema_conformance,
    ]

    def probe(operation, mode):
        @settings(
            max_examples=6,
            derandomize=True,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(generation_mode=mode))
        def send(case):
            sent = case.as_transport_kwargs(base_url="http://testserver")
            if len(sent["url"]) % 4:  # mostly aim at things that exist, to get past the 404
                sent["url"] = request_for(document, operation.method, operation.path, job_ids)[0]
            assume(len(str(sent.get("params"))) < 5000)  # the client refuses a longer URL
            headers = {n: v.encode("latin-1") for n, v in sent["headers"].items()}
            reply = api.client.request(
                sent["method"],
                sent["url"].partition("?")[0],
                params=sent.get("params"),
                headers=headers | {"Authorization": f"Bearer {ADMIN_KEY}"},
                **(
                    {"json": sent["json"]}
                    if "json" in sent
                    else {"content": as_bytes(sent.get("data"))}
                ),
            )
            case.validate_response(reply, checks=checks)

        send()

    every = [found.ok() for found in schema.get_all_operations()]
    for operation in sorted(every, key=lambda o: (o.method.upper() == "DELETE", -len(o.path))):
        probe(operation, schemathesis.GenerationMode.POSITIVE)
        if operation.body or operation.query:
            probe(operation, schemathesis.GenerationMode.NEGATIVE)
    api.run_jobs()


def as_bytes(data):
    return data if isinstance(data, bytes) else repr(data).encode()
