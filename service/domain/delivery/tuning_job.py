"""The job that tunes adaptive forms' exposure control, so that no sitting has to wait for it."""

from typing import ClassVar, NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel, Field

from ogive.engine.adaptive.form import PoolExhausted
from ogive.service.domain.banks import banks
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.banks.tables import banks as bank_rows
from ogive.service.domain.delivery import adaptive, tunings
from ogive.service.domain.delivery.tunings import Pool
from ogive.service.domain.forms import forms
from ogive.service.domain.jobs.schemas import UNFINISHED, Job
from ogive.service.domain.jobs.tables import jobs
from ogive.service.domain.jobs.work import Work
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.domain.versions import versions
from ogive.service.kit.schema import Schema, VersionNumber, example


class TuningRequest(Schema):
    model_config = example({})

    version: VersionNumber | None = Field(None, description="By default, the active version.")


class TuningResult(BaseModel):
    forms: list[str] = Field(description="Those that it tuned. The others needed no tuning.")


class TuningJob(Job):
    """Tunes the exposure control of the adaptive forms that need it. ogive starts one by itself."""

    kind: ClassVar = "tuning"

    request: TuningRequest
    result: TuningResult | None


class BankRevision(NamedTuple):
    """While this stays the same, no tuning falls due under the bank's active version."""

    uuid: str
    active_version: int
    items_revision: int


def bank_states(connection: sa.Connection) -> list[BankRevision]:
    """The state of each bank that has an active version."""
    query = sa.select(*bank_rows.c[BankRevision._fields]).where(bank_rows.c.active_version > 0)
    return list(map(BankRevision._make, connection.execute(query)))


def prepare(connection: sa.Connection, bank: Bank, request: TuningRequest) -> TuningRequest:
    """Fix the version, so that a later activation does not change the job."""
    return TuningRequest(version=versions.settled_number(connection, bank, request.version))


def is_under_way(connection: sa.Connection, bank: Bank) -> bool:
    """Whether the bank has a tuning job that has not ended."""
    ours = jobs.c.bank == bank.uuid, jobs.c.kind == TuningJob.kind, jobs.c.status.in_(UNFINISHED)
    return connection.scalar(sa.select(jobs.c.id).where(*ours).limit(1)) is not None


def due(
    connection: sa.Connection, bank: Bank, number: int, only: str | None = None
) -> dict[str, Pool]:
    """The forms that limit exposure and lack a tuning for their present pools, with those pools."""
    limited = [
        form_id
        for form_id, form in forms.by_id(connection, bank).items()
        if only in (None, form_id) and form.adaptive and adaptive.limits_exposure(form.adaptive)
    ]
    if not limited:
        return {}
    version, bank_items = versions.get(connection, bank, number), forms.catalogue(connection, bank)
    found = {}
    for form_id in limited:
        if not adaptive.obstacles(version, bank_items, form_id):
            pool = adaptive.pool_of(version, bank_items, form_id)
            stored = tunings.latest(connection, bank.uuid, number, form_id)
            if stored is None or stored.pool != pool:
                found[form_id] = pool
    return found


def run(work: Work, request: TuningRequest) -> TuningResult:
    """Tune each form that is due, and store its tuning at once."""
    with work.reading() as (connection, bank):
        number = versions.chosen(bank, request.version)
        pools, scorer = due(connection, bank, number), Scorers().get(connection, bank, number)
    tuned, exhausted = [], []
    for done, (form_id, pool) in enumerate(pools.items()):

        def progress(share: float, done: int = done) -> None:
            work.progress((done + share) / len(pools))

        try:
            form, _ = scorer.adaptive.tuned(form_id, progress)
        except PoolExhausted as error:
            exhausted.append(f"The form {form_id!r} could not be tuned. {error}")
            continue
        item_ids = (item.id for item in form.items)
        eligibility = dict(zip(item_ids, form.eligibility.tolist(), strict=True))
        with work.database.write() as connection:
            locked = banks.get(connection, bank.uuid, lock=True)
            # If the pool has been edited meanwhile, the next job tunes it.
            if due(connection, locked, number, only=form_id) == {form_id: pool}:
                tunings.add(connection, locked, number, form_id, pool, eligibility)
                tuned.append(form_id)
    if exhausted:
        raise PoolExhausted(" ".join(exhausted))
    return TuningResult(forms=tuned)
