"""The OpenAPI document against the service: its examples, and input generated from it."""

import re

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, assume, given, settings

from ogive.service.cli import demo
from ogive.service.kit import helpers
from tests.support.api import ADMIN_KEY
from tests.support.databases import on_postgres, on_sqlite
from tests.support.example import example_bank, example_body, operations, request_for

# The examples' bank exists, and nobody in it has copied.
REFUSED = {"restore_archive": 409, "show_security_finding": 404}


@pytest.mark.slow
def test_every_example_works(api):
    document = api.get("/openapi.json")
    job_ids = example_bank(api)
    api.create_bank(["a"], "demo")  # which the example of a key names
    # Deletions last, and the bank's own last of all.
    ordered = sorted(operations(document), key=lambda o: (o[0] == "DELETE", -len(o[1])))
    for method, path, operation in ordered:
        if operation["operationId"] != "create_bank":  # which made the bank
            url, options = request_for(document, method, path, job_ids)
            # The jobs have finished, and the webhook is a bank's and not the operator's.
            status = 409 if path.endswith("/cancel") else 404 if "/v1/webhooks/" in path else None
            api.call(method, url, **options, status=REFUSED.get(operation["operationId"], status))
    api.run_jobs()


def deletions_last(operation):
    method, path, _ = operation
    return method == "DELETE" and 1 / len(path)


@on_sqlite
@pytest.mark.slow
def test_every_example_works_on_the_demo_as_it_stands(api, monkeypatch):
    """From the top of /docs to the bottom. Jobs, uploads, keys and webhooks have no id to give."""
    monkeypatch.setattr(helpers, "LIGHT_BYTES", 2**40)
    api.client.event_hooks["response"] = [lambda reply: reply.status_code == 202 and api.run_jobs()]
    demo.set_up(api.client, None)
    document, tried = api.get("/openapi.json"), []
    for method, path, operation in sorted(operations(document), key=deletions_last):
        in_path = [each for each in operation.get("parameters", ()) if each["in"] == "path"]
        if not all("example" in each for each in in_path):
            assert re.search(r"^/v1/(?!banks|examinees)|/(webhooks|uploads)/", path), path
            continue
        url = path.format(**{each["name"]: each["example"] for each in in_path})
        status = REFUSED.get(operation["operationId"])
        reply = api.call(method, url, example_body(document, method, path), status=status)
        if operation["operationId"].startswith("start_"):
            job = api.get(f"/v1/{path.rpartition('/')[2]}/{reply['id']}")
            assert job["status"] == "succeeded", job["error"]
        tried.append(url)
    assert "/v1/banks/demo/score" in tried


def test_a_generated_client_need_not_send_what_has_a_default(api):
    """openapi-typescript makes a field required if it has a `default`."""
    document = api.get("/openapi.json")
    schemas, seen = document["components"]["schemas"], set()
    text = str([operation.get("requestBody") for *_, operation in operations(document)])
    while names := set(re.findall(r"#/components/schemas/([^']+)", text)) - seen:
        seen |= names
        text = str([schemas[name] for name in names])
        assert "'default':" not in text
    assert (
        "By default `86400`." in schemas["Rotation"]["properties"]["overlap_seconds"]["description"]
    )


def test_no_two_schemas_have_one_name(api):
    """FastAPI would name both after their modules, and a generated client's classes with them."""
    assert [
        name for name in api.get("/openapi.json")["components"]["schemas"] if "__" in name
    ] == []


def test_the_reference_has_the_rare_topics(api):
    document = api.get("/openapi.json")
    assert "fixed_width=" in document["paths"]["/v1/banks/{bank}/records"]["post"]["description"]
    assert "`ambiguous_blanks`" in document["components"]["schemas"]["Fault"]["description"]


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


@on_postgres
@pytest.mark.slow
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
