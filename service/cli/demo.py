"""`ogive serve --demo`: a simulated DOMC bank, set up over HTTP as any client would."""

import json
import shlex
import time
from typing import Any

import httpx

from ogive.service.cli import simulated
from ogive.service.domain.access.keys import admin_key
from ogive.service.settings import Settings

BANK = "/v1/banks/demo"
TITLE = "Simulated DOMC certification"
COHORTS = "spring", "autumn"
ADAPTIVE = {"min_items": 10, "max_items": 30, "stop": {"confidence": 0.975}}
REPORTING = {
    "scale": {"slope": 100, "intercept": 500, "min": 200, "max": 800},
    "cuts": [{"label": "pass", "scale_score": 520}],
    "min_items": 59,
}


def show(settings: Settings, url: str) -> None:
    """Wait for the server, set up the demo's bank, and print a request that scores on it."""
    url = url.replace("0.0.0.0", "127.0.0.1").replace("[::]", "[::1]")
    headers = {"Authorization": f"Bearer {admin_key(settings)}"}
    with httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as client:
        _wait_for(client)
        bank = client.get(BANK)
        if bank.is_success and bank.json()["title"] != TITLE:
            print("The bank 'demo' is one of yours, so the demo leaves it alone.", flush=True)
            return
        print("Simulating a DOMC bank, and calibrating it.", flush=True)
        sitting = set_up(client, bank.json() if bank.is_success else None)

    key = (
        "$OGIVE_ADMIN_KEY"
        if settings.admin_key
        else f"$(cat {shlex.quote(str(settings.admin_key_file))})"
    )
    responses = ",\n  ".join(map(json.dumps, sitting[::12]))
    print(
        f"\nThe simulated bank 'demo' is calibrated and published. Score five responses:\n\n"
        f'curl -s {url}{BANK}/score \\\n  -H "Authorization: Bearer {key}" \\\n'
        f"  -d '{{\"responses\": [\n  {responses}]}}'\n\n"
        f"The reference is at {url}/docs, and the console at {url}/\n"
        f"(sign in with the admin key). Ctrl-C stops the server.\n",
        flush=True,
    )


def _wait_for(client: httpx.Client) -> None:
    while True:
        try:
            client.get("/readyz")
        except httpx.ConnectError:
            time.sleep(0.1)
        else:
            return


def set_up(client: httpx.Client, bank: Any) -> list[Any]:
    """Make, calibrate and publish the demo's bank, and return one examinee's responses.

    It takes up wherever an earlier start left off.
    """

    def post(path: str, body: object) -> Any:
        return client.post(path, json=body).raise_for_status().json()

    def finish(jobs: str, request: object) -> Any:
        return client.get(f"/v1/{jobs}/{post(f'{BANK}/{jobs}', request)['id']}?wait=100").json()

    responses = simulated.domc_test(648, seed=1).responses
    records = simulated.as_records(responses)
    for number, record in enumerate(records):
        record["attributes"] = {"cohort": COHORTS[2 * number // len(records)]}
    if bank is None:
        bank = post(
            "/v1/banks", {"id": "demo", "title": TITLE, "items": simulated.as_items(responses)}
        )
    if bank["active_version"] is None:
        post(f"{BANK}/records", {"records": records})
        job = finish("calibrations", {"model": "lpe"})
        post(f"{BANK}/versions", {"calibration_id": job["id"], "reporting": REPORTING})
        finish("scoring-runs", {})
        # The examples in /docs name these. No record does, so a reader can change them.
        fixed = {"items": [response["item_id"] for response in records[0]["responses"]]}
        pool = {"items": [item.id for item in responses.items]}
        adaptive, drawn = pool | {"adaptive": ADAPTIVE}, pool | {"drawn": {"length": 20}}
        for form_id, form in {"A": fixed, "adaptive": adaptive, "drawn": drawn}.items():
            client.put(f"{BANK}/forms/{form_id}", json=form).raise_for_status()
    return list(records[0]["responses"])
