"""Where jobs can name an erased person: in their requests, and in the results of scoring runs."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic_core import to_json

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.banks.tables import replies
from ogive.service.domain.jobs.tables import jobs
from ogive.service.domain.records import queries
from ogive.service.domain.scores.schemas import ScoringRun
from ogive.service.domain.scores.tables import scores
from ogive.service.domain.webhooks.tables import deliveries

ERASED = "(erased)"
LONGEST_TEXT = 200
_FREE_TEXT = ("note", "title")

Json = dict[str, Any]


class Traces(NamedTuple):
    """Of records that have just been deleted."""

    examinee_id: str | None
    record_ids: dict[int, str]  # by number
    attributes: set[tuple[str, str]]


def run_results(connection: sa.Connection, bank: Bank) -> Iterator[tuple[str, Json]]:
    """One at a time, since each can be large."""
    runs = jobs.c.bank == bank.uuid, jobs.c.kind == ScoringRun.kind, jobs.c.result.is_not(None)
    for job_id in connection.scalars(
        sa.select(jobs.c.id).where(*runs).order_by(jobs.c.number)
    ).all():
        result = connection.execute(sa.select(jobs.c.result).where(jobs.c.id == job_id))
        yield job_id, result.scalar_one()


def forget(connection: sa.Connection, bank: Bank, traces: Traces) -> None:
    _forget_level_changes(connection, bank, traces)
    cleaner = _Cleaner(connection, bank, traces)
    requests = sa.select(jobs.c.id, jobs.c.request).where(jobs.c.bank == bank.uuid)
    for job_id, request in connection.execute(requests).all():
        if (clean := cleaner.request(request)) == request:
            continue
        connection.execute(jobs.update().where(jobs.c.id == job_id), {"request": clean})
        # The reply that is kept for replays has a copy of the request.
        of_job = replies.c.bank == bank.uuid, replies.c.reply["id"].as_string() == job_id
        if reply := connection.scalar(sa.select(replies.c.reply).where(*of_job)):
            scrubbed = reply | {"request": clean}
            connection.execute(replies.update().where(*of_job), {"reply": scrubbed})
        if clean.get("note") != request.get("note"):
            _replace_note(connection, bank, job_id, request["note"], clean["note"])


def _forget_level_changes(connection: sa.Connection, bank: Bank, traces: Traces) -> None:
    for job_id, result in run_results(connection, bank):
        others = [
            change
            for change in result["level_changes"]
            if change["record_number"] not in traces.record_ids
            and not (traces.examinee_id and change["examinee_id"] == traces.examinee_id)
        ]
        if len(others) < len(result["level_changes"]):
            update = jobs.update().where(jobs.c.id == job_id)
            connection.execute(update, {"result": result | {"level_changes": others}})


def _replace_note(connection: sa.Connection, bank: Bank, run: str, old: str, new: str) -> None:
    """A run copies its note to everyone's scores, and so to their events."""
    issued = scores.update().where(scores.c.bank == bank.uuid, scores.c.scoring_run_id == run)
    connection.execute(issued, {"note": new})
    body = sa.func.replace(deliveries.c.body, to_json(old).decode(), to_json(new).decode())
    connection.execute(deliveries.update().where(deliveries.c.bank == bank.uuid).values(body=body))


class _Cleaner:
    def __init__(self, connection: sa.Connection, bank: Bank, traces: Traces) -> None:
        self._connection, self._bank, self._examinee_id = connection, bank, traces.examinee_id
        self._record_ids = set(traces.record_ids.values())
        self._attributes = {(name.casefold(), value) for name, value in traces.attributes}

    def request(self, request: Json) -> Json:
        clean = dict(request)
        if ids := request.get("record_ids"):
            clean["record_ids"] = [name for name in ids if name not in self._record_ids]
        if where := request.get("where"):
            clean["where"] = {name: self._values(name, values) for name, values in where.items()}
        if request.get("attribute") and request.get("reference"):
            clean["reference"] = self._values(request["attribute"], request["reference"])
        for field in _FREE_TEXT:
            if self._examinee_id and request.get(field):
                word = rf"(?<!\w){re.escape(self._examinee_id)}(?!\w)"
                clean[field] = re.sub(word, ERASED, request[field])[:LONGEST_TEXT]
        return clean

    def _values(self, name: str, value: Any) -> Any:
        """Replaced and not dropped, or a waiting job would select more than it was asked to."""
        if isinstance(value, list):
            return [self._values(name, each) for each in value]
        if (name.casefold(), value) not in self._attributes:
            return value
        shared = queries.select(self._bank, queries.with_attributes(self._bank, {name: [value]}))
        return value if self._connection.execute(shared.limit(1)).first() else ERASED
