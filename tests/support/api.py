"""A client with the steps that many tests share, for an application here or a live server."""

from ogive.service.domain.banks import items
from ogive.service.domain.banks.schemas import Item
from ogive.service.domain.jobs import running

ADMIN_KEY = "the-admin-key-of-the-tests"
BANK = "/v1/banks/exam"


class Api:
    """`status` is what the reply must have; by default, any success."""

    def __init__(self, client, services=None):
        self.client = client
        self.services = services

    def call(self, method, path, json=None, *, status=None, key=None, headers=None, **options):
        headers = (headers or {}) | ({"Authorization": f"Bearer {key}"} if key else {})
        reply = self.client.request(method, path, json=json, headers=headers, **options)
        assert reply.status_code == status if status else reply.is_success, reply.text
        if reply.is_error:
            assert reply.headers["content-type"] == "application/problem+json"
        return reply.json() if "json" in reply.headers.get("content-type", "") else reply.text

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def post(self, path, json=None, **options):
        return self.call("POST", path, json, **options)

    def put(self, path, json=None, **options):
        return self.call("PUT", path, json, **options)

    def delete(self, path, **options):
        return self.call("DELETE", path, **options)

    def create_bank(self, items, bank_id="exam"):
        listed = [{"id": item} if isinstance(item, str) else item for item in items]
        return self.post("/v1/banks", {"id": bank_id, "items": listed}, status=201)

    def force_keys(self, item_id, keys):
        """Leave the bank's keys unlike the active version's, as a database from 0.1.0 can."""
        with self.services.changing("exam") as (connection, bank):
            items.save(connection, bank, [Item(id=item_id, answer_keys=keys)])

    def create_key(self, *scopes, banks=None):
        return self.post("/v1/keys", {"scopes": scopes, "banks": banks})["key"]

    def import_version(self, difficulties, model="cllm", bank=BANK, status=201, **options):
        curves = [{"item_id": item, "b": b} for item, b in difficulties.items()]
        parameters = {"model": model, "population": {"mean": 0, "sd": 1}, "curves": curves}
        return self.post(f"{bank}/versions", parameters | options, status=status)

    def run_jobs(self):
        """Do a worker's part, in this process."""
        for job_id in running.unfinished_ids(self.services):
            running.run(self.services, job_id)

    def run_job(self, plural, request, bank=BANK, ending="succeeded"):
        started = self.post(f"{bank}/{plural}", request, status=202)
        if self.services:
            self.run_jobs()
        job = self.get(f"/v1/{plural}/{started['id']}?wait=120")
        assert job["status"] == ending, job["error"]
        return job

    def calibrate(self, model, bank=BANK, ending="succeeded", **options):
        return self.run_job("calibrations", {"model": model, **options}, bank, ending)

    def publish(self, calibration, bank=BANK, status=201, **options):
        request = {"calibration_id": calibration["id"], **options}
        return self.post(f"{bank}/versions", request, status=status)


def right(count, items):
    """Responses to these items, of which the first `count` are right."""
    return answered(**{item: at < count for at, item in enumerate(items)})


def answered(**correct):
    return [{"item_id": item, "correct": outcome} for item, outcome in correct.items()]


def places(problem):
    """Each error's code, with its JSON path or its row and column."""
    return [
        (
            error["code"],
            error["path"] if "path" in error else (error.get("row"), error.get("column")),
        )
        for error in problem["errors"]
    ]
