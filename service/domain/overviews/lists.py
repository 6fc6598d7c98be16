"""Banks, forms, versions, jobs, keys and the audit log, as lists."""

from functools import partial
from typing import NamedTuple

import sqlalchemy as sa

from ogive.service.domain.access import audit
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.access.schemas import AuditEntry, Key
from ogive.service.domain.access.tables import api_keys, audit_log
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.banks.tables import banks
from ogive.service.domain.forms.schemas import Form
from ogive.service.domain.forms.tables import forms
from ogive.service.domain.jobs.jobs import SUMMARIES
from ogive.service.domain.jobs.schemas import StoredJob
from ogive.service.domain.jobs.tables import jobs
from ogive.service.domain.overviews.listing import Browse, Listing
from ogive.service.domain.versions import versions
from ogive.service.domain.versions.schemas import VersionSummary
from ogive.service.domain.versions.tables import versions as version_rows


class Choices(NamedTuple):
    """What a request can name in a bank."""

    versions: list[int]  # the newest first
    fixed_forms: list[str]
    adaptive_forms: list[str]


class Logged(NamedTuple):
    entry: AuditEntry
    key_name: str | None


def choices(connection: sa.Connection, bank: Bank) -> Choices:
    numbers = sa.select(version_rows.c.version).where(version_rows.c.bank == bank.uuid)
    named = sa.select(forms.c.id).where(forms.c.bank == bank.uuid).order_by(forms.c.id)
    return Choices(
        sorted(connection.scalars(numbers), reverse=True),
        list(connection.scalars(named.where(forms.c.adaptive.is_(None)))),
        list(connection.scalars(named.where(forms.c.adaptive.is_not(None)))),
    )


def of_banks(connection: sa.Connection, caller: Caller, browse: Browse) -> Listing[Bank]:
    query = banks.select().where(browse.matching(banks.c.id, banks.c.title)).order_by(banks.c.id)
    if caller.banks is not None:
        query = query.where(banks.c.id.in_(caller.banks))
    return browse.fetch(connection, query, lambda row: Bank(**row._mapping))


def of_forms(connection: sa.Connection, bank: Bank, browse: Browse) -> Listing[Form]:
    query = sa.select(*forms.c[*Form.model_fields]).where(
        forms.c.bank == bank.uuid, browse.matching(*forms.c["id", "items", "pretest"])
    )
    return browse.fetch(connection, query.order_by(forms.c.id), lambda row: Form(**row._mapping))


def of_versions(connection: sa.Connection, bank: Bank, browse: Browse) -> Listing[VersionSummary]:
    searched = ("version", "model", "source", "reporting", "excluded_items", "credited_items")
    is_number = browse.text.isdecimal()  # which the digits of any cut would match
    columns = version_rows.c[searched[:1] if is_number else searched]
    query = sa.select(version_rows.c.version).where(
        version_rows.c.bank == bank.uuid, browse.matching(*columns)
    )
    return browse.fetch(
        connection,
        query.order_by(version_rows.c.version.desc()),
        lambda row: versions.summary(connection, bank, row.version),
    )


def of_jobs(connection: sa.Connection, bank: Bank, browse: Browse, kind: str) -> Listing[StoredJob]:
    in_words = sa.func.replace(jobs.c.kind, "_", " ")
    query = SUMMARIES.where(
        jobs.c.bank == bank.uuid, browse.matching(in_words, *jobs.c["id", "status", "request"])
    )
    query = query.where(jobs.c.kind == kind) if kind else query
    return browse.fetch(
        connection, query.order_by(jobs.c.number.desc()), lambda row: StoredJob(**row._mapping)
    )


def of_keys(connection: sa.Connection, browse: Browse) -> Listing[Key]:
    query = api_keys.select().where(browse.matching(*api_keys.c["id", "name", "scopes", "banks"]))
    key = partial(Key.model_validate, from_attributes=True)
    return browse.fetch(connection, query.order_by(api_keys.c.created_at.desc()), key)


def of_changes(
    connection: sa.Connection, caller: Caller, bank_id: str | None, browse: Browse
) -> Listing[Logged]:
    """The names of keys are for a caller who may list the keys."""
    name = api_keys.c.name if caller.banks is None else sa.cast(sa.null(), sa.Text)
    in_words = sa.func.replace(sa.func.replace(audit_log.c.action, ".", " "), "_", " ")
    searched = audit_log.c["action", "key_id", "bank_id", "details"]
    query = (
        audit.visible(caller, bank_id)
        .add_columns(name)
        .outerjoin(api_keys, api_keys.c.id == audit_log.c.key_id)
        .where(browse.matching(in_words, name, *searched))
        .order_by(audit_log.c.number.desc())
    )
    return browse.fetch(
        connection,
        query,
        lambda row: Logged(AuditEntry.model_validate(row, from_attributes=True), row[-1]),
    )
