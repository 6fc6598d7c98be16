"""Where an erased person can still be named: in notes, in jobs' requests, and in runs' results."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic_core import to_json

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.banks.tables import replies
from ogive.service.domain.jobs.tables import jobs
from ogive.service.domain.records import holds as record_holds
from ogive.service.domain.records.tables import holds, records
from ogive.service.domain.results.schemas import ScoringRun
from ogive.service.domain.results.tables import scores
from ogive.service.domain.webhooks.tables import deliveries

ERASED = "(erased)"
LONGEST_TEXT = 200
_FREE_TEXT = ("note", "title", "hold_reason")

Json = dict[str, Any]


class Traces(NamedTuple):
    """What identified the records that have just been deleted."""

    examinee_id: str | None
    record_ids: dict[int, str]  # by number
    values: set[tuple[str, str]]  # of attributes, by folded name, that no record has any longer


def run_results(connection: sa.Connection, bank: Bank) -> Iterator[tuple[str, Json]]:
    """Yield the results of a bank's scoring runs one at a time, since each can be large."""
    runs = jobs.c.bank == bank.uuid, jobs.c.kind == ScoringRun.kind, jobs.c.result.is_not(None)
    for job_id in connection.scalars(
        sa.select(jobs.c.id).where(*runs).order_by(jobs.c.number)
    ).all():
        result = connection.execute(sa.select(jobs.c.result).where(jobs.c.id == job_id))
        yield job_id, result.scalar_one()


def forget(connection: sa.Connection, bank: Bank, traces: Traces) -> None:
    """Take deleted records out of runs' results, and out of the choices of records in requests."""
    _forget_level_changes(connection, bank, traces)
    record_ids = set(traces.record_ids.values())

    def values(name: str, value: Any) -> Any:
        """Replace a lost value. If it were dropped, a waiting job would select too much."""
        if isinstance(value, list):
            return [values(name, each) for each in value]
        return ERASED if (name.casefold(), value) in traces.values else value

    def cleaned(request: Json) -> Json:
        clean = dict(request)
        for field in ("record_ids", "without_record_ids"):
            if ids := request.get(field):
                clean[field] = [name for name in ids if name not in record_ids]
        if where := request.get("where"):
            clean["where"] = {name: values(name, wanted) for name, wanted in where.items()}
        if request.get("attribute") and request.get("reference"):
            clean["reference"] = values(request["attribute"], request["reference"])
        return clean

    _edit_requests(connection, bank, cleaned)


def blot_out(connection: sa.Connection, bank: Bank, traces: Traces) -> None:
    """Replace an erased person's ids and own attributes in every note, title and hold's reason."""
    named = {
        traces.examinee_id,
        *traces.record_ids.values(),
        *(value for _, value in traces.values),
    }
    words = sorted(filter(None, named), key=len, reverse=True)
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, words))})(?!\w)")

    def blotted(text: str) -> str:
        return pattern.sub(ERASED, text)[:LONGEST_TEXT]

    def changed(texts: sa.Select[Any]) -> dict[str, str]:
        found = filter(None, connection.scalars(texts.distinct()))
        return {text: blotted(text) for text in found if pattern.search(text)}

    _edit_requests(
        connection,
        bank,
        lambda asked: asked | {f: blotted(asked[f]) for f in _FREE_TEXT if asked.get(f)},
    )
    for old, new in changed(sa.select(scores.c.note).where(scores.c.bank == bank.uuid)).items():
        _replace_note(connection, bank, old, new)
    reasons = sa.select(holds.c.reason).join(records).where(records.c.bank == bank.uuid)
    for old, new in changed(reasons).items():
        record_holds.rename(connection, bank, old, new)


def _edit_requests(connection: sa.Connection, bank: Bank, edited: Callable[[Json], Json]) -> None:
    requests = sa.select(jobs.c.id, jobs.c.request).where(jobs.c.bank == bank.uuid)
    for job_id, request in connection.execute(requests).all():
        if (clean := edited(request)) == request:
            continue
        connection.execute(jobs.update().where(jobs.c.id == job_id), {"request": clean})
        # The reply that is kept for replays has a copy of the request.
        of_job = replies.c.bank == bank.uuid, replies.c.reply["id"].as_string() == job_id
        if reply := connection.scalar(sa.select(replies.c.reply).where(*of_job)):
            scrubbed = reply | {"request": clean}
            connection.execute(replies.update().where(*of_job), {"reply": scrubbed})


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


def _replace_note(connection: sa.Connection, bank: Bank, old: str, new: str) -> None:
    """Rewrite a note in every score that has it, and in those scores' undelivered events."""
    noted = scores.update().where(scores.c.bank == bank.uuid, scores.c.note == old)
    connection.execute(noted, {"note": new})
    was, becomes = (f'"note":{to_json(text).decode()}' for text in (old, new))
    body = sa.func.replace(deliveries.c.body, was, becomes)
    connection.execute(deliveries.update().where(deliveries.c.bank == bank.uuid).values(body=body))
