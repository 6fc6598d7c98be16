"""The product as a stranger gets it: a wheel, installed outside the checkout without its extras,
and a client generated from its OpenAPI document. It needs the network, so pytest leaves it out."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.api import ADMIN_KEY
from tests.support.databases import free_port
from tests.support.live import Deployment, Server, eventually

ROOT = Path(__file__).parents[1]
UV = os.environ.get("UV", "uv")


def uv(*arguments):
    subprocess.run([UV, "--quiet", *arguments], cwd=ROOT, check=True)


def install(folder):
    uv("build", "--out-dir", folder)
    uv(
        "export",
        "--frozen",
        "--no-emit-project",
        "--no-hashes",
        "--output-file",
        folder / "pins.txt",
    )
    uv("venv", "--python", sys.executable, folder / "venv")
    (wheel,) = folder.glob("*.whl")
    uv("pip", "install", "--python", folder / "venv", "--constraints", folder / "pins.txt", wheel)
    return folder / "venv/bin/ogive"


def check_the_demo(server, deployment):
    command = eventually(
        lambda: re.search(r"^curl .*?}'$", deployment.log.read_text(), re.M | re.S)
    )
    printed = subprocess.check_output(command[0], shell=True, env=deployment.environment)
    assert json.loads(printed)["items_scored"] == 5
    (calibration,) = server.get("/v1/banks/demo/calibrations")["items"]
    assert "<svg" in server.get(f"/v1/calibrations/{calibration['id']}/report")
    refusal = server.post(
        "/v1/banks/demo/calibrations", {"model": "lpe", "estimator": "mcmc"}, status=422
    )
    assert "[mcmc]" in refusal["detail"]


def check_a_generated_client(server, folder):
    (folder / "generator.json").write_text('{"post_hooks": []}')
    source = ["--url", f"{server.url}/openapi.json", "--config", folder / "generator.json"]
    output = ["--meta", "none", "--output-path", folder / "generated", "--fail-on-warning"]
    uv("tool", "run", "openapi-python-client", "generate", *source, *output)
    sys.path.insert(0, str(folder))
    from generated import AuthenticatedClient, models
    from generated.api.banks import save_items
    from generated.api.calibrations import get_calibration, start_calibration
    from generated.api.records import submit_record
    from generated.api.scores import list_scores
    from generated.api.scoring import score

    client = AuthenticatedClient(server.url, token=ADMIN_KEY)
    responses = [models.Response(item_id="q01", correct=True, scheduled_options=2)]
    scored = score.sync("demo", client=client, body=models.ScoreRequest(responses=responses))
    sitting = models.SubmittedSitting(responses=responses, examinee_id="e-77")
    assert submit_record.sync("demo", "r", client=client, body=sitting).score.theta == scored.theta
    assert list_scores.sync("demo", client=client, examinee_id="e-77").items[0].record_id == "r"

    request = models.CalibrationRequest.from_dict({"model": "2pl"})
    job = start_calibration.sync("demo", client=client, body=request)
    assert get_calibration.sync(job.id, client=client, wait=60).result.records == 649
    for change in ({"status": models.ItemStatus.RETIRED}, {"domain": "Storage"}):
        body = models.ItemList(items=[models.Item(id="q02", **change)])
        assert save_items.sync("demo", client=client, body=body).updated == 1
    item = server.get("/v1/banks/demo/items/q02")
    assert (item["status"], item["domc"]) == ("retired", {"keys": 1, "options": 4})
    responses[0].item_id = "typo"
    problem = score.sync("demo", client=client, body=models.ScoreRequest(responses=responses))
    assert problem.errors[0].path == "responses[0].item_id"


if __name__ == "__main__":
    with TemporaryDirectory() as name, Deployment(None, folder := Path(name)) as deployment:
        port = free_port()
        server = Server(
            deployment.start("serve", "--demo", "--port", str(port), program=install(folder)), port
        )
        check_the_demo(server, deployment)
        check_a_generated_client(server, folder)
        deployment.log.unlink()
    print("The wheel serves its demo, and a generated client can use it.")
