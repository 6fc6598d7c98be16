"""A small bank that takes the OpenAPI document's examples, and a request for each operation."""

import numpy as np

BANK = "/v1/banks/it-cert"
DOMC = ["q16", "q17", "q18"]  # as in the demo, for which the examples are written
VERSION = {
    "model": "cllm",
    "population": {"mean": 0, "sd": 1},
    "curves": [
        *(
            {"item_id": i, "scheduled_options": k, "b": k / 2 - 1}
            for i in DOMC
            for k in range(1, 5)
        ),
        {"item_id": "q19", "b": 0.4},
        {"item_id": "q20", "b": -0.3},
    ],
    "reporting": {
        "scale": {"slope": 100, "intercept": 500, "min": 200, "max": 800},
        "cuts": [{"label": "pass", "scale_score": 520}],
        "min_items": 3,
    },
}


def operations(document):
    return [
        (method.upper(), path, operation)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    ]


def example_body(document, method, path):
    body = document["paths"][path][method.lower()].get("requestBody")
    if body is None or "application/json" not in body["content"]:
        return None
    name = body["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
    return document["components"]["schemas"][name]["examples"][0]


def _records(count=80):
    random = np.random.default_rng(1)
    for number, theta in enumerate(random.normal(size=count)):
        *domc, letter, plain = (theta + random.logistic(size=5) / 2 > 0).tolist()
        yield {
            "id": f"sim-{number}",
            "examinee_id": f"person-{number}",
            "taken_at": f"202{6 + number % 2}-03-01T09:00:00Z",
            "attributes": {"cohort": "2027A" if number % 2 else "2026B"},
            "responses": [
                *(
                    {"item_id": item_id, "correct": correct, "scheduled_options": 1 + number % 4}
                    for item_id, correct in zip(DOMC, domc, strict=True)
                ),
                {"item_id": "q19", "answer": "B" if letter else "C"},
                {"item_id": "q20", "correct": plain},
            ],
        }


def example_bank(api):
    """Returns the id that stands for {id} after each kind of resource in a path."""
    document = api.get("/openapi.json")
    api.post("/v1/banks", example_body(document, "POST", "/v1/banks"))
    api.post(
        f"{BANK}/items", {"items": [{"id": i, "domc": {"keys": 1, "options": 4}} for i in DOMC]}
    )
    api.post(f"{BANK}/records", {"records": list(_records())})
    for _ in range(2):
        api.post(f"{BANK}/versions", VERSION)
    api.put(f"{BANK}/records/sat", example_body(document, "PUT", "/v1/banks/{bank}/records/{id}"))
    api.put(f"{BANK}/forms/A", example_body(document, "PUT", "/v1/banks/{bank}/forms/{form}"))
    pool = {"items": ["q18", "q19", "q20"], "adaptive": {"max_items": 2}}
    api.put(f"{BANK}/forms/adaptive", pool)
    api.put(f"{BANK}/forms/drawn", {"items": pool["items"], "drawn": {"length": 2}})
    api.post(f"{BANK}/items", example_body(document, "POST", "/v1/banks/{bank}/items"))
    webhook = example_body(document, "POST", "/v1/banks/{bank}/webhooks")
    mistaken = next(_records()) | {"id": "mistaken"}
    ids = {
        "webhooks": api.post(f"{BANK}/webhooks", webhook)["id"],
        "items": "q84",
        "uploads": api.post(f"{BANK}/records", {"records": [mistaken]})["upload_id"],
        "records": "sat",
        "examinees": "person-0",
        "keys": api.post("/v1/keys", {"scopes": ["read"]})["id"],
    }
    for method, path, operation in operations(document):
        if operation["operationId"].startswith("start_"):
            plural = path.rpartition("/")[2]
            ids[plural] = api.run_job(plural, example_body(document, method, path), BANK)["id"]
    return ids


def request_for(document, method, path, ids, bank="it-cert"):
    """The URL, and the options of `Api.call`."""
    resource = path.partition("/{id}")[0].rpartition("/")[2]
    form = {"next-item": "adaptive", "draws": "drawn"}.get(path.rpartition("/")[2], "A")
    url = path.format(bank=bank, version=1, number=1, form=form, id=ids.get(resource))
    query = "?confirm=it-cert" if (method.upper(), url) == ("DELETE", BANK) else ""
    return url + query, {"json": example_body(document, method, path)}
